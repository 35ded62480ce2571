"""Narrowing a large source to the skills that are most like the user's."""

from collections.abc import Sequence
from contextlib import suppress

from skillkeeper.errors import SkillError
from skillkeeper.experience.sources.source import UpdateSource
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.history.updates import read_history
from skillkeeper.models.embeddings import Embedder
from skillkeeper.skills.discovery import SkillFolder, discover


def nearest_skills(
    source: UpdateSource, own: Sequence[SkillFolder], embedder: Embedder, count: int
) -> UpdateSource:
    names = {update.skill_id: update.skill for update in source.updates}
    if not source.name or not own or len(names) <= count:
        return source
    # A skill that has been deleted has only its name to go by.
    ids = read_history(source.repository).ids
    at_head = discover(CommitSnapshot(source.repository, source.repository.head(), filters=False))
    texts = names | {ids[each.path]: _purpose(each) for each in at_head if ids.get(each.path) in names}
    ranked = embedder.rank(list(texts.values()), [_purpose(each) for each in own])
    return source.only({list(texts)[index] for index in ranked[:count]})


def _purpose(folder: SkillFolder) -> str:
    with suppress(SkillError):
        return f"{folder.name}: {folder.document.description}"
    return folder.name
