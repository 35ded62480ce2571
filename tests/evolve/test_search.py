"""The search by itself, with a student and a writer whose every move is set by the test or by seeded dice."""

from statistics import fmean

import pytest

from search import ANSWERED, ROLLOUTS, START, evolved
from search_worlds import WORLDS, Trial, World
from skillkeeper.errors import BudgetError, OutsideError
from skillkeeper.evolve.search import TRIES, search
from skillkeeper.rollouts.trajectory import Grade, Rollout
from skillkeeper.skills.cases import Case, TrainingSet
from skillkeeper.skills.edits import Edit
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.steps import SearchStep

CASES = [
    Case(f"{kind}{n}", "", (), side) for kind in "abc" for n, side in enumerate(["train"] * 4 + ["held-out"])
]


class Script:
    """`score` gets a case's id, the skill's lines and the job's repeat. The writer adds `lines` in turn."""

    def __init__(self, score, *lines):
        self.score, self.lines, self.jobs, self.shown = score, list(lines), [], []

    def run(self, jobs):
        self.jobs += jobs
        scores = (self.score(job.case.id, job.skill.texts["SKILL.md"].split(), job.repeat) for job in jobs)
        return [
            Rollout(trajectory=ANSWERED, grade=Grade(score=None, unmet=("Lost.",), loss=score))
            if isinstance(score, str)
            else ROLLOUTS[0].model_copy(update={"grade": Grade(score=score)})
            for score in scores
        ]

    def is_deterministic(self, cases):
        return False

    def write(self, skill, runs, earlier):
        self.shown.append([case.id for case, rollout in runs if rollout.grade.failed])
        line = self.lines.pop(0) if self.lines else f"idle{len(earlier)}"
        if isinstance(line, Exception):
            raise line
        edits = (
            SourcedEdit(
                edit=Edit(file="SKILL.md", operation="append", anchor="", text=line), why="", sources=()
            ),
        )
        return SearchStep(
            proposal=Proposal(action="improve_skill", title=line, problem="", change="", edits=edits)
        )

    def searched(self, cap=1000):
        return search(START, TrainingSet(CASES), self, self.write, lambda: cap - len(self.jobs))


def titles(steps):
    return [step.proposal.title for step in steps]


def by_rule(case, lines, repeat):
    return int(case[0] == "c" or case[0] in lines)


def test_it_goes_on_while_it_gains_and_never_runs_a_held_out_case():
    script = Script(by_rule, "a", "nothing", "b")
    found = script.searched()

    assert (titles(found.steps), titles(found.kept)) == (["a", "nothing", "b"], ["a", "b"])
    assert {job.case.side for job in script.jobs} == {"train"}
    assert not found.is_cut_short


def test_it_steps_back_from_an_edit_that_loses_more_than_it_gains():
    def score(case, lines, repeat):
        return int(("harm" in lines or "cure" in lines) if case == "a0" else "harm" not in lines)

    assert titles(Script(score, "harm", "cure").searched().kept) == ["cure"]


def test_it_steps_back_from_an_edit_under_which_runs_no_longer_finish():
    def score(case, lines, repeat):
        return int(len(lines) > 2) if case == "a0" else "too_long" if "long" in lines else 1

    assert titles(Script(score, "long", "short").searched().kept) == ["short"]


def test_a_slip_is_run_again_and_gets_no_edit():
    found = Script(lambda case, lines, repeat: int(case != "b1" or bool(repeat))).searched()
    assert (found.steps, found.failures, len(found.runs), found.varies) == ((), 1, 12, True)


def test_a_skill_that_passes_everything_has_each_case_run_once():
    script = Script(lambda *_: 1)
    assert not script.searched().steps
    assert len(script.jobs) == 12


def test_partial_credit_counts_as_a_gain():
    found = Script(lambda case, lines, repeat: 0.75 if "more" in lines else 0.25, "more").searched()
    assert titles(found.kept) == ["more"]
    assert {score for _, score in found.gains} == {0.75}


def test_it_gives_up_on_failures_that_no_edit_helps():
    found = Script(by_rule).searched()
    assert (len(found.steps), found.kept, found.is_cut_short) == (TRIES, [], False)


def test_a_case_that_an_outage_takes_is_no_failure():
    script = Script(lambda case, lines, repeat: "outage" if case == "a0" else 1)
    found = script.searched()
    assert (script.shown, [each.loss for each in found.lost]) == ([], ["outage"])


def test_what_was_gained_stands_when_the_money_runs_out_in_a_step():
    found = Script(by_rule, "a", BudgetError("No more.", "")).searched()
    assert (titles(found.kept), found.is_cut_short) == (["a"], True)


@pytest.mark.parametrize("cap", range(0, 40, 3))
def test_it_keeps_within_any_cap_and_tries_each_edit_that_it_writes(cap):
    script = Script(by_rule, "a", "b")
    assert all(step.tried for step in script.searched(cap).steps)
    assert len(script.jobs) <= cap


@pytest.mark.parametrize(
    ("world", "budget", "least"), [("weak student", 120, 0.24), ("strong student", 240, 0.25)]
)
def test_the_search_and_the_confirmation_reach_their_gain(world, budget, least):
    assert fmean(evolved(Trial(WORLDS[world], budget, seed)).gain for seed in range(60)) >= least


def test_with_nothing_to_gain_it_seldom_proposes():
    results = [evolved(Trial(WORLDS["nothing to gain"], 120, seed)) for seed in range(100)]
    assert fmean(each.reported is not None for each in results) <= 0.05


@pytest.mark.parametrize("seed", range(40))
def test_no_world_makes_them_pass_their_budget(seed):
    world = World(3 + seed % 9, seed % 4, 0.6 + seed % 5 / 10, 0.1, 0.5, 0.4, 1 + seed, 4 + 2 * seed)
    assert evolved(Trial(world, budget := 40 + 7 * seed, seed)).spent <= budget


def test_an_outage_while_an_edit_is_tried_is_no_verdict_on_it():
    script = Script(lambda case, lines, repeat: "outage" if len(lines) > 2 else 0)
    with pytest.raises(OutsideError, match="could be scored"):
        script.searched()
    assert len(script.shown) == 1


def test_a_failure_whose_reruns_are_lost_is_not_taken_for_a_slip():
    found = Script(lambda case, lines, repeat: 1 if case != "a0" else "outage" if repeat else 0).searched()
    assert (found.steps, len(found.lost)) == ((), 1)


def test_an_edited_skill_is_not_run_on_all_of_a_large_training_set():
    script, cases = Script(by_rule, "a"), [Case(f"a{n}", "", (), "train") for n in range(300)]
    found = search(START, TrainingSet(cases), script, script.write, lambda: 1000)
    assert (titles(found.kept), len(script.jobs)) == (["a"], 8 + 64)
