"""Models behind an API, through litellm. Importing this takes seconds."""

from skillkeeper.models.hosted.backend import HostedBackend
from skillkeeper.models.hosted.library import litellm
from skillkeeper.models.hosted.waits import retry_after

__all__ = ["HostedBackend", "litellm", "retry_after"]
