"""A case as a model writes it, and as it is kept."""

import re
from typing import Any, Literal

from pydantic import Field

from skillkeeper.records import Record, digest
from skillkeeper.state.drafts import DraftedCase

PLAN_ONLY = (
    "You cannot reach the network or any account from here. "
    "Give the exact commands, calls or code that you would use, in order."
)


class InputFile(Record):
    path: str
    content: str


class Check(Record):
    type: Literal[
        "command",
        "contains",
        "not_contains",
        "regex",
        "not_regex",
        "file_exists",
        "file_contains",
        "not_file_contains",
        "judged",
    ]
    value: str = ""
    path: str = ""

    @property
    def assertion(self) -> str | dict[str, str]:
        return self.value if self.type == "judged" else self.model_dump(exclude_defaults=True)


class WrittenCase(Record):
    prompt: str
    files: list[InputFile] = Field(default_factory=list)
    setup: list[str] = Field(default_factory=list)
    expected_output: str
    checks: list[Check] = Field(min_length=1)

    def kept_as(self, name: str, plan_only: bool = False, **provenance: Any) -> DraftedCase:
        """Raises ValueError if it cannot be stored."""
        words = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:40].strip("-") or "case"
        return DraftedCase(
            id=f"{words}-{digest(self.prompt)[:6]}",
            prompt=f"{self.prompt}\n\n{PLAN_ONLY}" if plan_only else self.prompt,
            expected_output=self.expected_output,
            assertions=tuple(check.assertion for check in self.checks),
            files={file.path.removeprefix("./"): file.content for file in self.files},
            setup=tuple(self.setup),
            plan_only=plan_only,
            **provenance,
        )


class WrittenCases(Record):
    cases: list[WrittenCase]
