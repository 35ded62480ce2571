"""The reference pages are checked against the program."""

import json
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from skillkeeper.cli.app import main
from skillkeeper.config import Config, ModelSpec
from skillkeeper.evolve.outcome import REMEDIES

ROOT = Path(__file__).parents[1]


def key_rows(section, prefix=""):
    for name, field in section.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if isinstance(default, BaseModel):
            yield from key_rows(type(default), f"{name}.")
        else:
            shown = "" if field.is_required() or default is None else f"`{json.dumps(default)}`"
            yield f"| `{prefix}{name}` | {shown} | {field.description} |"


def keys_reference():
    heading = ["| Key | Default | Meaning |", "|---|---|---|"]
    return "\n".join(
        [
            *heading,
            *key_rows(Config),
            "",
            "A model is a name, or a table of these:",
            "",
            *heading,
            *key_rows(ModelSpec),
        ]
    )


def test_every_key_is_documented_as_the_program_has_it():
    assert keys_reference() in (ROOT / "docs/configuration.md").read_text(), keys_reference()


def test_every_command_and_ending_is_documented():
    commands, rounds = ((ROOT / "docs" / page).read_text() for page in ("commands.md", "rounds.md"))
    assert [name for name in main.commands if f"| `{name}" not in commands] == []
    assert [ending for ending in REMEDIES if f"`{ending}`" not in rounds] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
