"""One requirement as people write it. Only a name and versions ever reach an installer."""

import re

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from skillkeeper.config.environment import NODE_REQUIREMENT
from skillkeeper.environments.packages import Dependency, MissingDependency, Registry

# The sandbox has stand-ins for these.
INSTALLERS = frozenset({"pip", "uv", "pipx", "npm", "npx", "pnpm", "yarn", "corepack"})
ELSEWHERE = "is asked for from an address or index of its own, and only the registry is used"

_PLACEHOLDER = re.compile(
    r"(^|[@/])(my|your|some|the|another|other|example)([-_/]|(pkg|package|lib|library|app|tool|org|project|module)\b)"
    r"|^(new|old)[-_](package|pkg)$|^@(scope|org|company|acme|repo|workspace|example)/"
    r"|(^|/)(packages?|pkgs?|lib|library|module|tool|deps?|dependenc(y|ies)|plugin|command|cmd|name|repo|foo|bar|baz|x+|xyz|y)"
    r"([-_]?(names?|[a-c]|\d))?$|[-_](name|here|xxx+)$",
    re.IGNORECASE,
)
_VERSION_PLACEHOLDER = re.compile(r"(==|@)(<[^<>]*>|\$.*|\{.*|v?[xX](\.[xyzXYZ])*|(?i:version))$")
_ADDRESS = re.compile(r"(git\+|git@|\w+://|(github|gitlab|bitbucket|jsr):)|[\w.\[\],-]+ ?@ ?[\w+]+:")
_LOCAL_FILE = re.compile(r"\.(whl|zip|tgz|gz|txt|toml|py|sh|[cm]?ts)$")


def need_in(
    text: str, registry: Registry, file: str, line: int | None, is_from_text: bool = False
) -> Dependency | MissingDependency | None:
    """None for what names no package: a placeholder, a path, or one for another platform."""
    text = _VERSION_PLACEHOLDER.sub("", text.strip())
    if _ADDRESS.match(text):
        lack = MissingDependency(_name_in_address(text), ELSEWHERE, file=file, line=line, registry=registry)
        return None if _PLACEHOLDER.search(lack.name) else lack
    if not (parts := (_python if registry == "python" else _node)(text)):
        return None
    name, versions = parts
    is_shouted = re.fullmatch(r"[A-Z]{2,}(_[A-Z]+)+", text) or name != name.lower()
    if name in INSTALLERS or (
        is_from_text and (is_shouted or _PLACEHOLDER.search(name) or _LOCAL_FILE.search(text))
    ):
        return None
    return Dependency(registry, name, versions, file, line, is_from_text)


def _python(text: str) -> tuple[str, str] | None:
    # `uvx ruff@0.6` and `uvx ruff@latest`.
    try:
        wanted = Requirement(re.sub(r"@(?=\d)", "==", text.removesuffix("@latest")))
    except (InvalidRequirement, SyntaxError):
        return None
    # A marker can hold a line break, which would start an option in a requirements file.
    if wanted.url or wanted.name.isdigit() or not str(wanted).isprintable():
        return None
    return canonicalize_name(wanted.name), str(wanted).removeprefix(wanted.name)


def _node(text: str) -> tuple[str, str] | None:
    if not (found := re.fullmatch(NODE_REQUIREMENT, text, re.ASCII)) or re.search(r"\.(tgz|tar|gz)$", text):
        return None
    return found[1], f"@{found[2]}" if found[2] not in (None, "latest", "*") else ""


def _name_in_address(text: str) -> str:
    found = re.match(r"([\w.-]+)(?:\[.*\])? ?@ ?[\w+]+:", text) or re.search(r"#egg=([\w.-]+)", text)
    found = found or re.search(r"github\.com[/:][\w-]+/([\w.-]+)", text)
    last = re.split(r"[#?]", text)[0].rstrip("/").rpartition("/")[2]
    return re.sub(r"[^\w.-].*|\.git\b.*", "", found[1] if found else last)[:80] or "a download"
