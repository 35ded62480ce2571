"""Text that one client treats specially, or that only one client can follow."""

import posixpath
import re
from collections.abc import Iterator

from skillkeeper.skills.checks.mentions import Page
from skillkeeper.skills.checks.problems import AutoFix, Problem, Severity, TextReplacement
from skillkeeper.skills.checks.references import Surroundings, upwards
from skillkeeper.skills.checks.samples import is_illustration
from skillkeeper.skills.document import Document, line_at
from skillkeeper.skills.snippets import MARKDOWN

_AT_FILE = re.compile(r"@(?<![^\s(]@)((?:\.{1,2}/)*+[\w-][\w./-]{0,200}\.\w{1,8})(?![\w/-])")
_RUN_ON_LOAD = re.compile(r"!(?<!\S!)`([^`]{1,500}+)`")
_STAND_IN = re.compile(r"<?(?:(?:shell|bash|your|some)[ _-])?(?:command|cmd)>?|\.\.\.|…")
_ARGUMENTS = re.compile(r"\$(?<!\\\$)ARGUMENTS\b")
_ABOUT_SYNTAX = re.compile(r"placeholder|substitution|syntax|skill content", re.IGNORECASE)
_AWK_FIELD = re.compile(r"awk [^\n']{0,40}'[^\n']{0,200}?(?<!\\)(\$\d)")
_SERVER_TOOL = re.compile(r"mcp__(?<!\wmcp__)([\w-]+?)__\w+")
_BROWSER_TOOL = re.compile(
    r"browser_(?<!\wbrowser_)(?:navigate|take_screenshot|snapshot|click|type|evaluate|fill_form|wait_for|resize)\b"
)
_SERVER_LISTS = (".mcp.json", "mcp.json", ".vscode/mcp.json", ".cursor/mcp.json")

_REMEDY = "Describe it in words, or move it to another page."
_IS_RUN = (
    "Claude Code runs what follows ! and a backtick when it loads the skill, "
    f"even where the text only shows that syntax. {_REMEDY}"
)
_IS_REPLACED = (
    "Claude Code puts the user's arguments in place of `$ARGUMENTS`, "
    f"even where the text only explains it. {_REMEDY}"
)
_IS_REPLACED_IN_AWK = (
    "Claude Code puts the user's arguments in place of `$0`, `$1` and so on, "
    "even in this awk program. Write `$(1)`, which awk reads the same."
)


def at_reference_problems(text: str, file: str, around: Surroundings) -> Iterator[Problem]:
    page = Page(text, around.name)
    for found in _AT_FILE.finditer(text):
        path = posixpath.normpath(posixpath.join(around.path, posixpath.dirname(file), found[1]))
        is_own = posixpath.normpath(posixpath.join(posixpath.dirname(file), found[1])) in around.files
        if not (is_own or (found[1].startswith("../") and not around.lacks(path))) or page.is_code(
            found.start()
        ):
            continue
        link = TextReplacement.at(
            text, found.start(), found[0], f"[{found[1].removeprefix('./')}]({found[1]})"
        )
        # On a line of its own it is meant to be replaced by the file, which a link would not do.
        is_alone = not (page.before(found.start()) + page.after(found.end())).strip()
        cure = None if is_alone else AutoFix("Link to files instead of naming them with @", (link,))
        message = f"Only some clients understand `{found[0]}` as a file. Write it as a Markdown link."
        yield Problem("at-reference", "warning", message, link.line, file, cure)


def load_time_problems(document: Document) -> Iterator[Problem]:
    """Claude Code acts on these anywhere in SKILL.md, in code too, before the agent reads it."""
    text, page = document.text, Page(document.text, "")
    for found in _RUN_ON_LOAD.finditer(text):
        fence = page.fence_at(found.start())
        is_shown = fence in MARKDOWN if fence is not None else page.is_code(found.start())
        if (is_sure := _STAND_IN.fullmatch(found[1])) or is_shown:
            severity: Severity = "error" if is_sure else "warning"
            yield Problem("load-time-syntax", severity, _IS_RUN, line_at(text, found.start()))
    for found in _ARGUMENTS.finditer(text):
        if _ABOUT_SYNTAX.search(page.before(found.start()) + page.after(found.end())):
            yield Problem("load-time-syntax", "warning", _IS_REPLACED, line_at(text, found.start()))
    for found in _AWK_FIELD.finditer(text) if "argument-hint" in document.fields else ():
        yield Problem("load-time-syntax", "warning", _IS_REPLACED_IN_AWK, line_at(text, found.start(1)))


def tool_problems(document: Document, around: Surroundings) -> Iterator[Problem]:
    """A server is declared by the front matter, the word MCP in the text, or a list of servers nearby."""
    text, page = document.text, Page(document.text, around.name)
    calls = [(each, each[1]) for each in _SERVER_TOOL.finditer(text)]
    calls += [(each, "Playwright") for each in _BROWSER_TOOL.finditer(text)]
    if not calls or re.search(r"\bMCP\b", text) or "mcp" in str(document.fields).lower():
        return
    lists = (posixpath.normpath(f"{at}/{name}") for at in upwards(around.path) for name in _SERVER_LISTS)
    for found, server in calls if all(map(around.lacks, lists)) else ():
        if not is_illustration(page, found.start()):
            message = f"It calls tools of the {server} MCP server, and never says that it needs one."
            line = line_at(text, found.start())
            yield Problem("undeclared-tool", "warning", f"{message} Say so in `compatibility`.", line)
