"""What the agent CLIs have in common: finding one, its environment, and its scratch folders."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skillkeeper.agent_logs.session import CliFailure, Session
from skillkeeper.config import ModelSpec
from skillkeeper.errors import UsageError
from skillkeeper.processes.child import Finished, run_child
from skillkeeper.processes.sandbox.folders import scratch_folder
from skillkeeper.processes.sandbox.links import Linked
from skillkeeper.processes.sandbox.terms import MAX_FILE_BYTES
from skillkeeper.redaction import redacted

MAX_OUTPUT_BYTES = 32 << 20
MAX_MEMORY_BYTES = 4 << 30
START_TIMEOUT_S = 120

_PASSED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ"),
    *("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)


@dataclass(frozen=True)
class Scratch:
    """One launch's own folders. The agent's commands can write only to `tmp`."""

    root: Path

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def kit(self) -> Path:
        """Holds the skill, outside the workspace, so that no grader takes it for the agent's work."""
        return self.root / "kit"


@dataclass(frozen=True)
class Task:
    prompt: str
    skill: Path
    """The folder that `skill_folder` named, filled."""
    workspace: Path
    scratch: Scratch
    repository: Path
    max_steps: int
    timeout_s: float
    environment: Linked = field(default_factory=Linked)
    """For the agent's commands only. On the CLI's own PATH, a package could run outside the sandbox."""
    stop_when: Callable[[], bool] = lambda: False


class AgentCli(ABC):
    program: str
    package: str
    tested_version: str
    login: str
    key: str
    """The variable that holds a key for `api_base`."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        self.model_flags = ("--model", model) if (model := spec.name.partition("/")[2]) else ()
        self.advice = f"Skillkeeper was tested with `npm install -g {self.package}@{self.tested_version}`."
        if not (found := shutil.which(self.program)):
            raise UsageError(f"`{spec.name}` needs `{self.program}`, which is not on PATH.", self.advice)
        self.path = Path(found).absolute()

    @abstractmethod
    def skill_folder(self, scratch: Scratch, name: str) -> Path:
        """Where the skill must be put for this CLI to find it."""

    @abstractmethod
    def play(self, task: Task) -> Session:
        """A whole run with the skill loaded and the CLI's own tools, sandboxed."""

    @abstractmethod
    def answer(self, system: str, text: str) -> Session:
        """One reply, with no access to any file."""

    @abstractmethod
    def run_sandboxed(self, script: str, task: Task) -> str:
        """What a script prints where the agent's commands would run. It calls no model."""

    @cached_property
    def version(self) -> str:
        with scratch_folders() as scratch:
            done = self._launch(["--version"], {"HOME": str(scratch.kit)}, scratch, scratch.kit)
        if done.status != 0:
            raise UsageError(f"`{self.program}` does not start: {last_words(done)}.", self.advice)
        return done.output.strip()

    def _key_for_endpoint(self) -> dict[str, str]:
        """Without `api_base` no key is passed, so none is billed. With it, the login is never sent."""
        return {self.key: os.environ.get(self.key) or "none"} if self.spec.api_base else {}

    def _launch(
        self,
        arguments: Sequence[str],
        env: Mapping[str, str],
        scratch: Scratch,
        cwd: Path,
        *,
        stdin: str = "",
        timeout_s: float = START_TIMEOUT_S,
        stop_when: Callable[[], bool] | None = None,
    ) -> Finished:
        # Neither CLI's sandbox limits memory or files, but its commands inherit these.
        limits = ["prlimit", f"--data={MAX_MEMORY_BYTES}", f"--fsize={MAX_FILE_BYTES}", "--core=0", "--"]
        # The CLI runs git outside its sandbox, and a repository in the workspace can name programs to run.
        ours = {"TMPDIR": str(scratch.tmp), "GIT_DIR": str(scratch.root / "no-repository")}
        return run_child(
            [*(limits if shutil.which("prlimit") else ()), str(self.path), *arguments],
            cwd=cwd,
            env={**passed_on(*_PASSED), **ours, **env},
            stdin=stdin,
            timeout_s=timeout_s,
            max_bytes=MAX_OUTPUT_BYTES,
            stop_when=stop_when,
        )


@contextmanager
def scratch_folders() -> Iterator[Scratch]:
    # A short name: sockets are made in here, and their paths are limited to about 100 bytes.
    with scratch_folder("sk-") as folder:
        scratch = Scratch(folder.resolve())
        scratch.tmp.mkdir()
        scratch.kit.mkdir()
        yield scratch


def passed_on(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def command_name(skill: str) -> str:
    """A skill's name is untrusted, and becomes a folder and a word of the prompt."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", skill)[:64].strip("-") or "skill"


def concluded(session: Session, done: Finished) -> Session:
    """Says why a session has no ending, when the CLI did not."""
    if session.ending or session.failure:
        return session
    if done.status is None:
        return replace(session, ending="timeout")
    return replace(session, failure=CliFailure("other", f"status {done.status}: {last_words(done)}"))


def last_words(done: Finished) -> str:
    return " ".join(redacted(done.errors).split())[-300:].rstrip(".") or "it printed no error"
