"""From events to an agent's steps: each call with the words before it and its result."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from skillkeeper.agent_logs.events import Called, LogEvent, Reasoned, Replied, Returned


@dataclass(frozen=True)
class ToolStep:
    tool: str
    arguments: Any
    thought: str = ""
    result: str = ""
    failed: bool = False


def tool_steps(events: Iterable[LogEvent]) -> list[ToolStep]:
    """In the order of the calls. A result that names no call belongs to the oldest that has none."""
    steps: list[ToolStep] = []
    index_of: dict[str, int] = {}
    answered: set[int] = set()
    thought, oldest = "", 0
    for event in events:
        match event:
            case Replied(text) | Reasoned(text):
                thought = text
            case Called(call, tool, arguments):
                index_of[call] = len(steps)
                steps.append(ToolStep(tool, arguments, thought))
                thought = ""
            case Returned(call, text, failed) if call in index_of or (steps and not call):
                while oldest in answered:
                    oldest += 1
                index = index_of[call] if call else min(oldest, len(steps) - 1)
                answered.add(index)
                result = "\n".join(filter(None, (steps[index].result, text)))
                steps[index] = replace(steps[index], result=result, failed=failed or steps[index].failed)
    return steps
