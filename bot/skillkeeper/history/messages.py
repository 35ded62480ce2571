"""What commit messages say about an update: why it was made, and whether the bot made it."""

import re
from collections.abc import Iterable

from skillkeeper.git.repository import Repository
from skillkeeper.git.trees import Trees
from skillkeeper.git.walk import Commit, merged_commits, read_commit
from skillkeeper.skills.layout import prefix_of

# A squash indents or bullets the messages that it folds in.
_BOT_MESSAGE = re.compile(r"^[ \t*-]*(skillkeeper\(.+\): |Skillkeeper-(?:Round|Fix):)", re.MULTILINE)
_BOT_MERGE = re.compile(r"Merge (?:(?! into ).)*skillkeeper/skill/")


def bot_folders(repository: Repository, commit: Commit, folders: list[str]) -> set[str]:
    """Those of the folders whose change in this commit holds work of the bot's."""
    if _BOT_MESSAGE.search(commit.message) or (len(commit.parents) > 1 and _BOT_MERGE.match(commit.message)):
        return set(folders)
    bots = [merged for merged in merged_commits(repository, commit) if _BOT_MESSAGE.search(merged.message)]
    return {
        folder for folder in folders for merged in bots if _touches(repository, merged, [prefix_of(folder)])
    }


def messages_for(repository: Repository, commit_id: str, files: list[str]) -> list[str]:
    """The commit's message or, for a merge, those of the merged commits that touch the files."""
    commit = read_commit(repository, commit_id)
    merged = [each for each in merged_commits(repository, commit) if len(each.parents) < 2]
    return [each.message for each in merged if _touches(repository, each, files)] or [commit.message]


def _touches(repository: Repository, commit: Commit, paths: Iterable[str]) -> bool:
    earlier, later = Trees(repository), Trees(repository)
    before = read_commit(repository, commit.parents[0]).tree if commit.parents else None
    return any(earlier.find(before, path) != later.find(commit.tree, path) for path in paths)
