"""How a round of several steps is shown."""

import json

import pytest

from skillkeeper.gate.candidate import Candidate
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.publish.excerpts import BRIEF_LINES, BRIEF_WIDTH, brief_excerpt_of
from skillkeeper.publish.markdown import MAX_BODY
from skillkeeper.publish.plan import local_plan
from skillkeeper.publish.results import take_in
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.state.rounds import Round
from skillkeeper.state.size import MAX_RECORD_BYTES, fitted
from skillkeeper.state.store import State
from support.repos import skill_md
from support.searched import STORED, longest_search
from support.world import ANCHOR


@pytest.fixture
def plan_of(repo, tmp_path):
    """By way of a results folder."""
    repo.commit({"skills/routes/SKILL.md": skill_md("routes", f"On routes.\n{ANCHOR}\n")})
    repository = Repository(repo.path)
    [folder] = discover(CommitSnapshot(repository, repository.head()))

    def planned(record):
        State(repository, "origin", tmp_path / "results").add("Record", record)
        state = State(repository, "origin")
        assert take_in(tmp_path / "results", state) == []
        return local_plan(repository, record.setup.skill_id, folder, [], state, "origin", False)

    return planned


def stored(measurement=(), **changes):
    fields = json.loads(STORED.read_text())
    fields["measurement"].update(measurement)
    return Round(**fields | changes)


def test_the_weights_span_the_kept_and_the_dropped_steps(plan_of):
    unwritten = {"ending": "no_recovery", "reason": "It failed."}
    steps = [step.model_dump() for step in stored().steps[1:]]
    body = plan_of(stored(steps=[unwritten, *steps])).body

    assert "(`λ_exp`) 0.400 → 0.600" in body
    assert "took 3 tries on training cases, and kept 2" in body
    assert "| 1 | It failed. | 0 failures | no edit: the teacher model failed too |  |" in body
    assert "| kept; fixed 4 of 6 tried | lessons (`f_S` = +1.00, `f_V` = +1) |" in body
    assert "failed 6 of the 8 training cases that were run" in body
    assert body.startswith("**What went wrong.**")


def test_what_was_not_checked_comes_first(plan_of, repo):
    plan = plan_of(stored({"left_out": 8, "unmeasured": 2, "unsettled": ["x"]}, review=None))
    message = " ".join(repo.git("log", "-1", "--format=%b", plan.commit).split())

    for text in (plan.body.partition("What went wrong")[0], message.partition("Problem:")[0]):
        for said in ("may break 1 held-out case", "only 12 of 20", "leave out 2", "no usable reply"):
            assert said in text
    assert plan.harms[0].cases == ("x",)


def test_a_mean_score_does_not_hide_that_no_case_passed_or_that_nothing_was_run(plan_of):
    conditions = {"judged": 12, "judged_only": 9, "ran_commands": 0, "plan_only": 3, "lacking": ["ffmpeg"]}
    figures = {"before": 0.52, "after": 1, "passed_before": 0, "passed_after": 12, "conditions": conditions}
    first_screen = plan_of(stored(figures)).body.partition("<details>")[0]

    for said in (
        "| 0 → **12** of 12 | 52% → 100% |",
        "9 of the 12 were graded by a model's judgement. 3 of the 12 were graded partly by code",
        "**No command was run** when these cases were tried with the change",
        "in 3 of the 12 the agent only said what it would do. The sandbox did not have `ffmpeg`.",
        "The gain is more than luck explains (p = ",
        "**Provenance:**",
        "**Attention weights:**",
    ):
        assert said in first_screen


def test_an_edit_shows_its_first_changed_lines_and_cuts_the_rest(plan_of):
    record = stored({})
    added = record.edits[0].text.strip().split("\n")[0]
    assert f"\n+ {added}" in plan_of(record).body.partition("| Mean score |")[0]

    text = "\n".join(["long " * 100, *(f"line {number}" for number in range(20))])
    edit = Edit(file="SKILL.md", operation="append", anchor="", text=text)
    edits = (record.proposal.edits[0].model_copy(update={"edit": edit}),)
    proposal = record.proposal.model_copy(update={"edits": edits})
    lines = brief_excerpt_of(Candidate(Skill("a", "a", {"SKILL.md": b"One.\n"}), proposal)).split("\n")

    assert (len(lines), max(map(len, lines))) == (BRIEF_LINES + 1, BRIEF_WIDTH + 1)
    assert lines[-1].endswith("more lines, in the commit")


def test_the_longest_search_fits_its_record_and_its_body(plan_of):
    whole = longest_search()
    record = fitted(whole)
    body = plan_of(record).body

    assert len(whole.model_dump_json()) > MAX_RECORD_BYTES
    assert (record.proposal, record.moves, record.measurement) == (
        whole.proposal,
        whole.moves,
        whole.measurement,
    )
    assert len(body) <= MAX_BODY
    for part in (
        "| 24 |",
        "(`λ_exp`) 0.500 → 0.620",
        "The checks that the edit passed",
        "**Merge** to adopt",
    ):
        assert part in body
    assert fitted(small := stored()) is small
