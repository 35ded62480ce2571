"""The one way to call a model, whatever its role."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from datetime import date
from itertools import cycle
from typing import TypeVar

from pydantic import ValidationError

from skillkeeper.cache import Cache
from skillkeeper.config import ModelsConfig, ModelSpec, Role
from skillkeeper.errors import OutsideError, ReplyError
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.chat import JsonSchema, Message, Reply, Request
from skillkeeper.models.cli_endpoint import CliEndpoint
from skillkeeper.models.embeddings import Embedder
from skillkeeper.models.endpoint import LOCAL_PREFIX, Endpoint
from skillkeeper.models.structured import json_in, schema_of
from skillkeeper.parallel import in_parallel
from skillkeeper.processes.agent_clis.cli import AgentCli, Task
from skillkeeper.processes.agent_clis.session import Session
from skillkeeper.records import Record, describe_invalid, digest, without_surrogates
from skillkeeper.templates import Prompt

Shape = TypeVar("Shape", bound=Record)

_HELLO = ({"role": "user", "content": "Reply with the word ready."},)


class Models:
    def __init__(self, config: ModelsConfig, budget: Budget) -> None:
        self.config = config
        self.budget = budget
        self.embedder = Embedder(config.embedder)
        self._replies = Cache("replies")
        self._slots = threading.Semaphore(config.concurrency)
        self._endpoints: dict[ModelSpec, Endpoint | CliEndpoint] = {}
        self._opening = threading.Lock()
        self._stopped = threading.Event()

    def serving(self, config: ModelsConfig) -> "Models":
        """Other models in the roles, under the same budget and limits."""
        other = copy(self)
        other.config = config
        return other

    def probe(self, *roles: Role) -> None:
        """Finds a missing key, wrong name or dead provider before the other roles have spent anything."""
        by_model = {self.config.of(role): role for role in roles}
        for role in by_model.values():
            self._endpoint(role)
        hosted = [role for spec, role in by_model.items() if not spec.name.startswith(LOCAL_PREFIX)]
        in_parallel(self._greet, hosted, self.config.concurrency)

    def _greet(self, role: Role) -> None:
        try:
            self._cached(
                role, Request(_HELLO, 16, self.config.of(role).temperature, repeat=str(date.today()))
            )
        except ReplyError as error:
            self._endpoint(role).down = down = OutsideError(error.cause, error.remedy)
            raise down from error

    @property
    def any_down(self) -> bool:
        return any(endpoint.down for endpoint in self._endpoints.values())

    def stop(self) -> None:
        """Calls under way finish and are cached. No other starts."""
        self._stopped.set()

    def estimate(self, role: Role, input_tokens: int, output_tokens: int) -> Usage:
        return self._endpoint(role).worst_usage(input_tokens, output_tokens)

    def has_native_tools(self, role: Role) -> bool:
        return self._endpoint(role).native_tools

    def student_cli(self) -> AgentCli:
        return self._student_endpoint().cli

    def play(self, task: Task) -> Session:
        """A whole run of a student that is an agent CLI. It counts as one call."""
        with self._slot():
            return self._student_endpoint().play(task)

    def chat(
        self,
        role: Role,
        messages: list[Message],
        *,
        tools: tuple[JsonSchema, ...] = (),
        schema: JsonSchema | None = None,
        repeat: str = "",
    ) -> Reply:
        return self._cached(role, self._request(role, messages, tools, schema, repeat))

    def ask(
        self,
        role: Role,
        prompt: Prompt,
        shape: type[Shape],
        *,
        check: Callable[[Shape], object] | None = None,
        repeat: str = "",
    ) -> Shape:
        """A validated reply. `check` raises ValueError to say what is wrong; the model gets one repair."""
        messages, asked = opening(prompt), []
        for _ in range(2):
            asked.append(self._request(role, messages, (), schema_of(shape), repeat))
            reply = self._cached(role, asked[-1])
            try:
                parsed = shape.model_validate(json_in(reply.text))
                if check:
                    check(parsed)
                return parsed
            except ValueError as error:
                fault = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
                fault = "it was cut off at max_tokens" if reply.truncated else fault
            messages += [
                {"role": "assistant", "content": reply.text or "(nothing)"},
                {
                    "role": "user",
                    "content": f"That reply cannot be used: {fault}. Send the corrected JSON, whole.",
                },
            ]
        for request in asked:
            self._replies.put(self._key(role, request), b"")  # or every later run would fail the same way
        raise UnusableReplyError(
            f"The {role} gave an unusable reply twice: {fault}.", f"Try a stronger {role} model."
        )

    def _request(
        self,
        role: Role,
        messages: list[Message],
        tools: tuple[JsonSchema, ...],
        schema: JsonSchema | None,
        repeat: str,
    ) -> Request:
        spec = self.config.of(role)
        return Request(
            tuple(without_surrogates(messages)), spec.max_tokens, spec.temperature, tools, schema, repeat
        )

    def _key(self, role: Role, request: Request) -> str:
        spec = self.config.of(role)
        # A CLI's release decides what its aliases and its default mean.
        endpoint = self._endpoint(role) if spec.cli else None
        release = [endpoint.cli.version] if isinstance(endpoint, CliEndpoint) else []
        return digest(spec.name, spec.api_base, vars(request), *release)

    def _cached(self, role: Role, request: Request) -> Reply:
        key = self._key(role, request)
        if stored := self._replies.get(key):
            if request.messages != _HELLO:
                self.budget.note_replay()
            return Reply.model_validate_json(stored)
        with self._slot():
            reply = self._endpoint(role).complete(role, request)
        self._replies.put(key, reply.model_dump_json().encode())
        return reply

    @contextmanager
    def _slot(self) -> Iterator[None]:
        with self._slots:
            if self._stopped.is_set():
                raise KeyboardInterrupt
            yield

    def _student_endpoint(self) -> CliEndpoint:
        endpoint = self._endpoint("student")
        assert isinstance(endpoint, CliEndpoint)
        return endpoint

    def _endpoint(self, role: Role) -> Endpoint | CliEndpoint:
        spec = self.config.of(role)
        with self._opening:
            if spec not in self._endpoints:
                self._endpoints[spec] = (CliEndpoint if spec.cli else Endpoint)(spec, self.budget)
            return self._endpoints[spec]


class UnusableReplyError(ReplyError):
    """The model answered, but not with what was asked for."""


def opening(prompt: Prompt) -> list[Message]:
    turns = zip(cycle(("user", "assistant")), (*prompt.example, prompt.user))
    return [{"role": role, "content": text} for role, text in (("system", prompt.system), *turns)]
