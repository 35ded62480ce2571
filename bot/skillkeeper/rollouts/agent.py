"""The built-in ReAct agent. It plays the student, and the teacher who takes over from a prefix."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from skillkeeper.config import Role
from skillkeeper.models.chat import Message
from skillkeeper.models.client import Models, opening
from skillkeeper.processes.sandbox import SKILL_DIR, Sandbox
from skillkeeper.rollouts.actions import Actions, NativeActions, TextActions
from skillkeeper.rollouts.toolbox import Kit, Toolbox
from skillkeeper.rollouts.trajectory import ANSWER, Step, Trajectory
from skillkeeper.rollouts.workspace import as_loaded
from skillkeeper.skills.cases import Case
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.templates import prompt

REPEATS_IN_A_LOOP = 3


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
            return self._act(self._opening(skill, case.prompt, kit, actions), kit, actions, repeat)

    def _act(self, messages: list[Message], kit: Kit, actions: Actions, repeat: str) -> Trajectory:
        steps = []
        # Taking the prefix again puts the workspace back as it was at the deviation.
        for number, earlier in enumerate(self.coaching.prefix):
            steps.append(kit.restore(earlier))
            turn = actions.message_for(earlier, number)
            messages += [turn, *actions.results(turn, steps[-1:])]
        while len(steps) < len(self.coaching.prefix) + self.max_steps:
            reply = self.models.chat(
                self.role, messages, tools=actions.tools, schema=actions.schema, repeat=repeat
            )
            chosen = actions.steps_in(reply)
            if chosen[0].tool == ANSWER and not reply.message.get("tool_calls"):
                return Trajectory(steps=(*steps, chosen[0]), ending="answered")
            taken = [kit.perform(step) for step in chosen]
            steps += taken
            if _is_looping(steps):
                return Trajectory(steps=tuple(steps), ending="loop")
            messages += [reply.message, *actions.results(reply.message, taken)]
            if hint := self.coaching.hint_after(steps):
                messages.append({"role": "user", "content": f"A hint from an observer: {hint}"})
        return Trajectory(steps=tuple(steps), ending="step_limit")

    def _opening(self, skill: Skill, task: str, kit: Kit, actions: Actions) -> list[Message]:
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


def _is_looping(steps: Sequence[Step]) -> bool:
    last = [(step.action, step.observation) for step in steps[-REPEATS_IN_A_LOOP:]]
    return last == [last[0]] * REPEATS_IN_A_LOOP
