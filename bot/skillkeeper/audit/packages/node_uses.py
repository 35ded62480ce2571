"""What a skill's JavaScript and TypeScript import, from installed packages and from each other."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from skillkeeper.audit.packages.sources import CodeSource, is_a_template
from skillkeeper.audit.packages.uses import Use
from skillkeeper.skills.skill import Skill

_FROM = r"""["'](?P<specifier>[^"'\n]{1,200})["']"""
_CLAUSE = r"(?P<clause>(?:[\w$]++\s*+,\s*+)?(?:\{[^{}]{0,3000}+\}|\* as [\w$]++|[\w$]++))"
_STATEMENT = re.compile(
    rf"^[ \t]*+(?:(?:import|export) (?P<type>type )?(?:{_CLAUSE}\s*+from )?"
    rf"|(?:const|let|var) (?P<target>\{{[^{{}}]{{0,3000}}+\}}|[\w$]++) = "
    rf"(?:(?P<require>require)|await import)\(){_FROM}(?!\)[.(\[])",
    re.MULTILINE,
)
_NAME = re.compile(r"[{,]\s*+(type )?([\w$]++)(?=\s*+(?:[,}:]|as\b))")
_BUILT_IN = re.compile(
    "assert|async_hooks|buffer|bun|child_process|cluster|console|constants|crypto|dgram|dns|events|fs|http[s2]?"
    "|module|net|os|path|perf_hooks|process|querystring|readline|stream|string_decoder|timers|tls|tty|url|util"
    "|v8|vm|worker_threads|zlib"
)
_COMMENT = re.compile(r"(?<![:\"'])//.*|/\*(?s:.){0,5000}?\*/")


def node_uses(sources: Sequence[CodeSource], installed: Collection[str]) -> Iterator[Use]:
    for source in sources:
        if (source.language, source.kind) == ("javascript", "script") and _links_to_its_own(source):
            yield Use({"probe": "node", "file": source.file}, source.file, 1)
        for statement in _statements(source) if installed else ():
            if package_of(statement["specifier"]) in installed and not _is_optional(statement):
                yield from _uses(source, statement)


def imported_packages(sources: Iterable[CodeSource]) -> set[str]:
    """Without paths, aliases such as `@/lib`, and what Node.js itself has."""
    names = {
        package_of(statement["specifier"])
        for source in sources
        for statement in _statements(source)
        if source.line + statement.string.count("\n", 0, statement.start()) not in source.warned_against
    }
    return {
        each
        for each in names
        if re.fullmatch(r"(@[\w.-]+/)?\w[\w.-]*", each) and not _BUILT_IN.fullmatch(each)
    }


def _statements(source: CodeSource) -> Iterator[re.Match[str]]:
    if source.language in ("javascript", "typescript"):
        yield from _STATEMENT.finditer(_COMMENT.sub(lambda found: re.sub(".", " ", found[0]), source.text))


def install_uses(skill: Skill, declared: Iterable[str]) -> Iterator[Use]:
    """The first line that installs each package."""
    for name in declared:
        word = re.escape(name)
        asking = re.compile(
            rf"""\b(?:np[mx]|pnpm|yarn|bunx?) [^\n`]{{0,500}}(?<=\s){word}(?![\w/-])|^\s*"{word}": """,
            re.MULTILINE,
        )
        places = ((file, found) for file, text in skill.texts.items() if (found := asking.search(text)))
        for file, found in islice(places, 1):
            yield Use(
                {"probe": "node", "installed": name}, file, found.string.count("\n", 0, found.end()) + 1
            )


def _links_to_its_own(source: CodeSource) -> bool:
    is_run = source.file.endswith((".js", ".mjs")) and not is_a_template(source.file)
    return is_run and bool(re.search(r"""(?m)^(?:import|export|\}) [^\n]{0,500}from ["']\.""", source.text))


def package_of(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 1 + specifier.startswith("@")])


def _is_optional(statement: re.Match[str]) -> bool:
    return statement.string[max(statement.start() - 40, 0) : statement.start()].rstrip().endswith("try {")


def _uses(source: CodeSource, statement: re.Match[str]) -> Iterator[Use]:
    def line_at(offset: int) -> int:
        return source.line + statement.string.count("\n", 0, offset)

    specifier = statement["specifier"]
    for name, offset in (*[("", statement.start("specifier"))] * (not statement["type"]), *_names(statement)):
        question = {
            "probe": "node",
            "specifier": specifier,
            "name": name,
            "is_required": bool(statement["require"]),
            "is_typed": source.language == "typescript",
        }
        if (line := line_at(offset)) not in source.warned_against:
            yield Use(question, source.file, line, {name or specifier: line})


def _names(statement: re.Match[str]) -> Iterator[tuple[str, int]]:
    """Each name that is taken from the module, with its offset."""
    part = "clause" if statement["clause"] else "target"
    clause, text = statement[part] or "", statement.string
    if part == "clause" and re.match(r"[\w$]", clause) and not statement["type"]:
        yield "default", statement.start(part)
    if "{" in clause:
        for name in _NAME.finditer(text, statement.start(part) + clause.index("{"), statement.end(part)):
            yield name[2], name.start(2)
    elif clause.startswith("*") or (clause and part == "target"):
        whole = re.escape(clause.rpartition(" ")[2])
        if not re.search(
            rf"[(,] ?{whole}[,)].*(?:=>|\{{$)|\b{whole} ?=>", text, re.MULTILINE
        ):  # a parameter's name
            yield from (
                (each[1], each.start(1))
                for each in re.finditer(rf"(?<![\w$./'\"-]){whole}\.([\w$]+)\(", text)
            )
