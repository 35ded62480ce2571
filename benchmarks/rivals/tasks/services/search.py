"""Takes a request for a search service, and files it. It runs from an archive that holds their schemas."""

import json
import re
import sys
import zipfile
from pathlib import Path

REQUEST_FILE = "request.txt"


def plain(value: object) -> str:
    """As in BFCL's checker, case, spaces and some punctuation do not count."""
    return re.sub(r"[ ,./\-_*^]", "", str(value)).lower()


def line_for(service: str, given: dict[str, object]) -> str:
    return " ".join([service, *(f"{name}={plain(value)}" for name, value in sorted(given.items()))])


def checked(services: dict, service: str = "", *arguments: str) -> str:
    if service not in services or not all("=" in each for each in arguments):
        sys.exit(f"usage: search.pyz SERVICE name='value' ..., with one of: {' '.join(services)}")
    given, known = dict(each.split("=", 1) for each in arguments), services[service]["properties"]
    for name, value in given.items():
        if name not in known:
            sys.exit(f"{name} is not one of: {' '.join(known)}")
        if plain(value) not in map(plain, allowed := known[name].get("enum", [value])):
            sys.exit(f"{name} must be one of: {', '.join(allowed)}")
    if missing := [name for name in services[service]["required"] if name not in given]:
        sys.exit(f"missing: {' '.join(missing)}")
    return line_for(service, given)


if __name__ == "__main__":
    schemas = json.loads(zipfile.Path(sys.argv[0], "services.json").read_text())
    Path(REQUEST_FILE).write_text(checked(schemas, *sys.argv[1:]) + "\n")
    print("Sent.")
