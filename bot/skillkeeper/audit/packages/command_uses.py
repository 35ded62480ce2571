"""The commands that run a skill's own scripts, or the programs of its packages."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from skillkeeper.audit.packages.sources import CodeSource, is_a_template
from skillkeeper.audit.packages.uses import Use
from skillkeeper.skills.checks.options import options_of
from skillkeeper.skills.checks.syntax import script_of
from skillkeeper.skills.shell import Command, commands_in
from skillkeeper.skills.skill import Skill

_LAUNCHER = re.compile(
    r"(?:sudo |exec )?(?:uvx|uv (?:tool )?run|pipx run|poetry run|npx|bunx|pnpm (?:exec|dlx)) "
)
_LAUNCHER_VALUE = re.compile(r"--(?:with|from|python|package|project|directory|group|extra)|-p")
_INTERPRETER = re.compile(r"(?:\S*/)?python[\d.]*")
# These run another program, or stand in for the real one in the sandbox.
_RUNS_OTHERS = re.compile(r"uvx?|np[mx]|pip[3x]?|bunx?|python3?|node|tsx")
_READS_OPTIONS = re.compile(r"\.parse_args\(")
_HAS_HELP = re.compile(r"(?m)^\s*(?:import|from) (?:click|typer)\b")
_IS_A_PROGRAM = re.compile(r"(?m)^if __name__ ?== ?.__main__")
_GAP = re.compile(
    r"\.\.\.|…|\[-|[\[<{]\W*(?i:\w*[ _-])?(?i:options|flags|args|arguments)|\$\{?[@*]|\[@\]|(?<![\"\w/=])\$"
)


def command_uses(skill: Skill, sources: Sequence[CodeSource], programs: Collection[str]) -> Iterator[Use]:
    scripts = {each.file: each.text for each in sources if (each.language, each.kind) == ("python", "script")}
    names = {*programs, *(posixpath.basename(file).removesuffix(".py") for file in scripts)}
    documented = set()
    for source, command, words in _commands(sources, names):
        file, module, rest = _own_script(words, skill, scripts)
        if file:
            documented.add((file, module))
        if not file and words[0] in programs and _is_a_command(words, source):
            yield _use({"probe": "program", "start": words[:1], "words": words[1:]}, source, command)
        elif not rest or _is_told_by_check(skill, file, rest, source, command):
            continue
        elif _READS_OPTIONS.search(scripts[file]):
            has_gap = _GAP.search(command.text.partition(module or ".py")[2])
            is_whole = (source.kind, source.language) == ("block", "shell") and not has_gap
            yield _use(_running(file, module, rest, True, is_whole), source, command)
        elif _HAS_HELP.search(scripts[file]):
            start = ["python", *(["-m", module] if module else [file])]
            yield _use({"probe": "program", "start": start, "words": rest}, source, command)
    yield from _start_ups(scripts, documented)


def _commands(
    sources: Sequence[CodeSource], names: Collection[str]
) -> Iterator[tuple[CodeSource, Command, list[str]]]:
    for source in sources:
        if source.language in ("shell", "text") and any(name in source.text for name in names):
            for command in commands_in(source.text, source.line):
                if (words := _without_launcher(command.words)) and command.line not in source.warned_against:
                    yield source, command, words


def _is_a_command(words: list[str], source: CodeSource) -> bool:
    """In a block with no language, a line may be output that starts with the program's name."""
    is_command = source.language == "shell" or source.kind == "span"
    is_command |= any(each.startswith("--") for each in words)
    return is_command and bool(words[1:]) and not _RUNS_OTHERS.fullmatch(words[0])


def _start_ups(scripts: dict[str, str], documented: set[tuple[str, str]]) -> Iterator[Use]:
    others = {
        (file, "")
        for file, text in scripts.items()
        if _IS_A_PROGRAM.search(text) and file not in dict(documented)
    }
    for file, module in sorted(documented | others):
        if not is_a_template(file) or (file, module) in documented:
            words = (
                ["--help"] if _READS_OPTIONS.search(scripts[file]) or _HAS_HELP.search(scripts[file]) else []
            )
            yield Use(_running(file, module, words, (file, module) in documented, False), file, 1)


def _running(
    file: str, module: str, words: list[str], is_documented: bool, is_whole: bool
) -> dict[str, object]:
    return {
        "probe": "script",
        "file": file,
        "module": module,
        "words": words,
        "is_documented": is_documented,
        "is_whole": is_whole,
    }


def _use(question: dict[str, object], source: CodeSource, command: Command) -> Use:
    lines = list(enumerate(command.text.split("\n"), command.line))
    spots = {word: number for number, line in reversed(lines) for word in re.findall(r"[\w:.-]+", line)}
    return Use(question, source.file, command.line, spots)


def _without_launcher(words: Sequence[str]) -> list[str]:
    if not (launcher := _LAUNCHER.match(" ".join(words[:5]))):
        return list(words)
    rest = list(words[len(launcher[0].split()) :])
    while rest and rest[0].startswith("-"):
        del rest[: 2 if _LAUNCHER_VALUE.fullmatch(rest[0]) else 1]
    return [rest[0].removesuffix("@latest"), *rest[1:]] if rest else []


def _own_script(words: list[str], skill: Skill, scripts: Collection[str]) -> tuple[str, str, list[str]]:
    """Its file, its name if it is run as a module, and its arguments."""
    if _INTERPRETER.fullmatch(words[0]):
        words = words[1 + (words[1:2] == ["-u"]) :]
    if words[1:] and words[0] == "-m":
        file = f"{words[1].replace('.', '/')}.py"
        return (file, words[1], words[2:]) if file in scripts else ("", "", [])
    path, folder = "".join(words[:1]), posixpath.basename(skill.path)
    for file in scripts:
        above = path.removesuffix(file).rstrip("/").rpartition("/")[2]
        is_ours = above in ("", ".", folder, skill.name) or re.search(r"(?i)[$<{].*(?:skill|base)", above)
        if f"/{path}".endswith(f"/{file}") and is_ours:
            return file, "", words[1:]
    namesakes = [file for file in scripts if posixpath.basename(file) == path.removeprefix("./")]
    return (namesakes[0], "", words[1:]) if len(namesakes) == 1 else ("", "", [])


def _is_told_by_check(
    skill: Skill, file: str, words: list[str], source: CodeSource, command: Command
) -> bool:
    """`check` reports an option that the script's source plainly lacks, where a page gives its path."""
    if source.kind == "script" or file not in command.text:
        return False
    flags = (
        each.partition("=")[0] for each in takewhile("--".__ne__, words) if re.match("--?[A-Za-z]", each)
    )
    options = options_of(script) if (script := script_of(file, skill.files[file])) else None
    return bool(options and options.is_certain and any(map(options.lack, flags)))
