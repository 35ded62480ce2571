"""From what the user typed to a source."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.experience.sources.archives import ArchiveError
from skillkeeper.experience.sources.clawhub import ClawHubSkill, WithheldError
from skillkeeper.experience.sources.source import UpdateSource, newest_of_each_first
from skillkeeper.git.mirrors import built_mirror, fetched_mirror
from skillkeeper.git.remote import address_in, address_of
from skillkeeper.git.repository import Repository
from skillkeeper.history.diffs import distillable
from skillkeeper.history.updates import read_history
from skillkeeper.progress import in_turn

_CLAWHUB = re.compile(r"clawhub:(?:@?(?P<owner>\w[\w.-]*)/)?(?P<slug>\w[\w.-]*)")
_GIT_URL = re.compile(r"(?P<url>(?:\w+://|[\w.-]+@[\w.-]+:).+?)(?:/(?:tree|blob)/(?P<page>.+?))?/?")
_ON_GITHUB = re.compile(r"(?:github\.com/)?(?P<repo>\w[\w-]*/[\w.-]+)(?:/(?P<path>.*))?")


def open_source(given: str, cwd: Path, home: Repository) -> UpdateSource:
    if (folder := cwd / Path(given).expanduser()).is_dir():
        return _checkout(folder, home)
    if found := _CLAWHUB.fullmatch(given):
        return _on_clawhub(ClawHubSkill(found["slug"], found["owner"]))
    if found := _GIT_URL.fullmatch(given):
        return _on_page(found["url"], unquote(found["page"] or "HEAD"))
    if (found := _ON_GITHUB.fullmatch(given)) and not (cwd / given.partition("/")[0]).is_dir():
        return _on_github(found["repo"], found["path"] or "")
    raise UsageError(
        f"`{given}` is not a source.", "Give a folder, a git URL, OWNER/REPO[/PATH] or clawhub:SLUG."
    )


def _checkout(folder: Path, home: Repository) -> UpdateSource:
    repository = Repository(folder)
    address = address_of(repository, "origin")
    name = "" if repository.root == home.root else address.url if address else repository.root.name
    return _source(repository, folder.resolve().relative_to(repository.root.resolve()).as_posix(), name)


def _on_github(repo: str, path: str) -> UpdateSource:
    return _at_url(f"{os.environ.get('GITHUB_SERVER_URL') or 'https://github.com'}/{repo}", path)


def _on_page(url: str, page: str) -> UpdateSource:
    """`page` is a branch and a path. A branch's name may hold slashes, so only the server can part them."""
    parts, failures = page.split("/"), []
    for cut in range(1, len(parts) + 1):
        try:
            return _at_url(url, "/".join(parts[cut:]), "/".join(parts[:cut]))
        except OutsideError as error:
            failures.append(error)
    raise failures[0]


def _at_url(url: str, path: str, ref: str = "HEAD") -> UpdateSource:
    address = address_in(url)
    return _source(fetched_mirror(url, ref), path, address.url if address else PurePosixPath(url).name)


def _on_clawhub(skill: ClawHubSkill) -> UpdateSource:
    published = list(skill.versions())[::-1]
    if not published:
        handoff = skill.handoff()
        return _on_github(handoff.repo, handoff.path)
    kept, warnings = [], []

    def readable() -> Iterator[tuple[Mapping[str, bytes], str, datetime]]:
        for version in in_turn(f"downloading {skill.slug}", published, "version"):
            try:
                files = {f"{skill.slug}/{name}": content for name, content in skill.files(version).items()}
            except (WithheldError, ArchiveError) as error:
                warnings.append(f"Skipped {skill.slug} {version.version}. {error.cause}")
                continue
            kept.append(version.version)
            yield files, version.changelog.replace("\0", "") or version.version, version.created

    repository, commits = built_mirror(skill.page, readable())
    if not commits:
        raise UsageError(f"No version of `{skill.slug}` can be read. {warnings[-1]}", "Leave this skill out.")
    versions = dict(zip(commits, kept, strict=True))
    return replace(_source(repository, "", skill.page), versions=versions, warnings=tuple(warnings))


def _source(repository: Repository, path: str, name: str) -> UpdateSource:
    """`path` stands for the skills that are or were at or below it, each with its whole history."""
    history, folder = read_history(repository), path.removesuffix("SKILL.md")
    wanted = {
        update.skill_id for update in history.updates if PurePosixPath(update.path).is_relative_to(folder)
    }
    if not wanted:
        place = "/".join(part for part in (name or "this repository", path) if part not in ("", "."))
        raise UsageError(f"No skill has been committed in {place}.", "Check the path.")
    return UpdateSource(
        repository, newest_of_each_first(distillable(history)), name, warnings=history.warnings
    ).only(wanted)
