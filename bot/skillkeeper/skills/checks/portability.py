"""Paths that work only on their author's machine, or with a variable that nothing sets."""

import re
from collections.abc import Iterator
from itertools import islice

from skillkeeper.skills.checks.mentions import Page
from skillkeeper.skills.checks.problems import AutoFix, Problem, Severity, TextReplacement
from skillkeeper.skills.checks.references import Surroundings
from skillkeeper.skills.checks.samples import is_illustration
from skillkeeper.skills.document import line_at
from skillkeeper.skills.layout import SKILL_FILE

SKILL_DIR = "${CLAUDE_SKILL_DIR}"

_MOST_PATHS = 200
_HOME = re.compile(
    r"(?:/(?<![\w.~}>)/-]/)(?:Users|home)/|:(?<=\b[A-Z]:)[\\/]{1,2}Users[\\/]{1,2})([A-Za-z][\w.-]{1,40}+)([\\/][\w./\\-]{0,300}+)"
    r"|~(/\w[\w./-]{0,300}+)|\$\{?HOME\}?(/\w[\w./-]{0,300}+)"
)
_NOBODY = re.compile(
    r"(?i)user|name|you|example|test|demo|xx|foo|someone|john|jane|doe|alice|bob|runner"
    r"|^(?:me|my\w*|dev|developer|admin|shared|public|default|agent|app|node|ubuntu|vscode|linuxbrew|claude|jovyan"
    r"|site|git|deploy|pi|vagrant|opc|oai|sandbox|coder|docker|www|dotnet|circleci|jenkins)$"
)
_VARIABLE = re.compile(
    r"\$(\{)?((?:CLAUDE_|CODEX_|AGENT_)?(?:SKILLS?|PLUGIN)_(?:BASE_)?(?:DIR|DIRECTORY|ROOT|PATH|HOME))\b(?(1)\})"
)
_SET_BY_A_CLIENT = ("CLAUDE_SKILL_DIR", "CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT")
_TAIL = re.compile(r"\"?/([\w./-]{0,200}\w)")


def home_problems(text: str, file: str, around: Surroundings) -> Iterator[Problem]:
    """`~/.claude/skills/NAME` is where skills are installed, so a path through a hidden folder is sound."""
    if not any(each in text for each in ("Users", "/home/", f"/{around.name}/")):
        return
    page = Page(text, around.name)
    for found in islice(_HOME.finditer(text), _MOST_PATHS):
        user, rest = found[1], (found[2] or found[3] or found[4]).rstrip(".")
        if user and _NOBODY.search(user):
            continue
        start = found.start() - found[0].startswith(":")
        path, own = (
            text[start : found.end()].rstrip("."),
            rest.replace("\\", "/").partition(f"/{around.name}/")[2],
        )
        if own in around.files and (user or "/." not in rest):
            if own == file or page.is_comment(start) or _is_where_it_installs(path.removesuffix(own), text):
                continue
            cure = AutoFix(
                f"Name {own} from the skill's folder", (_from_skill(text, start, path, own, file),)
            )
            message = f"It reaches its own {own} as {path}, which exists only on its author's machine."
            yield Problem(
                "home-path",
                "error",
                message,
                line_at(text, start),
                file,
                cure if file.endswith(".md") else None,
            )
        elif user and not is_illustration(page, start) and _is_followed(page, start, file):
            message = f"It names a path in the home folder of `{user}`, which other people's machines lack."
            yield Problem("home-path", "warning", message, line_at(text, start), file)


def may_name_a_home(content: bytes) -> bool:
    """A quick test, which spares decoding most scripts."""
    return b"Users" in content or b"/home/" in content


def _is_followed(page: Page, start: int, file: str) -> bool:
    """In sample output or a comment, such a path does no harm."""
    if file.endswith(".md"):
        return page.fence_at(start) in (None, "bash", "sh", "shell", "zsh", "python")
    return not re.search(r"#|//|^\s*\*", page.before(start))


def _is_where_it_installs(folder: str, text: str) -> bool:
    return any(
        re.search(r"\b(?:git clone|cp -[rRa]|ln -s|mkdir)", line)
        and folder.rstrip("/").rpartition("/")[0] in line
        for line in text.splitlines()
    )


def _from_skill(text: str, start: int, path: str, own: str, file: str) -> TextReplacement:
    """In the way that the page already names its files."""
    prefix = next(
        (f"{each}/" for each in (SKILL_DIR, "{baseDir}") if each in text and file == SKILL_FILE), ""
    )
    is_link = text.endswith("](", 0, start)
    new = "../" * file.count("/") + own if is_link else (prefix or "./" * ("/" not in own)) + own
    return TextReplacement.at(text, start, path, new)


def variable_problems(text: str, file: str, around: Surroundings, skill_md: str) -> Iterator[Problem]:
    used = [each for each in _VARIABLE.finditer(text) if each[2] not in _SET_BY_A_CLIENT]
    unset = {name for name in {each[2] for each in used} if not _is_explained(name, f"{skill_md}\n{text}")}
    for found in (each for each in used if each[2] in unset):
        tail = _TAIL.match(text, found.end())
        is_own = tail is not None and tail[1] in around.files
        is_claimed = found[2].startswith("CLAUDE_SKILL_")
        message = f"Neither a client nor the skill sets `${found[2]}`, so paths that use it lead nowhere."
        cure, title = None, f"Stop using ${found[2]}, which nothing sets"
        if is_claimed and file == SKILL_FILE:
            cure = AutoFix(title, (TextReplacement.at(text, found.start(), found[0], SKILL_DIR),))
        elif is_claimed and is_own and text.startswith("/", found.end()):
            # Clients fill in no variable in the other pages.
            cure = AutoFix(title, (TextReplacement.at(text, found.start(), f"{found[0]}/", ""),))
        if tail or cure:
            severity: Severity = "error" if is_claimed and is_own else "warning"
            yield Problem("unset-variable", severity, message, line_at(text, found.start()), file, cure)


def _is_explained(name: str, text: str) -> bool:
    """The skill's own name may be explained in words. One that looks like a client's must be assigned."""
    if name.startswith("CLAUDE_"):
        return re.search(rf"\b{name}(?:=|:-|:=)", text) is not None
    return re.search(rf"\b{name}\b(?!\}}?\"?/)", text) is not None
