"""A provider on loopback that streams, as the agent programs need: /v1/messages and the Responses API."""

import json
from itertools import count

from support.server import Call, LoopbackServer, Refusal

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 400, 50
_ids = count()


class StreamingServer(LoopbackServer):
    """`script(request)` returns text, a dict to send as JSON text, a Call or a Refusal."""

    def __init__(self, script):
        super().__init__()
        self.script, self.requests = script, []
        self.credentials = credentials = set()

        class Noting(self._server.RequestHandlerClass):
            def do_POST(self):
                credentials.update(self.headers.get(name, "") for name in ("Authorization", "X-Api-Key"))
                super().do_POST()

        self._server.RequestHandlerClass = Noting

    def respond(self, path, body):
        events = {"/v1/messages": _message_events, "/v1/responses": _response_events}.get(path.split("?")[0])
        if not events or not body:
            return 404, {}, b"{}"
        self.requests.append(request := json.loads(body))
        reply = self.script(request)
        if isinstance(reply, Refusal):
            error = reply.message if isinstance(reply.message, dict) else {"message": reply.message}
            sent = json.dumps({"type": "error", "error": {"type": "error", **error}}).encode()
            return reply.status, {"Content-Type": "application/json", **reply.headers}, sent
        reply = json.dumps(reply) if isinstance(reply, dict) else reply
        stream = (f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events(request, reply))
        return 200, {"Content-Type": "text/event-stream"}, "".join(stream).encode()


def _message_events(request, reply):
    if is_call := isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": INPUT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": request["model"]}
    stop = {"stop_reason": "tool_use" if is_call else "end_turn"}
    return [
        {
            "type": "message_start",
            "message": {**message, "content": [], "usage": usage | {"output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _response_events(request, reply):
    if not isinstance(reply, Call):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    elif isinstance(reply.arguments, str):
        item = {"type": "custom_tool_call", "name": reply.tool, "input": reply.arguments}
    else:
        item = {"type": "function_call", "name": reply.tool, "arguments": json.dumps(reply.arguments)}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    number = next(_ids)
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": {**item, "call_id": f"call_{number}"}},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]
