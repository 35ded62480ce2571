"""An agent CLI as a model. Each launch is one call, whether it gives one reply or plays a whole case."""

import json
from collections.abc import Callable

from skillkeeper.config import CONFIG_FILE, ModelSpec
from skillkeeper.errors import OutsideError, SkillkeeperError, UsageError
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.chat import Reply, Request
from skillkeeper.models.outages import Outages
from skillkeeper.processes.agent_clis import cli_for
from skillkeeper.processes.agent_clis.cli import Task
from skillkeeper.processes.agent_clis.session import Failure, Session
from skillkeeper.templates import prompt

# Nothing bounds a run's tokens beforehand. This is six steps, each sending the CLI's own long prompt again.
RUN_TOKENS = (90_000, 2_000)


def cli_usage(
    spec: ModelSpec, input_tokens: int, output_tokens: int, billed_usd: float | None = None
) -> Usage:
    """One launch. On a subscription it costs no dollars, and is capped as a call."""
    prices = spec.usd_per_million
    usd = (prices[0] * input_tokens + prices[1] * output_tokens) / 1e6 if prices else billed_usd
    return Usage(calls=1, cli_calls=1, input_tokens=input_tokens, output_tokens=output_tokens, usd=usd or 0)


def expected_run(spec: ModelSpec) -> Usage:
    """One whole rollout of a student that is an agent CLI."""
    return cli_usage(spec, *RUN_TOKENS)


class CliEndpoint(Outages):
    native_tools = False

    def __init__(self, spec: ModelSpec, budget: Budget) -> None:
        super().__init__()
        self._spec = spec
        self._budget = budget
        self.cli = cli_for(spec)

    def worst_usage(self, input_tokens: int, output_tokens: int) -> Usage:
        return cli_usage(self._spec, input_tokens, output_tokens)

    def complete(self, role: str, request: Request) -> Reply:
        schema = json.dumps(request.schema, separators=(",", ":")) if request.schema else ""
        asked = prompt("models/prompts/conversation", messages=request.messages, schema=schema)
        expected = self.worst_usage(len((asked.system + asked.user).encode()), request.max_tokens)
        session = self._metered(role, expected, lambda: self.cli.answer(asked.system, asked.user))
        if session.ending != "answered":
            raise self._failed(f"`{self._spec.name}` gave no reply in time.", "Raise its `timeout_s`.")
        return Reply(
            message={"role": "assistant", "content": session.answer},
            input_tokens=session.input_tokens,
            output_tokens=session.output_tokens,
        )

    def play(self, task: Task) -> Session:
        return self._metered("student", expected_run(self._spec), lambda: self.cli.play(task))

    def _metered(self, role: str, expected: Usage, launch: Callable[[], Session]) -> Session:
        """The CLIs retry by themselves, so a failed launch is not made again."""
        if self.down:
            raise self.down
        with self._budget.reserve(expected):
            session = self._read(launch)
            used = cli_usage(self._spec, session.input_tokens, session.output_tokens, session.billed_usd)
            self._budget.spend(role, used)
            if session.ending == "timeout" and not used.tokens:
                self._budget.write_off(expected.model_copy(update={"calls": 0, "cli_calls": 0}))
        if session.failure:
            raise self._explained(session.failure)
        if session.ending != "timeout":
            self._failures = 0
        return session

    def _read(self, launch: Callable[[], Session]) -> Session:
        try:
            return launch()
        except (LookupError, TypeError, AttributeError) as error:
            return Session(failure=Failure("other", f"its output cannot be read ({error!r})"))

    def _explained(self, failure: Failure) -> SkillkeeperError:
        name, said = self._spec.name, " ".join(failure.said.split())[:400].rstrip(".")
        later = "what is done is cached."
        match failure.fault:
            case "login" if self._spec.api_base:
                self.down = UsageError(f"The endpoint refused `{name}`: {said}.", f"Set {self.cli.key}.")
            case "login":
                self.down = UsageError(f"`{name}` is not logged in: {said}.", f"Run `{self.cli.login}`.")
            case "model":
                self.down = UsageError(f"`{name}` cannot be used: {said}.", f"Correct it in {CONFIG_FILE}.")
            case "usage_limit":
                cause = f"`{name}` has reached its plan's usage limit: {said}."
                self.down = OutsideError(cause, f"Run again when the limit resets; {later}")
            case "rate_limit":
                return self._failed(f"`{name}` is rate-limited: {said}.", f"Lower `concurrency`; {later}")
            case _:
                return self._failed(f"`{name}` failed: {said}.", self.cli.advice)
        return self.down
