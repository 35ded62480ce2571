"""Prints `true` if the config of the repository at the given path needs the `local` extra, else `false`."""

import sys
from pathlib import Path

from skillkeeper.config import Config
from skillkeeper.errors import UsageError


def needs_local(root: Path) -> bool:
    try:
        return Config.load(root).models.needs_local_extra
    except UsageError:  # the run itself reports it
        return False


if __name__ == "__main__":
    print(str(needs_local(Path(sys.argv[1]))).lower())
