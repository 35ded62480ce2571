"""One task in a transcript: what was asked, what the agent did, and how the user took it."""

from collections.abc import Callable, Sequence

from skillkeeper.records import Record
from skillkeeper.redaction import without_keys
from skillkeeper.rollouts.trajectory import Step

USER, GAP = "user", "steps left out"
"""Steps that are not the agent's: what the user said on the way, and a count."""

FIRST_STEPS, LAST_STEPS = 6, 12
SIGNS = {
    "corrected": "The user corrected the agent.",
    "interrupted": "The user stopped the agent.",
    "ended_on_error": "Its last tool call failed.",
    "repeated_error": "The same call failed three times.",
    "broke_off": "The run broke off.",
    "scored_low": "The transcript's own score says that it failed.",
}


class Episode(Record):
    id: str
    origin: str
    """Names its transcript."""
    at: str
    task: str
    skills: tuple[str, ...]
    steps: tuple[Step, ...]
    """Up to the correction, if there is one."""
    correction: str
    after: tuple[Step, ...]
    signs: tuple[str, ...]
    """Keys of SIGNS. An episode with any is a failure."""
    calls: int
    errors: int
    unattended: bool

    @property
    def case_origin(self) -> str:
        return f"transcript-{self.origin}"

    def with_texts(self, change: Callable[[str], str]) -> "Episode":
        def changed(steps: Sequence[Step]) -> tuple[Step, ...]:
            return tuple(step_with_texts(step, change) for step in steps)

        texts = {"task": change(self.task), "correction": change(self.correction)}
        return self.model_copy(update={**texts, "steps": changed(self.steps), "after": changed(self.after)})


def step_of(tool: str, text: str, result: str = "", failed: bool = False) -> Step:
    return Step(tool=tool, arguments={"text": text}, observation=result, status="error" if failed else "ok")


def step_with_texts(step: Step, change: Callable[[str], str]) -> Step:
    return step_of(
        change(step.tool), change(input_of(step)), change(step.observation), step.status == "error"
    )


def input_of(step: Step) -> str:
    return str(step.arguments["text"])


def clipped(text: str, limit: int) -> str:
    """Keeps the start, in whole words: neither the end of a secret nor half of one can be recognised."""
    if len(text) <= limit:
        return text
    # A password can have a space or a comma in it.
    head = without_keys(text[: 2 * limit])[: limit + 1]
    return head[: max(0, *map(head.rfind, " \n\t,"))] + " [...]"


def thinned(steps: Sequence[Step], first: int = FIRST_STEPS, last: int = LAST_STEPS) -> list[Step]:
    if len(steps) <= first + last + 1:
        return list(steps)
    left_out = sum(int(input_of(step)) if step.tool == GAP else 1 for step in steps[first:-last])
    return [*steps[:first], step_of(GAP, str(left_out)), *steps[-last:]]
