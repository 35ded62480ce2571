"""The failures that users are told about. Each names its cause and the next step."""

from typing import Literal

from skillkeeper.redaction import redacted

Loss = Literal[
    "outage",
    "empty",
    "refused",
    "cut_off",
    "too_long",
    "crash",
    "timeout",
    "setup",
    "grader",
    "environment",
    "machine",
]
"""Why a call or a rollout gave nothing that can be scored."""


class SkillkeeperError(Exception):
    exit_status = 2

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause = redacted(cause)
        self.remedy = remedy
        super().__init__(f"{self.cause} {remedy}")


class UsageError(SkillkeeperError):
    """Bad arguments or configuration: nothing can run until the user changes them."""


class SkillError(SkillkeeperError):
    """One skill's files cannot be used. The other skills go on."""


class OutsideError(SkillkeeperError):
    """A provider, remote or program that we depend on failed."""

    exit_status = 3


class ReplyError(OutsideError):
    """One model call or agent run gave nothing usable. Others may still succeed."""

    def __init__(self, cause: str, remedy: str, loss: Loss = "outage") -> None:
        super().__init__(cause, remedy)
        self.loss: Loss = loss


class BudgetError(SkillkeeperError):
    """The next call could pass a cap."""

    exit_status = 3
