import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.evolvers.evoskill.rewrites import edits_between
from skillkeeper.skills.edits import apply_edits
from skillkeeper.skills.skill import Skill
from support.repos import skill_md
from support.server import text_of
from support.world import ANCHOR, BODY, PLACEBO, RULE, add_history, config_for, edit, parcel_files

ACCOUNT = {
    "problem": "Grams are missed.",
    "kind_of_gap": "Units.",
    "change": "Adds it.",
    "title": "Mind grams",
}


class Writer:
    """Scripts the three evolvers' stages, and leaves the rest to the world."""

    def __init__(self, world):
        self.world, self.verdict, self.bodies, self.parents = world, {}, [], []
        world.proposed = RULE

    def __call__(self, request):
        text = text_of(request)
        failed = [int(number) for number in re.findall(r"Run (\d+), which failed", text)]
        if text.startswith("You study a group"):
            return {"patches": [edit(RULE, runs=failed)] if failed else []}
        if text.startswith("You merge patches"):
            offered = [json.loads(each) for each in re.findall(r"From failed runs: (.*)", text)]
            return {**ACCOUNT, "patches": offered[:1]}
        if text.startswith("You decide how"):
            return {
                **ACCOUNT,
                "options": ["Say it."],
                "aims": [{"what": RULE, "why": "Units.", "runs": failed}],
            }
        if text.startswith("You rewrite an agent skill"):
            self.parents.append(text)
            body = self.bodies.pop(0) if self.bodies else BODY.replace(ANCHOR, f"{ANCHOR}\n{RULE}")
            return {"body": body, "landed": [{"aim": 1, "words": "says grams"}]}
        if text.startswith("You sum up runs"):
            return {
                "summaries": [{"run": n, "what_happened": "Wrong unit.", "fault": "skill"} for n in failed]
            }
        if text.startswith("You decide what to do"):
            runs = [int(number) for number in re.findall(r"(\d+)\. Fault: skill", text)]
            return {
                **ACCOUNT,
                "action": "improve",
                "patches": [edit(RULE, runs=runs)],
                "runs": runs,
                **self.verdict,
            }
        return self.world(request)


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


def test_evoskill_builds_on_a_version_that_the_gate_did_not_accept(repo, cli, server, writer, world):
    choose(repo, server, "evoskill", held_out=8)
    half = "Pass `--grams` for the first training parcel."
    agent = world.agent

    def follows_the_half_rule(request, text):
        system = request["messages"][0]
        world.words_vary = True
        if half in system["content"] and re.search(r"train-[124] ", text):
            request = request | {
                "messages": [{"content": system["content"] + RULE}, *request["messages"][1:]]
            }
        return agent(request, text)

    world.agent, writer.bodies = follows_the_half_rule, [f"{BODY}{half}"]
    rounds = cli("evolve", "--rounds", "2", "--json").skill["rounds"]

    assert [each["ending"] for each in rounds] == ["no_gain", "accepted"]
    assert [half in text for text in writer.parents] == [False, True]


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
    assert branches == ["skillkeeper/skill/gram-parcels"] * (ending == "created")
    for branch in branches:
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
    assert "- Evolver: `canned`" in cli("evolve", "--json").skill["body"]


LINES = st.lists(st.sampled_from(["", "a", "b", "a b", "# a", "aa"]), max_size=8)


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_a_rewrite_becomes_edits_that_give_just_that_text(old, new, newline):
    before, after = (skill_md("x", "".join(f"{line}\n" for line in lines)) for lines in (old, new))
    skill = Skill("x", "x", {"SKILL.md": before.replace("\n", newline).encode()})

    edited = apply_edits(skill, edits_between(before, after))

    assert edited.files["SKILL.md"] == after.replace("\n", newline).encode()
