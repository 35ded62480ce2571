"""Keeping an open pull request a draft just while its edit breaks cases. A person's choice always stands."""

from contextlib import suppress

from skillkeeper.errors import UsageError
from skillkeeper.forge.github import Forge, PullRequest
from skillkeeper.publish.markers import marked


def set_draft(forge: Forge, pull: PullRequest, is_wanted: bool) -> None:
    """Where the forge or the token does not allow it, the body's first lines still give the warning."""
    was_wanted = marked(pull.body, "draft") is not None
    if pull.is_draft == is_wanted or not (is_wanted or was_wanted):
        return
    with suppress(UsageError):
        if all(author.is_app for author in forge.draft_togglers(pull.number)):
            forge.set_draft(pull, is_wanted)
