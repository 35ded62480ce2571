"""Replies that are paid for but cannot be used, and giving up on a model that sends nothing else."""

import threading

from skillkeeper.config import CONFIG_FILE, ModelSpec, Role
from skillkeeper.errors import Loss, OutsideError, ReplyError
from skillkeeper.models.call_limits import reply_limit
from skillkeeper.models.chat import Reply, Request
from skillkeeper.records import digest

UNUSABLE_IN_A_ROW = 10


class UnusableReplyError(ReplyError):
    """The model answered in full, but not with what was asked for."""


def is_unusable(error: Exception) -> bool:
    """The model is up, but its reply was malformed, cut off or refused. An optional step can go on."""
    is_incomplete = isinstance(error, ReplyError) and error.loss in ("cut_off", "refused")
    return is_incomplete or isinstance(error, UnusableReplyError)


def loss_of(reply: Reply) -> Loss | None:
    if reply.refused:
        return "refused"
    if reply.truncated:
        return "cut_off"
    return None if reply.text.strip() or reply.message.get("tool_calls") else "empty"


def explained(loss: Loss, role: Role, spec: ModelSpec) -> ReplyError:
    who = f"The {role} (`{spec.name}`)"
    if loss == "cut_off":
        cause = (
            f"{who} was cut off at `max_tokens` ({reply_limit(spec):,}), which its thinking counts towards."
        )
        remedy = f"Raise `max_tokens` or lower `reasoning_effort` for the {role} in {CONFIG_FILE}."
        return ReplyError(cause, remedy, loss)
    if loss == "refused":
        cause = f"{who}, or its provider's filter, refused to answer."
        return ReplyError(cause, "Reword what it was given, or name another model.", loss)
    return ReplyError(f"{who} sent only empty replies.", "Check the provider, or run again later.", loss)


class Streak:
    """One role's unusable replies since its last good one. Repeats of one prompt count once."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self._prompts: set[str] = set()
        self._has_worked = False
        self._lock = threading.Lock()
        self.down: OutsideError | None = None

    def note_replay(self) -> None:
        self._has_worked = True

    def note_success(self) -> None:
        with self._lock:
            self._has_worked = True
            self._prompts.clear()

    def note_failure(self, request: Request, error: ReplyError) -> None:
        """Raises once the role is given up on."""
        if not self._blames_the_model(error):
            return
        with self._lock:
            self._prompts.add(digest(request.messages))
            if len(self._prompts) >= UNUSABLE_IN_A_ROW and not self.down:
                cause = f"Gave up on the {self._role} after {UNUSABLE_IN_A_ROW} unusable replies in a row."
                self.down = OutsideError(f"{cause} {error.cause}", error.remedy)
        if self.down:
            raise self.down from error

    def _blames_the_model(self, error: ReplyError) -> bool:
        if error.loss in ("cut_off", "refused"):
            # A case or a skill can cause these. Only a helper that never gets through is itself at fault.
            return self._role not in ("student", "teacher") and not self._has_worked
        return error.loss == "empty" or isinstance(error, UnusableReplyError)
