"""Where the page is written."""

from collections.abc import Sequence
from pathlib import Path

from skillkeeper.cache import cache_folder, write_atomically
from skillkeeper.errors import UsageError
from skillkeeper.records import digest


def save_page(page: str, root: Path, skills: Sequence[str], wanted: Path | None) -> Path:
    """By default out of the work tree, at a path that stays the same, so that a browser can reload it."""
    if wanted is None:
        path = cache_folder() / "reports" / f"{digest(root.as_uri(), ascii(sorted(skills)))[:12]}.html"
        write_atomically(path, page.encode())
        return path.absolute()
    try:
        wanted.parent.mkdir(parents=True, exist_ok=True)
        wanted.write_bytes(page.encode())
    except OSError as error:
        raise UsageError(
            f"The page cannot be written to {wanted}: {error.strerror}.", "Give -o the path of a file."
        ) from error
    return wanted.resolve()
