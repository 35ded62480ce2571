"""The last look at a record before it is stored. Text is redacted where it enters; this catches a miss."""

from typing import Any, TypeVar

from pydantic import BaseModel

from skillkeeper.redaction import redacted, secrets_in
from skillkeeper.skills.edits import Edit

# Fields that only people and models read. Names, dates, digests and verdicts are never touched, nor is
# what must match the skill byte for byte: edits, probes and cases are refused if they hold a secret.
TEXT_FIELDS = frozenset(
    """after answer applies_when basis before change command correction diff direction doubt expected fault
    found given_up guidance intent look_for missing_guidance mistake note objections operation prefix problem
    reason remedy segment settled_by student symptom task teacher text title unchecked why
    withheld""".split()  # noqa: SIM905
)
_NOT_TEXT = {("DistilledUpdate", "diff"), ("Passage", "text")}

Model = TypeVar("Model", bound=BaseModel)


def guarded(record: Model) -> Model:
    result: Model = _guarded(
        record, is_text=False, was_refused=getattr(record, "ending", "") == "failed_checks"
    )
    return result


def _guarded(value: Any, is_text: bool, was_refused: bool) -> Any:
    if isinstance(value, Edit):
        # An edit that adds a secret is refused for it, and is stored only to say so.
        is_leak = was_refused and secrets_in(value.text) - secrets_in(value.anchor)
        return value.model_copy(update={"text": redacted(value.text)}) if is_leak else value
    if isinstance(value, BaseModel):
        kind = type(value).__name__
        fields = {
            name: _guarded(each, name in TEXT_FIELDS and (kind, name) not in _NOT_TEXT, was_refused)
            for name, each in value
        }
        return value.model_copy(update=fields)
    if isinstance(value, dict):
        return {key: _guarded(each, is_text, was_refused) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return tuple(_guarded(each, is_text, was_refused) for each in value)
    if isinstance(value, str) and is_text:
        return redacted(value.encode(errors="replace").decode())
    return value
