"""ClawHub's public read API."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

import requests
from pydantic import Field, ValidationError
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from skillkeeper.cache import Cache
from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.experience.sources.archives import MAX_ARCHIVE_BYTES, ArchiveError, unpacked
from skillkeeper.records import Record, describe_invalid, digest

PAGE_SIZE, MAX_PAGES = 50, 10
TIMEOUT_S = 60
_WITHHELD = {
    403: "moderation blocks it",
    404: "it was not found",
    410: "it was deleted",
    423: "moderation holds it",
}

Shape = TypeVar("Shape", bound=Record)


class ClawHubVersion(Record):
    version: str
    created_ms: float = Field(alias="createdAt", ge=0, lt=1e14)
    changelog: str = ""

    @property
    def created(self) -> datetime:
        return datetime.fromtimestamp(self.created_ms / 1000, UTC)


class _Page(Record):
    items: list[ClawHubVersion]
    cursor: str | None = Field(default=None, alias="nextCursor")


class Handoff(Record):
    """Stands in for the archive of a skill that lives on GitHub."""

    repo: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    path: str = ""


class WithheldError(UsageError):
    pass


@dataclass(frozen=True)
class ClawHubSkill:
    slug: str
    owner: str | None

    @property
    def site(self) -> str:
        return os.environ.get("CLAWHUB_URL", "https://clawhub.ai").rstrip("/")

    @property
    def page(self) -> str:
        return f"{self.site}/{self.owner}/skills/{self.slug}" if self.owner else f"{self.site}/{self.slug}"

    def versions(self) -> Iterator[ClawHubVersion]:
        """Newest first."""
        cursor = None
        for _ in range(MAX_PAGES):
            page = self._parsed(
                _Page, self._get(f"skills/{self.slug}/versions", limit=str(PAGE_SIZE), cursor=cursor)
            )
            yield from page.items
            if not (cursor := page.cursor):
                return

    def handoff(self) -> Handoff:
        return self._parsed(Handoff, self._get("download", slug=self.slug))

    def files(self, version: ClawHubVersion) -> dict[str, bytes]:
        """A published version never changes, so it is downloaded once."""
        cache, key = Cache("clawhub"), digest(self.page, version.version)
        stored = cache.get(key)
        archive = stored or self._get("download", slug=self.slug, version=version.version)
        files = unpacked(archive)
        if not stored:
            cache.put(key, archive)
        files.pop("_meta.json", None)  # added by ClawHub, and different in every version
        return files

    def _get(self, path: str, **query: str | None) -> bytes:
        retry = Retry(
            total=5, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), retry_after_max=300
        )
        try:
            with requests.Session() as session:
                session.mount(self.site, HTTPAdapter(max_retries=retry))
                params = {**query, "ownerHandle": self.owner}
                reply = session.get(
                    f"{self.site}/api/v1/{path}", params=params, timeout=TIMEOUT_S, stream=True
                )
                self._require_success(reply)
                return _bounded(reply)
        except requests.RequestException as error:
            raise OutsideError(f"ClawHub did not answer: {error}.", "Run again later.") from error

    def _require_success(self, reply: requests.Response) -> None:
        if reply.status_code == 409:
            raise UsageError(
                f"Several owners on ClawHub have a `{self.slug}`.", f"Write clawhub:OWNER/{self.slug}."
            )
        if reason := _WITHHELD.get(reply.status_code):
            raise WithheldError(f"ClawHub does not serve `{self.slug}`: {reason}.", "Check the slug.")
        reply.raise_for_status()

    def _parsed(self, shape: type[Shape], body: bytes) -> Shape:
        try:
            return shape.model_validate_json(body)
        except ValidationError as error:
            said = f"ClawHub's reply about `{self.slug}` is not as documented: {describe_invalid(error)}."
            raise OutsideError(said, "Run again later.") from error


def _bounded(reply: requests.Response) -> bytes:
    body = bytearray()
    for chunk in reply.iter_content(1 << 16):
        body += chunk
        if len(body) > MAX_ARCHIVE_BYTES:
            raise ArchiveError(f"it is over {MAX_ARCHIVE_BYTES >> 20} MiB")
    return bytes(body)
