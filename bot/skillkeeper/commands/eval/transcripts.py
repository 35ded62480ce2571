"""Text files in the cache folder that tell a whole run, for a person."""

from skillkeeper.cache import cache_folder, write_atomically
from skillkeeper.cache.limit import TRANSCRIPT_MARK
from skillkeeper.cache.use import note_growth
from skillkeeper.publish.report.text import visible
from skillkeeper.records import digest
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.reporting import mismatches_of, note_on, outcome_of
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.templates import render


def save_transcript(skill: str, case: Case, rollout: Rollout) -> str | None:
    text = render(
        "commands/eval/transcript",
        skill=skill,
        case=case,
        rollout=rollout.model_copy(update={"trajectory": rollout.trajectory.redacted(redacted)}),
        outcome=outcome_of(rollout.grade),
        mismatches=mismatches_of(case, rollout),
        note=note_on(rollout.grade),
    )
    return save_text(text)


def save_text(text: str) -> str | None:
    """The file's path, or None if the cache cannot be written. The same text gets the same path."""
    content = f"{TRANSCRIPT_MARK}\n\n{visible(redacted(text))}\n"
    path = cache_folder().absolute() / "transcripts" / f"{digest(content)[:16]}.txt"
    try:
        write_atomically(path, content.encode())
    except OSError:
        return None
    note_growth()
    return str(path)
