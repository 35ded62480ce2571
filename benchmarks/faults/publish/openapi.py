"""Checks our requests, and the fields that we read from replies, against GitHub's OpenAPI description.

    python -m benchmarks.faults.publish.openapi PATH/api.github.com.json

The file is in the npm package @octokit/openapi. Needs gitea on PATH. Exits 1 on any mismatch.
"""

import argparse
import ast
import inspect
import json
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

from skillkeeper.forge import github
from skillkeeper.forge.transport import Transport
from support.github_project import Project, quick_gitea

from .__main__ import SIGNED, gitea_program, publish_here
from .description import Description
from .story import Story, breaches, steps_of


class Watched(dict):
    """A reply that notes each field that is read, and whether its absence would be an error."""

    def __init__(self, fields, note, route=()):
        super().__init__(fields)
        self._note, self._route = note, route

    def __getitem__(self, name):
        self._note((*self._route, name), True)
        return watched(super().__getitem__(name), self._note, (*self._route, name))

    def get(self, name, default=None):
        self._note((*self._route, name), False)
        return watched(super().get(name, default), self._note, (*self._route, name))


def watched(value, note, route=()):
    if isinstance(value, list):
        return [watched(each, note, route) for each in value]
    return Watched(value, note, route) if isinstance(value, dict) else value


class Observer:
    def __init__(self, description: Description) -> None:
        self.reads, self.lines, self._description = defaultdict(set), set(), description

    def around(self, send):
        def observed(transport, method, path, **options):
            self.lines |= {each.lineno for each in inspect.stack(0) if each.filename == github.__file__}
            headers, value = send(transport, method, path, **options)
            reads = self.reads[self._description.operation(method, path)]
            return headers, watched(value, lambda *read: reads.add(read))

        return observed


def requests_of_a_story(folder: Path) -> list:
    with quick_gitea(gitea_program()) as gitea:
        story, requests = Story(project := Project(gitea, folder, SIGNED), is_signed=True), []
        for step in steps_of(0):
            requests += publish_here(project, project.results(*getattr(story, step)().records))
            if step == "open":
                remark = {"path": "skills/parcels/SKILL.md", "body": "Why here?", "new_position": 1}
                project.api("POST", "/pulls/1/reviews", event="COMMENT", body="Hm.", comments=[remark])
        assert not (found := breaches(story, set())), found
    return [each for each in requests if each.is_api]


def never_asked(lines_seen: set[int]) -> set[str]:
    functions = (n for n in ast.walk(ast.parse(inspect.getsource(github))) if isinstance(n, ast.FunctionDef))
    asking = (each for each in functions if "self._api." in ast.unparse(each))
    return {each.name for each in asking if lines_seen.isdisjoint(range(each.lineno, each.end_lineno + 1))}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("description", type=Path)
    description = Description(json.loads(parser.parse_args().description.read_text()))
    observer = Observer(description)
    with (
        tempfile.TemporaryDirectory(prefix="faults-") as folder,
        patch.object(Transport, "_send", observer.around(Transport._send)),
    ):
        os.environ["SKILLKEEPER_CACHE"] = f"{folder}/cache"
        requests = requests_of_a_story(Path(folder))
    faults = {f"Forge.{name} was never called" for name in never_asked(observer.lines)}
    faults |= {fault for request in requests for fault in description.faults_of(request)}
    for operation, reads in sorted(each for each in observer.reads.items() if each[0]):
        faults |= {fault for read in reads for fault in description.faults_of_read(operation, *read, reads)}
        nullable = {".".join(route) for route, _ in reads if description.is_nullable(operation, route)}
        print(*operation, f"(may be null: {', '.join(sorted(nullable))})" if nullable else "")
    fields = sum(len({route for route, _ in reads}) for reads in observer.reads.values())
    print(*sorted(faults), sep="\n")
    print(
        f"{len(requests)} requests of {len(observer.reads)} kinds, {fields} fields read: {len(faults)} faults"
    )
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
