"""A model reads part of a skill with a shell at hand, and reports faults until it has no more."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from skillkeeper.audit.claims import Claim, ClaimResult, verify
from skillkeeper.audit.reading import FilePart, without_credentials_files
from skillkeeper.audit.target import Target
from skillkeeper.models.client import Models
from skillkeeper.processes.sandbox import Sandbox
from skillkeeper.records import Record
from skillkeeper.redaction import redacted
from skillkeeper.state.audits import Lead
from skillkeeper.state.bank import Entry
from skillkeeper.state.findings import Finding
from skillkeeper.templates import Prompt, redacted_prompt, render, shortened

TURNS = 6
TURNS_TO_LOOK_AGAIN = 2
MOST_COMMANDS = 8
MOST_FAULTS = 6
MAX_OUTPUT = 3000


class Move(Record):
    suspects: list[str] = Field(default_factory=list)
    commands: list[str] = Field(default_factory=list, max_length=MOST_COMMANDS)
    findings: list[Claim] = Field(default_factory=list)
    withdraw: list[int] = Field(default_factory=list)


@dataclass(frozen=True)
class Briefing:
    parts: Sequence[FilePart]
    known: Sequence[Finding]
    """Found already. Some can be given a fix."""
    leads: Sequence[Lead]
    changes: Sequence[str]
    """The skill's latest updates."""
    experience: Mapping[str, Entry]
    weight: float


def investigate(models: Models, target: Target, briefing: Briefing) -> Iterator[list[Finding]]:
    """Yields what has been found after each turn, so that nothing is lost if a later one fails."""
    asked = redacted_prompt(
        "audit/prompts/investigate", target=target, briefing=briefing, turns=TURNS, most=MOST_FAULTS
    )
    notebook, has_looked_again = _Notebook(target, briefing), not briefing.parts
    with target.environment.sandbox(without_credentials_files(target.skill)) as sandbox:
        for left in reversed(range(TURNS)):
            move = models.ask("writer", asked, Move)
            for number in move.withdraw:
                notebook.found.pop(number, None)
            told = [notebook.take(claim) for claim in move.findings[: MOST_FAULTS + len(briefing.known)]]
            yield list(notebook.found.values())
            is_done = not (move.commands or any(verdict.complaint for _, verdict in told))
            if not left or (is_done and has_looked_again):
                return
            # One reading finds only some of the faults, and a file is not read again until it changes.
            looks_again = not has_looked_again and (is_done or left == TURNS_TO_LOOK_AGAIN)
            has_looked_again |= looks_again
            outputs = [_output_of(command, sandbox) for command in move.commands]
            asked = _continued(
                asked,
                move,
                render(
                    "audit/prompts/results", outputs=outputs, told=told, left=left, looks_again=looks_again
                ),
            )


class _Notebook:
    """The findings by number. The known ones have the first numbers."""

    def __init__(self, target: Target, briefing: Briefing) -> None:
        self._target, self._experience = target, briefing.experience
        self._known = dict(enumerate(briefing.known, 1))
        self._last = len(self._known)
        self.found: dict[int, Finding] = {}

    def take(self, claim: Claim) -> tuple[int, ClaimResult]:
        number, known = claim.number, self._known.get(claim.number)
        if not 0 < number <= self._last or (known and not known.needs_fix):
            self._last += 1
            number, known = self._last, None
        verdict = verify(self._target, claim, self._experience, known)
        if not (finding := verdict.finding) or finding == known:
            return number, verdict
        # A finding is known by its quotation, so a second one there would take the place of the first.
        standing = {**{n: each for n, each in self._known.items() if each.fix}, **self.found}
        if taken := next((n for n, each in standing.items() if each.id == finding.id and n != number), None):
            return number, ClaimResult(
                None, f"Finding {taken} has that quotation. For another fault, quote other words."
            )
        self.found[number] = finding
        return number, verdict


def _output_of(command: str, sandbox: Sandbox) -> str:
    done = sandbox.shell(command)
    ending = (
        "\n[ran out of time]" if done.status is None else f"\n[exit status {done.status}]" * bool(done.status)
    )
    return shortened(redacted(done.output + done.errors).strip(), MAX_OUTPUT) + ending


def _continued(asked: Prompt, move: Move, results: str) -> Prompt:
    turns = (*asked.example, asked.user, move.model_dump_json(exclude_defaults=True))
    return replace(asked, example=turns, user=results)
