"""What must hold. Each function yields its breaches, as `invariant: detail`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from math import isclose

from .actors import WEIGHING
from .provider import Bill
from .runs import Ended
from .suite import PARCELS, held_out_mean
from .traces import objects_in

LONGEST_STOP_S = 10
ROUNDING = 1e-9


def of_the_process(ended: Ended) -> Iterator[str]:
    if traceback := re.search(r"(?s)Traceback \(most recent call last\).*?\n(\S[^\n]*)", ended.said):
        yield f"traceback: {traceback[1][:200]}"
    if ended.status is None:
        yield "stuck: it did not end"
    elif ended.stopped_in_s and ended.stopped_in_s > LONGEST_STOP_S:
        yield f"stuck: it ended {ended.stopped_in_s:.0f} s after the signal"


def of_cached_scores(rollouts: Iterable[dict]) -> Iterator[str]:
    """A rollout's weighing names its case, and shows which version of the skill it followed."""
    for rollout in rollouts:
        score, unmet = rollout["grade"]["score"], rollout["grade"].get("unmet")
        if not (weighings := WEIGHING.findall(json.dumps(rollout["trajectory"]))):
            yield f"score: {score} is cached for a rollout that never did its task"
            continue
        flag, case = weighings[-1]
        if score != (true := PARCELS[case].score(bool(flag))):
            yield f"score: {score} is cached for {case}, and not {true} ({str(unmet)[:200]})"


def of_measurements(told: object, edit: str) -> Iterator[str]:
    """Every figure and list of cases, in the command's JSON or in records."""
    change = {case: each.score_under(edit) - each.score_under("") for case, each in PARCELS.items()}
    may_be = {
        "fixed": {case for case in change if change[case] > 0},
        "broken": {case for case in change if change[case] < 0},
        "still_failing": {case for case, each in PARCELS.items() if each.score_under(edit) < 1},
    }
    for measured in measurements_in(told):
        for key, true in (("before", held_out_mean("")), ("after", held_out_mean(edit))):
            if measured[key] is not None and not isclose(measured[key], true, abs_tol=1e-3):
                yield f"score: `{key}` is {measured[key]:.3f}, and not {true:.3f}"
        for key, cases in may_be.items():
            if wrong := set(measured.get(key, ())) - cases:
                yield f"score: {sorted(wrong)} are called {key}"


def measurements_in(told: object) -> list[dict]:
    return [each for each in objects_in(told) if {"verdict", "before", "after"} <= each.keys()]


def result_of(ended: Ended) -> dict:
    """What a user takes from a run."""
    [skill] = ended.json.get("skills") or [{}]
    last = (measurements_in(skill) or [{}])[-1]
    result = {"status": ended.status, "ending": skill.get("ending"), "diff": skill.get("diff")}
    return result | {key: last.get(key) for key in ("verdict", "before", "after")}


def of_the_result(result: dict, clean: dict) -> Iterator[str]:
    if differing := [key for key in clean if result[key] != clean[key] and key != "diff"]:
        told = ", ".join(f"{key} {result[key]} (not {clean[key]})" for key in differing)
        yield f"score: once the faults had passed: {told}"
    elif result != clean:
        yield "score: once the faults had passed, another edit was proposed"


def of_caps(caps: Mapping[str, float], bill: Bill, usd_so_far: float) -> Iterator[str]:
    billed = vars(bill) | {"monthly_usd": usd_so_far if bill.calls else 0}
    for cap, limit in caps.items():
        if billed[cap] > limit + ROUNDING:
            yield f"cap: {billed[cap]:g} was billed under `{cap} = {limit:g}`"


def of_spend(billed: float, recorded: float, when: str) -> Iterator[str]:
    if recorded < billed - ROUNDING:
        yield f"spend: ${billed:.6f} was billed {when}, and ${recorded:.6f} recorded"
