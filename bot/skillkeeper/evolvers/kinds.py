"""Choosing the runs that have most to teach. Failures that look alike teach the same lesson."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest

from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.state.rounds import Round
from skillkeeper.state.steps import SearchStep

ALIKE, SAME_TASK = 0.7, 0.95
MOST_COMPARED = 100
"""Each task is compared with all before it, so of a large set only the shortest are offered."""
OF_ONE_KIND = 2
"""A second example tells the rule from the accidents of the first."""

Run = tuple[Case, Rollout]


def kinds_of(failures: Sequence[Run], evidence: Evidence) -> list[list[Run]]:
    """The commonest kinds first, and in each the near misses and short runs, where a fault stands out.

    What has been studied in vain comes last, so that a stubborn case cannot hold up the rest.
    """
    in_vain = times_studied(evidence)

    def rank(failure: Run) -> tuple[float, ...]:
        case, rollout = failure
        is_unfinished = rollout.trajectory.ending != "answered"
        return in_vain[case.id], -(rollout.grade.score or 0), is_unfinished, len(rollout.trajectory.steps)

    kinds: list[list[Run]] = []
    for failure in sorted(failures, key=rank):
        if kind := next((kind for kind in kinds if _likeness(kind[0], failure) >= ALIKE), None):
            kind.append(failure)
        else:
            kinds.append([failure])
    return sorted(kinds, key=lambda kind: (min(in_vain[case.id] for case, _ in kind), -len(kind)))


def most_instructive(failures: Sequence[Run], evidence: Evidence, most: int) -> list[Run]:
    """One of each kind, and then a second of each."""
    in_turns = zip_longest(*(kind[:OF_ONE_KIND] for kind in kinds_of(failures, evidence)))
    return list(filter(None, chain.from_iterable(in_turns)))[:most]


def passes_like(failures: Sequence[Run], evidence: Evidence) -> list[Run]:
    """For each failure, the passing run that is nearest to it. It shows when a new rule must not apply."""
    passed = [run for run in evidence.rollouts if run[1].grade.passed and not run[0].is_query]
    nearest = (max(passed, key=lambda run: _nearness(run, failure)) for failure in failures if passed)
    return list({case.id: (case, rollout) for case, rollout in nearest}.values())


def other_tasks(evidence: Evidence, characters: int) -> list[Case]:
    """One of each kind of training task that no run shows. Reading a task costs far less than running it."""
    seen = [case.prompt for case, _ in evidence.rollouts]
    others = []
    for case in sorted(evidence.training, key=lambda case: len(case.prompt))[:MOST_COMPARED]:
        if not case.is_query and all(_overlap(case.prompt, prompt) < SAME_TASK for prompt in seen):
            if (characters := characters - len(case.prompt) - len(case.expected_output)) < 0:
                break
            seen.append(case.prompt)
            others.append(case)
    return others


def times_studied(evidence: Evidence) -> Counter[str]:
    """By case: the steps of this search, and the rejected rounds, that drew a lesson or an edit from it."""
    records: list[SearchStep | Round] = [*evidence.earlier, *evidence.ledger.rejected]
    times: Counter[str] = Counter()
    for record in records:
        edits = record.proposal.edits if record.proposal else ()
        times.update({each.case for each in record.lessons} or {c for each in edits for c in each.cases})
    return times


def _likeness(one: Run, other: Run) -> float:
    return _overlap(_symptoms(one), _symptoms(other))


def _nearness(one: Run, other: Run) -> float:
    return _likeness(one, other) + _overlap(one[0].prompt, other[0].prompt)


def _symptoms(run: Run) -> str:
    case, rollout = run
    steps = rollout.trajectory.tool_steps
    done = [step.action + (step.observation[:200] if step.status != "ok" else "") for step in steps]
    # With no tool call, only the task tells one failure from another.
    return "\n".join([*(done or [case.prompt]), *rollout.grade.unmet])


def _overlap(*texts: str) -> float:
    """Words, not embeddings: it is the exact option or error that makes two failures the same."""
    ours, theirs = (set(re.findall(r"[\w-]+", re.sub(r"\d+", "0", text.lower()))) for text in texts)
    return len(ours & theirs) / max(len(ours | theirs), 1)
