import itertools

import pytest

from skillkeeper.evolve import inputs
from skillkeeper.git.repository import Repository
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.store import State
from support.world import BODY, RULE, asked, config_for, parcel_files

FILLER = "A parcel is a thing that is wrapped, and then it is sent to somebody. " * 4


def test_too_few_cases_says_how_many_more_and_costs_nothing(repo, cli, server):
    repo.commit({**parcel_files(training=0, held_out=1), "skillkeeper.toml": config_for(server, audit=False)})
    skill = cli("evolve", "--json").skill

    assert (skill["ending"], server.requests) == ("too_few_cases", [])
    assert "minimum, it needs 1 more training and 3 more held-out" in skill["reason"]
    assert "and 1 held-out case," in skill["reason"]


def test_with_the_audit_off_only_a_keyless_run_speaks_of_one(repo, cli, server):
    repo.commit({**parcel_files(training=0, held_out=1), "skillkeeper.toml": config_for(server, audit=False)})

    assert "audit" not in cli("evolve").out + cli("evolve", "--dry-run").out
    keyless = cli("evolve", "--keyless")
    assert "The audit found no fault. With `--keyless`, no model reads the skill" in keyless.out
    assert "switched off" not in keyless.err


def test_a_worn_held_out_set_decides_no_more_until_it_has_fresh_cases(repo, cli, server, world, monkeypatch):
    monkeypatch.setattr(inputs, "DECISIONS_A_CASE_LASTS", 2)
    repo.commit(
        {
            **parcel_files(training=2, held_out=4),
            "skillkeeper.toml": config_for(server, rehearsal=False, audit=False),
        }
    )
    world.edits = ["Take care.", "Be calm.", RULE]

    worn = cli("evolve", "--rounds", "5", "--json").skill
    assert (worn["ending"], len(asked(server, "propose"))) == ("worn_cases", 2)
    assert "needs 4 fresh" in worn["reason"]

    repo.commit(parcel_files(training=2, held_out=8))
    assert cli("evolve", "--json").skill["ending"] == "proposed"


@pytest.mark.parametrize(
    ("cut", "ending"), [(FILLER, "proposed"), (FILLER + RULE, "no_gain")], ids=["filler", "rule"]
)
def test_a_shorter_skill_is_proposed_only_if_measurably_no_worse(repo, cli, server, world, cut, ending):
    repo.commit(
        {**parcel_files(body=BODY + FILLER + RULE), "skillkeeper.toml": config_for(server, audit=False)}
    )
    world.cut, agent, counter = cut, world.agent, itertools.count()

    def varying(request, text):
        reply = agent(request, text)
        if not isinstance(reply, str):
            reply.thought = "Hm" + "m" * next(counter)
        return reply

    world.agent = varying
    skill = cli("evolve", "--shorten", "--json").skill

    assert skill["ending"] == ending
    assert (skill["body"] or "").startswith("**Shorter, not better.**") == (ending == "proposed")


@pytest.mark.few_cases
def test_a_command_on_a_cut_is_answered_by_the_shortener(parcels, cli, server, world):
    [skill] = cli("status", "--json").json["skills"]
    command = Feedback(skill_id=skill["id"], key="comment:1", kind="retest", shortening=True)
    State(Repository(parcels.path), "origin").add("Hear a command", command)
    world.cut, world.action = "3. Answer with the total.", "skip"

    turns = cli("evolve", "--json").json["skills"]

    setups = [each["setup"] for turn in turns for each in turn["rounds"]]
    assert [(setup["shortening"], setup["requests"]) for setup in setups] == [
        (False, []),
        (True, ["comment:1"]),
    ]
