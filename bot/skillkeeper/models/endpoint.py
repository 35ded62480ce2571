"""One configured model: retries, the budget, and noticing that its provider is down."""

import json
import random

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from skillkeeper.config import ModelSpec
from skillkeeper.errors import ReplyError
from skillkeeper.models.budget import Budget, Usage, usage_of
from skillkeeper.models.chat import Backend, Reply, Request, TransientError
from skillkeeper.models.outages import Outages

LOCAL_PREFIX = "local/"
ATTEMPTS = 4
ATTEMPTS_WHEN_TOLD_TO_WAIT = 8
LONGEST_WAIT_S = 300
# What a provider adds around a request: role markers, and its own preamble on tools.
FRAMING_TOKENS = 600


class Endpoint(Outages):
    def __init__(self, spec: ModelSpec, budget: Budget) -> None:
        super().__init__()
        self._name = spec.name
        self._budget = budget
        self._backend = _backend_for(spec)
        self.native_tools = self._backend.native_tools if spec.actions == "auto" else spec.actions == "native"

    def worst_usage(self, input_tokens: int, output_tokens: int) -> Usage:
        return usage_of(input_tokens, output_tokens, self._backend.worst_usd(input_tokens, output_tokens))

    def complete(self, role: str, request: Request) -> Reply:
        if self.down:
            raise self.down
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError), wait=_wait, stop=_give_up, reraise=True
        )
        try:
            reply = retrying(self._attempt, role, request)
        except TransientError as error:
            cause = f"`{self._name}` is not answering: {error.said}."
            raise self._failed(
                cause, "Check the endpoint, or run again later: replies are cached."
            ) from error
        except ReplyError as error:
            if error.loss != "outage":
                raise
            raise self._failed(error.cause, error.remedy) from error
        self._failures = 0
        return reply

    def _attempt(self, role: str, request: Request) -> Reply:
        # No tokeniser makes more than one token of a byte.
        sent = json.dumps([request.messages, request.tools, request.schema], ensure_ascii=False)
        worst = self.worst_usage(len(sent.encode(errors="replace")) + FRAMING_TOKENS, request.max_tokens)
        with self._budget.reserve(worst):
            try:
                reply = self._backend.complete(request)
            except TransientError as error:
                if error.may_be_billed:
                    self._budget.write_off(worst)
                raise
            self._budget.charge(role, reply)
        return reply


def _backend_for(spec: ModelSpec) -> Backend:
    if spec.name.startswith(LOCAL_PREFIX):
        from skillkeeper.models.local.backend import LocalBackend

        local = LocalBackend(spec.name.removeprefix(LOCAL_PREFIX))
        local.load()
        return local
    from skillkeeper.models.hosted import HostedBackend

    return HostedBackend(spec)


def _told_to_wait(state: RetryCallState) -> float | None:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after_s if isinstance(error, TransientError) else None


def _wait(state: RetryCallState) -> float:
    told = _told_to_wait(state)
    return 3.0 ** (state.attempt_number - 1) * random.uniform(0.3, 0.6) if told is None else told


def _give_up(state: RetryCallState) -> bool:
    told = _told_to_wait(state)
    if told is None:
        return state.attempt_number >= ATTEMPTS
    return told > LONGEST_WAIT_S or state.attempt_number >= ATTEMPTS_WHEN_TOLD_TO_WAIT
