"""An edit that breaks a case is a draft and leads with that case."""

import json

import pytest

from skillkeeper.git.repository import Repository
from skillkeeper.publish.cautions import harm_label
from skillkeeper.publish.vetting import _harm_past_the_gate
from skillkeeper.skills.cases import Case
from skillkeeper.state.rounds import Round, Transfer
from support.github_project import GAIN
from support.searched import STORED

pytest_plugins = ["support.github_fixtures"]
NO_DASHBOARD = "[forge]\ndashboard = false\n"
FIVE = tuple("abcde")
BREAKS = GAIN.model_copy(update={"fixed": FIVE, "broken": ("@all",)})
UNSETTLED = GAIN.model_copy(update={"unsettled": ("f",)})


def test_it_is_a_draft_while_it_breaks_a_case_until_a_maintainer_says_otherwise(new_project, publish, cli):
    project = new_project()
    first = publish(project, project.accepted("One.", measurement=BREAKS))

    lead = "It breaks 1 held-out case that did well before"
    [pull], [dashboard] = project.pulls(), project.dashboards()
    message = Repository(first.clone.path).git("log", "-1", "--format=%b", pull["head"]["sha"]).decode()
    assert project.drafts.numbers == {1}
    assert pull["body"].startswith(f"> **{lead}:** `@all`.")
    assert message.startswith(f"{lead}: @ all.")
    assert f"**{lead}: @&#8203;all.**" in dashboard["body"]
    assert f"  {lead}: @all." in cli("status", at=first.clone.path).out

    def is_draft_after(text, measurement):
        assert publish(project, project.accepted(text, measurement=measurement)).status == 0
        return 1 in project.drafts.numbers

    assert (is_draft_after("Two.", GAIN), is_draft_after("Three.", UNSETTLED)) == (False, True)
    project.drafts.toggle(1, False, by="maintainer")
    assert not is_draft_after("Four.", BREAKS)


def test_where_drafts_are_refused_the_body_still_warns(new_project, publish):
    project = new_project(NO_DASHBOARD)
    project.drafts.are_allowed = project.drafts.token_may_convert = False
    for text, measurement, lead in (("One.", BREAKS, "breaks"), ("Two.", UNSETTLED, "may break")):
        assert publish(project, project.accepted(text, measurement=measurement)).status == 0
        [pull] = project.pulls()
        assert (pull["body"].startswith(f"> **It {lead} 1 "), project.drafts.numbers) == (True, set())


@pytest.mark.parametrize(
    ("measurement", "label"), [(GAIN, ""), (UNSETTLED, "may break cases"), (BREAKS, "breaks cases")]
)
def test_only_an_unconfirmed_break_is_labelled_as_a_doubt(measurement, label):
    record = Round(**json.loads(STORED.read_text()))
    assert harm_label(record.model_copy(update={"measurement": measurement})) == label


def test_a_record_that_the_gate_would_not_have_accepted_is_not_published(new_project, publish):
    project = new_project(NO_DASHBOARD)
    forged = BREAKS.model_copy(update={"fixed": ("a",) * 5})
    result = publish(project, project.accepted("One.", measurement=forged))
    assert ("more than one case for every 5" in result.err, project.pulls()) == (True, [])


@pytest.mark.parametrize(
    ("figures", "fault"),
    [
        ({}, ""),
        ({"broken": ("vital",)}, "critical"),
        ({"broken": ("f", "g")}, "every 5"),
        ({"broken": ("a",)}, "every 5"),
        ({"cases": 5}, "every 5"),
    ],
)
@pytest.mark.parametrize("is_transfer", [False, True])
def test_the_bounds_on_breaks_are_checked_again(figures, fault, is_transfer):
    measured, record = BREAKS.model_copy(update=figures), Round(**json.loads(STORED.read_text()))
    part = (
        {"transfers": (Transfer(model="m", measurement=measured),)}
        if is_transfer
        else {"measurement": measured}
    )
    cases = [Case(id="vital", prompt="Go.", assertions=(), critical=True)]
    faults = list(_harm_past_the_gate(record.model_copy(update=part), cases))
    assert [fault in each for each in faults] == [True] * bool(fault)
