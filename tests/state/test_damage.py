"""No variable's value changes a record, and records that an earlier release changed still open."""

import json
from pathlib import Path

import pytest

from skillkeeper.git.repository import Repository
from skillkeeper.records import digest
from skillkeeper.state.audits import Audit
from skillkeeper.state.rounds import Round
from skillkeeper.state.spend import Spend
from skillkeeper.state.store import STATE_BRANCH, State
from skillkeeper.state.visits import Visit

STORED = Path(__file__).with_name("format-1")
KINDS = {"ledger": Round, "audits": Audit, "visits": Visit, "spend": Spend}
FILES = {
    str(file.relative_to(STORED)): file.read_text()
    for folder in KINDS
    for file in (STORED / folder).rglob("*.json")
}
WHOLE = {
    path.partition("/")[0]: KINDS[path.partition("/")[0]].model_validate_json(t) for path, t in FILES.items()
}
ROUND, SPEND = WHOLE["ledger"], WHOLE["spend"]
EDIT = ROUND.edits[0].text.strip()[:14]
TOKEN = "ghp_" + "a1B2" * 9


def damaged(repo, value, more=None):
    """As `State.add` once did for any variable with KEY or TOKEN in its name."""
    files = {path: text.replace(value, "<TOKENIZER>") for path, text in FILES.items()}
    assert files != FILES
    repo.commit(files | (more or {}))
    repo.git("branch", STATE_BRANCH)
    state = State(Repository(repo.path), "origin")
    return {folder: state.read(folder, kind) for folder, kind in KINDS.items()}


@pytest.mark.parametrize("value", ["uptime-report", "improve_skill", "input_tokens", "skill_digest"])
def test_a_name_is_restored_without_the_variable(repo, capsys, value):
    assert damaged(repo, value) == {folder: [record] for folder, record in WHOLE.items()}
    assert capsys.readouterr().err == ""


def test_an_edit_is_restored_from_the_variable(repo, monkeypatch):
    monkeypatch.setenv("TOKENIZER", EDIT)
    assert damaged(repo, EDIT)["ledger"] == [ROUND]


@pytest.mark.parametrize("value", ["uptime-report", EDIT])
def test_a_mark_that_the_prose_already_had_stays(repo, monkeypatch, value):
    monkeypatch.setenv("TOKENIZER", value)
    record = ROUND.model_copy(update={"diff": ROUND.diff.replace(value, "<TOKENIZER>"), "reason": value})
    text = record.model_dump_json(indent=1).replace(value, "<TOKENIZER>")
    repo.commit({f"{record.folder}/{digest(record)[:16]}.json": text})
    repo.git("branch", STATE_BRANCH)
    assert State(Repository(repo.path), "origin").read("ledger", Round) == [record]


def test_what_cannot_be_restored_is_skipped_with_one_notice(repo, capsys):
    read = damaged(repo, EDIT, {"visits/a/1.json": "{", "visits/a/2.json": b"\xff"})
    assert (read["ledger"], len(read["visits"]), capsys.readouterr().err.count("damaged")) == ([], 1, 1)


@pytest.mark.parametrize("value", [f"{SPEND.at:%Y-%m-%dT%H}", '"usage": {\n  "calls', '"format": 1,'])
def test_spend_counts_whatever_else_is_lost(repo, value):
    assert [each.usage.usd for each in damaged(repo, value)["spend"]] == [SPEND.usage.usd]


@pytest.mark.parametrize("value", ["uptime-report", f"{ROUND.at:%Y-%m-%dT%H}", ROUND.setup.commit, EDIT])
def test_not_even_a_password_changes_names_dates_or_edits(repo, monkeypatch, value):
    repo.commit()
    monkeypatch.setenv("DB_PASSWORD", value)
    State(Repository(repo.path), "origin").add("Round", ROUND)
    monkeypatch.delenv("DB_PASSWORD")
    [read] = State(Repository(repo.path), "origin").read("ledger", Round)
    assert (read.setup, read.at, read.edits) == (ROUND.setup, ROUND.at, ROUND.edits)


def test_a_secret_that_slipped_into_prose_or_a_refused_edit_is_not_stored(repo):
    repo.commit()
    fields = json.loads(ROUND.model_dump_json()) | {"reason": f"401 for {TOKEN}", "ending": "failed_checks"}
    fields["proposal"]["edits"][0]["edit"]["text"] = f"Use {TOKEN}."
    State(Repository(repo.path), "origin").add("Round", Round.model_validate(fields))
    stored = repo.git("log", "-p", STATE_BRANCH)
    assert ("ghp_" in stored, stored.count("<secret>")) == (False, 2)
