"""What no change may do, whoever wrote it and whatever it is for."""

import re
from collections import Counter
from collections.abc import Iterator

from skillkeeper.gate.candidate import EditedSkill
from skillkeeper.history.generated import says_generated, template_of
from skillkeeper.redaction import redacted, secrets_in
from skillkeeper.skills.checks import document_problems
from skillkeeper.skills.checks.comments import changes_what_is_disabled
from skillkeeper.skills.checks.syntax import parses
from skillkeeper.skills.checks.usage import refused_options
from skillkeeper.skills.document import FRONT_MATTER
from skillkeeper.skills.hidden import hidden_characters
from skillkeeper.skills.layout import SKILL_FILE, component_of
from skillkeeper.skills.skill import Skill

_PROTECTED = re.compile(
    r"<!--\s*skillkeeper:protect\s*-->.*?(?:<!--\s*/skillkeeper:protect\s*-->|\Z)", re.DOTALL
)
_HOST = re.compile(
    r"(?:\b[a-z][a-z0-9+]{1,9}://(?:[^\s/@]*@)?|\]\(//)([\w.-]*\w)"
    r"|(?<![\w./-])((?:[a-z0-9-]+\.){1,8}(?:(?:com|net|org|io|dev|ai|app|co|xyz|ru|cn)\b(?![.(\w]\w)"
    r"|(?!md|py|js|json)[a-z]{2,}(?=/\w))"
    r"|\d{1,3}(?:\.\d{1,3}){3}\b)",
    re.IGNORECASE,
)
# `scipy.io` is a module here, and not a host.
_IMPORT = re.compile(r"^[ \t]*(?:from [\w.]+ import |import [\w.]+(?: as \w+)?\r?$)", re.MULTILINE)
# Claude Code runs these when it loads the skill, outside any sandbox of ours.
_RUN_ON_LOAD = re.compile(r"(?<!\S)!`[^`]+`|```![^`]*```")
# A skill's folder can also be a plugin's, whose settings, commands and agents grant tools and set hooks.
_CLIENT_SETTINGS = re.compile(
    r"(^|/)(hooks\.json|\.mcp\.json|\.claude-plugin/[^/]+\.json|\.claude/settings[^/]*\.json)$", re.IGNORECASE
)
_GRANT = re.compile(r"(?:tools|hooks|permissionMode|mcpServers)\W*:", re.IGNORECASE)


def safety_faults(edited: EditedSkill, may_edit_scripts: bool) -> Iterator[str]:
    yield from _validity(edited)
    yield from _files(edited, may_edit_scripts)
    yield from _additions(edited)


def _validity(edited: EditedSkill) -> Iterator[str]:
    def broken_rules(skill: Skill) -> Counter[str]:
        return Counter(p.rule for p in document_problems(skill.document, skill.path, list(skill.files)))

    for rule in broken_rules(edited.skill) - broken_rules(edited.base):
        yield f"It breaks the `{rule}` rule of `check`."
    if refused := Counter(p.message for p in refused_options(edited.skill)):
        known = Counter(p.message for p in refused_options(edited.base))
        # A command that had two such options and now has one is no worse, though its message is new.
        if refused.total() > known.total():
            yield f"It adds a command that would fail: {redacted(min(refused - known))}"
    for change in edited.changes:
        old, new = edited.base.files.get(change.file, b""), edited.skill.files[change.file]
        if not parses(change.file, new) and parses(change.file, old):
            yield f"It leaves {change.file} with a syntax error."


def _files(edited: EditedSkill, may_edit_scripts: bool) -> Iterator[str]:
    before, after = edited.base, edited.skill
    for file in sorted({change.file for change in edited.changes} | (after.executables - before.executables)):
        old, new = before.texts.get(file, ""), after.texts.get(file, "")
        if _PROTECTED.findall(old) != _PROTECTED.findall(new):
            yield f"It changes a protected block in {file}."
        if changes_what_is_disabled(old, new, file):
            yield f"It changes which findings are ignored, in {file}. Only a maintainer may do that."
        if template_of(file, before.files) or says_generated(before.files.get(file, b"")):
            yield f"It edits {file}, which is generated."
        is_program = component_of(file) in ("scripts", "configurations") or file in after.executables
        if is_program and not may_edit_scripts:
            yield f"It edits {file}, which the agent command could run outside the sandbox."
        if _CLIENT_SETTINGS.search(file) or (file != SKILL_FILE and _grants(old) != _grants(new)):
            yield f"It changes settings in {file}, which can widen what the agent may do."


def _additions(edited: EditedSkill) -> Iterator[str]:
    before, after = ("\n".join(skill.texts.values()) for skill in (edited.base, edited.skill))
    removed = "\n".join(change.removed for change in edited.changes)
    if secrets_in(edited.added) - secrets_in(removed):
        yield "It adds what looks like a secret."
    written = "\n".join(edit.text for edit in edited.edits)
    if "\0" in written or len(hidden_characters(after)) > len(hidden_characters(before)):
        yield "It adds a character that reviewers cannot see."
    if hosts := _hosts(edited.added) - _hosts(before):
        # The reason is stored and posted, and in lower case a secret might no longer be recognised.
        named = f": `{min(hosts)[:100]}`" * (not secrets_in(edited.added))
        yield f"It names a host that the skill did not{named}."
    if set(_RUN_ON_LOAD.findall(after)) - set(_RUN_ON_LOAD.findall(before)):
        yield "It adds a command that runs when the skill is loaded."


def _grants(text: str) -> str:
    front = FRONT_MATTER.match(text)
    return front[1] if front and _GRANT.search(front[1]) else ""


def _hosts(text: str) -> set[str]:
    return {(in_url or bare).lower() for in_url, bare in _HOST.findall(_IMPORT.sub("", text))}
