"""What a task reads from its public data."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from skillkeeper.errors import UsageError

from ..loopback import Json


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answer: str
    assertion: Json
    kind: str
    """Each split holds the kinds in the same proportions."""


@dataclass(frozen=True)
class Material:
    questions: list[Question]
    scripts: Mapping[str, bytes]
    reference: str


def data_file(data: Path, name: str, sha256: str) -> bytes:
    """The split ids and the answers hold for these exact files."""
    content = (data / name).read_bytes() if (data / name).is_file() else b""
    if hashlib.sha256(content).hexdigest() != sha256:
        raise UsageError(
            f"{data / name} is missing, or is not the published file.",
            "benchmarks/rivals/README.md says where to get it.",
        )
    return content


def archive(program: Path, data: Mapping[str, bytes]) -> bytes:
    """A script that Skillkeeper neither reads nor edits, since the rivals could not."""
    packed = BytesIO()
    with ZipFile(packed, "w") as zipped:
        for name, content in {"__main__.py": program.read_bytes(), **data}.items():
            zipped.writestr(ZipInfo(name), content)
    return packed.getvalue()
