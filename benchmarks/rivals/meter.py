"""The proxy through which every tool reaches both models. It alone counts tokens and ends an arm."""

import json
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from skillkeeper.records import Record, digest

from .loopback import Json, RefusedError, post

Model = Callable[[Json], Json]

OUT_OF_TOKENS = 402
ROLES = ("student", "optimiser")

_TOOL_NAMES = re.compile("skillkeeper|skillopt|reflact|gepa", re.IGNORECASE)
# Tools differ in their other fields, which would give them away or buy one of them more thought.
_FOR_THE_OPTIMISER = ("messages", "tools", "tool_choice", "response_format")


class Call(Record):
    role: str
    stage: str
    """The prompt's first words, which tell a tool's stages apart."""
    start_s: float
    end_s: float
    input_tokens: int
    output_tokens: int
    is_replay: bool = False
    """The student had answered this for another arm. It is charged all the same."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def tokens_in(calls: Iterable[Call]) -> int:
    return sum(call.tokens for call in calls)


@dataclass(frozen=True)
class Endpoint:
    """A chat-completions server, by its base URL."""

    url: str

    def __call__(self, request: Json) -> Json:
        return post(f"{self.url.rstrip('/')}/chat/completions", request)


@dataclass(frozen=True)
class Slowed:
    """Each call takes at least this long. With recorded replies, that simulates a hosted model's time."""

    model: Model
    latency_s: float

    def __call__(self, request: Json) -> Json:
        due = time.monotonic() + self.latency_s
        reply = self.model(request)
        time.sleep(max(due - time.monotonic(), 0))
        return reply


def completion(message: Json, input_tokens: int, output_tokens: int, truncated: bool = False) -> Json:
    choice = {"index": 0, "message": message, "finish_reason": "length" if truncated else "stop"}
    usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
    return {
        **{"id": "reply", "object": "chat.completion", "created": 0, "model": "model"},
        "choices": [choice],
        "usage": {**usage, "total_tokens": input_tokens + output_tokens},
    }


class Meter:
    """Serves each model at `/<role>/chat/completions`. Calls under way when the budget ends may finish."""

    def __init__(self, models: Mapping[str, Model], budget: int, concurrency: int, seed: object) -> None:
        self._models, self._budget, self._seed = models, budget, seed
        self._slots = threading.Semaphore(concurrency)
        self._lock = threading.Lock()
        self._asked: Counter[str] = Counter()
        self.calls: list[Call] = []
        self.has_refused = False
        self.outage = ""
        self.started = time.time()

    def restart_clock(self) -> None:
        self.started = time.time()

    def clock(self) -> float:
        return time.time() - self.started

    def respond(self, path: str, request: Json) -> Json:
        role = path.split("/")[1]
        with self._slots:
            if tokens_in(self.calls) >= self._budget:
                self.has_refused = True
                raise RefusedError(OUT_OF_TOKENS, "The token budget is spent")
            start = self.clock()
            reply = self._forward(role, self._seeded(request) if role == "student" else anonymous(request))
            self.calls.append(_call(role, request, reply, start, self.clock()))
        return reply

    def _forward(self, role: str, request: Json) -> Json:
        try:
            return self._models[role](request)
        except (OSError, RefusedError) as error:
            if isinstance(error, RefusedError) and role == "student" and error.status == 400:
                raise  # the rollout outgrew the student's context, which is the skill's doing
            self.outage = f"The {role} did not answer: {error}"
            raise RefusedError(502, self.outage) from error

    def _seeded(self, request: Json) -> Json:
        """Each repeat within an arm is a new sample, and the nth is the same in every arm with this seed."""
        key = digest(request["messages"])
        with self._lock:
            self._asked[key] += 1
            return {**request, "seed": int(digest(self._seed, self._asked[key])[:12], 16)}


def anonymous(request: Json) -> Json:
    kept = {field: request[field] for field in _FOR_THE_OPTIMISER if request.get(field)}
    return {"model": "optimiser", **json.loads(_TOOL_NAMES.sub("optimiser", json.dumps(kept)))}


def _call(role: str, request: Json, reply: Json, start_s: float, end_s: float) -> Call:
    return Call(
        role=role,
        stage=" ".join(str(request["messages"][0]["content"]).split()[:7]),
        start_s=start_s,
        end_s=end_s,
        input_tokens=reply["usage"]["prompt_tokens"],
        output_tokens=reply["usage"]["completion_tokens"],
        is_replay=reply.get("is_replay", False),
    )
