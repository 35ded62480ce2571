"""Audits of a working tree are only cached: text that is not on the base branch must not be recorded."""

from contextlib import suppress

from skillkeeper.audit.target import Target
from skillkeeper.cache import Cache
from skillkeeper.records import digest
from skillkeeper.state.audits import Audit

_FOLDER = "unrecorded-audits"


def cache_audit(target: Target, audit: Audit) -> None:
    Cache(_FOLDER).put(_key_of(target), audit.model_dump_json().encode())


def cached_audit(target: Target) -> Audit | None:
    with suppress(ValueError):
        return Audit.model_validate_json(Cache(_FOLDER).get(_key_of(target)) or b"")
    return None


def _key_of(target: Target) -> str:
    return digest(str(target.repository.root), target.folder.path)
