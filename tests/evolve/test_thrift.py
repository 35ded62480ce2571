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


def test_an_edit_is_written_before_a_large_training_set_has_been_run(repo, cli, server):
    repo.commit(
        {**parcel_files(training=30, held_out=8), "skillkeeper.toml": config_for(server, audit=False)}
    )

    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["ending"], played["training_cases"], len(played["steps"])) == ("accepted", 8, 1)


def test_every_training_case_is_run_before_a_skill_is_said_to_pass(repo, cli, server):
    repo.commit(
        {
            **parcel_files(training=35, held_out=4, body=RULE),
            "skillkeeper.toml": config_for(server, audit=False),
        }
    )

    assert cli("evolve", "--json").skill["ending"] == "all_pass"
    assert len(set(prompts(server, "train"))) == 35


def test_an_edit_that_does_nothing_in_training_never_meets_a_held_out_case(repo, cli, server, world):
    repo.commit({**parcel_files(), "skillkeeper.toml": config_for(server, audit=False)})
    world.edits = [PLACEBO]

    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["ending"], played["measurement"], played["held_out"]) == ("no_gain", None, [])
    assert not any(PLACEBO in text and "held-out" in text for text in map(text_of, server.requests))


def test_the_candidates_of_a_run_share_one_level(repo, cli, server, world):
    repo.commit(
        {
            **parcel_files(training=2, held_out=4),
            "skillkeeper.toml": config_for(server, rehearsal=False, audit=False),
        }
    )
    world.edits = ["Take care.", "Be calm.", "Go slowly.", "Look twice."]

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
    repo.commit(files | {path: json.dumps(evals), "skillkeeper.toml": config_for(server, audit=False)})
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
    repo.commit(files | {"skillkeeper.toml": config_for(server, audit=False)})

    assert "**Still failing:** `held-out-1`.\n" in cli("evolve", "--json").skill["body"]


def test_the_gate_does_not_bet_on_rollouts_that_eval_has_shown(repo, cli, server):
    repo.commit(
        {**parcel_files(training=2, held_out=12), "skillkeeper.toml": config_for(server, audit=False)}
    )
    cli("eval", "--held-out")

    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["ending"], played["measurement"]["rollouts"]) == ("accepted", 12)
    assert len(prompts(server, "held-out")) == 3 * 12


def test_a_baseline_from_before_the_model_improved_is_no_evidence(repo, cli, server, world):
    # Four failures at once get an edit without being run again.
    repo.commit(
        {**parcel_files(training=6, held_out=12), "skillkeeper.toml": config_for(server, audit=False)}
    )
    repo.write(parcel_files(training=6, held_out=12, body=BODY + HARM))
    cli("eval", "--held-out", "--against", "HEAD")
    repo.git("checkout", ".")
    cli("eval")
    agent, world.edits = world.agent, [PLACEBO]

    def improved(request, text):
        first, *rest = request["messages"]
        return agent({**request, "messages": [{**first, "content": first["content"] + RULE}, *rest]}, text)

    world.agent = improved
    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["steps"][0]["kept"], played["ending"]) == (True, "no_gain")


def test_copies_of_a_case_count_once(repo, cli, server):
    files = parcel_files(training=3, held_out=2)
    evals = json.loads(files[path := "skills/parcels/evals/evals.json"])
    evals["evals"] += [evals["evals"][-1] | {"id": f"copy-{number}"} for number in range(7)]
    repo.commit(files | {path: json.dumps(evals), "skillkeeper.toml": config_for(server, audit=False)})

    [played] = cli("evolve", "--json").skill["rounds"]

    assert (played["ending"], played["measurement"]["cases"]) == ("too_few_cases", 2)
