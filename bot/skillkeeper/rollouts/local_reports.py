"""How each case went in a skill's last `eval` or `draft`. Neither makes a record, so this is in the cache."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from skillkeeper.cache import Cache
from skillkeeper.records import digest
from skillkeeper.rollouts.reporting import record_of_cases
from skillkeeper.state.case_reports import CaseReport, CaseReports

LocalCommand = Literal["eval", "draft"]


def save_locally(command: LocalCommand, root: Path, skill_path: str, cases: Iterable[CaseReport]) -> None:
    key = digest(command, root.as_uri(), ascii(skill_path))
    Cache("cases").put(key, record_of_cases(command, key, cases).model_dump_json().encode())


def saved_locally(command: LocalCommand, root: Path, skill_path: str) -> CaseReports | None:
    key = digest(command, root.as_uri(), ascii(skill_path))
    with suppress(ValueError):
        return CaseReports.model_validate_json(Cache("cases").get(key) or b"")
    return None
