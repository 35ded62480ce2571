"""Sharing the work among readers who remember what they have read.

A later version of a skill holds the fix of an earlier one, so no reader may see two.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from skillkeeper.cache import write_atomically
from skillkeeper.errors import UsageError
from skillkeeper.parallel import in_parallel

from .dataset import Line

Lane = tuple[str, ...]
"""The URLs of its endpoints."""
Item = TypeVar("Item")


def lanes_needed(lines: Iterable[Line]) -> int:
    return max(Counter(line.skill for line in lines).values(), default=0)


def assign(
    lines: Sequence[Line],
    lanes: Sequence[Lane],
    size: Callable[[Line], int],
    memory: Path | None = None,
    arm: str = "",
) -> dict[Lane, list[Line]]:
    """`memory` keeps the rule across runs. With none, versions are kept apart only if they can be.

    Arms that share a memory give their names, and no lane then gets one skill in two of them.
    """
    if max(Counter(url for lane in lanes for url in set(lane)).values(), default=0) > 1:
        raise UsageError("An endpoint is in two lanes.", "Give each lane its own.")
    seen: dict[str, dict[str, int | str]] = (
        json.loads(memory.read_bytes()) if memory and memory.exists() else {}
    )
    sizes, versions = {line.number: size(line) for line in lines}, Counter(line.skill for line in lines)
    plan: dict[Lane, list[Line]] = {lane: [] for lane in lanes}

    def version(line: Line) -> int | str:
        return f"{line.number} {arm}" if arm else line.number

    def read_by(lane: Lane, line: Line) -> set[int | str]:
        return {seen[url][line.skill] for url in lane if line.skill in seen.get(url, {})}

    # Those with the least choice go first, and then the largest.
    for line in sorted(lines, key=lambda each: (versions[each.skill] == 1, -sizes[each.number])):
        free = [lane for lane in lanes if read_by(lane, line) <= {version(line)}]
        if memory and not free:
            raise UsageError(
                f"Every lane has another version of {line.skill}, so none can take line {line.number}.",
                f"Add a --lane: these lines need at least {lanes_needed(lines)}, and earlier runs count too.",
            )
        resumed = [lane for lane in free if read_by(lane, line)]
        lane = min(resumed or free or lanes, key=lambda lane: sum(sizes[each.number] for each in plan[lane]))
        plan[lane].append(line)
        for url in lane:
            seen.setdefault(url, {})[line.skill] = version(line)
    if memory:
        write_atomically(memory, json.dumps(seen, indent=1).encode())
    return plan


def work(plan: Mapping[Lane, Sequence[Item]], job: Callable[[Lane, Item], bool], at_once: int) -> int:
    """All lanes run together. Returns how many jobs failed."""

    def failures(lane: Lane) -> int:
        return in_parallel(lambda item: job(lane, item), plan[lane], at_once).count(False)

    return sum(in_parallel(failures, plan, len(plan)))
