"""Building commits from trees, and moving branches. The user's files, index and HEAD are never involved."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode

from skillkeeper.errors import UsageError
from skillkeeper.git.repository import Repository

BOT_NAME = "skillkeeper[bot]"
BOT_EMAIL = "bot@skillkeeper.invalid"


def commit_files(
    repository: Repository,
    parents: Sequence[str],
    files: Mapping[str, bytes],
    message: str,
    at: datetime,
    executables: Set[str] = frozenset(),
) -> str:
    """The first parent's tree with `files` written over it. The same arguments give the same commit."""
    objects = repository.objects
    base = objects[parents[0]].peel(pygit2.Tree) if parents else None
    bot = pygit2.Signature(BOT_NAME, BOT_EMAIL, int(at.timestamp()), 0)
    tree = tree_with(objects, base, files, executables)
    return str(objects.create_commit(None, bot, bot, message, tree, list(parents)))


def tree_with(
    objects: pygit2.Repository,
    base: pygit2.Tree | None,
    files: Mapping[str, bytes],
    executables: Set[str] = frozenset(),
) -> pygit2.Oid:
    """A file keeps its mode, unless it is among `executables`."""
    builder = objects.TreeBuilder() if base is None else objects.TreeBuilder(base)
    folders: dict[str, dict[str, bytes]] = defaultdict(dict)
    for path, content in files.items():
        name, _, rest = path.partition("/")
        if rest:
            folders[name][rest] = content
        else:
            old = builder.get(name)
            mode = FileMode.BLOB if old is None else old.filemode
            builder.insert(
                name, objects.create_blob(content), FileMode.BLOB_EXECUTABLE if name in executables else mode
            )
    for name, inner in folders.items():
        old = builder.get(name)
        within = {path.partition("/")[2] for path in executables if path.startswith(f"{name}/")}
        tree = tree_with(objects, None if old is None else old.peel(pygit2.Tree), inner, within)
        builder.insert(name, tree, FileMode.TREE)
    return builder.write()


def files_under(repository: Repository, commit: str, folder: str = "") -> Iterator[tuple[str, bytes]]:
    return ((path, content_of(repository, blob)) for path, blob in blob_ids(repository, commit, folder))


def blob_ids(repository: Repository, commit: str, folder: str = "") -> Iterator[tuple[str, str]]:
    """Each file's path, and the id of its content."""
    root = repository.objects[commit].peel(pygit2.Tree)
    if not folder:
        yield from _walk(root, None, "")
    elif folder in root and isinstance(inner := root[folder], pygit2.Tree):
        yield from _walk(inner, None, f"{folder}/")


def files_missing_from(repository: Repository, commit: str | None, others: Sequence[str]) -> dict[str, bytes]:
    """The files of `others` at paths that `commit` does not have."""
    objects = repository.objects
    known = objects[commit].peel(pygit2.Tree) if commit else None
    found = (each for other in others for each in _walk(objects[other].peel(pygit2.Tree), known, ""))
    return {path: content_of(repository, blob) for path, blob in found}


def _walk(tree: pygit2.Tree, known: pygit2.Tree | None, prefix: str) -> Iterator[tuple[str, str]]:
    for entry in tree:
        name = entry.name or ""
        twin = known[name] if known is not None and name in known else None
        if isinstance(entry, pygit2.Blob) and twin is None:
            yield f"{prefix}{name}", str(entry.id)
        elif isinstance(entry, pygit2.Tree) and (twin is None or twin.id != entry.id):
            yield from _walk(entry, twin if isinstance(twin, pygit2.Tree) else None, f"{prefix}{name}/")


def content_of(repository: Repository, blob: str) -> bytes:
    return repository.objects[blob].peel(pygit2.Blob).data


def has_path(repository: Repository, commit: str, path: str) -> bool:
    return path in repository.objects[commit].peel(pygit2.Tree)


def move_branch(repository: Repository, branch: str, to: str, expected: str | None) -> None:
    """Fails if another process moved the branch since `expected` was read."""
    existing = repository.objects.branches.local.get(branch)
    if existing is not None and existing.is_checked_out():
        raise UsageError(
            f"The branch {branch} is checked out, so it was not moved.", "Switch to another branch."
        )
    repository.git("update-ref", f"refs/heads/{branch}", to, expected or "")


def delete_branch(repository: Repository, branch: str, expected: str) -> bool:
    """One that is checked out stays."""
    if repository.objects.branches.local[branch].is_checked_out():
        return False
    repository.git("update-ref", "-d", f"refs/heads/{branch}", expected)
    return True


def contains(repository: Repository, commit: str, ancestor: str) -> bool:
    return commit == ancestor or repository.objects.descendant_of(commit, ancestor)


def has_human_commits(repository: Repository, tip: str, since: str) -> bool:
    walker = repository.objects.walk(tip)
    walker.hide(since)
    return not all(map(_is_ours, walker))


def _is_ours(commit: pygit2.Commit) -> bool:
    """Amending or rebasing changes the committer. GitHub is the committer of what it signs for an app."""
    is_signed = commit.committer.email == "noreply@github.com" or commit.committer.name.startswith("GitHub")
    has_trailer = any(f"\nSkillkeeper-{key}: " in commit.message for key in ("Round", "Draft", "Fix"))
    by_app = is_signed and commit.author.name.endswith("[bot]") and has_trailer
    return commit.committer.email == BOT_EMAIL or by_app


class Described(NamedTuple):
    parent: str
    parent_tree: str
    message: str
    files: dict[str, tuple[int, bytes]]
    """The mode and content of each file that it writes."""


def describe_commit(repository: Repository, commit: str) -> Described:
    found = repository.objects[commit].peel(pygit2.Commit)
    written = (delta.new_file for delta in found.parents[0].tree.diff_to_tree(found.tree).deltas)
    files = {
        each.path: (int(each.mode), repository.objects[each.id].peel(pygit2.Blob).data) for each in written
    }
    return Described(str(found.parent_ids[0]), str(found.parents[0].tree_id), found.message, files)


def names_in(repository: Repository, commit: str, folder: str) -> list[str]:
    root = repository.objects[commit].peel(pygit2.Tree)
    return [entry.name or "" for entry in root[folder].peel(pygit2.Tree)] if folder in root else []


def patch_of(path: str, before: bytes | None, after: bytes | None) -> str:
    patch = pygit2.Patch.create_from(before, after, old_as_path=path, new_as_path=path)
    return patch.data.decode(errors="replace")


def start_repository(folder: Path, message: str) -> None:
    """A new repository, with all that is in the folder committed."""
    pygit2.init_repository(folder, initial_head="main")
    commit_folder(folder, message)


def commit_folder(folder: Path, message: str) -> None:
    """Only for a repository that we started. It is the project's commit, and no proposal of the bot's."""
    objects, author = pygit2.Repository(folder), pygit2.Signature("Skillkeeper", "demo@skillkeeper.invalid")
    objects.index.add_all()
    objects.index.write()
    parents = [] if objects.head_is_unborn else [objects.head.target]
    objects.create_commit("HEAD", author, author, message, objects.index.write_tree(), parents)
