"""Repositories of our own in the cache folder. They are bare, so nothing in them is ever checked out."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

import pygit2

from skillkeeper.cache.folder import remove, writable
from skillkeeper.cache.seals import is_intact, seal
from skillkeeper.cache.use import hold, locked
from skillkeeper.errors import OutsideError
from skillkeeper.git.commits import BOT_EMAIL, BOT_NAME, tree_with
from skillkeeper.git.repository import Repository
from skillkeeper.progress import waiting
from skillkeeper.records import digest

_TIP = "refs/heads/mirrored"


def fetched_mirror(url: str, ref: str = "HEAD") -> Repository:
    """One branch or tag of `url`. After the first time, only new commits are fetched."""
    # The URL may hold a login, so it is not stored as a remote. `ext::` and its like would run a command.
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow")
    protocols = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
    with (
        _mirror(url if ref == "HEAD" else f"{url} {ref}") as mirror,
        waiting("fetching a repository's history"),
    ):
        mirror.git("fetch", *options, "--", url, f"+{ref}:{_TIP}", env=protocols)
    return mirror


def built_mirror(
    name: str, versions: Iterable[tuple[Mapping[str, bytes], str, datetime]]
) -> tuple[Repository, list[str]]:
    """A commit for each version's files, message and time, oldest first."""
    commits = list[str]()
    with _mirror(name) as mirror:
        for files, message, at in versions:
            author = pygit2.Signature(BOT_NAME, BOT_EMAIL, int(at.timestamp()), 0)
            tree = tree_with(mirror.objects, None, files)
            commits.append(
                str(mirror.objects.create_commit(None, author, author, message, tree, [*commits[-1:]]))
            )
        for tip in commits[-1:]:
            mirror.objects.references.create(_TIP, tip, force=True)
    return mirror, commits


@contextmanager
def _mirror(name: str) -> Iterator[Repository]:
    """For writing to. One that is damaged starts again from nothing."""
    hold(folder := writable("sources") / digest(name))
    with locked(f"source-{folder.name}", "another fetch of the same repository"):
        try:
            if not is_intact(folder):
                remove(folder)
                settings = pygit2.init_repository(folder, bare=True, initial_head=_TIP).config
                # Packing in the background would change the files after they are sealed.
                settings["gc.autoDetach"] = settings["maintenance.autoDetach"] = False
                seal(folder)
            yield Repository(folder)
        except pygit2.GitError as error:
            raise OutsideError(f"{folder} cannot be written: {error}.", "Make room there.") from error
        seal(folder)
