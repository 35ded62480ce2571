"""The one way to call a model, whatever its role."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from datetime import date
from itertools import count, cycle
from typing import TypeVar

from pydantic import ValidationError

from skillkeeper.agent_logs.session import Session
from skillkeeper.cache import Cache
from skillkeeper.config import ModelsConfig, ModelSpec, Role
from skillkeeper.config.models import LOCAL_PREFIX
from skillkeeper.errors import OutsideError, ReplyError
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.call_cost import cli_usage
from skillkeeper.models.call_limits import reply_limit, thinking_tokens
from skillkeeper.models.chat import JsonSchema, Message, Reply, Request
from skillkeeper.models.cli_endpoint import CliEndpoint
from skillkeeper.models.embeddings import Embedder
from skillkeeper.models.endpoint import Endpoint
from skillkeeper.models.receipts import note_reply
from skillkeeper.models.structured import json_in, schema_of
from skillkeeper.models.unusable import Streak, explained, loss_of
from skillkeeper.models.unusable import UnusableReplyError as UnusableReplyError
from skillkeeper.parallel import in_parallel
from skillkeeper.processes.agent_clis.cli import AgentCli, Task
from skillkeeper.progress import doing, explain
from skillkeeper.records import Record, describe_invalid, digest, without_surrogates
from skillkeeper.templates import Prompt

Shape = TypeVar("Shape", bound=Record)

TRIES_WHEN_EMPTY = 3
_HELLO = ({"role": "user", "content": "Reply with the word ready."},)


class Models:
    """Any thread may call it. A copy with another `budget` shares the endpoints and the limits."""

    def __init__(
        self, config: ModelsConfig, budget: Budget, say: Callable[[str], None] = lambda _: None
    ) -> None:
        self._say = say
        self.config = config
        self.budget = budget
        self.embedder = Embedder(config.embedder)
        self._replies = Cache("replies")
        self._slots = threading.Semaphore(config.concurrency)
        self.unconfined_rollouts = threading.Semaphore(config.concurrency)
        """Those of an agent command or with MCP servers, over all skills and students."""
        self.sandboxed_rollouts = threading.Semaphore(2 * config.concurrency)
        """One that is running a command has no call out, so it takes more to keep every call busy."""
        self._endpoints: dict[ModelSpec, Endpoint | CliEndpoint] = {}
        self._streaks: dict[tuple[ModelSpec, Role], Streak] = {}
        self._opening = threading.Lock()

    def serving(self, config: ModelsConfig) -> "Models":
        """Other models in the roles, under the same budget and limits."""
        other = copy(self)
        other.config = config
        return other

    def spending(self, budget: Budget) -> "Models":
        other = copy(self)
        other.budget = budget
        return other

    def probe(self, *roles: Role) -> None:
        """Finds a missing key, wrong name or dead provider before the other roles have spent anything."""
        by_model = {self.config.of(role): role for role in roles}
        with doing("getting the models ready"):
            for role in by_model.values():
                self._endpoint(role)
        hosted = [role for spec, role in by_model.items() if not spec.name.startswith(LOCAL_PREFIX)]
        with doing("checking that the models answer"):
            in_parallel(self._greet, hosted, self.config.concurrency)

    def _greet(self, role: Role) -> None:
        """Any reply will do: a model that thinks first gets no further in so few tokens."""
        request = Request(_HELLO, 16, self.config.of(role).temperature, repeat=str(date.today()))
        stored = self._stored(key := self._key(role, request))
        # A price that only bills reveal is learnt from this small call, before large ones go out together.
        if stored and (self._endpoint(role).has_a_price or not stored.usd):
            return
        try:
            self._replies.put(key, self._sent(role, request).model_dump_json().encode())
        except ReplyError as error:
            if error.loss not in ("empty", "refused", "cut_off"):
                raise self._endpoint(role).outages.give_up(OutsideError(error.cause, error.remedy)) from error

    @property
    def any_down(self) -> bool:
        with self._opening:
            endpoints, streaks = self._endpoints.values(), self._streaks.values()
            return any(each.outages.down for each in endpoints) or any(each.down for each in streaks)

    def estimate(self, role: Role, input_tokens: int, output_tokens: int) -> Usage:
        spec = self.config.of(role)
        written = max(output_tokens, min(output_tokens + thinking_tokens(spec), reply_limit(spec)))
        return self._endpoint(role).worst_usage(input_tokens, written)

    def takes_images(self, role: Role) -> bool:
        return self._endpoint(role).takes_images

    def has_native_tools(self, role: Role) -> bool:
        return self._endpoint(role).native_tools

    def student_cli(self) -> AgentCli:
        return self._student_endpoint().cli

    def play(self, task: Task) -> Session:
        """A whole run of a student that is an agent CLI. It counts as one call."""
        with self._slot():
            session = self._student_endpoint().play(task, self.budget)
        spec = self.config.of("student")
        note_reply(cli_usage(spec, session.input_tokens, session.output_tokens, session.billed_usd))
        return session

    def chat(
        self,
        role: Role,
        messages: list[Message],
        *,
        tools: tuple[JsonSchema, ...] = (),
        schema: JsonSchema | None = None,
        repeat: str = "",
    ) -> Reply:
        """Raises ReplyError for an empty, refused or cut-off reply, which is paid for but not cached."""
        return self._cached(role, self._request(role, messages, tools, schema, repeat), None)[0]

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

        def read(reply: Reply) -> Shape:
            parsed = shape.model_validate(json_in(reply.text))
            if check:
                check(parsed)
            return parsed

        _, parsed = self._cached(
            role, self._request(role, opening(prompt), (), schema_of(shape), repeat), read
        )
        assert parsed is not None
        return parsed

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
            tuple(without_surrogates(messages)), reply_limit(spec), spec.temperature, tools, schema, repeat
        )

    def _key(self, role: Role, request: Request) -> str:
        spec = self.config.of(role)
        # A CLI's release decides what its aliases and its default mean.
        endpoint = self._endpoint(role) if spec.cli else None
        release = [endpoint.cli.version] if isinstance(endpoint, CliEndpoint) else []
        return digest(spec.name, spec.api_base, vars(request), *release, *spec.tuning)

    def _cached(
        self, role: Role, request: Request, read: Callable[[Reply], Shape] | None
    ) -> tuple[Reply, Shape | None]:
        """Only a reply that could be used is kept, and a kept one that cannot be used now is a miss."""
        key, streak = self._key(role, request), self._streak(role)
        if (reply := self._stored(key)) and not loss_of(reply):
            with suppress(ValueError):
                parsed = read(reply) if read else None
                self.budget.note_replay()
                streak.note_replay()
                note_reply(self._endpoint(role).cost_of(reply), reply.at)
                return reply, parsed
        try:
            reply = self._whole(role, request)
            reply, parsed = self._repaired(role, request, reply, read) if read else (reply, None)
        except ReplyError as error:
            streak.note_failure(request, error)
            raise
        streak.note_success()
        note_reply(self._endpoint(role).cost_of(reply))
        self._replies.put(key, reply.model_dump_json().encode())
        return reply, parsed

    def _stored(self, key: str) -> Reply | None:
        with suppress(ValidationError):
            return Reply.model_validate_json(self._replies.get(key) or b"")
        return None

    def _repaired(
        self, role: Role, request: Request, reply: Reply, read: Callable[[Reply], Shape]
    ) -> tuple[Reply, Shape]:
        try:
            return reply, read(reply)
        except ValueError as error:
            correction = f"That reply cannot be used: {_fault(error)}. Send the corrected JSON, whole."
        explain(f"asking the {role} model again, as its reply was not in the form asked for")
        turns = [
            {"role": "assistant", "content": reply.text or "(nothing)"},
            {"role": "user", "content": correction},
        ]
        reply = self._whole(role, replace(request, messages=(*request.messages, *without_surrogates(turns))))
        try:
            return reply, read(reply)
        except ValueError as error:
            raise UnusableReplyError(
                f"The {role}'s reply was in the wrong format, twice ({_fault(error)}).",
                f"Try a stronger {role} model.",
                "grader" if role == "judge" else "empty",
            ) from error

    def _whole(self, role: Role, request: Request) -> Reply:
        """An empty reply is often a passing fault. A refused or cut-off one would come again."""
        for tries in count(1):
            if down := self._streak(role).down:
                raise down
            reply = self._sent(role, request)
            if not (loss := loss_of(reply)):
                break
            if loss != "empty" or tries == TRIES_WHEN_EMPTY:
                raise explained(loss, role, self.config.of(role))
            explain(f"asking the {role} model again, as its reply was empty")
        return reply

    def _sent(self, role: Role, request: Request) -> Reply:
        with self._slot():
            return self._endpoint(role).complete(role, request, self.budget)

    def _streak(self, role: Role) -> Streak:
        with self._opening:
            return self._streaks.setdefault((self.config.of(role), role), Streak(role))

    @contextmanager
    def _slot(self) -> Iterator[None]:
        with self._slots:
            self.budget.stop.check()
            yield

    def _student_endpoint(self) -> CliEndpoint:
        endpoint = self._endpoint("student")
        assert isinstance(endpoint, CliEndpoint)
        return endpoint

    def _endpoint(self, role: Role) -> Endpoint | CliEndpoint:
        spec = self.config.of(role)
        with self._opening:
            if spec not in self._endpoints:
                self._endpoints[spec] = (
                    CliEndpoint(spec) if spec.cli else Endpoint(spec, self.config.patience_s, self._say)
                )
            return self._endpoints[spec]


def _fault(error: ValueError) -> str:
    return describe_invalid(error) if isinstance(error, ValidationError) else str(error)


def opening(prompt: Prompt) -> list[Message]:
    images = [{"type": "image_url", "image_url": {"url": url}} for url in prompt.images]
    last = [{"type": "text", "text": prompt.user}, *images] if images else prompt.user
    turns = zip(cycle(("user", "assistant")), (*prompt.example, last))
    return [{"role": role, "content": content} for role, content in (("system", prompt.system), *turns)]
