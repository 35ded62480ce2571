"""Headless Chromium, on pages served from loopback."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync"


def observe(folder, observer):
    """The JSON that the page `observer` leaves as its body, and the paths asked for."""
    asked = set()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.add(self.path)

    (folder / "index.html").write_text(observer)
    flags = [*QUIET.split(), f"--user-data-dir={folder}/profile", "--virtual-time-budget=20000", "--dump-dom"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        command = [chromium(), *flags, f"http://127.0.0.1:{server.server_port}/"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        server.shutdown()
    found = re.search(r"<body>(\{.*\})</body>", done.stdout, re.DOTALL)
    assert found, done.stderr
    return json.loads(html.unescape(found[1])), asked - {"/", "/favicon.ico"}


def chromium():
    found = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chromium-browser"))), None)
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
