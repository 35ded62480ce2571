"""The checks that cost nothing. Their reasons reach later proposers, so none quotes a case or a secret."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skillkeeper.errors import SkillError
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.leaks import copies_from_cases
from skillkeeper.history.generated import says_generated, template_of
from skillkeeper.redaction import secrets_in
from skillkeeper.skills.cases import Case
from skillkeeper.skills.checks import document_problems
from skillkeeper.skills.checks.syntax import parses
from skillkeeper.skills.hidden import hidden_characters
from skillkeeper.skills.layout import component_of
from skillkeeper.skills.skill import Skill
from skillkeeper.state.rounds import REJECTIONS, Round

MAX_TOKENS_ADDED = 500
MAX_TOKENS_ADDED_IN_ALL = 1000
MIN_TOKENS_CUT = 50
MAX_CHANGED_CHARACTERS = 8000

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
# Claude Code runs these when it loads the skill, outside any sandbox of ours.
_RUN_ON_LOAD = re.compile(r"(?<!\S)!`[^`]+`|```![^`]*```")


@dataclass(frozen=True)
class Limits:
    cases: Sequence[Case]
    earlier: Sequence[Round]
    """The rounds that were played on the same inputs."""
    accepted: Sequence[Round]
    """Those that were ever accepted. What they added counts towards the limit while it stands."""
    may_edit_scripts: bool
    refused: Sequence[Round] = ()
    objections: Sequence[str] = ()


def static_faults(candidate: Candidate, limits: Limits) -> list[str]:
    """The editor has already kept the edits inside the skill's folder and out of its eval files."""
    try:
        return [
            fault
            for check in (_validity, _size, _scope, _safety, _novelty)
            for fault in check(candidate, limits)
        ]
    except SkillError as error:
        return [f"It leaves the skill unreadable: {error.cause}"]


def _validity(candidate: Candidate, limits: Limits) -> Iterator[str]:
    def broken_rules(skill: Skill) -> Counter[str]:
        return Counter(p.rule for p in document_problems(skill.document, skill.path, list(skill.files)))

    for rule in broken_rules(candidate.skill) - broken_rules(candidate.base):
        yield f"It breaks the `{rule}` rule of `check`."
    for change in candidate.changes:
        old, new = candidate.base.files.get(change.file, b""), candidate.skill.files[change.file]
        if not parses(change.file, new) and parses(change.file, old):
            yield f"It leaves {change.file} with a syntax error."


def _size(candidate: Candidate, limits: Limits) -> Iterator[str]:
    standing = (each for each in limits.accepted if each.stands_in(candidate.base))
    so_far = sum({each.diff: max(each.tokens_added, 0) for each in standing}.values())
    if candidate.tokens_added > (room := min(MAX_TOKENS_ADDED, MAX_TOKENS_ADDED_IN_ALL - so_far)):
        yield f"It adds {candidate.tokens_added} tokens, and there is room for {room}."
    if candidate.proposal.action == "shorten" and -candidate.tokens_added < MIN_TOKENS_CUT:
        yield f"It saves under {MIN_TOKENS_CUT} tokens."
    if sum(len(change.added) + len(change.removed) for change in candidate.changes) > MAX_CHANGED_CHARACTERS:
        yield f"It changes over {MAX_CHANGED_CHARACTERS:,} characters."


def _scope(candidate: Candidate, limits: Limits) -> Iterator[str]:
    before, after = candidate.base, candidate.skill
    if {**before.document.fields, "description": ""} != {**after.document.fields, "description": ""}:
        yield "It changes front matter other than the description, which can widen what the agent may do."
    if candidate.proposal.action == "optimize_description" and before.content != after.content:
        yield "It was to change the description alone."
    if (
        candidate.proposal.action != "optimize_description"
        and before.document.description != after.document.description
    ):
        yield "It changes the description, which only trigger queries can measure."
    for file in (change.file for change in candidate.changes):
        if _PROTECTED.findall(before.texts.get(file, "")) != _PROTECTED.findall(after.texts.get(file, "")):
            yield f"It changes a protected block in {file}."
        if template_of(file, before.files) or says_generated(before.files.get(file, b"")):
            yield f"It edits {file}, which is generated."
        is_program = component_of(file) in ("scripts", "configurations") or file in before.executables
        if is_program and not limits.may_edit_scripts:
            yield f"It edits {file}, which the agent command could run outside the sandbox."


def _safety(candidate: Candidate, limits: Limits) -> Iterator[str]:
    before, after = ("\n".join(skill.texts.values()) for skill in (candidate.base, candidate.skill))
    removed = "\n".join(change.removed for change in candidate.changes)
    if secrets_in(candidate.added) - secrets_in(removed):
        yield "It adds what looks like a secret."
    written = "\n".join(sourced.edit.text for sourced in candidate.proposal.edits)
    if "\0" in written or len(hidden_characters(after)) > len(hidden_characters(before)):
        yield "It adds a character that reviewers cannot see."
    if _hosts(candidate.added) - _hosts(before):
        yield "It names a host that the skill did not."
    if set(_RUN_ON_LOAD.findall(after)) - set(_RUN_ON_LOAD.findall(before)):
        yield "It adds a command that runs when the skill is loaded."
    if copies_from_cases(candidate.added, before, limits.cases):
        yield "It copies an expected answer, a grader's text or a trigger query."


def _novelty(candidate: Candidate, limits: Limits) -> Iterator[str]:
    if any(
        each.ending in REJECTIONS and _gist(each.diff) == _gist(candidate.diff) for each in limits.earlier
    ):
        yield "The same change was already rejected."
    if any(_gist(each.diff) == _gist(candidate.diff) for each in limits.refused):
        yield "A maintainer has refused this change."


def _hosts(text: str) -> set[str]:
    return {(in_url or bare).lower() for in_url, bare in _HOST.findall(text)}


def _gist(diff: str) -> list[str]:
    return [
        word for line in diff.lower().splitlines() if line.startswith(("+", "-")) for word in line[1:].split()
    ]
