"""What a measurement's figures rest on: how its cases were graded, and how much of the work was real."""

from collections.abc import Sequence, Set

from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case, uses
from skillkeeper.state.measurement import Conditions


def ran_a_command(rollout: Rollout) -> bool:
    return any(step.tool == "shell" and step.status != "invalid" for step in rollout.trajectory.tool_steps)


def conditions_of(runner: Runner, cases: Sequence[Case], with_commands: Set[str]) -> Conditions:
    """`with_commands` has the ids of the cases in which the agent ran a command under the candidate."""
    if all(case.is_query for case in cases):
        return Conditions(queries=True, of_other_skills=sum(case.critical for case in cases))
    return Conditions(
        judged=sum(uses([case], "judged") for case in cases),
        judged_only=sum(all(each.kind == "judged" for each in case.assertions) for case in cases),
        command_checked=sum(uses([case], "command") for case in cases),
        ran_commands=None if runner.is_outside else len(with_commands),
        plan_only=sum(case.plan_only for case in cases),
        model_written=tuple(case.id for case in cases if case.is_model_written),
        lacking=runner.lacking,
    )
