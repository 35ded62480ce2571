"""Writes the reference pages and the config's JSON Schema from the program. Run it with `make docs`."""

import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args, get_origin

import click
from pydantic import BaseModel

from skillkeeper.cli.app import SECTIONS, main
from skillkeeper.config import Config, ModelSpec
from skillkeeper.config.rules import AUDIT_RULES, CHECK_RULES, Rule
from skillkeeper.config.schema import SCHEMA_FILE, schema_text
from skillkeeper.state.endings import ENDINGS

ROOT = Path(__file__).parents[2]
NOTICE = "<!-- Written from the program by `make docs`. Change the source, not this page. -->"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (heading, ["---"] * len(heading), *rows)
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def commands() -> Iterator[str]:
    top = click.Context(main, info_name="skillkeeper", **main.context_settings)
    yield "# Commands"
    yield inspect.cleandoc(main.help).split("\n\n", 1)[1]
    yield (
        "Every command takes `--json` and `--help`. `-C PATH`, before the command's name, runs it as if "
        "started in PATH. [Formats](../formats.md) has the JSON and the exit statuses."
    )
    for title, section in SECTIONS.items():
        yield f"## {title}"
        for each in section:
            yield from command(click.Context(each, top, each.name))


def command(context: click.Context) -> Iterator[str]:
    own = context.command
    notes, _, examples = (own.epilog or "").rpartition("\b\n")
    options = [
        record
        for each in own.params
        if isinstance(each, click.Option) and each.name != "as_json"
        if (record := each.get_help_record(context))
    ]
    yield f"### {own.name}"
    yield f"`{' '.join([context.command_path, *own.collect_usage_pieces(context)])}`"
    yield f"{inspect.cleandoc(own.help)}\n\n{notes}".replace("\b\n", "").strip()
    if options:
        yield table(
            ("Option", "Meaning"), ((f"`{flag}`", with_plain_default(meaning)) for flag, meaning in options)
        )
    yield "```sh\n" + textwrap.dedent(examples.partition("\n")[2]).strip() + "\n```"


def with_plain_default(meaning: str) -> str:
    return re.sub(r"\[default: \(?(.*?)\)?(?:; x>=\d+)?\]$", r"Default: \1.", meaning)


def configuration() -> Iterator[str]:
    yield "# Configuration"
    yield (
        "`skillkeeper.toml` sits at the repository's root and is read from the working tree. Every key is "
        "optional, and an unknown key is an error. Keys that belong to no table go above the first one."
    )
    yield (
        f"`init` saves a JSON Schema as `{SCHEMA_FILE}`, and starts the config with `#:schema "
        f"./{SCHEMA_FILE}`. Editors that use Taplo, such as VS Code with Even Better TOML, then complete "
        "and check the keys. [`schema`](commands.md#schema) prints it again."
    )
    yield from section(Config, "")
    yield "## A model"
    yield 'Wherever a model is named, a table can stand for the name: `{ name = "...", max_tokens = 4000 }`.'
    yield from section(ModelSpec, "")


def section(keys: type[BaseModel], prefix: str) -> Iterator[str]:
    rows, inner = [], {}
    for name, field in keys.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel):
            inner[prefix + name] = type(default)
            continue
        shown = "required" if field.is_required() else "" if default is None else f"`{json.dumps(default)}`"
        rows.append((f"`{name}`", shown, field.description))
        held = get_args(field.annotation)[1] if get_origin(field.annotation) is dict else None
        # Tables whose keys are all in this one need no list of their own.
        if inspect.isclass(held) and issubclass(held, BaseModel) and not issubclass(keys, held):
            inner[f"{prefix}{name}.NAME"] = held
    yield table(("Key", "Default", "Meaning"), rows)
    for name, each in inner.items():
        yield f"## `[{name}]`"
        yield from section(each, f"{name}.")


def rules() -> Iterator[str]:
    def rows(listed: Sequence[Rule]) -> Iterator[Sequence[str]]:
        for each in listed:
            name = f"`{each.name}`" + " †" * each.housekeeping
            yield name, each.severity, "yes" * each.fixable, each.meaning

    heading = ("Rule", "Severity", "Fix", "What is wrong")
    yield "# Rules"
    yield (
        "These need no model. A severity of `either` is an error where the fault is certain, and otherwise a "
        "warning. [`[check]`](configuration.md#check) switches rules off."
    )
    yield "## Found by `check`"
    yield (
        "`check --fix` repairs those with a fix, where the repair is certain. "
        "`audit` and `evolve` apply them too, except those marked †."
    )
    yield table(heading, rows(CHECK_RULES))
    yield "## Found by `audit`"
    yield "These try a skill's code against its packages. `evolve --keyless` proposes the certain fixes."
    yield table(heading, rows(AUDIT_RULES))


def endings() -> Iterator[str]:
    rows = (
        (f"{each.label} (`{name}`)", each.meaning, each.remedy.format(next="N"))
        for name, each in ENDINGS.items()
    )
    yield "# Endings"
    yield "How work on a skill can end, as `evolve` and `status` print it. JSON has the names in brackets."
    yield table(("Ending", "What happened", "What to do"), rows)


def generated() -> dict[str, str]:
    """By path from the repository's root."""
    pages = {
        f"docs/reference/{page.__name__}.md": "\n\n".join([NOTICE, *page()]) + "\n"
        for page in (commands, configuration, rules, endings)
    }
    return pages | {f"skills_repo_template/{SCHEMA_FILE}": schema_text()}


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).write_text(text, encoding="utf-8")
