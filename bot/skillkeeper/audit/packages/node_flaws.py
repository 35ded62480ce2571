"""Putting what Node could not find into words, and into a command that shows it."""

import shlex
from collections.abc import Mapping
from typing import Any

from skillkeeper.audit.packages.probes.answers import Flaw, near_name
from skillkeeper.records import Record


class Missing(Record):
    package: str
    is_path: bool = False
    """The package does not export that path at all."""
    names: tuple[str, ...] = ()
    homes: tuple[str, ...] = ()
    """The package's other entry points that export the name."""


def node_flaw(question: Mapping[str, Any], missing: Missing) -> Flaw:
    specifier, name = question["specifier"], question["name"]

    def command(specifier: str, name: str) -> str:
        if question["is_required"]:
            check = f"require('assert').ok('{name}' in require('{specifier}'), 'no export named {name}')"
            return f"node -e {_quoted(check if name else f'require({specifier!r})')}"
        names = f"{{ {name if name != 'default' else 'default as it'} }} from " if name else ""
        return f"node --input-type=module -e {_quoted(f'import {names}{specifier!r}')}"

    if missing.is_path:
        fault = f"`{missing.package}` has no entry point `{specifier}`."
        sign = "ERR_PACKAGE_PATH_NOT_EXPORTED"
        flaw = Flaw("missing-module", fault, specifier, command(specifier, ""), sign, missing.package)
        paths = [each for each in (f"{specifier}.js", specifier.removesuffix(".js")) if each in missing.names]
        if instead := "".join(paths[:1]) or near_name(specifier, missing.names):
            flaw.instead, flaw.fixed_command = instead, command(instead, "")
        return flaw
    fault = (
        f"`{specifier}` has no default export."
        if name == "default"
        else f"`{specifier}` does not export `{name}`."
    )
    flaw = Flaw("missing-name", fault, name, command(specifier, name), "xport", missing.package)
    if len(missing.homes) == 1:
        flaw.moved_to, flaw.fixed_command = missing.homes[0], command(missing.homes[0], name)
    elif name != "default" and (near := near_name(name, missing.names)):
        flaw.instead, flaw.fixed_command = near, command(specifier, near)
    return flaw


def _quoted(code: str) -> str:
    return shlex.quote(code) if set(code) & set('"$`\\!') else f'"{code}"'
