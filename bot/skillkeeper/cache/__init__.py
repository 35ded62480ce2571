"""The user's cache folder. `limit.py` lists its parts."""

from skillkeeper.cache.entries import Cache
from skillkeeper.cache.folder import cache_folder, write_atomically

__all__ = ["Cache", "cache_folder", "write_atomically"]
