"""What a case depends on that the skill's sandbox lacks. A run may end before it reaches the use."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skillkeeper.cases.context import DraftingContext
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill

_LEADS_A_COMMAND = {"|", "||", "&&", ";", "(", "{", "!", "if", "then", "else", "elif", "do", "while", "xargs"}
_PROGRAM = re.compile(r"[A-Za-z][\w.+-]*")
# In these a word can stand where a command would: a function's name, a pattern, or arithmetic.
_NOT_PLAIN = re.compile(r"\w\(\) *\{|\bcase\b.*\bin\b|\(\(|\[\[|=\(")
_PYTHON = re.compile(r"\bpython[\d.]* +(?:-c|-? ?<<)")
_IMPORT = re.compile(r"""(?m)(?:^|; *|-c +["'])(?:from (\w+)[\w.]* import |import ([\w.]+(?:, *[\w.]+)*))""")
_NOT_FOUND = re.compile(r"No module named '(\w+)'|([\w.+-]+): command not found")
_HAS_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"


def missing_for_checks(context: DraftingContext, cases: Sequence[Case]) -> list[list[str]]:
    """For each case, the programs and Python modules that its `command` checks use and cannot have."""
    tests = [dict(_tests(case, context.skill)) for case in cases]
    if not (distinct := sorted({test for each in tests for test in each})):
        return [[] for _ in cases]
    script = "\n".join(f"{test} >/dev/null 2>&1 || echo {number}" for number, test in enumerate(distinct))
    with context.environment.sandbox(context.skill) as sandbox:
        failed = {distinct[int(each)] for each in sandbox.shell(script).output.split() if each.isdigit()}
    return [[name for test, name in each.items() if test in failed] for each in tests]


def missing_for_job(case: Case, skill: Skill, run: Rollout) -> str:
    """What a failed run could not find, if the case itself calls for it."""
    told = _text_of(case)
    names = (module or program for module, program in _NOT_FOUND.findall(run.trajectory.printed))
    wanted = (name for name in names if re.search(rf"(?i)\b{re.escape(name)}\b", told))
    return next((name for name in wanted if run.grade.failed and not _is_a_file(name, case, skill)), "")


def _tests(case: Case, skill: Skill) -> Iterator[tuple[str, str]]:
    """A shell command that fails if something is missing, and that thing's name."""
    for command in (str(each.value) for each in case.assertions if each.kind == "command"):
        for name in _programs(command):
            if not _is_a_file(name, case, skill):
                yield f"command -v {name}", name
        imports = _IMPORT.findall(command) if _PYTHON.search(command) else []
        for path in (each for one, many in imports for each in (one or many).split(",")):
            if not _is_a_file(name := path.strip().partition(".")[0], case, skill):
                yield f"python3 -c '{_HAS_MODULE}' {name}", name


def _programs(command: str) -> Iterator[str]:
    if _NOT_PLAIN.search(command):
        return
    lexer = shlex.shlex(command.partition("<<")[0].replace("\n", " ; "), posix=False, punctuation_chars=True)
    lexer.whitespace_split = True
    with suppress(ValueError):  # a quotation that is not closed, which the run will tell of
        before = ";"
        for word in list(lexer):
            if before in _LEADS_A_COMMAND and _PROGRAM.fullmatch(word):
                yield word
            before = word


def _is_a_file(name: str, case: Case, skill: Skill) -> bool:
    """Of the case or the skill, or one that the agent is to write."""
    told = "\n".join((_text_of(case), *case.files, *skill.files, skill.document.text))
    word = re.escape(name)
    return bool(
        re.search(
            rf"\b{word}(?:\.py\b|/)|/{word}\b(?!\.)|(?:module|package) (?:called|named) \W?{word}\b", told
        )
    )


def _text_of(case: Case) -> str:
    files = (text.decode(errors="replace") for text in case.files.values())
    return "\n".join((case.prompt, case.expected_output, *case.setup, *files))
