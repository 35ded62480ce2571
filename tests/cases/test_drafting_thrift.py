"""Drafting stops where it cannot pay, finishes where it can, and loses nothing that it paid for."""

import json
import shutil

import pytest

from skillkeeper.cases.batches import NeedTally, shared_out
from skillkeeper.cases.context import DraftingContext
from skillkeeper.cases.cost import drafting_cost
from skillkeeper.cases.dependencies import missing_for_checks
from skillkeeper.cases.duplicates import near_copies
from skillkeeper.models.budget import Usage
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import no_skill
from support.drafter import easy, hard, misworded, script_drafter
from support.repos import skill_md
from support.server import Refusal, text_of
from support.world import BODY, SCRIPT, asked, config_for, parcel_files

PADDING = "Remember that parcels come in many shapes and sizes, and that each of them has a weight. " * 6


@pytest.fixture
def start(repo, server, world, shared_embeddings):
    def commit(write, extra="", files=None, cases=4):
        script_drafter(world, write)
        config = config_for(server, extra, drafting=True, audit=False)
        skill = {"skills/parcels/SKILL.md": skill_md("parcels", f"{BODY}\n{PADDING}\n")}
        files = files or {**skill, "skills/parcels/scripts/total.sh": SCRIPT}
        repo.commit(
            {**files, "skillkeeper.toml": f"draft.cases = {cases}\nstages.experience = false\n{config}"}
        )

    return commit


def entries(repo):
    return json.loads((repo.path / "skills/parcels/evals/evals.json").read_text())["evals"]


def rollouts(server):
    firsts = (each for each in server.requests if len(each["messages"]) == 2)
    return sum(text_of(each).startswith("You do the user's task") for each in firsts)


def test_a_needless_skill_ends_after_ten_cases_which_then_measure_a_shorter_one(
    start, cli, server, world, tmp_path
):
    start(easy, cases=10)
    world.cut, world.words_vary = PADDING.strip(), True

    told = cli("evolve", "--json").skill

    assert (told["ending"], "--shorten" in told["remedy"]) == ("not_needed", True)
    assert "of 10 drafted cases, it passed 10 without it and 10 with it" in told["reason"]
    assert rollouts(server) == 20
    assert [easy(0)["prompt"] in text for text in asked(server, "needs")] == [False, True]

    calls, writes = len(server.requests), asked(server, "cases")
    shutil.rmtree(tmp_path / "cache/rollouts", ignore_errors=True)
    assert (cli("evolve", "--json").skill["reason"], len(server.requests)) == (told["reason"], calls)
    assert told["reason"] in (note := cli("draft", "--json").skill["note"])
    assert "--shorten" in note
    shutil.rmtree(tmp_path / "repo/skills/parcels/evals")

    shorter = cli("evolve", "--shorten", "--json").skill
    assert (shorter["ending"], asked(server, "cases")) == ("proposed", writes)
    assert "10 cases" in shorter["body"]
    assert cli("evolve", "--json").skill["ending"] == "not_needed"


def test_a_later_draft_is_told_what_was_too_easy(start, cli, server):
    start(lambda number, unit: hard(number) if number else easy(0))
    cli("draft")

    cli("draft", "--harder")

    assert easy(0)["prompt"] in asked(server, "needs")[-1].partition("without the skill, so")[2]


@pytest.mark.parametrize(
    "check", [None, ("regex", "^{} kilograms ("), ("command", "false && nosuch '^{} kilograms'")]
)
def test_a_case_whose_check_is_at_fault_is_mended(start, repo, cli, check):
    def write(number, unit):
        checks = {"checks": [{"type": check[0], "value": check[1].format(3300)}]} if check else {}
        return hard(number) if number else misworded(0) | checks

    start(write, files=parcel_files(training=3, held_out=4))

    assert (
        "Kept 4 of 4 cases. A reviewing model corrected the checks of 1."
        in cli("draft", "--json").skill["note"]
    )
    assert [{"type": "regex", "value": "^3300 kg"}] in [case["assertions"] for case in entries(repo)]


def test_the_last_case_is_worth_more_batches(start, repo, cli):
    escaping = {"files": [{"path": "../a", "content": ""}]}
    start(lambda n, unit: hard(n) | (escaping if n < 16 else {}), files=parcel_files(training=4, held_out=3))

    cli("draft")

    assert sum(case["split"] == "held-out" for case in entries(repo)) >= 4


@pytest.mark.parametrize(("stage", "reply"), [("agent", Refusal(503)), ("agent", ""), ("audit", "No.")])
def test_a_fault_of_the_provider_loses_no_case(
    start, repo, cli, world, server, monkeypatch, tmp_path, stage, reply
):
    start(lambda number, unit: hard(number), files=parcel_files(training=0, held_out=4))
    working = getattr(world, stage)
    setattr(world, stage, lambda request, text: reply)
    assert cli("draft", "--json").status == 3
    setattr(world, stage, working)
    writes = asked(server, "cases")
    for folder in (tmp_path / "cache").iterdir():
        shutil.rmtree(folder, ignore_errors=True)

    assert "Kept 6 of 6 cases." in cli("draft", "--json").skill["note"]
    assert asked(server, "cases") == writes


def test_a_check_may_run_the_script_that_is_missing_without_the_skill(start, cli):
    check = {"type": "command", "value": 'bash "$CLAUDE_SKILL_DIR/scripts/total.sh" parcel.txt | grep -q 33'}
    start(lambda n, unit: hard(n) | {"checks": [check]}, files=parcel_files(training=3, held_out=4))

    assert "Kept 4 of 4 cases." in cli("draft", "--json").skill["note"]


def test_drafting_leaves_rollouts_for_a_round(start, cli, server):
    start(hard, "[budget]\nrollouts = 60\n", cases=12)

    told = cli("evolve", "--json")

    assert sum("Has no instructions." in text for text in asked(server, "agent")) <= 14
    assert (told.skill["ending"], rollouts(server) <= 60) == ("proposed", True)


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("test -f out.json && nosuchtool .a out.json", ["nosuchtool"]),
        ("test -f a && python3 -c 'import json, nosuchlib; print(1)'", ["nosuchlib"]),
        ("python3 - <<E\nfrom nosuchlib.a import b\nE", ["nosuchlib"]),
        ("python3 -c 'import solution'", []),
        ("if grep -qE 'one|two; three' a; then X=1 sort a; fi", []),
        ("grep -q 'import nosuchlib' a.py", []),
        ('for f in a b; do [ "$(cat $f)" = "x;y" ] || exit 1; done', []),
        ('test "$(grep -c "a|b" c)" = 1', []),
        ("find . -exec true {} \\; -print | xargs -r ls", []),
    ],
)
def test_a_check_that_needs_what_the_sandbox_lacks_is_found_before_any_run(command, missing):
    case = Case("1", "Write solution.py.", (Assertion("command", command),))

    assert missing_for_checks(DraftingContext(no_skill("a")), [case]) == [missing]


def test_other_numbers_or_other_words_for_the_same_job_make_no_new_case():
    import numpy

    class Unrelated:
        def embed(self, texts):
            return numpy.eye(len(texts))

    def case(prompt, text, total):
        return Case("1", prompt, (Assertion("contains", total),), files={"a.txt": text.encode()})

    new = [
        case("Total the 14 boxes in a.txt.", "grams\n5\n6.5\n7\n", "18.5"),
        case("How heavy is this lot?", "grams\n1\n2\n", "3"),
        case("Which box is over the limit for air mail?", "box,pounds\nred,4\n", "red"),
    ]

    assert near_copies(Unrelated(), new, [case("Total the 3 boxes in a.txt.", "grams\n1\n2\n", "3")]) == [
        True,
        True,
        False,
    ]


def test_the_need_that_the_skill_fails_gets_enough_to_show_a_gain_and_an_easy_one_gets_none():
    failed, easy_one = NeedTally(False, False, 2, 2, 2), NeedTally(True, False, 2, 0)
    others = [NeedTally(True, False, 2, 2)] * 3

    assert shared_out(10, [*others, easy_one, failed]) == [2, 0, 0, 0, 8]


def test_the_forecast_counts_the_calls_and_rollouts_that_drafting_makes(start, repo, cli, server):
    start(lambda number, unit: hard(number), cases=12)
    lacking, one, none = {"train": 12, "held-out": 12}, Usage(calls=1), Usage()

    cli("draft")

    calls = sum(len(asked(server, stage)) for stage in ("needs", "cases", "audit"))
    assert (len(entries(repo)), calls, rollouts(server)) == (26, 10, 32)
    assert drafting_cost(no_skill("a"), lacking, lambda *_: one, lambda _: none).calls == calls
    assert drafting_cost(no_skill("a"), lacking, lambda *_: none, lambda _: one).calls == rollouts(server)
