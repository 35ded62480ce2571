"""Where the cache is, and writing and removing files there."""

import atexit
import os
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

PARTIAL = ".skillkeeper-partial-"
SIGN = ".skillkeeper"
"""In a folder that we made for another program to fill."""

_TRIAL_BYTES = 1 << 16
_stand_ins: dict[Path, Path] = {}
_choosing = threading.Lock()


def cache_folder() -> Path:
    return Path(os.environ.get("SKILLKEEPER_CACHE") or user_cache_path("skillkeeper"))


def writable(part: str) -> Path:
    """That part of the cache or, once it is full or read-only, a folder that lasts as long as the process."""
    wanted = cache_folder().resolve() / part
    with _choosing:
        if wanted not in _stand_ins and not _takes_files(wanted):
            _stand_ins[wanted] = _temporary()
        return _stand_ins.get(wanted, wanted)


def write_atomically(path: Path, content: bytes) -> None:
    """A killed or parallel run never leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=PARTIAL)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        Path(partial).replace(path)
    except BaseException:
        remove(Path(partial))
        raise


def remove(path: Path) -> None:
    """Whatever is there, as far as that is allowed. Links are not followed."""
    with suppress(OSError):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
            return
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def _takes_files(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, prefix=PARTIAL) as trial:
            trial.write(bytes(_TRIAL_BYTES))
        return True
    return False


def _temporary() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="skillkeeper-")).resolve()
    atexit.register(remove, folder)
    return folder
