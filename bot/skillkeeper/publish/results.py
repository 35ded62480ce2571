"""Taking in the records of a job that ran agents. That job is not trusted."""

from datetime import timedelta
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from skillkeeper.errors import SkillkeeperError, UsageError
from skillkeeper.records import describe_invalid
from skillkeeper.redaction import secrets_in
from skillkeeper.skills.edits import Edit
from skillkeeper.state.assessment import Assessment
from skillkeeper.state.audits import Audit, Lead
from skillkeeper.state.bank import DistilledUpdate, Summary
from skillkeeper.state.case_reports import CaseReports
from skillkeeper.state.drafts import Draft, is_publishable
from skillkeeper.state.reservations import Settlement, reserved_runs
from skillkeeper.state.rounds import Round
from skillkeeper.state.size import MAX_RECORD_BYTES
from skillkeeper.state.spend import Spend
from skillkeeper.state.store import FORMAT, State, Stored, now
from skillkeeper.state.visits import Visit

MAX_RECORDS = 20_000
CLOCK_SLACK = timedelta(hours=1)

# Feedback is not among them: only what this job sees on the forge counts as a maintainer's word.
_KINDS: dict[str, type[Stored]] = {
    kind.__name__: kind
    for kind in (
        *(Round, CaseReports, Draft, Visit, Spend, Settlement),
        *(DistilledUpdate, Summary, Assessment, Audit, Lead),
    )
}


def take_in(folder: Path, state: State) -> list[SkillkeeperError]:
    """A record's place comes from its content, never from the name of its file. Returns what was refused."""
    files = list(
        islice(
            (file for file in folder.rglob("*.json") if not file.name.startswith("Feedback.")),
            MAX_RECORDS + 1,
        )
    )
    if len(files) > MAX_RECORDS:
        raise UsageError(
            f"{folder} holds over {MAX_RECORDS:,} files.", "Give the folder that --results wrote."
        )
    records, refused = [], list[SkillkeeperError]()
    settled = reserved_runs(state)  # an idle run has nothing to settle, and so writes nothing
    for file in sorted(files):
        try:
            records.append(_record(file))
        except ValueError as error:
            fault = describe_invalid(error) if isinstance(error, ValidationError) else error
            refused.append(UsageError(f"The result {file.name} was refused: {fault}.", "Run evolve again."))
            if file.name.startswith("Spend."):
                settled.clear()
    wanted = (each for each in records if not isinstance(each, Settlement) or each.run in settled)
    state.add("Add a run's results", *wanted)
    return refused


def _record(file: Path) -> Stored:
    kind = _KINDS.get(file.name.partition(".")[0])
    if kind is None or file.is_symlink() or not file.is_file() or file.stat().st_size > MAX_RECORD_BYTES:
        raise ValueError("it is not a record")
    record = kind.model_validate_json(file.read_bytes())
    if record.format != FORMAT or record.at > now() + CLOCK_SLACK:
        raise ValueError("its format or date is wrong")
    if any(secrets_in(edit.text) - secrets_in(edit.anchor) for edit in _edits_in(record)):
        raise ValueError("its edit holds what looks like a secret")
    if isinstance(record, Draft) and not is_publishable(record):
        raise ValueError("a case holds what looks like a secret, or a hidden character")
    if isinstance(record, Lead) and secrets_in(record.doubt) - secrets_in(record.quotation):
        raise ValueError("its doubt holds what looks like a secret")
    return record


def _edits_in(record: Stored) -> list[Edit]:
    if isinstance(record, Audit):
        fixes = (each.fix for each in (*record.findings, *record.guards) if each.fix)
        return [edit for fix in fixes for edit in fix.edits]
    return record.edits if isinstance(record, Round) else []
