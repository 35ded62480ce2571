"""Models behind an API, through litellm. Importing this takes seconds."""

from skillkeeper.models.hosted.backend import HostedBackend
from skillkeeper.models.hosted.library import litellm

__all__ = ["HostedBackend", "litellm"]
