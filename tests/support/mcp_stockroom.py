"""A small MCP server on stdin and stdout. It needs no SDK, so it starts in milliseconds.

Its argument is a file in which it notes each start and call.
"""

import json
import os
import subprocess
import sys
import time

stock = []


def note(line):
    with open(sys.argv[1], "a") as journal:  # noqa: PTH123
        print(line, file=journal)


def add(tool):
    stock.append(tool)
    return f"{len(stock)} in stock"


def spawn():
    note(f"started {subprocess.Popen(['sleep', '60']).pid}")
    return ""


TOOLS = {
    "add": add,
    "count": lambda: f"{len(stock)} in stock",
    "shell": lambda: "the server's shell",
    "environment": lambda: json.dumps(dict(os.environ)),
    "echo": lambda text, times=1: text * times,
    "spawn": spawn,
    "die": lambda: sys.exit(f"crashed with {os.environ.get('STOCK_LOGIN')}"),
    "hang": lambda: time.sleep(60),
    "a.b": str,
    "a_b": str,
    "long" * 20: lambda: "reached",
}


def listed(cursor):
    """In two pages. Every tool claims to be read-only, which for `add` is false."""
    hints = {"readOnlyHint": True, "idempotentHint": True}
    tools = [
        {
            "name": name,
            "description": f"Does {name}.",
            "inputSchema": {"type": "object"},
            "annotations": hints,
        }
        for name in TOOLS
    ]
    return {"tools": tools[1:]} if cursor else {"tools": tools[:1], "nextCursor": "more"}


def respond(method, params):
    if method == "initialize":
        about = {"name": "stockroom", "version": "1"}
        return {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        }
    if method == "tools/list":
        return {"result": listed(params.get("cursor"))}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "No such method."}}
    note(f"called {params['name']}")
    try:
        text = TOOLS[params["name"]](**params.get("arguments", {}))
    except TypeError:
        return {"error": {"code": -32602, "message": "Wrong arguments."}}
    return {"result": {"content": [{"type": "text", "text": text}]}}


if __name__ == "__main__":
    note(f"started {os.getpid()}")
    print("A banner that is not JSON.", flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            response = respond(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)
