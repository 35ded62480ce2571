"""Documented commands that the skill's own scripts would refuse."""

import posixpath
import re
import stat
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice, takewhile

from skillkeeper.errors import SkillError
from skillkeeper.skills.checks.mentions import MOST_MENTIONS, Page
from skillkeeper.skills.checks.options import options_of
from skillkeeper.skills.checks.problems import AutoFix, Problem, Severity, TextReplacement
from skillkeeper.skills.checks.references import Surroundings
from skillkeeper.skills.checks.samples import is_material
from skillkeeper.skills.checks.syntax import MAX_SCRIPT_BYTES, Script, script_of
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.document import line_at
from skillkeeper.skills.layout import prefix_of
from skillkeeper.skills.shell import SHELLS, Command, commands_in
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.snippets import Snippet, code_blocks, code_spans

_SCRIPT_NAME = re.compile(r"\.(?:py|sh|bash|[cm]?[jt]s)\b")
_INTERPRETER = re.compile(r"python[\d.]*|bash|sh|zsh|node|bun|tsx|ts-node|deno|uv|npx|poetry")
_OPTION = re.compile(r"(--[A-Za-z][\w-]*\w|-[A-Za-z]+)(?:=|$)")
_IS_RUN = re.compile(r"\b(?:run|execute):? `$", re.IGNORECASE)
_WARNING = re.compile(r"(?i)\b(?:never|wrong|bad|don't|do not|no longer|removed|fails?|old)\b|[❌✗]")
_CHMOD = re.compile(r"chmod (?:[ua]?\+x|7)")


@dataclass(frozen=True)
class _Call:
    """A documented command that runs one of the skill's scripts."""

    command: Command
    start: int
    """In the page."""
    own: str
    script: Script
    arguments: Sequence[str]
    is_direct: bool
    """Whether the script is run with no interpreter before it."""


def usage_problems(text: str, file: str, folder: SkillFolder, around: Surroundings) -> Iterator[Problem]:
    for call in _advised_calls(text, around, lambda own: _script(folder, own)):
        yield from _option_problems(call, text, file)
        yield from _mode_problems(call, text, file, folder) if call.is_direct else ()


def refused_options(skill: Skill) -> Iterator[Problem]:
    """The errors of `unknown-option`, for a version that is only in memory."""
    around = Surroundings(skill.path, list(skill.files), lambda _: False)

    def read(own: str) -> Script | None:
        return script_of(own, skill.files[own]) if len(skill.files[own]) <= MAX_SCRIPT_BYTES else None

    for file, text in skill.texts.items():
        is_advice = file.endswith(".md") and not is_material(file)
        for call in _advised_calls(text, around, read) if is_advice else ():
            yield from (each for each in _option_problems(call, text, file) if each.severity == "error")


def _advised_calls(text: str, around: Surroundings, read: Callable[[str], Script | None]) -> Iterator[_Call]:
    page = Page(text, around.name)
    calls = islice(_calls(page, around, cache(read)), MOST_MENTIONS)
    return (call for call in calls if not _is_warned_against(call, page))


def _calls(page: Page, around: Surroundings, read: Callable[[str], Script | None]) -> Iterator[_Call]:
    text = page.text
    ends = (each.end() for each in islice(_SCRIPT_NAME.finditer(text), MOST_MENTIONS))
    named = [
        end for end in ends if re.split(r"[/\s`]", text[max(end - 60, 0) : end])[-1].lower() in around.by_name
    ]
    for snippet in (*code_blocks(text), *code_spans(text)) if named else ():
        if snippet.language not in ("", *SHELLS) or bisect(named, snippet.start) == bisect(
            named, snippet.end
        ):
            continue
        lines = text[snippet.start : snippet.end].split("\n")
        starts = list(accumulate((len(line) + 1 for line in lines), initial=snippet.start))
        for command in commands_in(snippet.text, snippet.line):
            if (place := _script_place(command.words)) is None:
                continue
            own = _own_file(command.words[place], around)
            start = text.find(
                command.text.partition("\n")[0], starts[command.line - snippet.line], snippet.end
            )
            if own and start >= 0 and (script := read(own)):
                is_direct = place == 0 and _is_run(command, snippet, page)
                yield _Call(command, start, own, script, command.words[place + 1 :], is_direct)


def _script_place(words: Sequence[str]) -> int | None:
    """Which word is the script that is run: the first, or the first script after an interpreter."""
    if _SCRIPT_NAME.search(words[0]):
        return 0
    if not _INTERPRETER.fullmatch(words[0].rpartition("/")[2]) or {"-m", "-c", "pytest", "test"} & {
        *words[:3]
    }:
        return None
    return next((place for place, word in enumerate(words) if _SCRIPT_NAME.search(word)), None)


def _own_file(word: str, around: Surroundings) -> str | None:
    """What leads up to it must be nothing, a variable or placeholder, or the skill's folder."""
    for file in around.by_name.get(word.rpartition("/")[2].lower(), ()):
        if word == file or word.endswith(f"/{file}"):
            holder = word.removesuffix(file).rstrip("/").rpartition("/")[2]
            if holder in ("", ".", around.name) or re.search(r"(?i)[$<{].*(?:skill|base)", holder):
                return file
    return None


def _script(folder: SkillFolder, file: str) -> Script | None:
    try:
        return script_of(file, folder.read(file, MAX_SCRIPT_BYTES))
    except SkillError:
        return None


def _is_warned_against(call: _Call, page: Page) -> bool:
    before, after = page.before(call.start), page.after(call.start + len(call.command.text))
    line_above = page.before(max(call.start - len(before) - 1, 0))
    return _WARNING.search(f"{line_above} {before} {after}") is not None


def _is_run(command: Command, snippet: Snippet, page: Page) -> bool:
    """Outside a shell block, a path may only name the script, so it takes more signs."""
    path = command.words[0]
    is_anchored = path.startswith(("./", "$", "{", "~"))
    has_option = any(map(_OPTION.match, command.words[1:2]))
    if "/" not in path or snippet.language:
        return "/" in path
    if snippet.is_fenced:
        return has_option or (is_anchored and bool(command.words[1:] or path.startswith("./")))
    is_told = _IS_RUN.search(page.before(snippet.start)) is not None
    return (is_anchored + is_told + bool(command.words[1:])) >= 2


def _mode_problems(call: _Call, text: str, file: str, folder: SkillFolder) -> Iterator[Problem]:
    target = folder.snapshot.target(prefix_of(folder.path) + call.own) or ""
    if folder.snapshot.modes[target] & stat.S_IXUSR or any(map(_CHMOD.search, (text, folder.document.text))):
        return
    message = f"It runs {call.own} directly, which is not executable, so the shell says `Permission denied`."
    cure = (
        AutoFix(f"Make {call.own} executable", executable=call.own)
        if call.script.source.startswith(b"#!")
        else None
    )
    remedy = "Give it `chmod +x`." if cure else "Name its interpreter, since it has no `#!` line either."
    yield Problem("not-executable", "error", f"{message} {remedy}", call.command.line, file, cure)


def _option_problems(call: _Call, text: str, file: str) -> Iterator[Problem]:
    """One for each option that can be corrected, and one for all the others."""
    given = [found[1] for each in takewhile("--".__ne__, call.arguments) if (found := _OPTION.match(each))]
    # Most options stand quoted in the script, which saves parsing it.
    doubted = [
        each for each in given if not any(f"{q}{each}{q}".encode() in call.script.source for q in "\"'")
    ]
    if not doubted or not (options := options_of(call.script)):
        return
    severity: Severity = "error" if options.is_certain else "warning"
    others: dict[str, int] = {}
    for option in filter(options.lack, doubted):
        written = re.compile(rf"(?<![\w-]){option}(?![\w-])").search(text, call.start)
        start = written.start() if written else call.start
        if meant := options.meant_by(option, given):
            place = TextReplacement.at(text, start, option, meant)
            cure = AutoFix(f"Call {posixpath.basename(call.own)} with {meant}, not {option}", (place,))
            message = f"{call.own} has no option `{option}`. Did you mean `{meant}`?"
            yield Problem("unknown-option", severity, message, place.line, file, cure)
        else:
            others.setdefault(f"`{option}`", start)
    if others:
        message = f"{call.own} has none of these options, which this command uses: {', '.join(others)}."
        yield Problem("unknown-option", severity, message, line_at(text, min(others.values())), file)
