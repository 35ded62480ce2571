"""A local model as a chat-completions endpoint, with the constrained decoding of a `local/` student."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from skillkeeper.cache import write_atomically
from skillkeeper.errors import ReplyError
from skillkeeper.models.chat import Reply, Request
from skillkeeper.records import digest

from .loopback import Json, RefusedError
from .meter import completion

# How a hosted backend asks for JSON. A local one is given the schema itself, and never sees these words.
SCHEMA_FOLLOWS = "\n\nReply with one JSON object and nothing else. Its schema: "


@dataclass(frozen=True)
class LocalStudent:
    name: str
    complete: Callable[[Request], Reply]
    memo: Path

    def respond(self, path: str, asked: Json) -> Json:
        request = request_in(asked)
        file = self.memo / digest(self.name, asdict(request))
        if not (is_replay := file.exists()):
            try:
                write_atomically(file, self.complete(request).model_dump_json().encode())
            except ReplyError as error:
                raise RefusedError(400, error.cause) from error
        reply = Reply.model_validate_json(file.read_bytes())
        sent = completion(reply.message, reply.input_tokens, reply.output_tokens, reply.truncated)
        return {**sent, "model": self.name, "is_replay": is_replay}


def request_in(asked: Json) -> Request:
    first, *rest = asked["messages"]
    text, found, schema = first["content"].rpartition(SCHEMA_FOLLOWS)
    if not found and first["role"] == "system":
        raise RefusedError(422, "The agent's prompt ends in no schema, so its reply cannot be constrained.")
    return Request(
        messages=({**first, "content": text} if found else first, *rest),
        max_tokens=asked["max_tokens"],
        temperature=asked.get("temperature"),
        schema=json.loads(schema) if found else None,
        repeat=str(asked["seed"]),
    )
