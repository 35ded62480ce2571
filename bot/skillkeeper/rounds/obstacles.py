"""Reasons, found before any spend, why an edit to a skill could not be kept or could not be trusted."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from skillkeeper.gate.paired.compare import MIN_CASES
from skillkeeper.history.generated import says_generated, template_of
from skillkeeper.history.records import History
from skillkeeper.rounds.subject import Subject
from skillkeeper.skills.cases import on_side
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.layout import SKILL_FILE, prefix_of
from skillkeeper.skills.skill import Skill
from skillkeeper.state.ledger import Ledger

DECISIONS_A_CASE_LASTS = 10


class Obstacle(NamedTuple):
    ending: str
    reason: str


def built_from_elsewhere(
    skill: Skill, folder: SkillFolder, differing: Sequence[str], history: History
) -> Obstacle | None:
    """The next build would undo an edit. `differing` holds the folders of namesakes that differ."""
    if SKILL_FILE in skill.links:
        target = folder.snapshot.target(prefix_of(folder.path) + SKILL_FILE)
        return Obstacle("built", f"{SKILL_FILE} is a link to {target}, outside what an edit may touch.")
    if template := template_of(SKILL_FILE, skill.files):
        return Obstacle("built", f"{SKILL_FILE} is built from {template}, and Skillkeeper runs no builds.")
    if says_generated(skill.files[SKILL_FILE]):
        return Obstacle("built", f"{SKILL_FILE} says that it is generated.")
    last = {each.skill_id: each for each in history.updates if each.kind in ("substantive", "duplicate")}
    if ours := last.get(history.ids.get(folder.path, "")):
        for path in differing:
            theirs = last.get(history.ids.get(path, ""))
            if theirs and theirs.commit == ours.commit and "duplicate" in (ours.kind, theirs.kind):
                return Obstacle(
                    "built", f"It changes together with {path}, which differs from it, as built copies do."
                )
    return None


def too_few_cases(subject: Subject, shortening: bool) -> Obstacle | None:
    training, held_out = (len(on_side(subject.tasks, side)) for side in ("train", "held-out"))
    if (held_out >= MIN_CASES) if shortening else subject.training:
        return None
    lacking = {"training": 0 if shortening else 1 - training, "held-out": MIN_CASES - held_out}
    needed = " and ".join(f"{count} more {side}" for side, count in lacking.items() if count > 0)
    reason = f"It has {training} training and {held_out} held-out cases, and needs {needed}."
    return Obstacle(
        "too_few_cases", " ".join((reason, *(each.summary for each in subject.stock.drafts[-1:])))
    )


def worn_cases(subject: Subject, ledger: Ledger) -> Obstacle | None:
    """Each verdict tells the next proposer a little about these cases, and gives chance another try."""
    uses = Counter(case for each in ledger.rounds for case in each.held_out)
    for cases in (subject.tasks, subject.queries):
        held_out = on_side(cases, "held-out")
        worn = sum(uses[case.mark] >= DECISIONS_A_CASE_LASTS for case in held_out)
        if (lacking := 2 * worn - len(held_out)) > 0:
            used = f"{worn} of {len(held_out)} held-out cases have met {DECISIONS_A_CASE_LASTS} candidates"
            return Obstacle("worn_cases", f"{used}; it needs {lacking} fresh ones.")
    return None
