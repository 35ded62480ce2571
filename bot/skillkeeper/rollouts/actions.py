"""The two ways in which a model can act: native tool calls, and JSON written as text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from skillkeeper.models.chat import JsonSchema, Message, Reply
from skillkeeper.models.structured import json_in
from skillkeeper.rollouts.mcp_tools import McpTool
from skillkeeper.rollouts.tools import TOOLS
from skillkeeper.rollouts.trajectory import ANSWER, Step, answer_step
from skillkeeper.templates import quoted


class Actions(Protocol):
    @property
    def tools(self) -> tuple[JsonSchema, ...]: ...

    @property
    def schema(self) -> JsonSchema | None: ...

    def steps_in(self, reply: Reply) -> list[Step]: ...

    def message_for(self, step: Step, number: int) -> Message:
        """The assistant turn that would have taken `step`."""

    def results(self, message: Message, steps: Sequence[Step]) -> list[Message]: ...


def _object(properties: dict[str, JsonSchema], required: Sequence[str]) -> JsonSchema:
    return {
        "type": "object",
        "properties": properties,
        "required": [*required],
        "additionalProperties": False,
    }


def _texts(names: Sequence[str]) -> dict[str, JsonSchema]:
    return {name: {"type": "string"} for name in names}


def _fields_in(text: str) -> dict[str, Any] | None:
    try:
        fields: dict[str, Any] = json_in(text)
    except ValueError:
        return None
    return fields


def _function(name: str, purpose: str, parameters: JsonSchema) -> JsonSchema:
    return {"type": "function", "function": {"name": name, "description": purpose, "parameters": parameters}}


def _mcp_step(tool: str, arguments: object, thought: str) -> Step:
    """Arguments that cannot be read must not become a call with none, which a server might carry out."""
    if isinstance(arguments, dict):
        return Step(tool=tool, arguments=arguments, thought=thought)
    return Step(tool=tool, arguments={}, thought=thought, status="invalid")


@dataclass(frozen=True)
class NativeActions:
    mcp_tools: Mapping[str, McpTool] = field(default_factory=dict)
    schema = None

    @property
    def tools(self) -> tuple[JsonSchema, ...]:
        built_in = (
            _function(name, tool.purpose, _object(_texts(tool.parameters), tool.parameters))
            for name, tool in TOOLS.items()
        )
        return (*built_in, *(_function(t.name, t.purpose, t.parameters) for t in self.mcp_tools.values()))

    def steps_in(self, reply: Reply) -> list[Step]:
        calls = [call["function"] for call in reply.message.get("tool_calls") or ()]
        return [
            self._step(call["name"], call["arguments"], "" if n else reply.text)
            for n, call in enumerate(calls)
        ] or [answer_step(reply.text)]

    def _step(self, tool: str, arguments: str, thought: str) -> Step:
        if tool in self.mcp_tools:
            return _mcp_step(tool, _fields_in(arguments.strip() or "{}"), thought)
        return Step(tool=tool, arguments=_fields_in(arguments) or {}, thought=thought)

    def message_for(self, step: Step, number: int) -> Message:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        # Mistral accepts only ids of nine letters and digits.
        call = {"id": f"step{number:05}", "type": "function", "function": function}
        return {"role": "assistant", "content": step.thought or None, "tool_calls": [call]}

    def results(self, message: Message, steps: Sequence[Step]) -> list[Message]:
        return [
            {"role": "tool", "tool_call_id": call["id"], "content": step.observation}
            for call, step in zip(message["tool_calls"], steps, strict=True)
        ]


@dataclass(frozen=True)
class TextActions:
    """An MCP tool's arguments go in an object of their own: one of them may be called `tool` or `thought`."""

    mcp_tools: Mapping[str, McpTool] = field(default_factory=dict)
    tools = ()

    @property
    def schema(self) -> JsonSchema:
        shapes = {name: _texts(tool.parameters) for name, tool in TOOLS.items()}
        # A server's own schema may use what a constrained decoder cannot enforce, so the prompt has it.
        shapes |= {name: {"arguments": {"type": "object"}} for name in self.mcp_tools}
        shapes[ANSWER] = _texts(["text"])
        return {
            "anyOf": [
                _object({**_texts(["thought"]), "tool": {"const": name}, **fields}, ["tool", *fields])
                for name, fields in shapes.items()
            ]
        }

    def steps_in(self, reply: Reply) -> list[Step]:
        fields = _fields_in(reply.text)
        if fields is None or "tool" not in fields:
            # Plain text is the answer; a broken attempt at an action is not.
            return [
                Step(tool="", arguments={"text": reply.text})
                if '"tool"' in reply.text
                else answer_step(reply.text)
            ]
        tool, thought = str(fields.pop("tool")), str(fields.pop("thought", ""))
        if tool == ANSWER:
            text = "" if fields.get("text") is None else fields["text"]
            return [answer_step(text if isinstance(text, str) else quoted(text), thought)]
        if tool in self.mcp_tools:
            return [_mcp_step(tool, fields["arguments"] if [*fields] == ["arguments"] else fields, thought)]
        return [Step(tool=tool, arguments=fields, thought=thought)]

    def message_for(self, step: Step, number: int) -> Message:
        thought = {"thought": step.thought} if step.thought else {}
        fields = {"arguments": step.arguments} if step.tool in self.mcp_tools else step.arguments
        return {"role": "assistant", "content": quoted({**thought, "tool": step.tool, **fields})}

    def results(self, message: Message, steps: Sequence[Step]) -> list[Message]:
        return [{"role": "user", "content": f"Result:\n{step.observation}"} for step in steps]
