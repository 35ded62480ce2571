"""A provider on loopback that speaks each real API, and rejects what the real ones reject."""

import json
import threading
import time
from dataclasses import dataclass, field

from support.server import Call, LoopbackServer

SENT, RECEIVED = 100, 20
THOUGHT = "sealed-thought"


@dataclass
class Raw:
    """Sent as it is. `body` is text, or a value to send as JSON."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Trickle:
    """A byte every few milliseconds, of the body or of a header, until the client hangs up."""

    opening: bytes = b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"


@dataclass
class HangUp:
    pass


class ProviderServer(LoopbackServer):
    """`script(request)` returns text, a Call, or one of the above. A Call comes with sealed reasoning."""

    def __init__(self):
        super().__init__()
        self.reset()
        provider = self

        class Handler(self._server.RequestHandlerClass):
            def do_POST(self):
                provider.keys.append(self.headers["X-Api-Key"] or self.headers["Authorization"])
                try:
                    super().do_POST()
                except _Unfinished as unfinished:
                    provider._trickle(self.wfile, *unfinished.args)

        self._server.RequestHandlerClass = Handler

    def reset(self):
        self.script, self.models = lambda request: "ok", None
        self.requests, self.paths, self.keys, self.hung_up = [], [], [], threading.Event()

    def respond(self, path, body):
        self.paths.append(path)
        if path.endswith("/models"):
            reply = Raw(200, {"data": self.models}) if self.models else Raw(404, "Not found")
        else:
            self.requests.append(request := json.loads(body))
            reply = self._answer(path, request)
        text = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
        return reply.status, {"Content-Type": "application/json", **reply.headers}, text.encode()

    def _answer(self, path, request):
        objections, shape = next(
            (pair for end, pair in _DIALECTS.items() if path.endswith(end)), (None, None)
        )
        if objection := objections and next(objections(request), None):
            return Raw(400, {"error": {"type": "invalid_request_error", "message": objection}})
        reply = self.script(request)
        if isinstance(reply, Trickle | HangUp):
            raise _Unfinished(reply)
        return reply if isinstance(reply, Raw) else Raw(200, shape(reply))

    def _trickle(self, stream, reply):
        if isinstance(reply, Trickle):
            try:
                stream.write(reply.opening)
                for _ in range(300):
                    stream.write(b" ")
                    time.sleep(0.01)
            except OSError:
                self.hung_up.set()


class _Unfinished(Exception):
    pass


def chat(reply, finish="stop", **more):
    """`reply` may also be the message's fields."""
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        reply = {
            "content": reply.thought,
            "tool_calls": [{"id": "call_1", "type": "function", "function": function}],
            "reasoning_details": [{"type": "reasoning.encrypted", "data": THOUGHT, "id": "call_1"}],
        }
    message = {"role": "assistant", **({"content": reply} if isinstance(reply, str) else reply)}
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": SENT, "completion_tokens": RECEIVED, "total_tokens": SENT + RECEIVED},
        **more,
    }


def messages(reply, stop="end_turn", **more):
    content = [{"type": "text", "text": reply}]
    if isinstance(reply, Call):
        use = {"type": "tool_use", "id": "toolu_1", "name": reply.tool, "input": reply.arguments}
        content, stop = [{"type": "thinking", "thinking": "", "signature": THOUGHT}, use], "tool_use"
    return {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": content,
        "stop_reason": stop,
        "usage": {"input_tokens": SENT, "output_tokens": RECEIVED},
        **more,
    }


def said(text, phase):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": f"msg_{phase}", "role": "assistant", "status": "completed"}
    return item | {"phase": phase, "content": content}


def responses(reply, **more):
    last = said(reply, "final_answer")
    if isinstance(reply, Call):
        last = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": reply.tool}
        last["arguments"] = json.dumps(reply.arguments)
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": THOUGHT}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": "m",
        "status": "completed",
        "error": None,
        "output": [reasoning, said('I will look at {"this": 1} first.', "commentary"), last],
        "usage": {"input_tokens": SENT, "output_tokens": RECEIVED, "total_tokens": SENT + RECEIVED},
        **more,
    }


def ollama(reply):
    message = {"role": "assistant", "content": reply}
    if isinstance(reply, Call):
        message |= {
            "content": "",
            "tool_calls": [{"function": {"name": reply.tool, "arguments": reply.arguments}}],
        }
    counts = {"prompt_eval_count": SENT, "eval_count": RECEIVED}
    return {"model": "m", "message": message, "done": True, "done_reason": "stop", **counts}


def _schema_objections(schema):
    if "$ref" in schema and len(schema) > 1:
        yield "Invalid schema: $ref cannot have keywords."
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            yield "Invalid schema: 'additionalProperties' is required to be false."
        if set(schema.get("required", ())) != set(schema["properties"]):
            yield "Invalid schema: 'required' must include every key in properties."
    inner = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        *schema.get("anyOf", ()),
    ]
    for part in inner + [schema[key] for key in ("items",) if key in schema]:
        yield from _schema_objections(part)


def _format_objections(form):
    if form.get("strict"):
        if form["schema"].get("type") != "object":
            yield "Invalid schema: it must be of type object."
        yield from _schema_objections(form["schema"])


def _chat_objections(request):
    yield from _format_objections(request.get("response_format", {}).get("json_schema", {}))
    for message in request["messages"]:
        if unknown := message.keys() & {"provider_specific_fields", "reasoning_items", "thinking_blocks"}:
            yield f"Property {unknown} is unsupported."
        if any(not call["function"].get("name") for call in message.get("tool_calls", ())):
            yield "Missing required parameter: function.name."


def _messages_objections(request):
    if request.get("thinking", {}).get("budget_tokens", 0) >= request["max_tokens"]:
        yield "`max_tokens` must be greater than `thinking.budget_tokens`."
    for message in request["messages"]:
        blocks = [block for block in message["content"] if isinstance(block, dict)]
        results = [part for block in blocks for part in block.get("content", ()) if isinstance(part, dict)]
        if any(block["type"] == "text" and not block["text"] for block in blocks + results):
            yield "Text content blocks must be non-empty."
        if any(block.get("signature") != THOUGHT for block in blocks if block["type"] == "thinking"):
            yield "Invalid `signature` in `thinking` block."


def _responses_objections(request):
    yield from _format_objections(request.get("text", {}).get("format", {}))
    if request["max_output_tokens"] < 16:
        yield "Invalid 'max_output_tokens': integer below minimum value."
    calls = {item["call_id"] for item in request["input"] if item.get("type") == "function_call"}
    for item in request["input"]:
        if item.get("type") == "function_call_output" and item["call_id"] not in calls:
            yield "No tool call found for function call output."
        if item.get("type") == "reasoning" and "summary" not in item:
            yield "Missing required parameter: summary."


def _ollama_objections(request):
    if any(not isinstance(message["content"], str) for message in request["messages"]):
        yield "json: cannot unmarshal array into Go struct field of type string"


_DIALECTS = {
    "/chat/completions": (_chat_objections, chat),
    "/messages": (_messages_objections, messages),
    "/responses": (_responses_objections, responses),
    "/api/chat": (_ollama_objections, ollama),
}
