"""One pass over one repository's first parents."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from skillkeeper.git.repository import Repository
from skillkeeper.git.trees import Focus, Trees
from skillkeeper.git.walk import Commit, first_parents, reading_history
from skillkeeper.history.blobs import Blobs, declared_name
from skillkeeper.history.kinds import ClassifiedChange, Classifier
from skillkeeper.history.lineage import Lineage, SkillChange
from skillkeeper.history.messages import bot_folders
from skillkeeper.history.records import History, Update
from skillkeeper.history.reverts import Reverts
from skillkeeper.history.store import RepositoryHistory
from skillkeeper.history.versions import Versions
from skillkeeper.redaction import redacted
from skillkeeper.skills.layout import ROOT, SKILL_FILE, component_of, is_eval_file, is_skill_file

LONG_HISTORY, LOOK_EVERY = 1000, 100  # commits
FORMAT_PUBLISHED = 1759276800  # 2025-10-01: Agent Skills came out that month


class HistoryReader:
    def __init__(self, repository: Repository) -> None:
        self._blobs = Blobs(repository)
        self._trees = Trees(repository)
        self._lineage = Lineage(Versions(self._trees, self._blobs))
        self._repository = repository
        self._classifier = Classifier(self._blobs)
        self._reverts = Reverts()
        self._latest: dict[str, SkillChange] = {}

    def read(self, tip: str) -> RepositoryHistory:
        with reading_history(self._repository):
            return RepositoryHistory(self._read(tip), self._lineage.submodules, sorted(self._blobs.missing))

    def _read(self, tip: str) -> History:
        commits = reversed(list(self._commits_since_skills(tip)))
        updates = [update for commit in commits for update in self._updates(commit)]
        text, reverted = self._blobs.text, self._reverts.reverted()
        names = {skill: declared_name(text(step.files[SKILL_FILE])) for skill, step in self._latest.items()}
        folders = {
            skill: self._folder_name(step.folder, names[skill]) for skill, step in self._latest.items()
        }
        finished = (
            replace(each, skill=folders[each.skill_id], reverted=(each.skill_id, each.commit) in reverted)
            for each in updates
        )
        ids = {folder: version.skill_id for folder, version in self._lineage.skills.items()}
        return History(tuple(finished), ids, names)

    def _commits_since_skills(self, tip: str) -> Iterator[Commit]:
        """Newest first. A product's long history stops where it has no skill and the format did not exist."""
        for depth, commit in enumerate(first_parents(self._repository, tip)):
            worth_a_look = (
                depth >= LONG_HISTORY and depth % LOOK_EVERY == 0 and commit.time < FORMAT_PUBLISHED
            )
            if worth_a_look and not self._has_skill_file(commit):
                return
            yield commit

    def _has_skill_file(self, commit: Commit) -> bool:
        found = self._trees.changes(None, commit.tree, focus=Focus((), SKILL_FILE.encode()))
        return any(is_skill_file(change.path) for change in found)

    def _updates(self, commit: Commit) -> list[Update]:
        steps = self._lineage.advance(commit.tree)
        if not steps:
            return []
        self._latest.update((step.skill_id, step) for step in steps)
        bots = bot_folders(self._repository, commit, [step.folder for step in steps])
        findings = sorted(self._classifier.classify(steps), key=lambda finding: finding.step.folder)
        for finding in findings:
            self._reverts.note(commit.id, finding)
        return [_update(commit, finding, finding.step.folder in bots) for finding in findings]

    def _folder_name(self, folder: str, declared: str) -> str:
        return (declared or self._repository.root.name) if folder == ROOT else posixpath.basename(folder)


def _update(commit: Commit, finding: ClassifiedChange, by_bot: bool) -> Update:
    step = finding.step
    paths = [change.path for change in step.changes] if step.event == "changed" else step.files
    return Update(
        skill_id=step.skill_id,
        skill="",  # known only at the end
        path=step.folder,
        commit=commit.id,
        kind=finding.kind,
        components=tuple(sorted({component_of(path) for path in paths if not is_eval_file(path)})),
        time=commit.time,
        subject=_subject(commit.message),
        moved_from=step.moved_from,
        by_bot=by_bot,
        unread=finding.unread,
        files=tuple(finding.edits) if finding.kind == "substantive" else (),
        swept=finding.swept if finding.kind == "substantive" else (),
    )


def _subject(message: str) -> str:
    """It is redacted where it is sent, by when half a secret could not be recognised."""
    line = message.strip().partition("\n")[0]
    return redacted(line)[:200] if len(line) > 200 else line
