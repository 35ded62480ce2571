"""Cutting runs to size without losing the lines that decided them."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from itertools import groupby

from skillkeeper.rollouts.trajectory import Rollout, Step
from skillkeeper.rollouts.workspace import as_the_skill_says
from skillkeeper.skills.skill import Skill

GAP = "[...]"
SHORTEST = 300
"""No text of a prompt is cut to less, however many there are."""
WORTH_A_REFERENCE = 120
_ALARMS = frozenset({"error", "warning", "failed", "exception", "traceback", "invalid", "denied", "missing"})


def words_in(*texts: str) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(texts).lower()))


def clues_to(failed: Rollout, passing: Sequence[Step] = ()) -> set[str]:
    """Words that mark a decisive line: those of the failed checks, the answer, and only one run's calls."""
    wrong, right = (
        words_in(*(step.action for step in steps)) for steps in (failed.trajectory.steps, passing)
    )
    return words_in(*failed.grade.unmet, failed.trajectory.answer) | (wrong ^ right if passing else set())


def excerpt(text: str, limit: int, clues: Set[str] = frozenset()) -> str:
    """The lines that hold an error or a clue, and with the room that is left, both ends."""
    if len(text) <= limit:
        return text
    # A long line is taken in pieces, between words where it has any.
    width = min(max(limit // 4, 1), 200)
    pieces = re.findall(rf"[^\n]{{0,{width}}}(?:\n|\Z)|[^\n]{{1,{width}}} |[^\n]{{1,{width}}}", text)[:-1]
    marks = [words_in(piece) & (_ALARMS | clues) for piece in pieces]
    # A clue that is on every line singles out none.
    lines_with = Counter(word for each in marks for word in each)
    weights = [sum(1 / lines_with[word] for word in each if lines_with[word] <= 5) for each in marks]
    kept, room = set[int](), limit - len(GAP) - 1
    for index in sorted(range(len(pieces)), key=lambda n: (-weights[n], min(n, len(pieces) - 1 - n))):
        cost = len(pieces[index]) + (0 if kept & {index - 1, index + 1} else len(GAP) + 1)
        if cost > room:
            break
        kept.add(index)
        room -= cost
    parts = (
        "".join(pieces[n] for n in run) if is_kept else GAP + "\n" * pieces[max(run)].endswith("\n")
        for is_kept, run in groupby(range(len(pieces)), key=kept.__contains__)
    )
    return "".join(parts)


def fitted(
    skill: Skill, runs: Sequence[tuple[Sequence[Step], Set[str]]], room: int, shown: Iterable[str] = ()
) -> list[tuple[Step, ...]]:
    """Runs for one prompt, each given with its clues. Every step stays, and the longest texts are cut first.

    A result that the prompt already holds, in an earlier step or as one of the files `shown`, is referred to.
    """
    files = {skill.texts[file].strip(): file for file in shown}
    last_result: dict[str, str] = {}

    def said_once(step: Step) -> Step:
        result, is_repeat = step.observation, last_result.get(step.action) == step.observation
        last_result[step.action] = result
        if len(result) > WORTH_A_REFERENCE and (file := files.get(result.strip())):
            result = f"(The text of {file}, as shown.)"
        elif len(result) > WORTH_A_REFERENCE and is_repeat:
            result = "(The same result as this call last gave, above.)"
        return step.model_copy(update={"observation": result})

    whole = [[said_once(step) for step in steps] for steps, _ in runs]
    lengths = [len(text) for steps in whole for s in steps for text in (s.thought, s.action, s.observation)]
    longest = bisect_right(range(1, room + 1), room, key=lambda limit: sum(min(n, limit) for n in lengths))
    return [
        tuple(_cut(skill, step, max(longest, SHORTEST), clues) for step in steps)
        for steps, (_, clues) in zip(whole, runs, strict=True)
    ]


def _cut(skill: Skill, step: Step, limit: int, clues: Set[str]) -> Step:
    def cut(text: str) -> str:
        return excerpt(as_the_skill_says(text, skill), limit, clues)

    call = cut(step.action.removeprefix(f"{step.tool}: "))
    return step.model_copy(
        update={
            "thought": cut(step.thought),
            "arguments": {"text": call},
            "observation": cut(step.observation),
        }
    )
