"""The work that every tool is given: one skill, its cases and its references."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.skills.cases import Case
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.document import FRONT_MATTER
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill, write_files

from .loopback import Json


@dataclass(frozen=True)
class Suite:
    name: str
    files: Mapping[str, bytes]
    """The skill's folder, with its evals."""
    references: Mapping[str, str] = field(default_factory=dict)

    def commit_to(self, root: Path) -> tuple[Skill, tuple[Case, ...]]:
        """Makes a repository of it, and reads that back as `evolve` will."""
        write_files(root / "skills" / self.name, self.files)
        write_files(root, {path: text.encode() for path, text in self.references.items()})
        author = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
        for command in (("init", "-b", "main"), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Add it")):
            subprocess.run(["git", *author, *command], cwd=root, check=True, capture_output=True)
        repository = Repository(root)
        (folder,) = discover(CommitSnapshot(repository, repository.head()))
        return folder.load(), load_cases(folder)


def eval_file(name: str, entries: Sequence[Json]) -> dict[str, bytes]:
    return {"evals/evals.json": json.dumps({"skill_name": name, "evals": entries}, indent=1).encode()}


def body_of(skill: Skill) -> str:
    return FRONT_MATTER.sub("", skill.document.text)


def with_body(skill: Skill, body: str) -> Skill:
    """The rivals edit plain text, so the front matter is kept for them."""
    front_matter = skill.document.text.removesuffix(body_of(skill))
    return replace(skill, files={**skill.files, SKILL_FILE: (front_matter + body).encode(errors="replace")})
