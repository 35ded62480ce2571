"""JSON over HTTP. The rivals' adapters import this too, so it needs only the standard library."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

Json = dict[str, Any]

# A relayed request can wait in a long queue.
PATIENCE_S = 3600

_DIRECT = build_opener(ProxyHandler({}))


class RefusedError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


def post(url: str, body: Json) -> Json:
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        with _DIRECT.open(request, timeout=PATIENCE_S) as response:
            return dict(json.load(response))
    except HTTPError as error:
        raise RefusedError(error.code, error.read().decode(errors="replace")) from error


@contextmanager
def serving(respond: Callable[[str, Json], Json], port: int = 0) -> Iterator[str]:
    """The address at which `respond(path, body)` answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                status, reply = 200, respond(self.path, asked)
            except RefusedError as error:
                status, reply = error.status, {"error": {"message": str(error), "type": "refused"}}
            with suppress(ConnectionError):  # the caller was stopped
                self._send(status, json.dumps(reply).encode())

        def _send(self, status: int, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    with _Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
