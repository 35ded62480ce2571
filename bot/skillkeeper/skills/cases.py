"""Eval cases, and the split that keeps some of them from everything that proposes an edit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Final, Literal

from skillkeeper.records import digest

Side = Literal["train", "held-out"]
AssertionKind = Literal[
    "judged",
    "contains",
    "equals",
    "regex",
    "json",
    "file_exists",
    "file_contains",
    "tool_used",
    "tool_order",
    "command",
]
AssertionTarget = Literal["answer", "file", "created", "trace"]


@dataclass(frozen=True)
class Assertion:
    kind: AssertionKind
    value: Any = ""
    path: str = ""
    negated: bool = False
    weight: float = 1
    ignore_case: bool = False
    target: AssertionTarget = "answer"
    """`file` is the one at `path`, which must exist. `created` is the names of the new files."""
    times: tuple[int, int | None] | None = None
    """The least and the most matches or calls, where "at least one" is not what is asked."""
    arguments: str = ""
    """A pattern that a call's arguments must match, as JSON."""

    @property
    def identity(self) -> dict[str, Any]:
        """An option at its default adds nothing, so stored digests outlive new options."""
        always = ("kind", "value", "path", "negated")
        pairs = ((each, getattr(self, each.name)) for each in fields(self))
        return {each.name: value for each, value in pairs if each.name in always or value != each.default}

    def __str__(self) -> str:
        if self.kind == "judged":
            return str(self.value)
        kind = f"not_{self.kind}" if self.negated else self.kind
        value = " before ".join(map(str, self.value)) if self.kind == "tool_order" else self.value
        parts = (kind, self.path, value, self.arguments, *self._qualifiers())
        return " ".join(str(part) for part in parts if part != "")

    def _qualifiers(self) -> Iterator[str]:
        yield {"created": "(among the files created)", "trace": "(in the whole run)"}.get(self.target, "")
        if self.times:
            least, most = self.times
            yield f"({least} or more times)" if most is None else f"({least} to {most} times)"


@dataclass(frozen=True)
class Case:
    id: str
    prompt: str
    assertions: tuple[Assertion, ...]
    side: Side = "train"
    expected_output: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The workspace at the start."""
    critical: bool = False
    siblings: Mapping[str, str] | None = None
    """For a trigger query: the descriptions of the other skills that the student can choose from."""

    correction: Mapping[str, Any] | None = None
    """From an imported transcript: the steps that went wrong, and those after the user's correction."""
    setup: tuple[str, ...] = ()
    """Shell commands that finish the workspace, after `files` are placed."""
    is_model_written: bool = False
    plan_only: bool = False
    """The task needs a network or an account, so the agent is tested on what it would do."""
    file: str = ""
    """Where the case is written, from the repository's root."""

    @property
    def is_query(self) -> bool:
        return self.siblings is not None

    @property
    def mark(self) -> str:
        """Names the question asked, which stays the same when its graders are corrected."""
        return digest(self.prompt, self.files, *self.setup)[:8]

    @property
    def question(self) -> str:
        return question_of(self.prompt)

    @cached_property
    def digest(self) -> str:
        assertions = [assertion.identity for assertion in self.assertions]
        return digest(self.prompt, assertions, self.expected_output, self.files, self.siblings, *self.setup)

    @property
    def expected_values(self) -> list[str]:
        """Literal text that a right answer holds."""
        literal = ("contains", "equals", "file_contains", "json")
        wanted = (each.value for each in self.assertions if each.kind in literal and not each.negated)
        return [leaf for value in wanted for leaf in _leaves(value) if leaf]


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [
            leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(each)
        ]
    return [str(value)]


def plain_prompt(prompt: str) -> str:
    return " ".join(prompt.lower().split())


def question_of(prompt: str) -> str:
    """Names a prompt in a record, without giving it away."""
    return digest(plain_prompt(prompt))[:12]


def side_of(origin: str) -> Side:
    """Where a case starts, when nothing else decides it."""
    return "held-out" if int(digest(origin), 16) % 2 else "train"


def on_side(cases: Sequence[Case], side: Side) -> tuple[Case, ...]:
    return tuple(case for case in cases if case.side == side)


def uses(cases: Sequence[Case], kind: AssertionKind) -> bool:
    return any(assertion.kind == kind for case in cases for assertion in case.assertions)


def runs_commands(cases: Sequence[Case]) -> bool:
    """Whether these need the sandbox, whichever agent plays them."""
    return uses(cases, "command") or any(case.setup for case in cases)


class TrainingSet:
    """All that anything which proposes an edit may learn from. It cannot be made to hold a held-out case."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases: Final = tuple(on_side(cases, "train"))
