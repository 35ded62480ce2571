from support.server import text_of
from support.world import HARM, PLACEBO, RULE, asked, config_for, edit, parcel_files


def prompts(server, side):
    """The cases that the student was given."""
    openings = [each["messages"] for each in server.requests if each["model"] == "student"]
    return [
        messages[1]["content"]
        for messages in openings
        if len(messages) == 2 and side in messages[1]["content"]
    ]


def test_a_large_training_set_is_sampled_and_like_failures_are_taught_twice(repo, cli, server):
    repo.commit({**parcel_files(training=60, held_out=8), "skillkeeper.toml": config_for(server)})

    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["ending"], played["training_cases"], len(played["lessons"])) == ("accepted", 16, 2)


def test_every_training_case_is_run_before_a_skill_is_said_to_pass(repo, cli, server):
    repo.commit({**parcel_files(training=35, held_out=4, body=RULE), "skillkeeper.toml": config_for(server)})

    assert cli("evolve", "--json").skill["ending"] == "all_pass"
    assert len(set(prompts(server, "train"))) == 35


def test_an_edit_that_does_nothing_in_rehearsal_never_meets_a_held_out_case(repo, cli, server, world):
    repo.commit({**parcel_files(), "skillkeeper.toml": config_for(server, rehearsal=True)})
    world.edits = [PLACEBO]

    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["ending"], played["measurement"], played["held_out"]) == ("no_gain", None, [])
    assert not any(PLACEBO in text and "held-out" in text for text in map(text_of, server.requests))


def test_an_edit_that_falls_short_is_amended_and_keeps_its_sources(repo, cli, server, world):
    repo.commit({**parcel_files(held_out=8), "skillkeeper.toml": config_for(server, rehearsal=True)})
    world.edits, world.amendment = [HARM], [edit(RULE, replaces=[1])]

    skill = cli("evolve", "--json").skill

    [sourced] = skill["rounds"][0]["proposal"]["edits"]
    assert (skill["ending"], sourced["edit"]["text"], sourced["sources"]) == ("proposed", RULE, ["SELF-1"])
    assert sourced["cases"]
    [request] = asked(server, "amend")
    assert "which failed" in request
    assert "held-out" not in request


def test_the_candidates_of_a_run_share_one_level(repo, cli, server, world):
    repo.commit({**parcel_files(held_out=4), "skillkeeper.toml": config_for(server, rehearsal=False)})
    world.words_vary, world.edits = True, ["Take care.", "Be calm.", "Go slowly.", "Look twice."]

    rounds = cli("evolve", "--rounds", "4", "--json").skill["rounds"]

    levels = [each["measurement"]["level"] for each in rounds]
    assert (len(levels), round(sum(levels), 9)) == (4, 0.05)
    assert levels[0] > 0.05 / 4
