"""The built-in ReAct agent. It plays the student, and the teacher who takes over from a prefix."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from skillkeeper.config import Role
from skillkeeper.errors import ReplyError
from skillkeeper.models.chat import Message, Reply
from skillkeeper.models.client import Models, opening
from skillkeeper.processes.sandbox import SKILL_DIR, Sandbox
from skillkeeper.rollouts.actions import Actions, NativeActions, TextActions
from skillkeeper.rollouts.toolbox import RolloutTools, Toolbox
from skillkeeper.rollouts.trajectory import ANSWER, LostRunError, Step, Trajectory, TrajectoryEnding
from skillkeeper.rollouts.workspace import as_loaded
from skillkeeper.skills.cases import Case
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.templates import prompt

REPEATS_IN_A_LOOP = 3
ASKS_FOR_AN_ANSWER = 3


@dataclass(frozen=True)
class Coaching:
    """What a teacher has that a student does not."""

    prefix: Sequence[Step] = ()
    to_avoid: Sequence[Step] = ()
    references: Mapping[str, str] = field(default_factory=dict)
    hint_after: Callable[[Sequence[Step]], str] = lambda steps: ""


@dataclass(frozen=True)
class Agent:
    models: Models
    role: Role
    max_steps: int
    toolbox: Toolbox
    coaching: Coaching = field(default_factory=Coaching)

    def run(self, skill: Skill, case: Case, sandbox: Sandbox, repeat: str) -> Trajectory:
        style = NativeActions if self.models.has_native_tools(self.role) else TextActions
        with self.toolbox.opened(sandbox) as kit:
            actions: Actions = style(kit.mcp_tools)
            messages, steps = self._opening(skill, case.prompt, kit, actions), list[Step]()
            replies: list[Reply] = []
            try:
                ending = self._act(messages, steps, replies, kit, actions, repeat)
            except ReplyError as error:
                raise LostRunError(error.cause, error.remedy, error.loss, steps) from error
            return Trajectory(
                steps=tuple(steps),
                ending=ending,
                input_tokens=sum(each.input_tokens for each in replies),
                output_tokens=sum(each.output_tokens for each in replies),
            )

    def _act(
        self,
        messages: list[Message],
        steps: list[Step],
        replies: list[Reply],
        kit: RolloutTools,
        actions: Actions,
        repeat: str,
    ) -> TrajectoryEnding:
        """Adds to `steps` and `replies` as it goes, so that they outlast an error."""
        # Taking the prefix again puts the workspace back as it was at the deviation.
        for number, earlier in enumerate(self.coaching.prefix):
            steps.append(kit.restore(earlier))
            turn = actions.message_for(earlier, number)
            messages += [turn, *actions.results(turn, steps[-1:])]
        while len(steps) < len(self.coaching.prefix) + self.max_steps:
            reply, chosen = self._choose(messages, actions, repeat)
            replies.append(reply)
            if _is_answer(reply, chosen):
                steps.append(chosen[0])
                return "answered"
            for step in chosen:
                steps.append(kit.perform(step))
                if kit.sandbox.room.is_overfull:
                    return "overfull"
            if _is_looping(steps):
                return "loop"
            results = actions.results(reply.message, steps[-len(chosen) :])
            if hint := self.coaching.hint_after(steps):
                # Inside the result: text beside one in the same turn makes Claude reply with nothing.
                results[-1]["content"] += f"\n\nA hint from an observer: {hint}"
            messages += [reply.message, *results]
        return "step_limit"

    def _choose(self, messages: list[Message], actions: Actions, repeat: str) -> tuple[Reply, list[Step]]:
        """A reply that is not empty can still be an `answer` action with nothing in it."""
        for again in range(ASKS_FOR_AN_ANSWER):
            label = repeat + "+" * again
            reply = self.models.chat(
                self.role, messages, tools=actions.tools, schema=actions.schema, repeat=label
            )
            chosen = actions.steps_in(reply)
            if not _is_answer(reply, chosen) or chosen[0].arguments["text"].strip():
                return reply, chosen
        raise ReplyError(f"The {self.role}'s answer was empty.", "Run again, or try another model.", "empty")

    def _opening(self, skill: Skill, task: str, kit: RolloutTools, actions: Actions) -> list[Message]:
        return opening(
            prompt(
                "rollouts/prompts/agent",
                instructions=as_loaded(skill, kit.sandbox),
                skill_dir=SKILL_DIR,
                skill_files=sorted(set(skill.files) - {SKILL_FILE}),
                input_files=sorted(entry.name for entry in kit.sandbox.workspace.iterdir()),
                text_actions=not actions.tools,
                mcp_tools=list(kit.mcp_tools.values()),
                task=task,
                coaching=self.coaching,
            )
        )


def _is_answer(reply: Reply, chosen: Sequence[Step]) -> bool:
    return chosen[0].tool == ANSWER and not reply.message.get("tool_calls")


def _is_looping(steps: Sequence[Step]) -> bool:
    last = [(step.action, step.observation) for step in steps[-REPEATS_IN_A_LOOP:]]
    return last == [last[0]] * REPEATS_IN_A_LOOP
