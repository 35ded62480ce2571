import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.evolvers.evoskill.evolver import edits_to
from skillkeeper.skills.edits import apply_edits
from skillkeeper.skills.skill import Skill
from support.other_evolvers import Writer
from support.repos import skill_md
from support.server import text_of
from support.world import PLACEBO, RULE, add_history, config_for, parcel_files


@pytest.fixture
def writer(server, world):
    server.script = Writer(world)
    return server.script


def choose(repo, server, evolver, settings="", **files):
    config = f'evolver = "{evolver}"\n{settings}\n{config_for(server)}'
    repo.commit({**parcel_files(**files), "skillkeeper.toml": config})


@pytest.mark.parametrize("with_bank", [False, True])
@pytest.mark.parametrize("evolver", ["skillopt", "evoskill", "skillclaw"])
def test_each_evolver_passes_the_gate_with_its_provenance(repo, cli, server, writer, evolver, with_bank):
    if with_bank:
        add_history(repo)
    choose(repo, server, evolver, training=3, held_out=8)

    skill = cli("evolve", "parcels", "--json").skill

    [sourced] = skill["rounds"][0]["proposal"]["edits"]
    assert skill["ending"] == "proposed"
    assert sourced["sources"] == ["SELF-1", *["EXP-1"] * with_bank]
    assert sourced["cases"]
    assert all(int(case.removeprefix("train-")) % 3 for case in sourced["cases"])
    assert re.findall(r"(?m)^[+-](?![+-]).*", skill["diff"]) == [f"+{RULE}"]
    assert not any("held-out-" in text_of(each) for each in server.requests if each["model"] == "teacher")


@pytest.mark.parametrize(("body", "ending"), [(RULE, "created"), (PLACEBO, "no_gain")])
def test_a_skill_that_skillclaw_creates_must_beat_the_old_one(repo, cli, server, writer, world, body, ending):
    choose(repo, server, "skillclaw")
    writer.verdict = {
        "action": "create",
        "name": "gram-parcels",
        "description": "Weighs in grams.",
        "body": body,
    }
    writer.verdict["runs"], agent = list(range(1, 7)), world.agent

    def with_no_script(request, text):
        reply = agent(request, text)
        if "gram-parcels" in text and "total.sh" in str(reply):
            unit = 1000 if "--grams" in str(reply) else 1
            reply.arguments["command"] = f"echo $((($(tail -n +2 parcel.txt | paste -sd+)) / {unit}))"
        return reply

    world.agent = with_no_script
    assert cli("evolve", "--json").skill["ending"] == ending

    branches = repo.git("branch", "--list", "skillkeeper/skill/*").split()
    assert len(branches) == (ending == "created")
    for branch in branches:
        assert branch == f"skillkeeper/skill/gram-parcels-from-{cli('status', '--json').skill['id']}"
        assert repo.git("diff", "--name-only", "main", branch) == "skills/gram-parcels/SKILL.md"


PLUGIN = f"""
from skillkeeper.evolvers.evolver import Findings
from skillkeeper.skills.edits import Edit
from skillkeeper.state.proposal import Proposal, SourcedEdit

class Canned:
    def __init__(self, workshop):
        self.anchor = "Not there." if workshop.config.teacher.attempts == 1 else ""

    def propose(self, evidence):
        edit = Edit(file="SKILL.md", operation="append", anchor=self.anchor, text={RULE!r})
        edits = [SourcedEdit(edit=edit, why="Units.", sources=["SELF-1"])]
        proposal = Proposal(action="improve_skill", title="t", problem="p", change="c", edits=edits)
        return Findings(proposal=proposal)
"""


def test_another_package_can_add_an_evolver(repo, cli, server, tmp_path, monkeypatch):
    (site := tmp_path / "site/canned-1.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Name: canned\nVersion: 1\n")
    (site / "entry_points.txt").write_text("[skillkeeper.evolvers]\ncanned = canned_evolver:Canned\n")
    (site.parent / "canned_evolver.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(site.parent)

    choose(repo, server, "caned", held_out=8)
    assert ((result := cli("evolve")).status, server.requests) == (2, [])
    assert "Did you mean `canned`?" in result.err

    choose(repo, server, "canned", "teacher.attempts = 1", held_out=8)
    assert "edits do not apply" in cli("evolve", "--json").skill["reason"]

    choose(repo, server, "canned", training=2, held_out=8)
    assert "(`evolver` in the config): `canned`" in cli("evolve", "--json").skill["body"]


LINES = st.lists(st.sampled_from(["", "a", "b", "a b", "# a", "aa"]), max_size=8)


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_a_rewrite_becomes_edits_that_give_just_that_text(old, new, newline):
    old, new = ("\n".join(["Start.", *lines, "End."]) for lines in (old, new))
    before, after = (skill_md("x", f"{body}\n").replace("\n", newline).encode() for body in (old, new))
    skill = Skill("x", "x", {"SKILL.md": before})

    assert apply_edits(skill, edits_to(skill, new)).files["SKILL.md"] == after
