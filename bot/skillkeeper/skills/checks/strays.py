"""Skills that agents miss because their file is not called SKILL.md."""

import posixpath
from collections.abc import Iterator, Sequence

from skillkeeper.config import Config
from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.checks.problems import Problem, SkillReport
from skillkeeper.skills.discovery import SkillFolder, is_included
from skillkeeper.skills.document import MAX_DOCUMENT_BYTES, parse_document
from skillkeeper.skills.layout import ROOT, SKILL_FILE, is_fixture, is_misnamed_skill_file, parent_of


def miscased_skill_files(
    snapshot: Snapshot, found: Sequence[SkillFolder], config: Config
) -> Iterator[SkillReport]:
    """Each as the skill that it would be."""
    holders = {each.path for each in found}
    inside_a_skill = tuple(f"{path}/" for path in holders - {ROOT})
    for path in snapshot.modes:
        name, folder = path.rpartition("/")[2], parent_of(path)
        if not is_misnamed_skill_file(path) or folder in holders:
            continue
        if path.startswith(inside_a_skill) or is_fixture(folder, holders):
            continue
        if is_included(posixpath.basename(folder), folder, config) and (declared := _name_in(snapshot, path)):
            message = f"Agents look for exactly {SKILL_FILE}, and miss this skill. Rename it with `git mv`."
            # Elsewhere it may be a page that a website serves under that name.
            is_certain = declared == posixpath.basename(folder) or parent_of(folder).endswith("skills")
            problem = Problem("file-name", "error" if is_certain else "warning", message, 1, name)
            yield SkillReport(posixpath.basename(folder), folder, "", 0, (problem,))


def _name_in(snapshot: Snapshot, path: str) -> str:
    """Empty if it does not describe a skill, as a manual's page about skills does not."""
    try:
        document = parse_document(snapshot.read(path, MAX_DOCUMENT_BYTES))
    except SkillError:
        return ""
    return document.name if document.description else ""
