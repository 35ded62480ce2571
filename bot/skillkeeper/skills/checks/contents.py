"""Reads each file of each skill once, and judges each distinct content once: many skills are copies."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain, islice, pairwise

from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.checks.clients import at_reference_problems, load_time_problems, tool_problems
from skillkeeper.skills.checks.comments import comment_problems
from skillkeeper.skills.checks.examples import snippet_problems
from skillkeeper.skills.checks.listings import Names, listing_problems
from skillkeeper.skills.checks.markup import conflict_problems, fence_problems
from skillkeeper.skills.checks.names import analysed, name_problems
from skillkeeper.skills.checks.portability import home_problems, may_name_a_home, variable_problems
from skillkeeper.skills.checks.problems import MOST_PLACES, Problem
from skillkeeper.skills.checks.references import Surroundings, reference_problems
from skillkeeper.skills.checks.samples import is_material
from skillkeeper.skills.checks.secrets import secret_problems
from skillkeeper.skills.checks.syntax import Script, SyntaxFault, faults_of, script_of
from skillkeeper.skills.checks.usage import usage_problems
from skillkeeper.skills.discovery import MAX_FILES, MAX_SKILL_BYTES, SkillFolder
from skillkeeper.skills.document import MAX_DOCUMENT_BYTES
from skillkeeper.skills.hidden import hidden_offsets, may_hide, name_of
from skillkeeper.skills.layout import SKILL_FILE, component_of, is_eval_file, own_files, prefix_of

_BATCH_BYTES = 8 << 20
_MOST_EVAL_BYTES = 16 << 20
_MOST_COUNTED = 1000
_TEST_DATA = re.compile(r"(?:^|/)(?:tests?|__tests__|fixtures?|testdata)/|[._]test\.|(?:^|/)test_")
_NOT_FOR_AGENTS = re.compile(r"(?:^|/)(?:readme|changelog|contributing|licen[cs]e)[^/]*$", re.IGNORECASE)

_Key = tuple[str, bytes]
"""A file's path in its skill, and a digest of its content."""


@dataclass
class ContentChecker:
    names: Names
    _found: dict[_Key, list[Problem]] = field(default_factory=dict)
    _unparsed: dict[_Key, Script] = field(default_factory=dict)
    _unparsed_bytes: int = 0
    _keys: dict[str, list[_Key]] = field(default_factory=lambda: defaultdict(list))

    def read(self, folder: SkillFolder) -> Iterator[Problem]:
        """Yields what depends on the skill's place. `problems_of` has the rest."""
        around, for_agent = surroundings_of(folder), set(folder.agent_files)
        for file in folder.files:
            try:
                content = folder.read(file, MAX_SKILL_BYTES if file in for_agent else _MOST_EVAL_BYTES)
            except SkillError as error:
                if file in for_agent:
                    yield Problem("limit", "warning", f"It was not checked. {error}", None, file)
                continue
            if file != SKILL_FILE and content.find(b"\0", 0, 8000) >= 0:
                continue  # binary, by git's test
            self._keys[folder.path].append(key := (file, hashlib.sha256(content).digest()))
            if is_new := key not in self._found:
                self._judge(key, content)
            if is_guidance(file) and len(content) <= MAX_DOCUMENT_BYTES:
                text = folder.document.text if file == SKILL_FILE else _text_of(content)
                if is_new:
                    self._found[key] += chain(fence_problems(text, file), snippet_problems(text, file))
                yield from self._in_page(text, file, folder, around)
            elif _is_program(file) and component_of(file) == "scripts" and may_name_a_home(content):
                yield from home_problems(_text_of(content), file, around)

    def problems_of(self, folder: SkillFolder) -> list[Problem]:
        self._parse()
        return [problem for key in self._keys[folder.path] for problem in self._found[key]]

    def _in_page(self, text: str, file: str, folder: SkillFolder, around: Surroundings) -> Iterator[Problem]:
        rules = [
            reference_problems(text, file, around),
            listing_problems(text, file, around, self.names),
            usage_problems(text, file, folder, around),
            home_problems(text, file, around),
            variable_problems(text, file, around, folder.document.text),
            at_reference_problems(text, file, around),
        ]
        if file == SKILL_FILE:
            rules += load_time_problems(folder.document), tool_problems(folder.document, around)
        return chain.from_iterable(islice(each, MOST_PLACES) for each in rules)

    def _judge(self, key: _Key, content: bytes) -> None:
        file, lines = key[0], _with_lf(content)
        self._found[key] = [*_secrets(lines, file), *_hidden(lines, file)]
        if b"skillkeeper-" in content:
            self._found[key] += islice(comment_problems(_text_of(content), file), MOST_PLACES)
        self._found[key] += () if _is_test_data(file) else conflict_problems(lines, file)
        if _is_program(file) and (script := script_of(file, content)):
            self._unparsed[key] = script
            self._unparsed_bytes += len(content)
            if self._unparsed_bytes > _BATCH_BYTES:
                self._parse()

    def _parse(self) -> None:
        if not self._unparsed:
            return
        python = [each for each in self._unparsed.values() if each.language == "python"]
        analyses = dict(zip(python, analysed([each.source for each in python]), strict=True))
        faults = faults_of(
            [each for each in self._unparsed.values() if each not in analyses or analyses[each].may_not_parse]
        )
        for key, script in self._unparsed.items():
            if script in faults:
                self._found[key].append(_unparseable(key[0], faults[script]))
                continue
            if script in analyses:
                self._found[key] += name_problems(script.source, analyses[script].undefined, key[0])
            if re.match(rb"#![^\n]*\r\n", script.source):
                message = "Its `#!` line ends in CRLF, so it cannot be run directly. Save it with LF."
                self._found[key].append(Problem("script-line-ends", "warning", message, 1, key[0]))
        self._unparsed, self._unparsed_bytes = {}, 0


def secrets_of_unreadable(folder: SkillFolder) -> Iterator[Problem]:
    """A key leaks whether or not the skill loads."""
    for file in own_files(folder.path, folder.paths_below, "")[:MAX_FILES]:
        yield from _secrets(text_at(folder.snapshot, prefix_of(folder.path) + file).encode(), file)


def surroundings_of(folder: SkillFolder) -> Surroundings:
    snapshot = folder.snapshot
    return Surroundings(
        folder.path, folder.files, snapshot.lacks, snapshot.target, folder.document.description
    )


def is_guidance(file: str) -> bool:
    """Markdown that tells the agent what to do."""
    return file.endswith(".md") and not (
        _is_test_data(file) or is_material(file) or _NOT_FOR_AGENTS.search(file)
    )


def text_at(snapshot: Snapshot, path: str) -> str:
    """Empty for a file that cannot be read, which may be just what a problem says of it."""
    try:
        return _text_of(snapshot.read(path, MAX_SKILL_BYTES))
    except SkillError:
        return ""


def _text_of(content: bytes) -> str:
    return _with_lf(content).decode("utf-8-sig", errors="replace")


def _with_lf(content: bytes) -> bytes:
    """Every rule must count lines as the ignore comments do."""
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _secrets(content: bytes, file: str) -> Iterator[Problem]:
    return secret_problems(content, file, "warning" if _is_test_data(file) else "error")


def _is_program(file: str) -> bool:
    return not _is_test_data(file) and not is_material(file)


def _is_test_data(file: str) -> bool:
    return is_eval_file(file) or _TEST_DATA.search(file) is not None


def _hidden(content: bytes, file: str) -> Iterator[Problem]:
    """One for each line, all with one message, which names the first character of the file."""
    text = content.decode("utf-8-sig", errors="replace") if may_hide(content) else ""
    if offsets := list(islice(hidden_offsets(text), _MOST_COUNTED)):
        count = f"{len(offsets):,}{'+' * (len(offsets) == _MOST_COUNTED)}"
        others, them = (f" ({count} hidden in this file)", "them") if offsets[1:] else ("", "it")
        remedy = f"Remove {them}, or restore the text that was meant."
        message = f"Reviewers cannot see {name_of(text[offsets[0]])}{others}. {remedy}"
        steps = (text.count("\n", start, end) for start, end in pairwise((0, *offsets)))
        for passed in dict.fromkeys(accumulate(steps)):
            yield Problem("hidden-character", "warning", message, passed + 1, file)


def _unparseable(file: str, fault: SyntaxFault) -> Problem:
    return Problem("script-syntax", "error", f"It does not parse: {fault.complaint}.", fault.line, file)
