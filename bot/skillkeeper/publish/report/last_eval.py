"""How each case went in a skill's last `eval` on this machine. It stays in the cache, and out of git."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from skillkeeper.cache import Cache
from skillkeeper.records import digest
from skillkeeper.rollouts.reporting import record_of_cases
from skillkeeper.state.case_reports import CaseReport, CaseReports


def save_last_eval(root: Path, skill_path: str, cases: Iterable[CaseReport]) -> None:
    key = _key(root, skill_path)
    Cache("evals").put(key, record_of_cases("eval", key, cases).model_dump_json().encode())


def last_eval(root: Path, skill_path: str) -> CaseReports | None:
    with suppress(ValueError):
        return CaseReports.model_validate_json(Cache("evals").get(_key(root, skill_path)) or b"")
    return None


def _key(root: Path, skill_path: str) -> str:
    return digest(root.as_uri(), ascii(skill_path))
