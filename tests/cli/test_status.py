"""What `status` tells someone who has only run the commands that need no key."""

from datetime import UTC, datetime

import pytest

from skillkeeper.publish.excerpts import _hunks
from support.audited import PATH, PIPE, Audited, files_at
from support.repos import skill_md

LINK = "See [the notes](references/gone.md).\n"
NO_IMPORT = {"skills/a/scripts/run.py": "print(uuid.uuid4())\n"}


def test_a_result_is_dated_and_is_no_all_clear_once_the_skill_changes(repo, cli, tmp_path):
    repo.commit({"skills/a/SKILL.md": skill_md("a") + LINK})
    assert "created the branch skillkeeper/state" in cli("evolve", "--keyless").err
    dated = f"The last result of `evolve` is from {datetime.now(UTC):%Y-%m-%d}"
    assert f"{dated}.\n" in cli("status", "a").out

    repo.write({"skills/a/SKILL.md": skill_md("a")})
    assert "leaves out the uncommitted changes to a." in cli("status").out
    repo.commit({"skills/a/SKILL.md": skill_md("a")})
    assert cli("status", "a").out.splitlines()[2:5] == [
        "a (skills/a): nothing to propose. The audit found 1 fault.",
        f"  {dated}, and the skill has changed since.",
        "  Next: Run `skillkeeper evolve skills/a` to check it again, with `--keyless` to use no model.",
    ]
    cli("report", "-o", str(page := tmp_path / "report.html"))
    for text in (cli("status").out, cli("status", "--markdown").out, page.read_text()):
        assert "and the skill has changed since" in text
        assert "Nothing needed" not in text

    assert "created the branch" not in cli("evolve", "--keyless").err
    assert cli("status", "--json").skill["needs"] is None
    for changed in (skill_md("a") + LINK, "\0"):  # a version that was audited before; one that cannot be read
        repo.commit({"skills/a/SKILL.md": changed})
        assert cli("status", "--json").skill["is_stale"]


def test_a_proposal_can_be_read_and_a_declined_fix_is_called_that(repo, cli):
    repo.commit({"skills/a/SKILL.md": skill_md("a") + "Run scripts/run.py.\n", **NO_IMPORT})
    for text in (cli("evolve", "--keyless").out, cli("status", "a").out):
        assert [text.count(each) for each in ("+import uuid", "+ import uuid", "**Before:**")] == [1, 0, 1]

    cli("decline", "a")
    assert "A maintainer declined its fix. With" in cli("evolve", "--keyless").out
    text = cli("status", "a").out
    assert "nothing to propose. The audit found 1 fault. A maintainer declined its fix.\n" in text
    assert "Next:" not in text


def test_a_summary_keeps_faulty_skills_apart_and_says_how_to_read_a_proposal(repo, cli):
    skills = {f"skills/{name}/SKILL.md": skill_md(name) + LINK * (name == "b") for name in "abcdef"}
    repo.commit(skills | NO_IMPORT | {"skills/c/scripts/run.py": "import undeclared\nundeclared.go()\n"})
    text = cli("evolve", "--keyless").out
    assert text.startswith("Nothing to propose, 4 skills: c, d, e, f\n  The audit found no fault. With")
    assert "Left for you, 1 fault with no proven fix: b (1)\n" in text
    assert "Read one with `skillkeeper status SKILL`." in text
    assert "\nChecked only in part, 1 skill: c\n" in text
    assert "\n\nProposed earlier and still waiting, 1 skill: a\n" in cli("evolve", "--keyless").out


def test_the_command_that_status_names_shows_the_proof(repo, cli):
    repo.commit(files_at(PATH))
    Audited(repo).audit(PIPE.model_copy(update={"fix": None}))
    assert f"`skillkeeper status {PATH}` shows the proof." in cli("status").out
    assert f"$ {PIPE.trial.command.splitlines()[0]}" in cli("status", PATH).out


def test_only_a_skills_own_files_count_as_its_uncommitted_changes(repo, cli):
    repo.commit({"SKILL.md": skill_md("top"), "skills/a/SKILL.md": skill_md("a")})
    repo.write({"skillkeeper.toml": "", ".github/workflows/x.yml": "", **NO_IMPORT})
    assert "uncommitted changes to a." in cli("status").out
    repo.write({"scripts/new.py": ""})
    assert "top has uncommitted changes" in cli("evolve", "--keyless", "--dry-run").err


@pytest.mark.parametrize("command", [["evolve"], ["audit"], ["review", "HEAD~1"]])
def test_a_missing_key_is_found_before_the_skills_are_checked(repo, cli, command):
    repo.commit({"skillkeeper.toml": '[models]\nstudent = "anthropic/a"\nteacher = "anthropic/b"\n'})
    for more in ("", "More.\n"):
        repo.commit({"skills/a/SKILL.md": skill_md("a") + more})
    result = cli(*command)
    assert result.status == 2
    assert result.err.endswith("has no key. Set ANTHROPIC_API_KEY. With --keyless, no model is needed.\n")
    assert "checking 1 skill" not in result.err


def test_an_excerpt_has_no_line_that_is_replaced_by_itself():
    old = [*(line for number in range(200) for line in (f"line {number}", "")), "", ""]
    assert list(_hunks(old, [*old[:398], "changed", *old[399:]])) == [(399, ["- line 199", "+ changed"])]
