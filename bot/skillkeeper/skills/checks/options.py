"""The options that a script takes, read from its source. In doubt, it takes them all."""

import ast
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from skillkeeper.skills.checks.syntax import Script

_NEARNESS = 0.85
_DECLARES = ("add_argument", "add_option", "option", "Option")
_TAKES_ANY = re.compile(
    r"parse_known|REMAINDER|ignore_unknown_options|allow_extra_args|prefix_chars|parents ?=|\btyper\b"
    r"|(?:in|=) sys\.argv|sys\.argv(?:\[\d\] ?(?:==|in)|\.(?:remove|index|pop))|_option\((?![\"'\s])"
)
_BRANCH = re.compile(r"^[ \t]*+\(?((?:[\"']?-[\w=*\"'-]++ ?\|? ?)++)\)", re.MULTILINE)
_GETOPTS = re.compile(r"\bgetopts +[\"']?([\w:-]+)")
_FORWARDS = re.compile(
    r"""(?<!in )(?<!main )"?\$\{?[@*]|\+=\( ?"\$\w+\""""
    r"""|(?:spawn|execFile)\w*\(.*argv|\.\.\.\w*(?:args|argv|rest)""",
    re.I,
)
_CONTRARY = re.compile(r"(?<=-)(?:no|un|dis|de|en|in|ex|im|out|min|max|pre|post)|\d+")
_QUOTED_OPTION = re.compile(r"""["'`](?:-\w, )?(--[a-z][\w-]*)""")
_READS_ANY_NAME = re.compile(
    r"minimist|yargs|\bmeow\b|(?:slice|substring)\(2\)\]|(?:from|require\(|import\() ?[\"']\."
)


@dataclass(frozen=True)
class ScriptOptions:
    names: frozenset[str]
    is_certain: bool
    """Whether a parser is sure to refuse any other. Otherwise the script only never mentions them."""
    has_short: bool = True
    """Whether those of one letter are known too."""
    may_abbreviate: bool = False

    def lack(self, option: str) -> bool:
        if not option.startswith("--"):
            return self.has_short and not {option, option[:2]} & self.names
        is_abbreviation = self.may_abbreviate and any(each.startswith(option) for each in self.names)
        return option not in self.names and not is_abbreviation

    def meant_by(self, option: str, given: Collection[str]) -> str | None:
        """The one option that is spelled almost the same, unless it may be the opposite."""
        near = get_close_matches(option, self.names.difference(given), 2, _NEARNESS)
        if len(near) != 1 or not self.is_certain:
            return None
        return near[0] if _CONTRARY.findall(option) == _CONTRARY.findall(near[0]) else None


@lru_cache(maxsize=32)
def options_of(script: Script) -> ScriptOptions | None:
    text = script.source.decode("utf-8-sig", errors="replace")
    if script.language == "python":
        return _of_python(text)
    return _of_shell(text) if script.language == "shell" else _of_node(text)


def _of_python(text: str) -> ScriptOptions | None:
    if _TAKES_ANY.search(text) or not re.search(
        r"ArgumentParser\(|OptionParser\(|click\.(?:command|group)\(", text
    ):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return None
    is_click = "click." in text
    names = {"--help"} if is_click and "help_option_names" not in text else {"--help", "-h"}
    for call in (each for each in nodes if isinstance(each, ast.Call)):
        if _name_of(call.func) in _DECLARES:
            if not all(isinstance(each, ast.Constant) for each in call.args):
                return None
            names |= {name.strip() for each in call.args for name in str(ast.literal_eval(each)).split("/")}
    if _is_extended_elsewhere(nodes):
        return None
    if "BooleanOptionalAction" in text:
        names |= {f"--no-{each[2:]}" for each in names}
    if "version_option" in text:
        names.add("--version")
    return ScriptOptions(
        frozenset(names), is_certain=True, may_abbreviate=not is_click and "allow_abbrev" not in text
    )


def _is_extended_elsewhere(nodes: list[ast.AST]) -> bool:
    """Whether code that we have not read gets the parser, or decorates the command."""
    own = {each.name for each in nodes if isinstance(each, ast.FunctionDef)}
    parsers = {
        ast.unparse(target)
        for each in nodes
        if isinstance(each, ast.Assign) and re.search("[pP]arser|_group$", _name_of(each.value))
        for target in each.targets
    }
    for node in nodes:
        if isinstance(node, ast.Call) and _name_of(node.func) not in own:
            given = (*node.args, *(each.value for each in node.keywords))
            if _name_of(node) == "add_command" or any(getattr(each, "id", None) in parsers for each in given):
                return True
        if isinstance(node, ast.FunctionDef):
            decorators = [ast.unparse(each) for each in node.decorator_list]
            if any(each.startswith("click.") for each in decorators) and not all(
                re.match(r"click\.|\w+\.(?:command|group)\b", each) for each in decorators
            ):
                return True
    return False


def _name_of(node: ast.AST) -> str:
    """The last name in `a.b`, or in `a.b()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def _of_shell(text: str) -> ScriptOptions | None:
    code = re.sub(r"(?m)^[ \t]*+#.*", "", text)
    letters = "".join(_GETOPTS.findall(code))
    branches = re.findall(r"--?\w[\w-]*", " ".join(_BRANCH.findall(code)))
    if (
        not (letters or branches)
        or "-" in letters
        or _FORWARDS.search(code)
        or re.search(r"(?m)^\s*(?:source|\.) ", code)
    ):
        return None
    mentioned = re.findall(r"(?<![\w-])--\w[\w-]*", code)
    names = {*branches, *mentioned, *(f"-{each}" for each in letters)}
    is_certain = bool(letters) or re.search(r"(?i)(?:unknown|unrecognized|invalid) (?:opt|arg|flag)", code)
    return ScriptOptions(frozenset(names), bool(is_certain), has_short=bool(letters))


def _of_node(text: str) -> ScriptOptions | None:
    """Its options may be spelled `--dry-run`, `"dry-run"` or `dryRun`, so any such word counts."""
    is_strict = re.search(r"[\"'](?:commander|(?:node:)?util)[\"']", text) and re.search(
        r"\.option\(|parseArgs\(\{", text
    )
    if (
        not (is_strict or _QUOTED_OPTION.search(text))
        or _READS_ANY_NAME.search(text)
        or _FORWARDS.search(text)
    ):
        return None
    words = {
        re.sub(r"(?<=[a-z])[A-Z_]", lambda capital: f"-{capital[0].strip('_')}", each).lower()
        for each in re.findall(r"\w[\w-]*", text)
    }
    names = {f"--{negation}{each}" for each in (*words, "help", "version") for negation in ("", "no-")}
    is_certain = is_strict and not re.search(r"strict: false|allowUnknownOption", text)
    return ScriptOptions(frozenset(names), bool(is_certain), has_short=False)
