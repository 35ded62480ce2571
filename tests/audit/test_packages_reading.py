"""What is taken from a skill before anything runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.audit.packages.probes.answers import named_replacement, near_name
from skillkeeper.audit.packages.probing import uses_in
from skillkeeper.environments.environment import Environment, Package
from skillkeeper.skills.skill import Skill

ENVIRONMENT = Environment(packages=(Package("node", "a", "1", True),), programs=("a",))
PIECES = (
    *("```python\n", "```ts\n", "```bash\n", "```\n", "`", "\n", " ", "import a\n", "from a import b\n"),
    *("b = b.c()\n", "a.b(c=1)", "from . import a\n", "import { b } from 'a'\n", "a b --c", "npx ", "-m "),
    *("python ", "-c '", "'", "# Bad:\n", "## Old\n", "s.py", "(", "é"),
)


def uses_of(page):
    skill = Skill("s", "s", {"SKILL.md": page.encode(), "s.py": b"import argparse"})
    return [(each.key, each.line, each.spots) for each in uses_in(skill, ENVIRONMENT) if each.file != "s.py"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_every_name_is_on_its_line_however_the_page_is_saved(page):
    uses = uses_of(page)

    assert all(word in page.split("\n")[line - 1] for *_, spots in uses for word, line in spots.items())
    assert uses_of("\ufeff" + page.replace("\n", "\r\n")) == uses


@pytest.mark.parametrize(
    ("introduction", "is_read"),
    [
        ("Never commit the key. To read a file:", True),
        ("## Bad\n\n**Good:**", True),
        ("This is how it was done in the old API:", False),
        ("### ❌ Guessing", False),
        ("Don't:", False),
        ("## Upgrading from 1.x\n\nSome words.", False),
    ],
)
def test_what_a_page_warns_against_is_not_read(introduction, is_read):
    assert bool(uses_of(f"{introduction}\n\n```python\nimport a\n```\n")) == is_read


@pytest.mark.parametrize(
    ("word", "names", "near"),
    [
        ("PDFReader", ["PdfReader", "PdfReaders"], "PdfReader"),
        ("--dryrun", ["--dry-run"], "--dry-run"),
        ("recieve", ["receive"], "receive"),
        ("get_item", ["set_item"], ""),
        ("sha256", ["sha25", "sha265"], ""),
        ("async_run", ["sync_run"], ""),
        ("colr", ["color", "colar"], ""),
        ("common_name", ["common_names"], ""),
        ("parse", ["_parse"], ""),
    ],
)
def test_a_near_name_is_certain(word, names, near):
    assert near_name(word, names) == near


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("`dict` is deprecated; use `model_dump` instead.", "model_dump"),
        ("It was renamed to zero.", "zero"),
        ("Use datetime.now(UTC) instead.", ""),
        ("Use ffill() or bfill() instead.", ""),
    ],
)
def test_a_deprecation_names_its_replacement(message, name):
    assert named_replacement(message) == name
