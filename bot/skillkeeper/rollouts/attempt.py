"""One try at a job: a fresh workspace, the agent and the graders. Whatever happens, it has an outcome."""

import errno
from typing import Protocol

from skillkeeper.environments.environment import Environment
from skillkeeper.errors import ReplyError
from skillkeeper.models.client import Models
from skillkeeper.models.receipts import receipt_for_replies
from skillkeeper.redaction import redacted, without_keys
from skillkeeper.rollouts.cli_agent import CliAgent
from skillkeeper.rollouts.graders import grade
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.outside_agent import OutsideAgent
from skillkeeper.rollouts.trajectory import Grade, LostRunError, Rollout, Trajectory
from skillkeeper.rollouts.workspace import Workspace, fresh_workspace
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill

# These come of the names of a case's or a skill's files, and will come again.
_BAD_NAMES = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST)


class RolloutAgent(Protocol):
    def run(self, skill: Skill, case: Case, sandbox: Workspace, repeat: str) -> Trajectory:
        """Raises LostRunError, with the steps so far, if the harness ended the run."""


def attempt(models: Models, player: RolloutAgent, job: Job, environment: Environment) -> Rollout:
    """Graders by code see what the agent really said, as one may forbid a leak. Nothing else does."""
    # The built-in agent has no secret in reach, and the teacher takes its steps again to the letter.
    redact = redacted if isinstance(player, OutsideAgent | CliAgent) else without_keys
    trajectory = Trajectory(steps=(), ending="outage")
    with receipt_for_replies() as receipt:
        try:
            with fresh_workspace(job.skill, job.case, environment) as sandbox:
                try:
                    played = player.run(job.skill, job.case, sandbox, job.sample)
                except LostRunError as error:
                    trajectory = error.trajectory.redacted(redact)
                    sandbox.room.require_disk(error.cause)  # the likelier cause of a crash
                    raise
                trajectory = played.redacted(redact)
                sandbox.room.require_disk(f"{played.printed}\n{played.answer}")
                graded = grade(models, job, played, sandbox, for_the_judge=trajectory)
        except ReplyError as error:
            graded = Grade.lost_to(error)
        except OSError as error:
            graded = Grade.lost_to(_as_loss(error))
    graded = graded.model_copy(update={"unmet": tuple(map(redact, graded.unmet))})
    return Rollout(trajectory=trajectory, grade=graded, made_at=receipt.oldest, usage=receipt.usage)


def _as_loss(error: OSError) -> ReplyError:
    cause = f"The workspace could not be used: {error.strerror or error}."
    if error.errno in _BAD_NAMES:
        return ReplyError(cause, "Check the names of the case's files.", "setup")
    return ReplyError(cause, "Check the disk that holds TMPDIR, and the machine's limits.", "machine")
