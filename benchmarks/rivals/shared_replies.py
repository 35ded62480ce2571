"""Ablations of one seed share the optimiser's reply to a request, so they differ only where they must."""

import json
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.cache import write_atomically
from skillkeeper.records import digest

from .loopback import Json
from .meter import Model


@dataclass(frozen=True)
class SharedReplies:
    model: Model
    folder: Path

    def __call__(self, request: Json) -> Json:
        if not (file := self.folder / digest(request)).exists():
            write_atomically(file, json.dumps(self.model(request)).encode())
        return json.loads(file.read_bytes())
