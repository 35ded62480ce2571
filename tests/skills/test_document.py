from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.errors import SkillError
from skillkeeper.history import front_matter
from skillkeeper.skills.document import parse_document

CLEAN = "---\nname: pdf\ndescription: Reads files.\n---\n\nBody\n\n---\n\nMore\n"
ALIASES = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        "\n" + CLEAN,
        CLEAN.replace(": ", ":\u00a0"),
        CLEAN.replace("description: ", "description:"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("---\n", "--- \n"),
        CLEAN.replace("Reads files.", ">\n  Reads\n  files."),
        CLEAN.replace("Reads files.", "|\n  Reads files."),
        CLEAN.replace("name:", "argument-hint: [query]\nname:"),
        CLEAN.replace("name:", "argument-hint: [query] [page]\nname:"),
        CLEAN.replace("name: pdf", "hint: a: b\n# Ours\n\nname:\n# Note\n  pdf"),
        CLEAN.replace("name: pdf", "title: &title pdf\nname: *title"),
        "---\n{name: pdf, description: Reads files.}\n---",
    ],
)
def test_forms_that_people_save(text):
    document = parse_document(text.encode())
    assert (document.name, document.description) == ("pdf", "Reads files.")
    assert front_matter.split(text.encode())[1].decode().replace("\r", "") == document.body


@pytest.mark.parametrize(
    "description", ["a --- b", "yes", "1.10", "Use when: asked", "`pdf` files", "读" * 342]
)
def test_a_description_is_taken_as_typed(description):
    assert parse_document(CLEAN.replace("Reads files.", description).encode()).description == description


def test_yaml_that_only_lenient_clients_read_is_reported_with_its_line():
    assert parse_document(CLEAN.replace("Reads", "Use when: reading").encode()).yaml_fault[0] == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"# Title", "no front matter"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (f"---\na: {'[' * 900}{']' * 900}\n---\n".encode(), "nested too deeply"),
        (f"---\na: {'x' * 20_000}\n---\n".encode(), "over 20,000"),
        (f"---\na0: &a0 [a]\n{ALIASES}---\n".encode(), "expands to over"),
        (b"---\nname: pdf\n", "never closed"),
        (f"<!-- Ours -->\n{CLEAN}".encode(), "starts on line 2"),
        (b"../shared/SKILL.md", "only a path"),
        (b"\n" * 1_000_000, "no front matter"),
    ],
    ids=["bare", "utf-16", "deep", "long", "aliases", "open", "late", "link", "blank"],
)
def test_what_cannot_be_read_says_why(content, message):
    with pytest.raises(SkillError, match=message):
        parse_document(content)


@given(st.text(min_size=1))
def test_any_description_that_yaml_can_write_is_read_back(description):
    text = f"---\n{yaml.safe_dump({'name': 'a', 'description': description})}---\n"
    assert parse_document(text.encode()).description == description.strip()


@given(st.text(":-[]{}&*!|>'\"#%@`? \n\t\0ab1"))
def test_a_stray_field_never_costs_the_name(stray):
    with suppress(SkillError):
        assert parse_document(f"---\nname: a\nother: {stray}\n---\n".encode()).name == "a"
