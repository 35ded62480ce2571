import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.skills.checks import check_skill
from skillkeeper.skills.checks.fixes import repairs
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.document import parse_document
from support.repos import skill_md
from support.snapshots import InMemory

# As it was saved, and as it should be.
FAULTS = [
    [("name: my-pdf\n",) * 2, ("name: My PDF  # ours\n", "name: my-pdf  # ours\n"), ("", "name: my-pdf\n")],
    [
        ("description: Reads.\n",) * 2,
        ('description: Use when: "é"\n  or\n', 'description: "Use when: \\"é\\" or"\n'),
    ],
    [("\n# A note: kept\n",) * 2, ("hint: [a] [b]  \n\n", 'hint: "[a] [b]"  \n\n')],
    [("---\n",) * 2],
    [("Te\u200bxt\U000e0041 \n", "Text \n"), ("\u200b```\n\u200b```\n",) * 2, ("ไทย\u200bไทย\n",) * 2],
    [("[x](references/guide.md#a)", "[x](references/Guide.md#a)"), ("[x](references/gone.md)",) * 2],
]


def repairs_of(files):
    [folder] = discover(InMemory({f"my-pdf/{file}": text for file, text in files.items()}))
    return list(repairs(folder, check_skill(folder).problems))


def fixed(text):
    """After one repair at a time, as commits make them, until none is left."""
    for _ in range(10):
        if not (found := repairs_of({"SKILL.md": text, "references/Guide.md": ""})):
            return text
        text = found[-1].files["SKILL.md"].decode()
    raise AssertionError("The repairs never end.")


@given(
    st.tuples(*map(st.sampled_from, FAULTS)), st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"])
)
def test_only_the_intended_bytes_change(parts, bom, newline):
    before, after = (f"{bom}---\n{''.join(side)}".replace("\n", newline) for side in zip(*parts, strict=True))
    assert fixed(before) == after


@given(st.text(":[]{}&*|>'\"#\\ \n\tab\u200b\u00a0", max_size=20))
def test_a_fix_keeps_the_meaning_and_leaves_nothing_for_a_second(value):
    text = f"---\nname: my-pdf\ndescription: a{value}\nother: {value}\n---\nBody\n"
    assert (
        parse_document(fixed(text).encode()).fields
        == parse_document(text.replace("\u200b", "").encode()).fields
    )


def test_fix_keeps_modes_links_and_converted_line_endings(repo, cli):
    broken = skill_md("a", description="Use when: asked")
    repo.commit({"shared.md": broken})
    repo.write({"shared.md": broken.replace("\n", "\r\n"), "a/scripts/a.py": "gap = '\u200b'\n"})
    (shared := repo.path / "shared.md").chmod(0o750)
    (repo.path / "a/SKILL.md").symlink_to("../shared.md")

    assert "--fix" in cli("check").out
    result = cli("check", "--fix", "--json")

    assert result.json["fixed"] == [{"path": "a/SKILL.md", "rules": ["yaml"]}]
    assert [problem["file"] for problem in result.skill["problems"]] == ["scripts/a.py"]
    assert (
        shared.read_bytes() == skill_md("a", description='"Use when: asked"').replace("\n", "\r\n").encode()
    )
    assert stat.S_IMODE(shared.stat().st_mode) == 0o750
    assert (repo.path / "a/SKILL.md").is_symlink()


@pytest.mark.parametrize("linked", ["a", "a/SKILL.md"])
def test_fix_never_writes_outside_the_repository(repo, cli, tmp_path, linked):
    broken = skill_md("a", description="Use when: asked")
    repo.commit({"a/SKILL.md": broken, "b/SKILL.md": skill_md("b")})
    (repo.path / linked).rename(outside := tmp_path / "outside")
    (repo.path / linked).symlink_to(outside)

    assert cli("check", "--fix", "--json").json["fixed"] == []
    assert (repo.path / "a/SKILL.md").read_text() == broken


def test_a_generated_file_is_left_to_its_template(repo, cli):
    repo.write(dict.fromkeys(["a/SKILL.md", "a/SKILL.md.tmpl"], skill_md("a", description="Use when: asked")))
    assert cli("check", "--fix", "--json").json["fixed"] == []
