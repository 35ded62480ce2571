"""The benchmark's own requests to a model."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import TypeVar

from jinja2 import FileSystemLoader
from pydantic import ValidationError

from rivals.loopback import RefusedError
from rivals.meter import Endpoint
from skillkeeper.config import Config
from skillkeeper.errors import OutsideError, ReplyError
from skillkeeper.models.budget import Usage
from skillkeeper.models.price import price_of
from skillkeeper.models.structured import json_in
from skillkeeper.records import Record, describe_invalid
from skillkeeper.templates import ENVIRONMENT

MODEL = "relay"
TEMPLATE = Path(__file__).parents[2] / "skills_repo_template"
PROMPTS = ENVIRONMENT.overlay(loader=FileSystemLoader(Path(__file__).with_name("prompts")))

Shape = TypeVar("Shape", bound=Record)
Item = TypeVar("Item")


@cache
def teacher_prices() -> tuple[float, float]:
    """Dollars for a million tokens in and out, for the teacher that `init` names."""
    teacher = Config.load(TEMPLATE).models.of("teacher")
    if not (price := price_of(teacher)):
        raise OutsideError(f"The price list lacks {teacher.name}.", "Update litellm.")
    return round(price.input, 6), round(price.output, 6)


def ask(url: str, template: str, shape: type[Shape], **values: object) -> tuple[Shape, Usage]:
    """One request, with no second try."""
    text = PROMPTS.get_template(f"{template}.j2").render(values).strip()
    try:
        response = Endpoint(url)({"model": MODEL, "messages": [{"role": "user", "content": text}]})
        parsed = shape.model_validate(json_in(response["choices"][0]["message"]["content"] or ""))
        sent, received = response["usage"]["prompt_tokens"], response["usage"]["completion_tokens"]
    except RefusedError as error:
        raise OutsideError(f"{url} refused with status {error.status}.", "Run again.") from None
    except (OSError, HTTPException) as error:
        raise OutsideError(f"{url} did not answer: {error}.", "Run again.") from None
    except (ValueError, LookupError) as error:
        why = describe_invalid(error) if isinstance(error, ValidationError) else error
        raise ReplyError(f"The reply from {url} cannot be used: {why}.", "Run again.") from None
    usd = (teacher_prices()[0] * sent + teacher_prices()[1] * received) / 1e6
    return parsed, Usage(calls=1, input_tokens=sent, output_tokens=received, usd=usd)


def require_one_each(numbers: Iterable[int], count: int) -> None:
    if sorted(numbers) != [*range(1, count + 1)]:
        raise ReplyError(f"The reply does not answer each of its {count} items once.", "Run again.")


def batches(items: Iterable[Item], size: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """An item over the limit goes alone."""
    batch: list[Item] = []
    for item in items:
        if batch and sum(map(size, (*batch, item))) > limit:
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch
