"""What users have stored must open whole in every later release. Never edit the records in format-1*/."""

import json
from pathlib import Path

import pytest

from skillkeeper.git.repository import Repository
from skillkeeper.publish.dashboard import DashboardIssue
from skillkeeper.publish.sightings import Submission
from skillkeeper.state.assessment import Assessment
from skillkeeper.state.audits import Audit, Lead
from skillkeeper.state.bank import DistilledUpdate, Summary
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.rounds import Round
from skillkeeper.state.spend import Spend
from skillkeeper.state.store import STATE_BRANCH, State
from skillkeeper.state.visits import Visit

STORED = Path(__file__).with_name("format-1")
KINDS = {
    "ledger": Round,
    "audits": Audit,
    "leads": Lead,
    "submissions": Submission,
    "feedback": Feedback,
    "visits": Visit,
    "spend": Spend,
    "assessments": Assessment,
    "dashboard": DashboardIssue,
    "bank/updates": DistilledUpdate,
    "bank/summaries": Summary,
}


def holds(read, stored):
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def test_a_round_with_steps_opens_with_nothing_lost(repo):
    folder = STORED.with_name("format-1-steps")
    [file] = folder.rglob("*.json")
    repo.commit({str(file.relative_to(folder)): file.read_bytes()})
    repo.git("branch", STATE_BRANCH)
    ledger = Ledger.of(file.parent.name, State(Repository(repo.path), "origin"))

    [record] = ledger.rounds
    assert holds(record.model_dump(mode="json"), json.loads(file.read_text()))
    assert [(move.f_v, is_kept) for move, is_kept in record.moves] == [(-1, False), (1, True), (1, True)]
    assert ledger.weight == pytest.approx(0.6)


def test_every_record_opens_with_nothing_lost_and_means_the_same(repo):
    repo.commit({str(file.relative_to(STORED)): file.read_bytes() for file in STORED.rglob("*.json")})
    repo.git("branch", STATE_BRANCH)
    state = State(Repository(repo.path), "origin")

    for folder, kind in KINDS.items():
        [record], [file] = state.read(folder, kind), (STORED / folder).rglob("*.json")
        assert holds(record.model_dump(mode="json"), json.loads(file.read_text())), folder
    assert Ledger.of("uptime-report-c2ff48", state).weight == pytest.approx(0.6)

    # Pull requests and feedback name fixes by these ids.
    sales = Ledger.of("sales-4a18e7", state)
    assert list(sales.fixes.ever_proposed) == ["ae18fd7e8b57", "cfdfc3a4d355", "0d8840fc81a5"]
    assert (list(sales.fixes.refused), sales.weight) == (["0d8840fc81a5"], pytest.approx(0.6))
