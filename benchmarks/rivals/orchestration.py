"""One round of each tool against scripted models: from a cold start to its decision on one candidate."""

from collections.abc import Iterator, Sequence

from .meter import ROLES
from .records import Result
from .tables import table
from .timeline import critical_path_s, packed_s, silent_s, timeline


def comparison(results: Sequence[Result]) -> str:
    return table([_row(result, results) for result in results])


def _row(result: Result, results: Sequence[Result]) -> dict[str, object]:
    calls, wall_s, path_s = result.calls, result.wall_s, critical_path_s(result.calls)
    skillopt = [r.wall_s for r in results if (r.arm.task, r.arm.tool) == (result.arm.task, "skillopt")]
    is_ours = result.arm.tool == "skillkeeper"
    return {
        "Cases": result.arm.task,
        "Tool": result.arm.label,
        "Accepted": "yes" if len(result.checkpoints) > 1 else "no",
        "Wall, s": f"{wall_s:.1f}",
        "÷ SkillOpt": f"{wall_s / skillopt[0]:.2f}" if skillopt else "",
        "Critical path, s": f"{path_s:.1f}",
        "Wall ÷ path": f"{wall_s / path_s:.2f}",
        "Packed, s": f"{packed_s(calls, result.arm.concurrency):.1f}",
        "No call, s": f"{silent_s(calls, wall_s):.1f}",
        **{f"Calls, {role}": sum(call.role == role for call in calls) for role in ROLES},
        "Tokens": f"{result.tokens:,}",
        # A rival's rollouts run in this process, so its own process would not compare.
        "Peak MB": f"{result.peak_mb:.0f}" if is_ours else "",
        "CPU, s": f"{result.cpu_s:.1f}" if is_ours else "",
    }


def timelines(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        yield f"\n{result.arm.name}"
        for span in timeline(result.calls, result.wall_s):
            yield f"{span.start_s:7.1f} s  +{span.end_s - span.start_s:5.1f}  {span.what}"
