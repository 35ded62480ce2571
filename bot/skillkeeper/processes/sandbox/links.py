"""Mounts where nothing can be mounted: the same layout, made of links beside the workspace."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillkeeper.processes.sandbox.terms import Mounts


@dataclass(frozen=True)
class Linked:
    """What a sandbox that is not ours must be told."""

    readable: tuple[Path, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    aliases: dict[Path, str] = field(default_factory=dict)
    """The names that these folders have under bubblewrap."""


def link_beside(workspace: Path, mounts: Mounts, further_path: str) -> Linked:
    """The skill must already be at its place there."""
    if not mounts.folders:
        return Linked()
    root = workspace.resolve().parent
    skill = Path(f"{root}{mounts.skill_at}")
    for inside, folder in mounts.folders.items():
        _graft(folder, Path(f"{root}{inside}"), skill)
    aliases = {folder: inside for inside, folder in mounts.folders.items()}
    aliases |= {Path(f"{root}{inside}"): inside for inside in mounts.folders}
    return Linked((root, *mounts.readable), mounts.env(further_path, root), aliases)


def _graft(source: Path, place: Path, skill: Path) -> None:
    if place in skill.parents:
        for entry in source.iterdir():
            _graft(entry, place / entry.name, skill)
    elif not os.path.lexists(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            place.symlink_to(source)
