"""Failures that look alike teach the same lesson, so few of each kind are worth studying."""

import re
from collections.abc import Sequence
from itertools import chain, zip_longest

from skillkeeper.records import digest
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case

ALIKE = 0.7
OF_ONE_KIND = 2
"""A second example tells the rule from the accidents of the first."""

Failure = tuple[Case, Rollout]


def one_of_each_kind(failures: Sequence[Failure], most: int, round_number: int) -> list[Failure]:
    """The commonest kinds first. Each round draws anew, so that a stubborn case cannot hold up the rest."""
    kinds: list[list[Failure]] = []
    for failure in sorted(failures, key=lambda failure: digest(failure[0].id, round_number)):
        if kind := next((kind for kind in kinds if _are_alike(kind[0], failure)), None):
            kind.append(failure)
        else:
            kinds.append([failure])
    kinds.sort(key=len, reverse=True)
    in_turns = chain.from_iterable(zip_longest(*(kind[:OF_ONE_KIND] for kind in kinds)))
    return list(filter(None, in_turns))[:most]


def _are_alike(one: Failure, other: Failure) -> bool:
    ours, theirs = _traits(one), _traits(other)
    return len(ours & theirs) >= ALIKE * len(ours | theirs)


def _traits(failure: Failure) -> set[str]:
    """Words, not embeddings: it is the exact option or error that makes two failures the same."""
    case, rollout = failure
    steps = rollout.trajectory.tool_steps
    done = [step.action + (step.observation[:200] if step.status != "ok" else "") for step in steps]
    # With no tool call, only the task tells one failure from another.
    text = "\n".join([*(done or [case.prompt]), *rollout.grade.unmet])
    return set(re.findall(r"[\w-]+", re.sub(r"\d+", "0", text.lower())))
