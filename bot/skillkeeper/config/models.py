"""`[models]` and `[budget]`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self, get_args

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from skillkeeper.config.section import CONFIG_FILE, Amount, Section
from skillkeeper.errors import UsageError

Role = Literal["student", "teacher", "writer", "reviewer", "judge"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
AGENT_CLIS = ("claude-code", "codex")
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
LOCAL_PREFIX = "local/"
OLLAMA_PREFIXES = ("ollama/", "ollama_chat/")

_WORK: dict[Role, str] = {
    "student": "is the model that your skills are for",
    "teacher": "shows how a failed case can be passed",
    "writer": "audits skills and writes edits",
    "reviewer": "checks the findings and the edits",
    "judge": "grades the answers to cases",
}


@contextmanager
def unless_keyless() -> Iterator[None]:
    """Names the other way out of an error about a model."""
    try:
        yield
    except UsageError as error:
        raise UsageError(error.cause, f"{error.remedy} With --keyless, no model is needed.") from error


def _optional() -> Any:
    """Left out of dumps while unset, so that a new setting changes no fingerprint."""
    return Field(default=None, exclude_if=lambda value: value is None)


class ModelSpec(Section):
    name: str = Field(min_length=1)
    """A litellm name, `local/<hub id or folder>`, `claude-code/<model>` or `codex/<model>`."""
    api_base: str | None = None
    """The endpoint, when it is not the provider's own."""
    api_key_env: str | None = _optional()
    """The variable that holds its key, when it is not the provider's usual one. `""` sends no key."""
    temperature: Amount | None = None
    """The provider's default when unset; 0.7 for a local model."""
    max_tokens: PositiveInt = 8192
    """The longest reply, thinking included. When unset, a model that thinks gets 32,000."""
    reasoning_effort: Effort | None = _optional()
    """`none`, `minimal`, `low`, `medium`, `high`, `xhigh` or `max`. The provider's default when unset."""
    context_tokens: PositiveInt | None = _optional()
    """The context size that Ollama loads the model with; 32,768 when unset."""
    timeout_s: PositiveFloat = 300
    """Seconds that one call may take. When unset, a model that thinks gets 600."""
    actions: Literal["auto", "native", "text"] = "auto"
    """How an agent on it calls tools: `native`, `text` (JSON in its reply) or `auto` (native if it can)."""
    images: bool | None = _optional()
    """Whether it can be shown pictures. When unset, litellm's list of models decides."""
    usd_per_million: tuple[Amount, Amount] | None = None
    """Dollars for a million input and output tokens, such as `[1, 5]`, in place of the listed prices."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _suits_a_cli(self) -> Self:
        if self.cli and (self.temperature is not None or self.actions == "native"):
            raise ValueError(f'`{self.cli}` takes neither `temperature` nor `actions = "native"`')
        if self.cli and self.name.partition("/")[2].startswith("-"):
            raise ValueError("a model's name cannot start with a hyphen")
        return self

    @model_validator(mode="after")
    def _has_no_idle_setting(self) -> Self:
        for key in ("api_key_env", "reasoning_effort", "images"):
            if getattr(self, key) is not None and not self.is_hosted:
                raise ValueError(f"`{key}` has no effect on a local model or an agent CLI")
        if self.context_tokens and not self.name.startswith(OLLAMA_PREFIXES):
            raise ValueError("`context_tokens` has an effect only on `ollama/` models")
        return self

    @property
    def is_hosted(self) -> bool:
        return not self.cli and not self.name.startswith(LOCAL_PREFIX)

    @property
    def tuning(self) -> list[object]:
        """The settings that change a reply without being part of the request, for cache keys."""
        chosen = self.model_dump(include={"reasoning_effort", "context_tokens"})
        return [chosen] if chosen else []

    @property
    def cli(self) -> str | None:
        """The agent CLI that serves it, if one does."""
        return provider if (provider := self.name.partition("/")[0]) in AGENT_CLIS else None


class ModelsConfig(Section):
    student: ModelSpec | None = None
    """The model that your skills are for. Cases are run with it."""
    other_students: tuple[ModelSpec, ...] = ()
    """Further models that your team uses the skills with. An edit must not hurt any of them."""
    teacher: ModelSpec | None = None
    """A stronger model that shows how a failed case can be passed. It fills any role below that is unset."""
    writer: ModelSpec | None = None
    """Audits skills, drafts cases, studies failures and writes edits."""
    reviewer: ModelSpec | None = None
    """Tries to refute the audit's findings, and reviews each edit before it is measured."""
    judge: ModelSpec | None = None
    """Grades assertions that are sentences."""
    embedder: str = DEFAULT_EMBEDDER
    """Compares texts by meaning. Another sentence-transformers hub id or folder needs the `local` extra."""
    concurrency: PositiveInt = 8
    """Model calls under way at once. Twice as many cases may run, or as many with an agent command or MCP."""
    patience_s: PositiveFloat = 600
    """Seconds to wait for a provider that is overloaded or down."""

    @property
    def needs_local_extra(self) -> bool:
        specs = [*(getattr(self, role) for role in get_args(Role)), *self.other_students]
        has_local_model = any(spec and spec.name.startswith(LOCAL_PREFIX) for spec in specs)
        return has_local_model or self.embedder != DEFAULT_EMBEDDER

    def of(self, role: Role) -> ModelSpec:
        spec: ModelSpec | None = getattr(self, role) or (None if role == "student" else self.teacher)
        if spec is None:
            key = "student" if role == "student" else "teacher"
            raise UsageError(
                f"No model is named for the {role}, which {_WORK[role]}.",
                f"Run `skillkeeper init` to write {CONFIG_FILE}, or if you have that file, add "
                f'`{key} = "<provider>/<model>"` under [models].',
            )
        return spec

    def require_unless_keyless(self, *roles: Role) -> None:
        with unless_keyless():
            for role in roles:
                self.of(role)


class BudgetConfig(Section):
    usd: Amount = 10.0
    """The most that one run may spend, in dollars. `--budget` replaces it for a run."""
    monthly_usd: Amount = 50.0
    """The most that all recorded runs together may spend in a calendar month (UTC)."""
    tokens: PositiveInt | None = None
    """The most tokens in one run. When unset, models with no known price get 3,000,000."""
    calls: PositiveInt | None = None
    """The most model calls in one run. When unset, Claude Code and Codex get 400; a whole case is one."""
    rollouts: PositiveInt | None = None
    """The most times that one skill's cases are run in one `evolve`, by the student or the teacher."""
