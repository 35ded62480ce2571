"""From the steps that a search kept to one coherent change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count

from skillkeeper.errors import BudgetError, ReplyError
from skillkeeper.evolve.allowance import Allowance
from skillkeeper.evolve.search import BATCH, Searched
from skillkeeper.evolvers.tidier import tidy
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.progress import counted, stage
from skillkeeper.rollouts.job import Job
from skillkeeper.skills.skill import Skill
from skillkeeper.state.bank import Entry
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.rounds import Written
from skillkeeper.state.steps import SearchStep
from skillkeeper.workshop import Workshop


def tidied(
    workshop: Workshop, skill: Skill, searched: Searched, allowance: Allowance, limits: Limits
) -> Written:
    """A model merges several steps' edits. Its version is taken only if it keeps their gains."""
    written = combined(searched.steps, searched)
    if not written.proposal or len(searched.kept) == 1:
        return written
    with suppress(ReplyError, BudgetError):
        if not (unmatched := searched.gains[:BATCH]) or allowance.spare() < 2 * len(unmatched):
            return written
        stage(f"tidying {counted(len(searched.kept), 'edit')} into one change")
        candidate = Candidate(skill, tidy(workshop.models, skill, written.proposal))
        if not candidate.changes or static_faults(candidate, limits):
            return written
        is_same = candidate.skill.digest == Candidate(skill, written.proposal).skill.digest
        for repeat in () if is_same else ("", "again 1"):
            runs = (
                allowance.run([Job(candidate.skill, case, repeat) for case, _ in unmatched])
                if unmatched
                else []
            )
            unmatched = [
                gain for gain, run in zip(unmatched, runs, strict=True) if (run.grade.score or 0) < gain[1]
            ]
        if is_same or not unmatched:
            return written.model_copy(update={"proposal": candidate.proposal})
    return written


def combined(steps: Sequence[SearchStep], searched: Searched | None = None) -> Written:
    """The kept steps' edits one after another, with their sources numbered across the steps."""
    kept = [step for step in steps if step.kept]
    proposals = [step.proposal for step in kept if step.proposal]
    lessons = tuple(lesson for step in kept or steps[:1] for lesson in step.lessons)
    entries: dict[str, Entry] = {}
    edits = tuple(_renumbered(kept, entries))
    written = Written(
        training_cases=len(searched.runs) if searched else 0,
        training_failures=searched.failures if searched else 0,
        steps=tuple(steps),
        lessons=lessons,
    )
    if not proposals:
        return written
    first, more = proposals[0], len(proposals) - 1
    proposal = Proposal(
        action=first.action,
        title=first.title + f", and {more} more {'change' if more == 1 else 'changes'}" * bool(more),
        problem=" ".join(dict.fromkeys(each.problem for each in proposals)),
        change=" ".join(dict.fromkeys(each.change for each in proposals)),
        edits=edits,
    )
    return written.model_copy(update={"proposal": proposal, "experience": entries})


def _renumbered(steps: Sequence[SearchStep], entries: dict[str, Entry]) -> Iterator[SourcedEdit]:
    """Fills `entries`, in which one that two steps saw stands once."""
    own = count(1)
    for step in steps:
        names = {}
        for name, entry in step.experience.items():
            names[name] = next(
                (n for n, known in entries.items() if known == entry), f"EXP-{len(entries) + 1}"
            )
            entries[names[name]] = entry
        cited = step.proposal.sources if step.proposal else ()
        for name in sorted((each for each in cited if each.startswith("SELF")), key=lambda n: (len(n), n)):
            names[name] = f"SELF-{next(own)}"
        for each in step.proposal.edits if step.proposal else ():
            yield each.model_copy(update={"sources": tuple(names.get(name, name) for name in each.sources)})
