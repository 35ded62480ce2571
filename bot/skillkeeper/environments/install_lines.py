"""What a command in a skill's text installs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from skillkeeper.environments.packages import Registry

MENTIONS_AN_INSTALLER = re.compile(r"\b(?:pip[3x]?|uvx?|np[mx]|pnp[mx]|yarn|bunx?)\b")

_PYTHON_VALUES = (
    "-c --constraint --constraints -e --editable -t --target "
    "-i --index --index-url --extra-index-url -f --find-links "
    "--default-index --index-strategy -p --python --python-version --prefix --root --platform --only-binary "
    "--no-binary --upgrade-strategy --trusted-host --proxy --timeout --retries --cache-dir --group --extra "
    "--optional --package -P --upgrade-package --project --directory --env-file --exclude-newer --prerelease "
    "--torch-backend --config-settings -C --pip-args --suffix --with-editable --override --resolution --cert "
    "--reinstall-package --refresh-package --link-mode --marker --tag --branch --rev --bounds --log"
)
_NODE_VALUES = (
    "--registry --prefix -w --workspace --filter -F --cwd -C --dir --tag --omit --include --cache -c --call"
)
_TAKES_A_VALUE = {"python": set(_PYTHON_VALUES.split()), "node": set(_NODE_VALUES.split())}
_OTHER_INDEX = {
    "-i",
    "--index",
    "--index-url",
    "--extra-index-url",
    "--default-index",
    "-f",
    "--find-links",
    "--registry",
}
_REQUIREMENTS = {"-r", "--requirement", "--requirements", "--with-requirements"}
_ADDS = {"python": {"--with", "-w", "--from", "--spec"}, "node": {"--package", "-p"}}

# `install` takes every argument for a package, `fetch` only the first, and `run` none.
_FORMS: tuple[tuple[Registry, Literal["install", "fetch", "run"], str], ...] = (
    (
        "python",
        "install",
        r"(uv |python[\d.]* -m |py -m )?pip[\d.]* install|uv (add|tool install)|pipx install",
    ),
    ("python", "fetch", r"uvx|uv tool run|pipx run"),
    ("python", "run", r"uv run"),
    ("node", "install", r"(npm|pnpm|bun)( -g)? (install|i|add)|yarn (global )?add"),
    ("node", "fetch", r"npx|bunx|pnpx|bun x|(pnpm|yarn) dlx|npm exec"),
)
_STARTS = [(registry, kind, re.compile(f"(?:{start})(?= |$)")) for registry, kind, start in _FORMS]
# `npx tsc` finds the command in a project. By itself it would fetch another package of that name.
_HOMES = {
    "tsc": "typescript",
    "svelte-kit": "@sveltejs/kit",
    "biome": "@biomejs/biome",
    "changeset": "@changesets/cli",
    "mmdc": "@mermaid-js/mermaid-cli",
    "ng": "@angular/cli",
}
_PROSE = re.compile(
    r"or|and|to|for|then|if|is|in|with(out)?|the|will|fail(s|ed)?|first|needed|required|includes|takes"
    r"|on|at|from|as|of|it|them|[-=]+>?|//|[\u2013\u2014\u2192].*"
)


@dataclass(frozen=True)
class InstallRequest:
    registry: Registry
    kind: Literal["package", "command", "requirements file", "from another index"]
    """A `command` is fetched by its name only if no other package has it."""
    text: str


def wishes_in(words: Sequence[str]) -> list[InstallRequest]:
    words = [word for word in words[:1] if word != "sudo"] + list(words[1:])
    line = " ".join(words[:5]).lstrip("!%")
    for registry, kind, start in _STARTS:
        if found := start.match(line):
            arguments = words[len(found[0].split()) :]
            wishes = list(_wishes(registry, kind, arguments))
            # The public registry may have a stranger's package under the name of a private one.
            if any(each.kind == "from another index" for each in wishes):
                return [
                    InstallRequest(registry, "from another index", each.text) for each in wishes if each.text
                ]
            return wishes
    return []


def _wishes(registry: Registry, kind: str, arguments: Sequence[str]) -> Iterator[InstallRequest]:
    rest, is_named = iter(arguments), False
    for word in rest:
        option, equals, value = word.partition("=")
        if _PROSE.fullmatch(word) and word != "--":
            return
        if option in _OTHER_INDEX:
            yield InstallRequest(registry, "from another index", "")
        if option in _REQUIREMENTS and registry == "python":
            yield InstallRequest(registry, "requirements file", value or next(rest, ""))
        elif option in _ADDS[registry] and (kind != "install" or registry == "python"):
            is_named |= option not in ("--with", "-w")
            for each in re.split(r",(?![^\[]*\]|\s*[<>=!~])", value or next(rest, "")):
                yield InstallRequest(registry, "package", each)
        elif option in _TAKES_A_VALUE[registry] or (option, kind) == ("--script", "install"):
            if not equals:
                next(rest, "")
        elif word.startswith("-"):
            continue
        elif kind == "install":
            yield InstallRequest(registry, "package", word)
        else:
            if kind == "fetch" and not is_named:
                yield InstallRequest(
                    registry, "command", _HOMES.get(word, word) if registry == "node" else word
                )
            return
