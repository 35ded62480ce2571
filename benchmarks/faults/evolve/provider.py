"""A provider on loopback that fails on cue, and keeps its own account of what it bills."""

import json
import socket
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.server import Call, text_of

from .actors import Actors, role_of
from .mishaps import MISHAPS, Response

USD_PER_MILLION = (1, 5)
LONGEST_STALL_S, DRIP_S = 20, 0.25


@dataclass(frozen=True)
class Burst:
    mishap: str
    role: str
    """Or `any`."""
    start: int
    """Among that role's requests in one run, from 0."""
    length: int


@dataclass(frozen=True)
class Bill:
    calls: int = 0
    tokens: int = 0
    usd: float = 0.0

    def plus(self, sent: int, received: int) -> "Bill":
        usd = (USD_PER_MILLION[0] * sent + USD_PER_MILLION[1] * received) / 1e6
        return Bill(self.calls + 1, self.tokens + sent + received, self.usd + usd)


class Provider(ThreadingHTTPServer):
    """It bills every request that gets no error status, whether or not the reply arrives."""

    request_queue_size = 128

    def __init__(self, actors: Actors) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.actors, self.url = actors, f"http://127.0.0.1:{self.server_port}/v1"
        self.closing, self.met, self._counting = threading.Event(), Counter[str](), threading.Lock()
        self.errors: list[BaseException] = []
        self.begin_run((), lambda number: None)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def begin_run(self, bursts: Sequence[Burst], on_request: Callable[[int], None]) -> None:
        self._bursts, self._on_request = bursts, on_request
        self.bill, self.requests = Bill(), Counter[str]()

    def respond(self, request: dict) -> Response:
        role = role_of(request)
        try:
            response = _completion(request, self.actors(request))
        except Exception as error:
            self.errors.append(error)  # a script that has gone stale must not pass for a provider's fault
            raise
        with self._counting:
            for burst in self._bursts:
                if (
                    burst.role in (role, "any")
                    and 0 <= self.requests[burst.role] - burst.start < burst.length
                ):
                    response = MISHAPS[burst.mishap](response, request)
                    self.met[burst.mishap] += 1
                    break
            number = self.requests["any"]
            self.requests.update((role, "any"))
            self.bill = self.bill.plus(*response.usage) if response.usage else self.bill
        self._on_request(number)
        return response

    def handle_error(self, *_: object) -> None:
        """Clients are killed, and hang up."""

    def close(self) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Provider
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        sent = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(sent) == length:
            self._deliver(self.server.respond(json.loads(sent)))

    def _deliver(self, response: Response) -> None:
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        if response.delivery == "hung":
            self.server.closing.wait(LONGEST_STALL_S)
        if response.delivery in ("hung", "dropped"):
            return self._hang_up()
        drips = int(LONGEST_STALL_S / DRIP_S) * (response.delivery == "trickled")
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(drips + len(body))}
        for name, value in (headers | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for _ in range(drips):
            self.wfile.write(b" ")
            self.server.closing.wait(DRIP_S)
        self.wfile.write(body[:40] if response.delivery == "torn" else body)
        return self._hang_up() if response.delivery == "torn" else None

    def _hang_up(self) -> None:
        self.close_connection = True
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, *_: object) -> None:
        pass


def _completion(request: dict, reply: object) -> Response:
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"id": f"call{len(request['messages'])}", "type": "function", "function": function}
        message, finish = {"content": None, "tool_calls": [call]}, "tool_calls"
    else:
        message, finish = {"content": reply if isinstance(reply, str) else json.dumps(reply)}, "stop"
    sent, received = len(text_of(request)) // 4, len(json.dumps(message)) // 4
    body = {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}],
        "usage": {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received},
    }
    return Response(body, usage=(sent, received))
