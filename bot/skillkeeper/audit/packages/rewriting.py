"""Making a certain fix in every place of the skill that has the mistake."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from skillkeeper.audit.packages.intent import Intent
from skillkeeper.audit.packages.probes.answers import Flaw
from skillkeeper.audit.packages.probing import FlawGroup
from skillkeeper.audit.packages.sources import sources_of
from skillkeeper.audit.packages.uses import Use
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.snippets import code_spans

_NOT_CODE = re.compile(r"""(?<!f)"[^"]*"|(?<!f)'[^']*'|(?:#|//).*""")
_DISTINCTIVE = re.compile(r"^--|\w_\w|[a-z][A-Z]")


def title_of(flaw: Flaw) -> str:
    if flaw.moved_to and flaw.rule == "missing-name":
        return f"Import {flaw.word} from {flaw.moved_to}"
    return f"Use {flaw.instead or flaw.moved_to} in place of {flaw.word}"


def rewritten(
    skill: Skill, fault: FlawGroup, uses: Sequence[Use], is_ignored: Callable[[str, int], bool]
) -> dict[str, bytes]:
    """The files that change. `uses` are all of the skill's."""
    flaw, places = fault.flaw, defaultdict(set)
    is_only_wrong = not any(flaw.word in each.spots and each not in fault.uses for each in uses)
    further = list(
        _further_places(skill, fault, is_only_wrong) if flaw.instead else _imports_of_module(skill, fault)
    )
    if any(is_ignored(*each) for each in further if each[0] in dict(fault.places)):
        return {}  # an import cannot be renamed without its uses
    for file, line in (*fault.places, *further):
        if not is_ignored(file, line):
            places[file].add(line)
    changed = {}
    for file, numbers in places.items():
        # Line by line on the file's own bytes, so that its line ends and its byte order mark stay.
        lines = skill.files[file].decode(errors="surrogateescape").split("\n")
        for number in numbers:
            lines[number - 1] = (_moved if flaw.moved_to else _renamed)(lines[number - 1], flaw)
        changed[file] = "\n".join(lines).encode(errors="surrogateescape")
    return {file: content for file, content in changed.items() if content != skill.files[file]}


def _further_places(skill: Skill, fault: FlawGroup, is_only_wrong: bool) -> Iterator[tuple[str, int]]:
    """Where an imported name is used, and where the text speaks of a name that means nothing else."""
    word = re.escape(fault.flaw.word)
    alone = re.compile(rf"(?<![\w$.-]){word}(?![\w$-])")
    mention = re.compile(rf"(?:[\w.]*\.)?{word}(?:\(.*\)|[= ]\S*)?")
    importing = {each.file for each in fault.uses if _imports(each, fault.flaw.word)}
    for source in sources_of(skill):
        if source.file in importing and source.language not in ("shell", "text"):
            lines = enumerate(source.text.split("\n"), source.line)
            found = {number for number, line in lines if alone.search(_NOT_CODE.sub("", line))}
            yield from ((source.file, number) for number in found - source.warned_against)
    for file, page in skill.texts.items():
        if file.endswith((".md", ".mdx")) and is_only_wrong and _DISTINCTIVE.search(fault.flaw.word):
            spans = (each for each in code_spans(page) if mention.fullmatch(each.text))
            yield from ((file, each.line) for each in spans if not Intent(file, page).warned_against(each))


def _imports_of_module(skill: Skill, fault: FlawGroup) -> Iterator[tuple[str, int]]:
    """An optional import is no use in itself, but the uses of its module depend on it."""
    statement = re.compile(rf"\s*import {re.escape(fault.flaw.word)}\b")
    for file in {each.file for each in fault.uses if each.question.get("is_script")}:
        lines = enumerate(skill.texts[file].split("\n"), 1)
        yield from ((file, number) for number, line in lines if statement.match(line))


def _imports(use: Use, word: str) -> bool:
    return use.question.get("name") == word or {"kind": "import", "name": word} in use.question.get(
        "steps", ()
    )


def _renamed(line: str, flaw: Flaw) -> str:
    word = re.escape(flaw.word)
    if flaw.is_keyword:
        pattern = rf"(?<![\w.]){word}(?= ?=(?!=)|`)"
    elif re.search(rf"\.{word}\b", line) and not _DISTINCTIVE.search(flaw.word):
        pattern = rf"(?<=\.){word}\b"  # a variable on the same line may share a plain name
    else:
        pattern = rf"(?<![\w$/-]){word}(?![\w$/-])"
    return re.sub(pattern, lambda _: flaw.instead, line)


def _moved(line: str, flaw: Flaw) -> str:
    """An import of several names is split in two. One that spans several lines is left alone."""
    python = re.match(
        r"(?P<before>[\s>]*from )(?P<module>[\w.]+)(?P<middle> import )(?P<names>[\w, ]*\w)(?P<after>.*)",
        line,
        re.DOTALL,
    )
    node = re.match(
        r"(?P<before>[^{]*\{ *)(?P<names>[^{}]*?)(?P<middle> *\}[^\"']*[\"'])"
        r"(?P<module>[^\"']+)(?P<after>.*)",
        line,
        re.DOTALL,
    )
    if not (found := python or node):
        whole = re.compile(rf"\bimport {re.escape(flaw.word)}(?: as (\w+))?(?![\w.,])")
        return whole.sub(lambda each: f"import {flaw.moved_to} as {each[1] or flaw.word}", line)
    names = [each.strip() for each in found["names"].split(",") if each.strip()]
    moved = [
        each for each in names if flaw.rule != "missing-name" or re.match(rf"{re.escape(flaw.word)}\b", each)
    ]
    kept = [each for each in names if each not in moved]
    layout = "{before}{module}{middle}{names}{after}" if python else "{before}{names}{middle}{module}{after}"
    parts = ((found["module"], kept), (flaw.moved_to, moved))
    return "\n".join(
        layout.format_map(found.groupdict() | {"module": module, "names": ", ".join(some)})
        for module, some in parts
        if some
    )
