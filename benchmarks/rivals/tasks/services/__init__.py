"""Requests for eight search services, from the Berkeley Function Calling Leaderboard's `live_multiple`."""

import json
import re
import shlex
from collections import Counter
from itertools import product
from pathlib import Path

from ...loopback import Json
from ..source import Material, Question, archive, data_file
from .search import REQUEST_FILE, line_for, plain

SERVICES = {
    "events": "Events_3_FindEvents",
    "movies": "Movies_3_FindMovies",
    "music": "Music_3_LookupMusic",
    "weather": "Weather_1_GetWeather",
    "salons": "Services_1_FindProvider",
    "attractions": "Travel_1_FindAttractions",
    "therapists": "Services_4_FindProvider",
    "homes": "Homes_2_FindHomeByArea",
}
LONGEST_REQUEST, MOST_OF_A_SERVICE = 250, 30

_FILE = "BFCL_v4_live_multiple.json"
_REQUESTS = (_FILE, "fd8ccfad4d911420d0e3341dbe2fff77d1d341da934248b9bb2bda24ab3a10c8")
_ANSWERS = (f"possible_answer/{_FILE}", "97e90d59c5bd76c55a2920ce93e5566e9046307d3f558578f085f9d3a56c3084")


def read(data: Path) -> Material:
    rows, answers = ([*map(json.loads, data_file(data, *e).splitlines())] for e in (_REQUESTS, _ANSWERS))
    calls = {each["id"]: each["ground_truth"][0] for each in answers}
    questions, documents = [], {}
    for service, function in SERVICES.items():
        own = [row for row in rows if function in calls[row["id"]] and len(row["question"][0]) == 1]
        # BFCL words a function's document anew for many requests, and a skill can follow only one.
        wordings = Counter(json.dumps(f) for row in own for f in row["function"] if f["name"] == function)
        documents[service] = json.loads(wordings.most_common(1)[0][0])
        by_text = {row["question"][0][0]["content"]: row["id"] for row in own}
        questions += [
            question(service, name, text, calls[name][function])
            for text, name in by_text.items()
            if is_fair(text, calls[name][function], documents[service]["parameters"])
        ][:MOST_OF_A_SERVICE]
    schemas = json.dumps({service: each["parameters"] for service, each in documents.items()})
    script = archive(Path(__file__).with_name("search.py"), {"services.json": schemas.encode()})
    return Material(questions, {"search.pyz": script}, reference(documents))


def is_fair(text: str, accepted: Json, schema: Json) -> bool:
    """Whether the request is short, and its published answer can be reached from it and the one document."""

    def can_be_given(name: str, value: object) -> bool:
        if name not in schema["properties"]:
            return False
        if name in ("city", "location", "area"):
            return "," in str(value)
        if name == "date":
            return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", str(value))) and str(value)[:4] in text
        return plain(value) in map(plain, schema["properties"][name].get("enum", [value]))

    needed = {name: values for name, values in accepted.items() if "" not in values}
    return (
        len(text) <= LONGEST_REQUEST
        and needed.keys() >= {*schema["required"]}
        and all(any(can_be_given(name, value) for value in values) for name, values in needed.items())
    )


def question(service: str, name: str, text: str, accepted: Json) -> Question:
    """`accepted` has each parameter's right values. An empty one means that it may be left out."""
    lines = {
        line_for(service, {key: value for key, value in zip(accepted, values, strict=True) if value != ""})
        for values in product(*accepted.values())
    }
    check = shlex.join(["grep", "-qxF", *(f"-e{line}" for line in sorted(lines, key=lambda e: (len(e), e)))])
    call = " ".join([service, *(f"{key}='{vs[0]}'" for key, vs in accepted.items() if "" not in vs)])
    assertion = {"type": "command", "value": f"{check} {REQUEST_FILE}"}
    return Question(name, text, f"the call `{call}`", assertion, kind=service)


def reference(documents: Json) -> str:
    lines = ["# search.pyz", "", "    search.pyz SERVICE name='value' ..."]
    for service, document in documents.items():
        lines += ["", f"## {service}", document["description"]]
        for name, each in document["parameters"]["properties"].items():
            need = "required" if name in document["parameters"]["required"] else "optional"
            values = f" One of: {', '.join(each['enum'])}." if "enum" in each else ""
            lines.append(f"- {name} ({each['type']}, {need}): {each['description']}{values}")
    return "\n".join(lines) + "\n"
