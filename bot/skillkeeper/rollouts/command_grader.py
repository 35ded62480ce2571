"""A `command` assertion. Its exit status is a verdict only if all that it needs could run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from skillkeeper.errors import ReplyError
from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox import WORKSPACE
from skillkeeper.processes.sandbox.terms import TMP
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.workspace import Workspace
from skillkeeper.skills.cases import Assertion

MAX_OUTPUT_BYTES = 1 << 20

# A pipe, `!`, `||` or `2>/dev/null` hides a failure, so these tell of it on a descriptor of their own.
# The traps note every status of every pipeline. It is all one line, to keep the command's line numbers.
_WATCH = "; ".join(
    (
        "exec 19>&2",
        '_tell() { { printf "%s\\n" "$1" >&19; } 2>/dev/null; }',
        'command_not_found_handle() { _tell "$0: $1: command not found"; return 127; }',
        '_heard() { local e s; { e=$(command "$@" 2>&1 >&18); s=$?; } 18>&1; '
        '[ -z "$e" ] || printf "%s\\n" "$e" >&2; [ $s = 0 ] || _tell "$e"; return $s; }',
        *(
            f'! type -P {name} >/dev/null || {name}() {{ _heard {name} "$@"; }}'
            for name in ("python", "python3", "node")
        ),
        "export -f _tell command_not_found_handle",
        '_note() { local s; for s in $1; do [ "$s" -lt 126 ] || _tell "[status $s]"; done; }',
        "set -T",
        'trap \'_note "${PIPESTATUS[*]}" "$_"\' EXIT DEBUG; ',
    )
)
_STATUS = re.compile(r"(?m)^\[status (\d+)\]$")
_NOT_RUN = (126, 127)
_KILLED = set(range(129, 160)) - {141}  # `head` ends what feeds it by SIGPIPE, and all is well

_QUOTES = "'\"`\u2018\u2019"
_UNRUNNABLE = re.compile(
    r"(?m)^(?P<speaker>[^\s:]{1,300}): (?:(?:line )?\d+: )?(?:exec: |failed to run command )?"
    r"(?P<name>[^:\n]{1,300}): (?:[^:\n]{1,300}: bad interpreter: )?"
    r"(?P<why>command not found|not found|No such file or directory|Permission denied|cannot exec|Is a dir)"
)
_LAUNCHER = re.compile(r"(?:.*/)?(?:(?:ba|da)?sh|env|xargs|timeout|nice|nohup|environment)|.*\.(?:ba)?sh")
_NO_SCRIPT = re.compile(r"(?:can't open file|Cannot find module) '([./][^'\n]{0,300})'")
_NOT_SPAWNED = re.compile(r"in _execute_child\n(?: .*\n){0,3}((?:FileNotFound|Permission)Error: .*: '(.*)')")
_NO_MODULE = re.compile(
    r"(?m)^(?:E +)?(?:ModuleNotFoundError|\S{0,200}python[\d.]*|Error(?: \[\w+\])?"
    r"|.{0,200}\(ModuleNotFoundError)"
    r": (?:No module named|Cannot find (?:module|package)) '?(\w[\w.-]{0,100}|@[\w./-]{1,100})"
    r"|^Can't locate (\S{1,100}) in @INC|cannot load such file -- (\S{1,100})"
)
_FRAME = re.compile(r'(?m)^ +File "([^"\n]{1,300})", line|^(\S{1,300}\.py):\d+: in ')
_IMPORTER = re.compile(r"\A.{0,200}?(?:imported from |\nRequire stack:\n- )(\S+)")
_BROKEN = re.compile(
    r"(?m)^bash: -c: line \d+: (?:syntax error|unexpected EOF).*|^.*error while loading shared libraries.*"
    r'|^  File "<string>", line \d+\n(?: .*\n){0,3}(?:Syntax|Indentation)Error.*'
)
_MISUSED = re.compile(
    r"(?m)^(?P<tool>[ef]?grep|sed|[gm]?awk|jq|find): .{0,200}?(?:Unmatched [(\[)\\]|Trailing backslash"
    r"|[Ii]nvalid (?:option|regular|range|preceding|character class|back ref)|-e expression #|compile error"
    r"|(?:unrecognized|[Uu]nknown) (?:option|predicate)|missing (?:closing|terminating|argument)"
    r"|syntax error).*"
)
_TAKES_A_PROGRAM = re.compile(r'\$\(|`|"\$|\s-\w*f\s|\bxargs\b')
"""Then the pattern or the program that a tool rejects may be the agent's."""
_FOUND_NO_PROGRAM = re.compile(
    rf"(?m)^find: [{_QUOTES}](.{{1,300}})[{_QUOTES}]: (?:No such file|Permission d).*"
)
_ASKS_FOR_MODES = re.compile(r"\bstat\b|-perm\b|(?:test|\[) (?:! )?-[efrwx] ")
_RUN = re.compile(
    r"""(?:(?:^|[;&|!({`\n]|\b(?:if|then|do|exec|env|xargs|timeout\s+\w+))\s*["']?(?=[\w.-]*/)"""
    r"""|\b(?:(?:ba)?sh|python[\d.]*|node|source)\s+(?:-[abdf-ln-z]+\s+)*["']?)([\w./][\w./-]*)"""
)


def failed_command(assertion: Assertion, job: Job, answer: str, sandbox: Workspace) -> Finished | None:
    """How the command ended, if the assertion does not hold. Raises if the grader could not run.

    A script that was the agent's to write is no part of the grader.
    """
    command = str(assertion.value)
    sandbox.make_links_relative()
    done = sandbox.run("bash", "-c", _WATCH + command, stdin=answer, max_bytes=MAX_OUTPUT_BYTES)
    if done.status is None:
        raise ReplyError("A `command` assertion ran out of time.", "Make it quicker.", "grader")
    printed = done.errors + (f"\n{done.output}" if done.status else "")
    faults = list(_Inquest(command, job, sandbox, done).faults(printed))
    if (done.status or faults) and (lack := sandbox.environment.explains(printed)):
        raise ReplyError(f"A `command` assertion could not run: {lack}.", _ADVICE, "environment")
    if own := next((said for said, is_agents in faults if not is_agents), None):
        said = " ".join(redacted(own).split())[:300].rstrip(".")
        raise ReplyError(f"A `command` assertion could not run: {said}.", _ADVICE, "grader")
    # Or writing no script would pass "the script refuses bad input".
    is_hollow = faults and (assertion.negated or command.lstrip().startswith("!"))
    return _unwatched(done) if is_hollow or (done.status == 0) == assertion.negated else None


def _unwatched(done: Finished) -> Finished:
    """The watch adds statuses to the errors, and tells an interpreter's a second time."""
    errors = _STATUS.sub("", done.errors).strip() + "\n"
    half = errors[: len(errors) // 2]
    return replace(done, errors=half if errors == half * 2 else errors)


_ADVICE = "Correct the command, or provide what it needs (docs/agents.md)."
_Fault = tuple[str, bool]
"""What could not run, in words, and whether it was the agent's to provide."""


@dataclass(frozen=True)
class _Inquest:
    command: str
    job: Job
    sandbox: Workspace
    done: Finished

    def faults(self, printed: str) -> Iterator[_Fault]:
        told = [*self._programs(), *self._modules(printed)]
        yield from told
        yield from ((found[0], False) for found in _BROKEN.finditer(self.done.errors))
        if not told and self._met_a_locked_file():
            yield "the agent left a file that its mode forbids reading", False
        statuses = {self.done.status, *map(int, _STATUS.findall(self.done.errors))}
        runs_agents = any(self._is_agents(path) for path in _RUN.findall(self.command))
        if not runs_agents and not _TAKES_A_PROGRAM.search(self.command):
            misuses = _MISUSED.finditer(self.done.errors)
            yield from ((found[0], False) for found in misuses if found["tool"] in self.command)
        if not told and statuses.intersection(_NOT_RUN):
            yield "a program in it is missing or cannot be executed", runs_agents
        if statuses & _KILLED and (self.sandbox.room.is_overfull or not runs_agents):
            yield "a program in it was killed", False

    def _met_a_locked_file(self) -> bool:
        """With its errors hidden, a command that names one may have. One that asks for modes means to."""
        locked = self.sandbox.unreadable_names()
        named = set() if _ASKS_FOR_MODES.search(self.command) else set(re.findall(r"[\w.-]+", self.command))
        return bool(locked if "Permission denied" in self.done.errors else locked & named)

    def _programs(self) -> Iterator[_Fault]:
        for found in _UNRUNNABLE.finditer(self.done.errors):
            speaker, name, why = found["speaker"], found["name"].strip(_QUOTES), found["why"]
            if not _LAUNCHER.fullmatch(speaker) and not self.sandbox.files(self._relative(speaker) or "/"):
                continue  # as from `grep`, of a file that it was to search
            is_missing = why.startswith("No such") and "bad interpreter" not in found[0]
            if self._wrote(speaker):
                continue
            if name in _RUN.findall(self.command) or "/" in name:
                yield found[0], self._is_agents(name) or (is_missing and self._relative(name) is not None)
            elif "not found" in why or not speaker.endswith("sh"):
                yield found[0], speaker.endswith("env") and any(map(self._wrote, _RUN.findall(self.command)))
        for found in _FOUND_NO_PROGRAM.finditer(self.done.errors):  # it says the same of a missing folder
            if re.search(rf"-exec(?:dir)? +{re.escape(found[1])}\s", self.command):
                yield found[0], "/" in found[1] and self._is_agents(found[1])
        for said, name in _NOT_SPAWNED.findall(self.done.errors):
            if not any(self._wrote(a or b) for a, b in _FRAME.findall(self.done.errors)):
                yield said, "/" in name and self._is_agents(name)
        for found in _NO_SCRIPT.finditer(self.done.errors):
            yield found[0], self._relative(found[1]) is not None

    def _modules(self, printed: str) -> Iterator[_Fault]:
        start = 0
        for found in _NO_MODULE.finditer(printed):
            frames = [a or b for a, b in _FRAME.findall(printed, start, found.start())]
            start = found.end()
            importers = [*frames, *_IMPORTER.findall(printed[start : start + 1000])]
            if not any(map(self._wrote, importers)):
                yield found[0], self._is_agents_module(found[found.lastindex or 0].partition(".")[0])

    def _is_agents_module(self, name: str) -> bool:
        """`import solution` and `import yaml` fail alike. Only the task can tell which the agent owed."""
        case, word = self.job.case, re.escape(name)
        paths = (each.path for each in case.assertions)
        told = "\n".join((case.prompt, case.expected_output, self.job.skill.document.text, *paths))
        named = rf"\b{word}(?:\.py\b|/\w+\.py\b)|\b(?:module|package) (?:called|named) \W?{word}\b"
        return bool(re.search(named, told) or self.sandbox.files(f"**/{name}.py"))

    def _relative(self, path: str) -> str | None:
        """Its name from the workspace, if the agent could write there."""
        whole = posixpath.normpath(posixpath.join(WORKSPACE, path))
        return posixpath.relpath(whole, WORKSPACE) if whole.startswith((f"{WORKSPACE}/", f"{TMP}/")) else None

    def _is_agents(self, path: str) -> bool:
        name = self._relative(path)
        return name is not None and self.sandbox.workspace / name not in self.sandbox.at_start

    def _wrote(self, path: str) -> bool:
        return bool((name := self._relative(path)) and self.sandbox.written(name))
