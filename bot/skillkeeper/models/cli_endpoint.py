"""An agent CLI as a model. Each launch is one call, whether it gives one reply or plays a whole case."""

import json
import threading
from collections.abc import Callable

from skillkeeper.agent_logs.session import CliFailure, Session
from skillkeeper.config import CONFIG_FILE, ModelSpec
from skillkeeper.errors import OutsideError, ReplyError, SkillkeeperError, UsageError
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.call_cost import cli_usage
from skillkeeper.models.chat import SHORTEN, Reply, Request
from skillkeeper.models.outages import Outages
from skillkeeper.models.price import Price
from skillkeeper.processes.agent_clis import cli_for
from skillkeeper.processes.agent_clis.cli import Task
from skillkeeper.redaction import redacted
from skillkeeper.templates import prompt

# Nothing bounds a run's tokens beforehand. This is six steps, each sending the CLI's own long prompt again.
RUN_TOKENS = (90_000, 2_000)


def expected_run(spec: ModelSpec) -> Usage:
    """One whole rollout of a student that is an agent CLI."""
    return cli_usage(spec, *RUN_TOKENS)


class CliEndpoint:
    native_tools = takes_images = False

    def __init__(self, spec: ModelSpec) -> None:
        self.outages = Outages()
        self._spec = spec
        self.cli = cli_for(spec)
        self._billed: Price | None = None
        self._largest_run = RUN_TOKENS
        self._learning = threading.Lock()

    @property
    def has_a_price(self) -> bool:
        return bool(self._spec.usd_per_million or self._billed)

    def worst_usage(self, input_tokens: int, output_tokens: int) -> Usage:
        billed = self._billed.usd(input_tokens, output_tokens) if self._billed else None
        return cli_usage(self._spec, input_tokens, output_tokens, billed)

    def cost_of(self, reply: Reply) -> Usage:
        return cli_usage(self._spec, reply.input_tokens, reply.output_tokens, reply.usd)

    def complete(self, role: str, request: Request, budget: Budget) -> Reply:
        schema = json.dumps(request.schema, separators=(",", ":")) if request.schema else ""
        asked = prompt("models/prompts/conversation", messages=request.messages, schema=schema)
        expected = self.worst_usage(len((asked.system + asked.user).encode()), request.max_tokens)
        session = self._metered(role, expected, lambda: self.cli.answer(asked.system, asked.user), budget)
        if session.failure:
            raise self._explained(session.failure)
        if session.ending != "answered":
            raise self.outages.failed(f"`{self._spec.name}` gave no reply in time.", "Raise its `timeout_s`.")
        return Reply(
            message={"role": "assistant", "content": session.answer},
            input_tokens=session.input_tokens,
            output_tokens=session.output_tokens,
            usd=session.billed_usd,
        )

    def play(self, task: Task, budget: Budget) -> Session:
        """A failed run is returned with its steps, unless the failure ends the whole run."""
        expected = self.worst_usage(*self._largest_run)
        session = self._metered("student", expected, lambda: self.cli.play(task), budget)
        if session.failure and not isinstance(error := self._explained(session.failure), ReplyError):
            raise error
        return session

    def _metered(self, role: str, expected: Usage, launch: Callable[[], Session], budget: Budget) -> Session:
        """The CLIs retry by themselves, so a failed launch is not made again."""
        self.outages.require_up()
        with budget.reserve(expected):
            session = self._read(launch)
            used = cli_usage(self._spec, session.input_tokens, session.output_tokens, session.billed_usd)
            budget.spend(role, used)
            self._learn_from(used)
            if session.ending == "timeout" and not used.tokens:
                budget.write_off(expected.model_copy(update={"calls": 0, "cli_calls": 0}))
        if not session.failure and session.ending != "timeout":
            self.outages.answered()
        return session

    def _learn_from(self, used: Usage) -> None:
        """Later launches reserve as much as the largest so far, at the highest price so far."""
        with self._learning:
            sent, received = self._largest_run
            self._largest_run = (max(sent, used.input_tokens), max(received, used.output_tokens))
            if used.usd and used.tokens:
                implied = Price.implied_by(used.usd, used.input_tokens, used.output_tokens)
                self._billed = implied.at_least(self._billed)

    def _read(self, launch: Callable[[], Session]) -> Session:
        try:
            return launch()
        except (LookupError, TypeError, AttributeError) as error:
            return Session(failure=CliFailure("other", f"its output cannot be read ({error!r})"))

    def _explained(self, failure: CliFailure) -> SkillkeeperError:
        name, said = self._spec.name, " ".join(redacted(failure.said).split())[:400].rstrip(".")
        later = "what is done is cached."
        down: SkillkeeperError
        match failure.fault:
            case "login" if self._spec.api_base:
                down = UsageError(f"The endpoint refused `{name}`: {said}.", f"Set {self.cli.key}.")
            case "login":
                down = UsageError(f"`{name}` is not logged in: {said}.", f"Run `{self.cli.login}`.")
            case "model":
                down = UsageError(f"`{name}` cannot be used: {said}.", f"Correct it in {CONFIG_FILE}.")
            case "usage_limit":
                cause = f"`{name}` has reached its plan's usage limit: {said}."
                down = OutsideError(cause, f"Run again when the limit resets; {later}")
            case "too_long":
                return ReplyError(f"`{name}` ran out of context: {said}.", SHORTEN, "too_long")
            case "refused":
                return ReplyError(f"`{name}` refused to answer: {said}.", "Reword the task.", "refused")
            case "cut_off":
                cause = f"`{name}` was cut off at its own `max_tokens`: {said}."
                return ReplyError(cause, "Ask for less output.", "cut_off")
            case "rate_limit":
                return self.outages.failed(
                    f"`{name}` is rate-limited: {said}.", f"Lower `concurrency`; {later}"
                )
            case _:
                return self.outages.failed(f"`{name}` failed: {said}.", self.cli.advice)
        return self.outages.give_up(down)
