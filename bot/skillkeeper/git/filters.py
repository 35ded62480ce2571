"""Turning a blob into the file that git checks out, and back. Git itself does the work."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pygit2

from skillkeeper.errors import OutsideError, SkillError
from skillkeeper.git.attributes import RULES_FILE, Attributes
from skillkeeper.git.repository import Repository

MAX_POINTER_BYTES = 1024

_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*"
)
_ENCRYPTS = re.compile(r"(?i)crypt|sops|secret|vault|gpg|\bage(nix)?\b")
# One machine's taste in line ends is no part of a skill, which must be the same on every machine.
_ANY_MACHINE = {"core.autocrlf": "false", "core.eol": "lf", "core.safecrlf": "false"}


class UnfilteredError(SkillError):
    """A file is here only in the form in which git stores it."""


class Pointer(NamedTuple):
    """What Git LFS commits in place of a file."""

    id: str
    size: int


def pointer_in(content: bytes | memoryview) -> Pointer | None:
    found = _POINTER.fullmatch(content) if len(content) <= MAX_POINTER_BYTES else None
    return Pointer(found[1].decode(), int(found[2])) if found else None


def encrypts(driver: str) -> bool:
    return _ENCRYPTS.search(driver) is not None


def usable(attributes: Attributes, path: str, content: bytes) -> bytes:
    """`content`, unless it only stands for the file."""
    if pointer_in(content) and attributes.of(path).driver:
        raise UnfilteredError(
            f"{path} is a Git LFS pointer, not the file itself.",
            "Run `git lfs install` and `git lfs pull`; in GitHub Actions, check out with `lfs: true`.",
        )
    if content.startswith(b"\0GITCRYPT\0"):
        raise UnfilteredError(f"{path} is encrypted.", "Run `git-crypt unlock`.")
    return content


def smudged(attributes: Attributes, path: str, blob: pygit2.Blob) -> bytes:
    conversion, repository = attributes.of(path), attributes.repository
    if not conversion.changes_checkout:
        return blob.data
    if (pointer := pointer_in(blob.data)) and (content := _on_disk(repository, path, pointer)) is not None:
        return content
    _require_driver(attributes, path)
    content = _through(attributes, path, "smudge", "cat-file", "--filters", f"--path={path}", str(blob.id))
    return usable(attributes, path, content)


def cleaned(repository: Repository, commit: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The blobs to commit on top of `commit`, so that these files are checked out."""
    tree = repository.objects[commit].peel(pygit2.Tree)

    def blob_at(path: str) -> pygit2.Blob | None:
        found = tree[path] if path in tree else None  # noqa: SIM401 - a tree has no `get`
        return found if isinstance(found, pygit2.Blob) else None

    homes = {path[: slash.end()] for path in files for slash in re.finditer("^|/", path)}
    rules = {home + RULES_FILE: blob.data for home in homes if (blob := blob_at(home + RULES_FILE))}
    attributes = Attributes(repository, files, rules)
    return {path: _cleaned(attributes, path, content, blob_at(path)) for path, content in files.items()}


def lfs_objects(repository: Repository, commits: Iterable[str]) -> list[str]:
    """The ids of the Git LFS objects that these commits bring in, which must be pushed with them."""
    found = (repository.objects[each].peel(pygit2.Commit) for each in commits)
    deltas = (delta for each in found for delta in each.parents[0].tree.diff_to_tree(each.tree).deltas)
    blobs = (repository.objects.get(delta.new_file.id) for delta in deltas)
    pointers = (pointer_in(blob.data) for blob in blobs if isinstance(blob, pygit2.Blob))
    return sorted({pointer.id for pointer in pointers if pointer})


def _cleaned(attributes: Attributes, path: str, content: bytes, old: pygit2.Blob | None) -> bytes:
    conversion = attributes.of(path)
    # Line ends that are committed as CRLF stay so, or one edit would rewrite every line.
    keeps_crlf = old is not None and b"\r\n" in old.data
    if not conversion.rewrites and (keeps_crlf or b"\r\n" not in content or conversion.text in ("", "unset")):
        return content
    if old is not None and content == smudged(attributes, path, old):
        return old.data
    _require_driver(attributes, path)
    made = _through(
        attributes, path, "clean", "hash-object", "-w", "--stdin", f"--path={path}", given=content
    )
    blob = attributes.repository.objects[made.decode().strip()].peel(pygit2.Blob).data
    lost_crlf = keeps_crlf and not conversion.driver and b"\r" not in blob
    return blob.replace(b"\n", b"\r\n") if lost_crlf else blob


def _through(attributes: Attributes, path: str, way: str, *arguments: str, given: bytes = b"") -> bytes:
    repository, driver = attributes.repository, attributes.of(path).driver
    # Unless a filter is required, git answers its failure with the unfiltered content.
    required = {f"filter.{driver}.required": "true"} if _has_command(repository, driver, way) else {}
    try:
        env = attributes.env_for(path)
        return repository.git(*arguments, env=env, settings=_ANY_MACHINE | required, given=given)
    except OutsideError as error:
        raise UnfilteredError(
            f"Git could not convert {path}: {error.cause.partition(': ')[2][:300]}",
            f"Repair the filter `{driver}`, or fetch what it needs." if driver else f"Correct {RULES_FILE}.",
        ) from error


def _require_driver(attributes: Attributes, path: str) -> None:
    """Without it, only a pointer or a notebook shows whether the stored form is the file itself."""
    driver = attributes.of(path).driver
    is_set_up = any(_has_command(attributes.repository, driver, way) for way in ("clean", "smudge"))
    if driver not in ("", "lfs") and not is_set_up and not path.endswith(".ipynb"):
        raise UnfilteredError(
            f"{path} needs the git filter `{driver}`, which is not set up in this clone.",
            f"Set it up or, if the file is usable as stored, run `git config filter.{driver}.clean cat`.",
        )


def _has_command(repository: Repository, driver: str, way: str) -> bool:
    return bool(driver) and any(repository.setting(f"filter.{driver}.{key}") for key in (way, "process"))


def _on_disk(repository: Repository, path: str, pointer: Pointer) -> bytes | None:
    """A file that is checked out needs neither git-lfs nor a download."""
    file = repository.root / path
    if not file.is_file() or file.stat().st_size != pointer.size:
        return None
    content = file.read_bytes()
    return content if hashlib.sha256(content).hexdigest() == pointer.id else None
