"""The long inputs here would take minutes or hours if a pattern were quadratic."""

import os

import pytest

from skillkeeper.redaction import redacted
from skillkeeper.skills import discovery
from support.repos import skill_md


def rules(result):
    return [problem["rule"] for skill in result.json["skills"] for problem in skill["problems"]]


def test_a_skill_past_a_limit_is_refused_and_the_others_are_checked(repo, cli, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_FILES", 3)
    repo.write({f"{name}/SKILL.md": skill_md(name, description=name) for name in "abcde"})
    repo.write({"a/big": "", "b/" + "d/" * 33 + "deep": "", **{f"c/{n}": "" for n in range(3)}})
    os.truncate(repo.path / "a/big", 1 << 36)
    os.truncate(repo.path / "d/SKILL.md", 1 << 36)

    said = [
        " ".join(p["message"] for p in skill["problems"]) for skill in cli("check", "--json").json["skills"]
    ]

    for message, cause in zip(
        said, ["67,108,864 bytes", "32 deep", "3 files", "1,048,576 bytes"], strict=False
    ):
        assert cause in message
    assert said[4] == ""


def test_repetitive_text_is_checked_to_its_end(repo, cli):
    pieces = ["\n", " ", "`", "[", "](", "<!--", "scripts/", "```a\n", "sk-", "[a](references/a.md)"]
    pieces += ["$(", "@a", "a:b-", "/Users/", "${SKILL_DIR}", "\n- `a.md`", "`sh a.sh -x`", "<" * 7 + " \n"]
    pages = {f"a/references/{n}.md": piece * (100_000 // len(piece)) for n, piece in enumerate(pieces)}
    repo.write({file: f"[a](references/a.md){text}\u200b" for file, text in pages.items()})
    repo.write({"a/SKILL.md": skill_md("a"), "a/a.sh": ""})
    assert rules(cli("check", "--json")).count("hidden-character") == len(pieces)


@pytest.mark.parametrize("text", ["key" + " " * 20_000, "eyJ" * 20_000], ids=["spaces", "jwt"])
def test_redaction_gets_through_repetitive_text(text):
    assert redacted(f"{text}\npassword https://a:b@host") == f"{text}\npassword https://host"
