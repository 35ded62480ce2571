"""The audit inside `evolve`: its order, its budget, its leads, and its join with rounds and pull requests."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.environments import resolution
from skillkeeper.forge import transport
from skillkeeper.skills.edits import apply_edits, edits_between
from skillkeeper.skills.skill import Skill
from support.hosted import Hosted
from support.registry import running_registry
from support.repos import skill_md
from support.server import Refusal
from support.world import BODY, HARM, RULE, asked, config_for, parcel_files, readings

pytestmark = pytest.mark.few_cases

MISCASED = {"SKILL.md": "Read [the notes](references/Notes.md).\n", "references/notes.md": "Notes.\n"}


def files_of(name, files, at="skills"):
    return {
        f"{at}/{name}/{file}": skill_md(name, text) if file == "SKILL.md" else text
        for file, text in files.items()
    }


def conflict(new="Reply with the total."):
    return {
        "quotation": {"file": "SKILL.md", "text": "Answer with the total."},
        "conflicts_with": {"file": "SKILL.md", "text": "Read parcel.txt."},
        "fault": "They differ.",
        "fix": [{"old": "Answer with the total.", "new": new}],
        "title": "Reply with the total",
    }


def audited(server):
    return [re.search(r'audit of "(.*)"', text)[1] for text in readings(server)]


def test_keyless_needs_no_config_and_a_rerun_changes_nothing(repo, cli):
    repo.commit(files_of("notes", MISCASED) | files_of("sound", {"SKILL.md": "Do it.\n"}))

    notes, sound = cli("evolve", "--keyless", "--json").json["skills"]
    refs = repo.git("for-each-ref")
    again, _ = cli("evolve", "--keyless", "--json").json["skills"]

    assert (notes["ending"], sound["ending"], sound["branch"]) == ("proposed", "audited", None)
    assert "(references/notes.md)" in repo.git("show", f"{notes['branch']}:skills/notes/SKILL.md")
    assert (again["unchanged"], repo.git("for-each-ref")) == (True, refs)
    assert "--keyless" in cli("audit").err


def test_a_hint_is_quoted_and_one_fault_in_two_files_is_one_finding(repo, cli):
    text = skill_md("notes", "Run `sh scripts/gone.sh`.\n").replace("\n---", "\nargument-hint: [file]\n---")
    repo.commit(
        {"skills/notes/SKILL.md": text, "skills/notes/references/a.md": "Run `sh scripts/gone.sh`.\n"}
    )

    skill = cli("evolve", "--keyless", "--json").skill

    assert '+argument-hint: "[file]"' in skill["diff"]
    assert ["references/a.md:1" in each["evidence"] for each in skill["unfixed"]] == [True]


def test_a_script_that_starts_once_it_is_fixed_is_not_listed_as_unchecked(repo, cli):
    main = "\nif __name__ == '__main__':\n    pass\n"
    scripts = {"scripts/a.py": f"os.getcwd(){main}", "scripts/b.py": f"os.environ['KEY']{main}"}
    repo.commit(files_of("notes", {"SKILL.md": "Run `python scripts/a.py`.\n", **scripts}))

    skill = cli("evolve", "--keyless", "--json").skill

    assert "+import os" in skill["diff"]
    assert skill["unchecked"] == ["`scripts/b.py` does not start here (KeyError)."]
    assert "does not start here (NameError)" not in skill["body"]


def test_two_merged_fixes_that_add_lines_at_one_place_are_both_known_as_merged(repo, cli, tmp_path):
    script = "import csv\nprint(csv, os.getcwd())\nprint(sys.argv)\n"
    repo.commit(files_of("notes", {"SKILL.md": "Run `python scripts/a.py`.\n", "scripts/a.py": script}))
    repo.git("merge", cli("evolve", "--keyless", "--json").skill["branch"])

    assert cli("status", "--json").skill["ending"] == "merged"
    cli("evolve", "--keyless")
    cli("report", "-o", str(tmp_path / "report.html"))
    assert "feedback/" not in repo.git("ls-tree", "-r", "skillkeeper/state")
    assert all(f"Import {name} in" in (tmp_path / "report.html").read_text() for name in ("os", "sys"))


def test_a_declined_fix_does_not_return_when_its_line_is_reworded(repo, cli):
    repo.commit(files_of("notes", MISCASED))
    cli("evolve", "--keyless")
    cli("decline", "notes")
    repo.commit(files_of("notes", {"SKILL.md": MISCASED["SKILL.md"].replace("Read", "First read")}))
    assert cli("evolve", "--keyless", "--json").skill["fixes"] == []


def test_free_steps_cover_all_and_paid_work_goes_where_it_is_likeliest_to_pay(repo, cli, server, monkeypatch):
    config = config_for(server, "concurrency = 1\n")
    plain = {"SKILL.md": "Do it.\n"}
    skills = [
        files_of("internal", MISCASED, ".claude/skills"),
        files_of("faulty", MISCASED),
        files_of("a-old", plain),
        files_of("new", plain),
    ]
    for files in skills:
        repo.commit(files | {"skillkeeper.toml": f"{config}[budget]\nusd = 0.01\n"})

    poor = cli("evolve", "--json").json["skills"]
    assert {each["name"] for each in poor if each["fixes"]} == {"internal", "faulty"}
    assert (audited(server), {each["notes"][0][:32] for each in poor}) == (
        [],
        {"The audit by a model was skipped"},
    )

    repo.commit({"skillkeeper.toml": config})
    assert "A model would audit it" in cli("evolve", "new", "--dry-run", "--json").skill["reason"]
    cli("evolve")
    assert audited(server) == ["faulty", "new", "a-old", "internal"]


def test_an_edit_is_measured_on_top_of_the_fixes_and_shares_their_branch(parcels, cli, world, server):
    world.moves, world.ruling = [{"findings": [conflict()]}], {"settled_by": "The script."}

    skill = cli("evolve", "--json").skill

    text = parcels.git("show", f"{skill['branch']}:skills/parcels/SKILL.md")
    assert (
        "Reply with" in text,
        RULE in text,
        parcels.git("rev-list", "--count", f"main..{skill['branch']}"),
    ) == (True, True, "2")
    assert "Reply with" in asked(server, "propose")[0]
    calls = len(server.requests)
    assert (cli("evolve", "--json").skill["unchanged"], len(server.requests)) == (True, calls)
    parcels.write({"skillkeeper.toml": config_for(server, audit=False)})
    assert (cli("evolve", "--json").skill["diff"], len(server.requests)) == (skill["diff"], calls)


def test_a_fix_that_makes_the_skills_own_cases_worse_is_withheld(repo, cli, world, server):
    files = parcel_files(body=f"{BODY}{RULE}\n", training=2, held_out=8)
    repo.commit(files | {"skillkeeper.toml": config_for(server)})
    world.moves, world.ruling = [{"findings": [conflict(HARM)]}], {"settled_by": "The script."}

    skill = cli("evolve", "--json").skill

    assert (skill["branch"], skill["ending"]) == (None, "all_pass")
    assert "did worse on its own cases" in skill["unfixed"][0]["reason"]


def test_a_case_that_cannot_be_scored_does_not_count_against_a_fix(repo, cli, world, server):
    files = parcel_files(body=f"{BODY}{RULE}\n", training=2, held_out=0)
    repo.commit(files | {"skillkeeper.toml": config_for(server)})
    world.moves, world.ruling = [{"findings": [conflict()]}], {"settled_by": "The script."}
    agent = world.agent
    world.agent = lambda request, text: (
        Refusal(400) if "Reply with the total" in text and "train-1" in text else agent(request, text)
    )

    skill = cli("evolve", "--json").skill

    assert (len(skill["fixes"]), skill["unfixed"]) == (1, [])


@pytest.mark.parametrize("audit", [True, False])
def test_the_drafters_doubts_are_followed_or_else_listed(repo, cli, server, audit):
    files = {path: text for path, text in parcel_files().items() if "/evals/" not in path}
    config = f"draft.cases = 4\nstages.experience = false\n{config_for(server, drafting=True, audit=audit)}"
    repo.commit(files | {"skillkeeper.toml": config})

    unfixed = cli("evolve", "--json").skill["unfixed"]

    assert any("Units are ignored." in each for each in asked(server, "investigate")) == audit
    listed = [(each["line"], each["quotation"], each["fault"]) for each in unfixed]
    assert listed == ([] if audit else [(8, "3. Answer with the total.", "Units are ignored.")])


def test_an_error_that_a_passing_run_worked_round_is_a_lead():
    from skillkeeper.audit.leads import worked_round
    from skillkeeper.rollouts.trajectory import Grade, Rollout, Step, Trajectory

    def run(command, score):
        step = Step(
            tool="shell", arguments={"command": command}, observation="No such option", status="error"
        )
        return Rollout(trajectory=Trajectory(steps=(step,), ending="loop"), grade=Grade(score=score))

    skill = Skill("a", "a", {"SKILL.md": skill_md("a", BODY).encode(), "scripts/total.sh": b""})
    assert worked_round("a", skill, [run("sh /skill/scripts/total.sh", 0), run("cat missing", 1)]) == []
    [lead] = worked_round("a", skill, [run("sh /skill/scripts/total.sh x", 1)])
    assert (lead.quotation, "No such option" in lead.doubt) == ("sh scripts/total.sh parcel.txt", True)


def test_a_new_release_is_named_as_what_broke_it_and_an_outage_withdraws_nothing(
    repo, cli, monkeypatch, tmp_path
):
    body = "```bash\npip install scales\n```\n\n```python\nimport scales\nscales.weigh_parcel()\n```\n"
    repo.commit(files_of("weigher", {"SKILL.md": body}))
    with running_registry(monkeypatch) as registry:
        registry.wheel("scales", "1.0", {"scales.py": "def weigh_parcel(): ..."})
        assert cli("evolve", "--keyless", "--json").skill["ending"] == "audited"

        registry.wheel("scales", "2.0", {"scales.py": "def weigh_Parcel(): ..."}, released=10)
        tomorrow = resolution.today() + timedelta(days=1)
        monkeypatch.setattr(resolution, "today", lambda: tomorrow)
        skill = cli("evolve", "--keyless", "--json").skill
        assert ("scales 1.0 → 2.0" in skill["body"], "+scales.weigh_Parcel()" in skill["diff"]) == (
            True,
            True,
        )

        registry.failing[""] = 403
        monkeypatch.setenv("SKILLKEEPER_CACHE", str(tmp_path / "empty"))
        blind = cli("evolve", "--keyless", "--json").skill
    assert (blind["fixes"], "`scales` was not checked" in blind["unchecked"][0]) == (skill["fixes"], True)


def test_a_maintainer_revises_one_fix_and_drops_another(gitea, repo, cli, world, server, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{gitea.url}/api/v1")
    monkeypatch.setenv("GITHUB_TOKEN", gitea.token)
    monkeypatch.setattr(transport, "WRITE_SPACING_S", 0)
    files = files_of(
        "notes", MISCASED | {"SKILL.md": BODY.replace("sh scripts/total.sh", "wc") + MISCASED["SKILL.md"]}
    )
    repo.commit(files | {"skillkeeper.toml": config_for(server)})
    hosted = Hosted(gitea, repo)
    world.moves, world.ruling = [{"findings": [conflict()]}], {"settled_by": "The script."}
    assert len(cli("evolve", "--pr", "--json").skill["fixes"]) == 2

    hosted.say("/skillkeeper revise Say give, and leave the link alone.")
    change = {"number": 2, "fix": [{"old": "Answer with", "new": "Give"}], "title": "Give the total"}
    world.revision = {"changes": [change], "drop": [1], "reply": "Done as asked."}
    skill = cli("evolve", "--pr", "--requested", "--json").skill

    [pull] = hosted.pulls()
    assert ("+3. Give the total." in skill["diff"], "notes.md" in skill["diff"]) == (True, False)
    assert ("REVIEW-1" in pull["body"], "Done as asked." in hosted.comments()[-1]) == (True, True)
    calls = len(server.requests)
    assert (cli("evolve", "--pr", "--json").skill["diff"], len(server.requests)) == (skill["diff"], calls)


LINES = st.lists(st.sampled_from(["a", "b", "", "a b", "```"]), max_size=12)


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_the_edits_between_two_versions_give_the_second(old, new, newline, mark):
    before, after = (
        f"{mark}top{newline}{''.join(line + newline for line in each)}".encode() for each in (old, new)
    )
    skill = Skill("a", "a", {"SKILL.md": before})
    edits = edits_between(skill, replace(skill, files={"SKILL.md": after}))
    assert apply_edits(skill, edits).files["SKILL.md"] == after
