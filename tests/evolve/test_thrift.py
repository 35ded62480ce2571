import json

from support.server import text_of
from support.world import BODY, HARM, PLACEBO, RULE, asked, config_for, edit, parcel_files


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
    assert (
        asked(server, "propose")[0].count("Task: What does parcel train") == played["training_failures"] > 2
    )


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
    repo.commit(
        {**parcel_files(training=2, held_out=4), "skillkeeper.toml": config_for(server, rehearsal=False)}
    )
    world.words_vary, world.edits = True, ["Take care.", "Be calm.", "Go slowly.", "Look twice."]

    rounds = cli("evolve", "--rounds", "4", "--json").skill["rounds"]

    levels = [each["measurement"]["level"] for each in rounds]
    assert (len(levels), round(sum(levels), 9)) == (4, 0.05)
    assert levels[0] > 0.05 / 4


def test_a_script_that_a_check_shows_to_be_wrong_is_mended_with_no_teacher(repo, cli, server, world):
    files = parcel_files(training=2, held_out=8)
    evals = json.loads(files[path := "skills/parcels/evals/evals.json"])
    for case in evals["evals"]:
        total = case["assertions"][0]["value"].split()[0]
        check = f'test "$(sh "$CLAUDE_SKILL_DIR/scripts/total.sh" parcel.txt)" = {total}'
        case["assertions"] = [{"type": "command", "value": check}]
    repo.commit(files | {path: json.dumps(evals), "skillkeeper.toml": config_for(server)})
    fix = edit('[ "$(head -1 "$1")" = grams ]', file="scripts/total.sh", operation="replace", runs=[1])
    words = {
        "problem": "It ignores the unit.",
        "kind_of_gap": "Units.",
        "change": "Reads it.",
        "title": "Read it",
    }
    world.mend = lambda request, text: words | {"patches": [fix | {"anchor": '[ "$2" = --grams ]'}]}

    skill = cli("evolve", "--json").skill

    assert (skill["ending"], asked(server, "agent", "teacher")) == ("proposed", [])
    assert skill["rounds"][0]["proposal"]["edits"][0]["cases"] == ["train-1"]
    assert "total=$((total + weight))" in asked(server, "mend")[0]


def test_the_body_names_the_cases_that_still_fail(repo, cli, server):
    files = parcel_files(training=2, held_out=10)
    files[path] = files[path := "skills/parcels/evals/evals.json"].replace("2201 kg", "no such answer")
    repo.commit(files | {"skillkeeper.toml": config_for(server)})

    assert "**Still failing:** `held-out-1`.\n" in cli("evolve", "--json").skill["body"]


def test_the_gate_does_not_bet_on_rollouts_that_eval_has_shown(repo, cli, server):
    repo.commit({**parcel_files(training=2, held_out=12), "skillkeeper.toml": config_for(server)})
    cli("eval", "--held-out")

    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["ending"], played["measurement"]["rollouts"]) == ("accepted", 12)
    assert len(prompts(server, "held-out")) == 3 * 12


def test_an_edit_that_gains_but_breaks_is_mended_from_training_cases(repo, cli, server, world):
    agent, sloppy = world.agent, f"{RULE} Round down."

    def rounding(request, text):
        reply = agent(request, text)
        is_harmed = sloppy in text and any(f"parcel {each} " in text for each in ("held-out-0", "train-3"))
        return "0 kg" if is_harmed and isinstance(reply, str) else reply

    world.agent, world.edits, world.amendment = rounding, [sloppy], [edit(RULE, replaces=[1])]
    repo.commit({**parcel_files(training=6, held_out=12), "skillkeeper.toml": config_for(server)})

    first, second = cli("evolve", "--rounds", "2", "--json").skill["rounds"]

    assert (first["ending"], second["ending"], second["lessons"]) == ("breaks", "accepted", first["lessons"])
    [told] = asked(server, "amend")
    assert ("The first 1 of these runs" in told, "train-3" in told, "held-out-" in told) == (
        True,
        True,
        False,
    )
    assert len(asked(server, "propose")) == 1


def test_training_cases_that_the_writer_never_saw_can_amend_the_edit(repo, cli, server, world):
    agent, narrow, seen = world.agent, f"{RULE} Only for these.", set()

    def overfitted(request, text):
        reply, task = agent(request, text), request["messages"][1]["content"].partition("?")[0]
        if narrow not in text:
            seen.add(task)
        return "0 kg" if task not in seen and isinstance(reply, str) else reply

    world.agent, world.edits, world.amendment = overfitted, [narrow], [edit(RULE, replaces=[1])]
    repo.commit({**parcel_files(training=22, held_out=8), "skillkeeper.toml": config_for(server)})

    skill = cli("evolve", "--json").skill

    assert (skill["ending"], "Only for these" in skill["diff"]) == ("proposed", False)
    [told] = asked(server, "amend")
    assert (told.count("Task: What does parcel train"), "held-out-" in told) == (6, False)


def test_a_baseline_from_before_the_model_improved_is_no_evidence(repo, cli, server, world):
    repo.commit({**parcel_files(training=3, held_out=12), "skillkeeper.toml": config_for(server)})
    repo.write(parcel_files(training=3, held_out=12, body=BODY + HARM))
    cli("eval", "--held-out", "--against", "HEAD")
    repo.git("checkout", ".")
    cli("eval")
    agent, world.edits, world.words_vary = world.agent, [PLACEBO], True

    def improved(request, text):
        first, *rest = request["messages"]
        return agent({**request, "messages": [{**first, "content": first["content"] + RULE}, *rest]}, text)

    world.agent = improved
    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["rehearsal"]["improved"], played["ending"]) == (2, "no_gain")


def test_copies_of_a_case_count_once(repo, cli, server):
    files = parcel_files(training=3, held_out=2)
    evals = json.loads(files[path := "skills/parcels/evals/evals.json"])
    evals["evals"] += [evals["evals"][-1] | {"id": f"copy-{number}"} for number in range(7)]
    repo.commit(files | {path: json.dumps(evals), "skillkeeper.toml": config_for(server)})

    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["ending"], played["measurement"]["cases"]) == ("too_few_cases", 2)
