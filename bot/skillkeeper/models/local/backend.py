"""The backend for `local/<hub id or folder>`."""

import os
import threading
from collections.abc import Callable
from functools import cache

from skillkeeper.models.chat import Reply, Request
from skillkeeper.progress import waiting

_loading = threading.Lock()


class LocalBackend:
    def __init__(self, source: str) -> None:
        self._source = source
        # Read when torch is imported. Spinning threads would starve the agents' commands.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

    @property
    def native_tools(self) -> bool:
        return False

    @property
    def takes_images(self) -> bool:
        return False

    def worst_usd(self, input_tokens: int, output_tokens: int) -> float:
        return 0.0

    def load(self) -> None:
        with _loading:
            _loaded(self._source)

    def complete(self, request: Request) -> Reply:
        self.load()
        return _loaded(self._source)(request)


@cache
def _loaded(source: str) -> Callable[[Request], Reply]:
    """Roles that name one model share its weights and its prefixes."""
    with waiting(f"loading the model {source}, which is downloaded on first use"):
        from skillkeeper.models.local.loading import load_engine

        return load_engine(source).complete
