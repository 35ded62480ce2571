"""One step of a search at a time: what each writer is shown, and what is paid for."""

import math
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from skillkeeper.config import BudgetConfig, Config, ModelsConfig
from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.evolvers.kinds import most_instructive
from skillkeeper.evolvers.registry import evolver_named
from skillkeeper.evolvers.reviser import revise
from skillkeeper.evolvers.tidier import tidy
from skillkeeper.experience.fusion import fuse
from skillkeeper.models.budget import Budget
from skillkeeper.models.client import Models, UnusableReplyError
from skillkeeper.rollouts.trajectory import Grade, Rollout, Step, Trajectory, answer_step
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.steps import SearchStep
from support.other_evolvers import Writer
from support.repos import skill_md
from support.server import text_of
from support.world import BODY, PLACEBO, RULE, asked, edit

SKILL = Skill("parcels", "parcels", {"SKILL.md": skill_md("parcels", BODY).encode()})
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
EQUALS = Assertion("equals", "7 kg")


def shell(command, result="7000"):
    return Step(tool="shell", arguments={"command": command}, observation=result)


def run(name, *steps, score=0, check=EQUALS, task="Weigh it.", answer="7000 kg"):
    trajectory = Trajectory(steps=(*steps, answer_step(answer)), ending="answered")
    grade = Grade(score=score, unmet=(str(check),) * (score < 1))
    return Case(name, f"{task} ({name})", (check,)), Rollout(trajectory=trajectory, grade=grade)


def failure(name, **more):
    return run(name, shell("cat parcel.txt", "grams"), shell("total parcel.txt"), **more)


def evidence_of(*runs, earlier=()):
    ledger = SimpleNamespace(rejected=[], remarks=[])
    return Evidence(SKILL, runs, ledger, {"units.md": "Scale notes."}, 1, earlier, room=1234)


def dropped(findings, *cases):
    return SearchStep(cases=cases, lessons=findings.lessons, proposal=findings.proposal, tried=len(cases))


class Teaching:
    """Stands in for the runner, and notes the cases that the teacher is paid for."""

    is_outside, toolbox = False, SimpleNamespace(key=())

    def __init__(self):
        self.taught, self.too_hard = [], ()

    def restorable(self, trajectory):
        return len(trajectory.steps)

    def run_as(self, agent, job, *_):
        self.taught.append(job.case.id)
        looks = [shell(f"ls {number}", "") for number in range(6)]
        steps = (*agent.coaching.prefix, *looks, shell("total parcel.txt --grams", "7"))
        return run("", *steps, score=job.case.id not in self.too_hard, answer="7 kg")[1]


@pytest.fixture
def shop(server, monkeypatch):
    monkeypatch.setattr("skillkeeper.evolvers.pivot.evolver.scores_of", lambda *_: ())
    roles = {role: {"name": f"openai/{role}", "api_base": server.url} for role in ("student", "teacher")}
    config = Config(models=ModelsConfig(**roles))
    models = Models(config.models, Budget(BudgetConfig()))
    return SimpleNamespace(config=config, models=models, runner=Teaching(), say=lambda _: None)


@pytest.mark.parametrize("contrast", [True, False])
def test_the_proposer_sees_whole_runs_and_a_lesson_stays_short(shop, server, contrast):
    stages = shop.config.stages.model_copy(update={"contrast": contrast})
    shop.config = shop.config.model_copy(update={"stages": stages})
    task, rows = "Mind this. " * 300, "a row\n" * 400
    long = run("a", shell("ls"), shell("total parcel.txt", f"{rows}warning: grams {KEY}\n{rows}"), task=task)
    alike = run("b", shell("ls"), shell("total parcel.txt"), answer="9000 kg")
    passes = run("far", shell("date"), score=1), run("near", shell("total parcel.txt"), score=1)

    [lesson] = evolver_named("pivot")(shop).propose(evidence_of(long, alike, *passes)).lessons

    [request] = asked(server, "propose")
    wanted = (task, rows, "--grams", "9000 kg\nFailed check: equals 7 kg", "Scale notes.", "(near)")
    assert [part for part in wanted if part not in request] == []
    assert "(far)" not in request
    assert shop.runner.taught == ["a"]
    assert len(lesson.model_dump_json()) < 2500
    assert "warning: grams <secret>" in lesson.student[0]
    assert lesson.teacher[-1].startswith("shell: total parcel.txt --grams")


def test_the_proposer_reads_one_of_each_kind_of_task_that_was_not_run(shop, server):
    prompts = ["Weigh crate 1.", "Weigh crate 22.", "Count the stamps.", "Far too long. " * 500]
    shown, others = failure("a"), [Case(str(n), text, (EQUALS,)) for n, text in enumerate(prompts)]

    evolver_named("pivot")(shop).propose(replace(evidence_of(shown), training=[shown[0], *others]))

    [request] = asked(server, "propose")
    assert re.findall(r"(?m)^- (Weigh|Count|Far) ", request) == ["Weigh", "Count"]


@pytest.mark.parametrize(("spare", "taught"), [(40, 1), (150, 2), (math.inf, 3)])
def test_a_tight_cap_pays_for_fewer_studies(shop, spare, taught):
    runs = [run(name, shell(f"{name} " * 9 + name), check=Assertion("equals", name)) for name in "abc"]

    evolver_named("pivot")(shop).propose(replace(evidence_of(*runs), spare=spare))

    assert len(shop.runner.taught) == taught


def test_the_teacher_is_not_paid_twice_for_one_failure(shop, server):
    pivot, runs = evolver_named("pivot")(shop), [failure(name) for name in "abc"]
    shop.runner.too_hard, steps = ("a",), []

    for expected in (["a", "a", "a", "b"], [], ["c"], []):
        shop.runner.taught.clear()
        findings = pivot.propose(evidence_of(*runs, earlier=tuple(steps)))
        steps.append(dropped(findings, *"abc"))
        assert shop.runner.taught == expected
        assert "--grams" in asked(server, "propose")[-1]
        assert "could not pass this either" in asked(server, "propose")[-1]


def test_a_failure_that_shows_its_cure_needs_no_teacher_until_it_outlasts_an_edit(shop, server, world):
    world.locate = lambda *_: {"reason": "As printed.", "step": 2, "cure": "Name the unit."}
    pivot = evolver_named("pivot")(shop)

    first = pivot.propose(evidence_of(failure("a")))
    assert (shop.runner.taught, asked(server, "contrast"), len(first.proposal.edits)) == ([], [], 1)
    assert "Name the unit." in asked(server, "propose")[0]

    pivot.propose(evidence_of(failure("a"), earlier=[dropped(first, "a")]))
    assert shop.runner.taught == ["a"]


@pytest.mark.parametrize(
    ("check", "action", "taught"),
    [
        (Assertion("judged", "It names the unit."), "improve_skill", []),
        (Assertion("judged", "It names the unit."), "skip", ["a"]),
        (EQUALS, "improve_skill", ["a"]),
    ],
)
def test_a_rule_in_a_check_is_a_cure_and_a_value_is_not(shop, world, check, action, taught):
    world.action = action
    evolver_named("pivot")(shop).propose(evidence_of(run("a", check=check)))
    assert shop.runner.taught == taught


def test_distinct_kinds_and_near_misses_come_first_and_what_was_studied_in_vain_last():
    runs = [failure("a"), failure("near", score=0.5), failure("c"), run("other", shell("weigh --all"))]

    def chosen(*earlier):
        return [case.id for case, _ in most_instructive(runs, evidence_of(earlier=earlier), 3)]

    assert chosen() == ["near", "other", "a"]
    assert chosen(SearchStep(proposal=proposal_of(sourced(PLACEBO, "SELF-1", case="near")))) == [
        "a",
        "other",
        "c",
    ]


@pytest.mark.parametrize("name", ["pivot", "skillopt", "evoskill", "skillclaw"])
def test_each_evolver_is_told_of_earlier_steps_the_room_and_not_to_copy(shop, server, world, name):
    server.script = Writer(world)
    earlier = [
        SearchStep(proposal=proposal_of(), diff="@@\n+In the skill.", kept=True, tried=3, fixed=2),
        SearchStep(proposal=proposal_of(), diff=f"@@\n+{PLACEBO}", tried=4),
        SearchStep(ending="failed_checks", reason="It adds a host.", diff="@@\n+See elsewhere."),
    ]

    findings = evolver_named(name)(shop).propose(evidence_of(failure("a"), earlier=earlier))

    told = "\n".join(map(text_of, server.requests))
    wanted = (
        "1 was kept",
        "2 was dropped",
        PLACEBO,
        "It adds a host.",
        "1234 tokens",
        "never a task's answer",
    )
    assert [part for part in wanted if part not in told] == []
    assert "+In the skill." not in told
    assert [each.cases for each in findings.proposal.edits] == [("a",)]


def test_skillopts_budget_decays_over_steps(shop, server, world):
    server.script = Writer(world)
    for steps in range(4):
        evolver_named("skillopt")(shop).propose(evidence_of(failure("a"), earlier=[SearchStep()] * steps))
    told = "\n".join(map(text_of, server.requests))
    assert re.findall(r"keep at most (\d)", told) == ["4", "3", "2", "2"]


def test_skillclaw_sums_up_a_run_once(shop, server, world):
    server.script = Writer(world)
    claw, evidence = evolver_named("skillclaw")(shop), evidence_of(failure("a"))
    claw.propose(evidence)

    findings = claw.propose(replace(evidence, rollouts=[failure("b"), failure("a")]))

    summed_up = [text for text in map(text_of, server.requests) if text.startswith("You sum up")]
    assert [re.findall(r"Weigh it. \((\w)\)", text) for text in summed_up] == [["a"], ["b"]]
    assert findings.proposal.edits[0].cases == ("b", "a")


def test_a_small_writer_sees_two_calls_and_its_worked_call_follows_its_rule(shop, server, world):
    world.example = "shell: total parcel.txt --grams"

    findings = evolver_named("pivot-small")(shop).propose(evidence_of(*map(failure, "abc")))

    [request] = asked(server, "propose")
    pair = "Failed: shell: total parcel.txt\nPassed: shell: total parcel.txt --grams\nLesson: "
    assert request.count(pair) == 2
    assert "7 kg" not in request
    [only] = findings.proposal.edits
    assert (only.edit.text, only.cases) == (f"{RULE} For example: `total parcel.txt --grams`", ("a", "b"))


def sourced(text, *sources, case="a"):
    return SourcedEdit(edit=Edit(**edit(text)), why="Units.", sources=sources, cases=(case,))


def proposal_of(*edits):
    return Proposal(action="improve_skill", title="t", problem="p", change="c", edits=edits)


TWO = proposal_of(sourced("One.", "SELF-1", "EXP-1"), sourced("Two.", "SELF-2", case="b"))


def test_a_revised_edit_has_only_the_sources_of_those_that_it_replaces(shop, world):
    edits = [edit("One.", replaces=[1]), edit("Second.", replaces=[2]), edit("Asked for.")]
    world.revise = lambda *_: {"edits": edits, "change": "c", "title": "t"}

    revised = revise(shop.models, SKILL, [SimpleNamespace(proposal=TWO, experience={})], ["Reword it."])

    assert [(each.sources, each.cases) for each in revised.edits] == [
        (("SELF-1", "EXP-1"), ("a",)),
        (("SELF-2", "REVIEW-1"), ("b",)),
        (("REVIEW-1",), ()),
    ]


def test_the_tidier_cites_only_the_edits_that_it_was_shown(shop, server, world):
    world.tidied = [edit("Both.", replaces=[3])]
    with pytest.raises(UnusableReplyError, match="cite only 1, 2"):
        tidy(shop.models, SKILL, TWO)

    world.tidied = None
    [merged] = tidy(shop.models, SKILL, TWO).edits
    assert (merged.sources, merged.cases) == (("SELF-1", "EXP-1", "SELF-2"), ("a", "b"))
    assert "Edit 1, from SELF-1, EXP-1:" in asked(server, "tidy")[-1]


def test_a_fuser_with_nothing_to_add_leaves_the_edits_as_they_are(shop, world):
    world.fuse = lambda *_: {"edits": [], "change": "", "title": ""}
    assert fuse(shop.models, SKILL, TWO, {}, 0.5) == TWO
