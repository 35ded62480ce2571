"""One configured model: each try is made under the budget, and again while its provider is down."""

import json
from collections.abc import Callable

from skillkeeper.config import CONFIG_FILE, ModelSpec
from skillkeeper.config.models import LOCAL_PREFIX
from skillkeeper.errors import BudgetError, ReplyError, SkillkeeperError
from skillkeeper.models.assumed_price import ASSUMED_PRICE, may_send_a_bill
from skillkeeper.models.backoff import Backoff
from skillkeeper.models.budget import Budget, Usage, usage_of
from skillkeeper.models.chat import Backend, Message, Reply, Request, TransientError
from skillkeeper.models.local_extra import require_local_extra
from skillkeeper.models.outages import Outages
from skillkeeper.records import digest

# What a provider adds around a request: role markers, and its own preamble on tools.
FRAMING_TOKENS = 600
IMAGE_TOKENS = 5_000


class Endpoint:
    def __init__(self, spec: ModelSpec, patience_s: float, say: Callable[[str], None]) -> None:
        self.outages = Outages()
        self._name, self._say = spec.name, say
        self._backoff = Backoff(spec.name, patience_s, self.outages, say)
        self._backend = _backend_for(spec)
        self._may_send_a_bill = may_send_a_bill(spec)
        self._has_named_its_price = False
        self.native_tools = self._backend.native_tools if spec.actions == "auto" else spec.actions == "native"

    @property
    def takes_images(self) -> bool:
        return self._backend.takes_images

    @property
    def has_a_price(self) -> bool:
        return self._backend.worst_usd(1, 1) is not None

    def worst_usage(self, input_tokens: int, output_tokens: int) -> Usage:
        return self._usage(input_tokens, output_tokens, self._backend.worst_usd(input_tokens, output_tokens))

    def complete(self, role: str, request: Request, budget: Budget) -> Reply:
        reply = self._backoff.call(
            digest(request.messages), lambda: self._attempt(role, request, budget), budget.stop
        )
        self.outages.answered()
        if reply.usd is None and self._may_send_a_bill and not self._has_named_its_price:
            self._has_named_its_price = True
            self._say(self._assumption)
        return reply

    def _attempt(self, role: str, request: Request, budget: Budget) -> Reply:
        worst = self.worst_usage(_most_tokens_in(request), request.max_tokens)
        try:
            with budget.reserve(worst):
                try:
                    reply = budget.stop.abandoning(lambda: self._send(request))
                except TransientError as error:
                    if error.spent:
                        budget.spend(role, self.cost_of(error.spent))
                    elif error.may_be_billed:
                        budget.write_off(worst)
                    raise
                budget.spend(role, self.cost_of(reply))
        except BudgetError as error:
            if self._may_send_a_bill and not self.has_a_price:
                raise BudgetError(error.cause, f"{self._assumption} {error.remedy}") from error
            raise
        return reply

    def _send(self, request: Request) -> Reply:
        try:
            return self._backend.complete(request)
        except ReplyError as error:
            if error.loss == "outage":
                raise self.outages.failed(error.cause, error.remedy) from error
            raise
        except SkillkeeperError as error:  # a bad key or name, or no credit
            self.outages.give_up(error)
            raise

    def cost_of(self, reply: Reply) -> Usage:
        return self._usage(reply.input_tokens, reply.output_tokens, reply.usd)

    def _usage(self, input_tokens: int, output_tokens: int, usd: float | None) -> Usage:
        if usd is None and self._may_send_a_bill:
            usd = ASSUMED_PRICE.usd(input_tokens, output_tokens)
        return usage_of(input_tokens, output_tokens, usd)

    @property
    def _assumption(self) -> str:
        return (
            f"`{self._name}` has no known price, so it counts at ${ASSUMED_PRICE.input:g} a million tokens "
            f"in and ${ASSUMED_PRICE.output:g} out. Set its `usd_per_million` in {CONFIG_FILE}."
        )


def _most_tokens_in(request: Request) -> int:
    """No tokeniser makes more than one token of a byte. An image is not read as its bytes."""
    images = [part for message in request.messages for part in _images_in(message)]
    sent = json.dumps([request.messages, request.tools, request.schema], ensure_ascii=False)
    text = len(sent.encode(errors="replace")) - sum(len(image["image_url"]["url"]) for image in images)
    return text + IMAGE_TOKENS * len(images) + FRAMING_TOKENS


def _images_in(message: Message) -> list[Message]:
    parts = content if isinstance(content := message.get("content"), list) else []
    return [part for part in parts if part.get("type") == "image_url"]


def _backend_for(spec: ModelSpec) -> Backend:
    if spec.name.startswith(LOCAL_PREFIX):
        require_local_extra(f"The model `{spec.name}`")
        from skillkeeper.models.local.backend import LocalBackend

        local = LocalBackend(spec.name.removeprefix(LOCAL_PREFIX))
        local.load()
        return local
    from skillkeeper.models.hosted import HostedBackend

    return HostedBackend(spec)
