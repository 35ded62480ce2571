"""A Python index and an npm registry on loopback, which serve tiny packages that a test builds.

    with running_registry(monkeypatch) as registry:   # real uv and npm now ask it, and nothing else
        registry.wheel("scales", "1.0", {"scales.py": "def go(): print(12)"}, scripts={"weigh": "scales:go"})
        registry.tarball("left", "1.0.0", {"index.js": "exports.pad = 1"})

It points the product at itself as a user would, through `UV_DEFAULT_INDEX` and `npm_config_registry`. For a
child process, pass `registry.env`. `released` is a date, or a number of days ago.
"""

import base64
import hashlib
import io
import json
import os
import re
import tarfile
import threading
import zipfile
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Registry:
    def __init__(self):
        self.requests = []
        """The paths that were asked for."""
        self.failing = {}
        """A status to answer with, for each path that holds the key. The key "" is in all of them."""
        self._files, self._python, self._node = {}, defaultdict(list), defaultdict(dict)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "UV_DEFAULT_INDEX": f"{self.url}/simple",
            "UV_HTTP_RETRIES": "0",
            "UV_PYTHON_DOWNLOADS": "never",
            "npm_config_registry": f"{self.url}/npm/",
            "npm_config_userconfig": os.devnull,
            "npm_config_fetch_retries": "0",
        }
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def wheel(self, name, version, files, *, requires=(), scripts=None, python=None, released=30, size=None):
        """`size` is what the index claims."""
        stem = f"{name.replace('-', '_')}-{version}"
        facts = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in requires)]
        facts += [f"Requires-Python: {python}"] if python else []
        metadata = "\n".join(["Metadata-Version: 2.1", *facts, ""])
        commands = "".join(f"{command} = {target}\n" for command, target in (scripts or {}).items())
        files = {
            **files,
            f"{stem}.dist-info/METADATA": metadata,
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{stem}.dist-info/entry_points.txt": f"[console_scripts]\n{commands}",
        }
        record = f"{stem}.dist-info/RECORD"
        files[record] = "".join(f"{path},,\n" for path in (*files, record))
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        filename = f"{stem}-py3-none-any.whl"
        self._files[f"/files/{filename}.metadata"] = metadata.encode()
        more = {"core-metadata": True, "requires-python": python, **({"size": size} if size else {})}
        self._list(name, filename, packed.getvalue(), released, more)

    def sdist(self, name, version, files, *, released=30):
        self._list(name, f"{name}-{version}.tar.gz", _tar(f"{name}-{version}", files), released, {})

    def tarball(self, name, version, files, *, released=30, **manifest):
        """Further keywords go into package.json: `bin`, `dependencies`, `type`, `scripts`."""
        manifest = {"name": name, "version": version, **manifest}
        path = f"/npm/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        self._files[path] = content = _tar("package", {"package.json": json.dumps(manifest), **files})
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(content).digest()).decode()}"
        dist = {"tarball": self.url + path, "integrity": integrity}
        self._node[name][version] = ({**manifest, "dist": dist}, _moment(released))

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path):
        """The content and its type, or None."""
        if path in self._files:
            return self._files[path], "application/octet-stream"
        if (name := path.removeprefix("/simple/").rstrip("/")) in self._python:
            page = {"meta": {"api-version": "1.1"}, "name": name, "files": self._python[name]}
            return json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json"
        if (name := path.removeprefix("/npm/")) in self._node:
            releases = self._node[name]
            page = {
                "name": name,
                "dist-tags": {"latest": list(releases)[-1]},
                "versions": {version: manifest for version, (manifest, _) in releases.items()},
                "time": {version: moment for version, (_, moment) in releases.items()},
            }
            return json.dumps(page).encode(), "application/json"
        return None

    def _list(self, name, filename, content, released, more):
        self._files[f"/files/{filename}"] = content
        entry = {
            "filename": filename,
            "url": f"{self.url}/files/{filename}",
            "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
            "upload-time": _moment(released),
            "size": len(content),
        }
        self._python[re.sub(r"[-_.]+", "-", name).lower()].append(entry | more)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server.registry, unquote(self.path)
        registry.requests.append(path)
        failure = next((status for part, status in registry.failing.items() if part in path), None)
        found = None if failure else registry.answer(path)
        content, kind = found or (b"{}", "application/json")
        self.send_response(failure or (200 if found else 404))
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-cache")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def running_registry(monkeypatch):
    registry = Registry()
    for name in list(os.environ):
        if re.match(r"(?i)uv_|pip_|npm_config_", name):
            monkeypatch.delenv(name)
    for name, value in registry.env.items():
        monkeypatch.setenv(name, value)
    try:
        yield registry
    finally:
        registry.close()


def _moment(released):
    day = datetime.now(UTC) - timedelta(days=released) if isinstance(released, int) else released
    return f"{day:%Y-%m-%d}T12:00:00Z"


def _tar(top, files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for path, content in files.items():
            content = content if isinstance(content, bytes) else content.encode()
            entry = tarfile.TarInfo(f"{top}/{path}")
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()
