"""Only a skill's own behaviour decides a round."""

import pytest

from support.server import Refusal, text_of
from support.world import BODY, PLACEBO, RULE, asked, config_for, parcel_files


@pytest.fixture
def start(repo, server):
    def commit(extra="", held_out=8, **options):
        config = config_for(server, extra, audit=False, **options)
        repo.commit({**parcel_files(training=3, held_out=held_out), "skillkeeper.toml": config})

    return commit


def test_an_edit_that_makes_passing_cases_overflow_has_broken_them(start, cli, server, world):
    def overflowing(request):
        text = text_of(request)
        is_hit = request["model"] == "student" and RULE in text and "parcel held-out-0 " in text
        return (
            Refusal(400, "This model's maximum context length is 8192 tokens") if is_hit else world(request)
        )

    server.script = overflowing
    start(held_out=12)

    measured = cli("evolve", "--json").skill["rounds"][-1]["measurement"]

    assert (measured["broken"], measured["after"]) == (["held-out-0"], 11 / 12)


def test_a_reviewer_that_only_writes_prose_costs_no_round(start, cli, world):
    world.reviewer = lambda request, text: "It looks fine."
    start()

    skill = cli("evolve", "--json").skill

    assert skill["ending"] == "proposed"
    assert "the reviewing model gave no usable reply" in skill["body"]


def test_no_edit_is_written_for_a_gate_that_is_too_dear_even_if_training_is_cached(start, cli, server):
    start(options=", max_tokens = 100")
    cli("eval")
    start("[budget]\nusd = 0.01\n", options=", max_tokens = 100")

    assert cli("evolve", "--json").skill["ending"] == "budget"
    assert not asked(server, "locate")


def test_a_retest_and_the_round_after_it_share_one_level(start, repo, cli, world):
    start(held_out=12)
    cli("evolve")
    repo.commit(parcel_files(training=3, held_out=12, body=f"Be brief.\n{BODY}"))
    agent, world.edits = world.agent, [PLACEBO]

    def moved_on(request, text):
        """Now only the placebo brings the flag."""
        first, *rest = request["messages"]
        skill = first["content"].replace(RULE, "").replace(PLACEBO, RULE)
        return agent({**request, "messages": [{**first, "content": skill}, *rest]}, text)

    world.agent = moved_on
    retest, fresh = cli("evolve", "--json").skill["rounds"]

    assert (retest["ending"], fresh["ending"]) == ("no_gain", "accepted")
    assert retest["measurement"]["level"] + fresh["measurement"]["level"] == pytest.approx(0.05)
