"""A model provider on loopback, whose replies come from a function."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Refusal:
    status: int
    message: str = "refused"
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    tool: str
    arguments: dict
    thought: str | None = None


def text_of(request):
    return "\n".join(str(message.get("content") or "") for message in request["messages"])


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class LoopbackServer:
    """Subclasses give `respond(path, body)`, which returns a status, headers and a body."""

    protocol = "HTTP/1.0"

    def __init__(self):
        respond, connections = self.respond, set()
        self._connections = connections

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = self.protocol, True

            def do_POST(self):
                connections.add(self.connection)
                status, headers, body = respond(
                    self.path, self.rfile.read(int(self.headers["Content-Length"] or 0))
                )
                self.send_response(status)
                for name, value in {**headers, "Content-Length": str(len(body))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.site = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._connections):  # or they would go on answering for a later server's port
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class ModelServer(LoopbackServer):
    """`script(request)` returns text, a dict to send as JSON text, a Call or a Refusal."""

    protocol = "HTTP/1.1"  # connections stay open, as a provider's do

    def __init__(self, script):
        super().__init__()
        self.script, self.requests, self.url = script, [], f"{self.site}/v1"

    def respond(self, path, body):
        self.requests.append(request := json.loads(body))
        reply, headers = self.script(request), {"Content-Type": "application/json"}
        if isinstance(reply, Refusal):
            error = {"error": {"message": reply.message, "type": "error"}}
            return reply.status, headers | reply.headers, json.dumps(error).encode()
        shape = _anthropic if path.endswith("/messages") else _openai
        return 200, headers, json.dumps(shape(request, reply)).encode()


def _openai(request, reply):
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"id": f"call{len(request['messages'])}", "type": "function", "function": function}
        message = {"content": reply.thought, "tool_calls": [call]}
    else:
        message = {"content": reply if isinstance(reply, str) else json.dumps(reply)}
    sent, received = len(text_of(request)) // 4, len(json.dumps(message)) // 4
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received},
    }


def _anthropic(request, reply):
    return {
        "id": "scripted",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [{"type": "text", "text": reply}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 1000, "output_tokens": 100, "cache_read_input_tokens": 10_000},
    }
