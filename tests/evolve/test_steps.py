"""Whole runs on a skill with two gaps, each of which takes a step of the search."""

import json
import re
import threading
import time

import pytest

from support.repos import skill_md
from support.server import text_of
from support.world import ANCHOR, add_history, asked, config_for, edit

RULES = {"lima": "For Lima, say north.", "oslo": "For Oslo, say north too."}


def routes(name="routes", training=4, held_out=4, critical=()):
    """Of the three places, the student knows only Cairo until the skill has a rule."""
    cases = [
        {
            "id": (case := f"{side}-{place}-{n}"),
            "prompt": f"Route {case}.",
            "split": side,
            "critical": case in critical,
            "assertions": [{"type": "contains", "value": "right"}],
        }
        for side, count in (("train", training), ("held-out", held_out))
        for place in (*RULES, "cairo")
        for n in range(count)
    ]
    return {
        f"skills/{name}/SKILL.md": skill_md(name, f"On {name}.\n{ANCHOR}\n"),
        f"skills/{name}/evals/evals.json": json.dumps({"evals": cases}),
    }


@pytest.fixture
def start(repo, server, world, shared_embeddings):
    world.broken = ()

    def agent(request, text):
        skill, (case, place) = (
            request["messages"][0]["content"],
            re.search(r"Route (\S+-(\w+)-\d+)", text).groups(),
        )
        knows = request["model"] == "teacher" or RULES.get(place, "") in skill
        return "right" if knows and not (case in world.broken and "north" in skill) else "wrong"

    def propose(request, text):
        world.edits = [
            next(rule for rule in RULES.values() if rule not in request["messages"][-1]["content"])
        ]
        return proposing(request, text)

    world.agent, world.propose, proposing = agent, propose, world.propose

    def commit(files=None, extra=""):
        repo.commit({**(files or routes()), "skillkeeper.toml": config_for(server, extra, audit=False)})

    return commit


def student_runs(server, side=""):
    return sum(f"Route {side}" in text for text in asked(server, "agent", "student"))


def test_one_run_closes_both_gaps_and_confirms_once(start, cli, server):
    start()
    skill = cli("evolve", "--json").skill

    [played] = skill["rounds"]
    assert [step["kept"] for step in played["steps"]] == [True, True]
    assert all(rule in skill["diff"] for rule in RULES.values())
    assert (played["measurement"]["level"], played["measurement"]["after"]) == (0.05, 1)
    assert student_runs(server, "held-out") == 2 * 12
    assert [each["sources"] for each in played["proposal"]["edits"]] == [["SELF-1", "SELF-2"]]
    assert not any("held-out" in text_of(each) for each in server.requests if each["model"] != "student")


def test_a_tidied_change_that_loses_a_fix_is_not_taken(start, cli, world):
    world.tidied = [edit(RULES["lima"], replaces=[1, 2])]
    start()

    skill = cli("evolve", "--json").skill

    assert all(rule in skill["diff"] for rule in RULES.values())
    assert [each["sources"] for each in skill["rounds"][0]["proposal"]["edits"]] == [["SELF-1"], ["SELF-2"]]


@pytest.mark.parametrize(
    ("broken", "critical", "ending"),
    [(1, (), "proposed"), (3, (), "breaks"), (1, ("held-out-cairo-0",), "breaks")],
)
def test_one_break_is_allowed_for_five_fixed_unless_it_is_critical(
    start, cli, world, broken, critical, ending
):
    world.broken = [f"held-out-cairo-{n}" for n in range(broken)]
    start(routes(held_out=6, critical=critical))

    skill = cli("evolve", "--json").skill

    assert (skill["ending"], skill["rounds"][0]["measurement"]["broken"]) == (ending, world.broken)


@pytest.mark.parametrize(("broken", "f_v", "weight"), [(0, 1, 0.7), (4, -1, 0.3)])
def test_attention_moves_at_each_fused_step_and_the_confirmation_has_the_last_word(
    start, repo, cli, world, broken, f_v, weight
):
    world.sources, world.broken = ["EXP-1"], [f"held-out-cairo-{n}" for n in range(broken)]
    start()
    add_history(repo)

    [played] = cli("evolve", "routes", "--json").skill["rounds"]

    moves = [step["attention"] for step in played["steps"]]
    assert moves == [{"before": before, "f_s": 1, "f_v": f_v} for before in (0.5, 0.6)]
    [status] = (each for each in cli("status", "--json").json["skills"] if each["name"] == "routes")
    assert status["attention"] == pytest.approx(weight)


def test_a_cap_on_rollouts_holds_and_the_confirmation_still_fits(start, cli, server):
    start(routes(training=12, held_out=15), "[budget]\nrollouts = 90\n")

    skill = cli("evolve", "--json").skill

    measured = skill["rounds"][0]["measurement"]
    assert (skill["ending"], measured["cases"] + measured["left_out"]) == ("proposed", 45)
    assert len(skill["rounds"][0]["held_out"]) == measured["cases"] < 45
    assert len(asked(server, "agent")) <= 90


def test_a_cap_that_leaves_no_room_for_a_confirmation_is_found_before_any_rollout(start, cli, server):
    start(extra="[budget]\nrollouts = 20\n")

    skill = cli("evolve", "--json").skill

    assert (skill["ending"], skill["rounds"], student_runs(server)) == ("budget", [], 0)
    assert "`rollouts`" in skill["remedy"]


def test_the_cost_includes_an_attempt_that_was_stopped(start, cli, world):
    start()
    propose, world.propose = world.propose, lambda request, text: "Let me think."
    stopped = cli("evolve", "--json").json["spend"]
    world.propose = propose
    finished = cli("evolve", "--json")

    first, second = (sum(each["usd"] for each in run.values()) for run in (stopped, finished.json["spend"]))
    assert f"${first + second:.4f} in all" in finished.skill["body"]
    assert f"${first:.4f} for 1 attempt that stopped part of the way" in finished.skill["body"]
    assert cli("status", "--json").skill["usd"] == pytest.approx(first + second)


def test_a_broken_case_is_told_last_and_a_model_cannot_command_a_ci_runner(start, cli, world):
    world.broken, world.problem = ["held-out-cairo-0"], "##[error]No."
    start(routes(held_out=6))

    shown = cli("evolve").out

    assert shown.splitlines()[-3].startswith("  warning: It breaks 1 held-out case")
    assert "## [error]No." in shown


def test_the_search_plans_for_a_cap_on_calls_too(start, cli, server):
    start(routes(training=12, held_out=15), "[budget]\ncalls = 110\n")

    assert cli("evolve", "--json").skill["ending"] == "proposed"
    assert len(server.requests) <= 110


def test_a_writer_that_only_writes_prose_uses_up_no_round(start, cli, world):
    propose, world.propose = world.propose, lambda request, text: "Let me think."
    start()
    first = cli("evolve", "--json").skill
    world.propose = propose

    assert (first["ending"], first["rounds"]) == ("unusable_reply", [])
    assert cli("evolve", "--json").skill["ending"] == "proposed"


def test_skills_run_side_by_side_under_one_limit_and_each_is_charged_for_its_own_calls(
    start, cli, server, world
):
    start(routes("north") | routes("south") | routes("west"), "concurrency = 3\n")
    counting, out, most, order = threading.Lock(), [], [0], []

    def slowly(request):
        with counting:
            out.append(request)
            most[0] = max(most[0], len(out))
            order.extend(re.findall(r"On (\w+)\.", text_of(request))[:1])
        time.sleep(0.002)
        with counting:
            out.remove(request)
            return world(request)

    server.script = slowly
    result = cli("evolve", "--json").json

    assert [each["ending"] for each in result["skills"]] == ["proposed"] * 3
    assert most[0] <= 3
    assert len(set(order[: len(order) // 3])) == 3
    calls = [each["rounds"][0]["usage"]["calls"] for each in result["skills"]]
    assert all(len(server.requests) / 4 < each < len(server.requests) / 2 for each in calls)


def test_a_search_that_the_money_ends_without_a_gain_uses_up_no_round(start, cli, world):
    propose, edits = world.propose, (f"Take care ({n})." for n in range(99))
    world.propose = lambda request, text: (
        (reply := propose(request, text)) | {"edits": [reply["edits"][0] | {"text": next(edits)}]}
    )
    start(extra="[budget]\ncalls = 75\n")

    skill = cli("evolve", "--json").skill

    assert (skill["ending"], skill["rounds"], next(edits) != "Take care (0).") == ("budget", [], True)


def test_an_open_proposal_outlasts_a_retest_that_the_budget_cannot_finish(start, cli):
    start()
    cli("evolve")
    start(routes(training=5), "[budget]\nrollouts = 15\n")
    cut = cli("evolve", "--json").skill
    start(routes(training=5))
    [retest] = cli("evolve", "--json").skill["rounds"]

    assert (cut["ending"], cut["rounds"]) == ("budget", [])
    assert (retest["ending"], bool(retest["replaces"])) == ("accepted", True)
