"""A proxy on loopback that makes Gitea answer as GitHub does, records each request, and can spoil any."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

API, GRAPHQL = "/api/v3", "/api/graphql"
_HOP_BY_HOP = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "date"}


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict
    content: bytes = b""

    @property
    def is_api(self):
        return self.target.startswith((API, GRAPHQL))

    @property
    def path(self):
        return urlsplit(self.target).path.removeprefix(API)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.content) if self.content else {}

    @property
    def is_write(self):
        return self.method != "GET" if self.is_api else self.path.endswith("/git-receive-pack")

    def pushes(self, ref):
        return self.is_write and not self.is_api and f" {ref}".encode() in self.content[:200]


@dataclass(frozen=True)
class Reply:
    status: int
    content: bytes = b""
    headers: dict = field(default_factory=dict)

    @classmethod
    def of(cls, status, value, headers=None):
        return cls(
            status, json.dumps(value).encode(), {"content-type": "application/json", **(headers or {})}
        )

    @property
    def json(self):
        return json.loads(self.content)


def forward(site, request):
    connection = HTTPConnection(urlsplit(site).netloc, timeout=60)
    try:
        connection.request(request.method, request.target, request.content or None, request.headers)
        reply = connection.getresponse()
        return Reply(reply.status, reply.read(), _end_to_end(reply.headers))
    finally:
        connection.close()


def _end_to_end(headers):
    return {name.lower(): value for name, value in headers.items() if name.lower() not in _HOP_BY_HOP}


class Proxy:
    """Each of `faults` is asked, for each request, for what to do instead; see github_faults."""

    def __init__(self, answer):
        self.answer, self.faults, self.requests = answer, [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.daemon_threads = False  # so that closing waits for writes that are under way
        self._server.respond = self._respond
        self.site = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def writes(self):
        return [each for each in self.requests if each.is_write]

    def _respond(self, request):
        self.requests.append(request)
        due = [fault for fault in self.faults if fault.is_due(request)]
        return due[0].strike(request, self.answer) if due else self.answer(request)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.rfile.read(int(self.headers["Content-Length"] or 0))
        reply = self.server.respond(Request(self.command, self.path, _end_to_end(self.headers), content))
        with suppress(OSError):  # the client may have been killed
            if reply:
                self.send_response(reply.status)
                for name, value in {"content-length": len(reply.content), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(reply.content)
            self.connection.shutdown(socket.SHUT_RDWR)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
