"""The process that a run gets. These are the benchmark's only reaches into it."""

import ctypes
import importlib
import os
import pkgutil
import zlib
from pathlib import Path

import numpy as np

import skillkeeper
from skillkeeper.models import embeddings

_NEW_MOUNTS, _NEW_USERS, _ALL_PRIVATE, _CAPABILITIES_V3 = 0x20000, 0x10000000, 0x44000, 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def import_the_product() -> None:
    """Once, so that a fork starts at no cost."""
    for module in pkgutil.walk_packages(skillkeeper.__path__, "skillkeeper."):
        if not any(part in module.name for part in ("__main__", ".local.", ".probes.")):
            importlib.import_module(module.name)
    importlib.import_module("openai.resources")  # which openai loads on first use


def stand_in_for_the_embedder() -> None:
    """The real one must be downloaded, and decides no score."""

    def encode(texts: list[str]) -> np.ndarray:
        return np.eye(16)[[zlib.crc32(text.encode(errors="replace")) % 16 for text in texts]]

    embeddings._loaded = lambda _: encode
    embeddings.Embedder.probe = lambda _: None


def mount_small_disk(folder: Path, megabytes: int) -> None:
    """Only this process and its children see it, and it goes with them."""
    user, group = os.getuid(), os.getgid()
    _require(_libc.unshare(_NEW_MOUNTS | _NEW_USERS * bool(user)))
    own = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in own.items() if user else ():
        Path("/proc/self", name).write_text(text)
    _require(_libc.mount(None, b"/", None, _ALL_PRIVATE, None))
    _require(_libc.mount(b"small", bytes(folder), b"tmpfs", 0, f"size={megabytes}m".encode()))


def give_up_privileges() -> None:
    """Otherwise root could read whatever an agent locks."""
    _require(_libc.capset((ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()))


def _require(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
