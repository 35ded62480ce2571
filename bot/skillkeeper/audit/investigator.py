"""A model reads part of a skill with a shell at hand, and reports faults until it has no more."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from skillkeeper.audit.claims import Claim, verify
from skillkeeper.audit.reading import Part
from skillkeeper.audit.target import Target
from skillkeeper.models.client import Models
from skillkeeper.processes.sandbox import Sandbox
from skillkeeper.records import Record
from skillkeeper.redaction import redacted
from skillkeeper.state.audits import Lead
from skillkeeper.state.bank import Entry
from skillkeeper.state.findings import Finding
from skillkeeper.templates import Prompt, prompt, render, shortened

TURNS = 5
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
    parts: Sequence[Part]
    known: Sequence[Finding]
    """Found already. Some can be given a fix."""
    leads: Sequence[Lead]
    changes: Sequence[str]
    """The skill's latest updates."""
    experience: Mapping[str, Entry]
    weight: float


def investigate(models: Models, target: Target, briefing: Briefing) -> Iterator[list[Finding]]:
    """Yields what has been found after each turn, so that nothing is lost if a later one fails."""
    asked = prompt(
        "audit/prompts/investigate", target=target, briefing=briefing, turns=TURNS, most=MOST_FAULTS
    )
    known, found = dict(enumerate(briefing.known, 1)), dict[int, Finding]()
    numbered = len(known)
    with target.environment.sandbox(target.skill) as sandbox:
        for left in reversed(range(TURNS)):
            move, told = models.ask("writer", asked, Move), []
            for claim in move.findings[: MOST_FAULTS + len(known)]:
                is_new = not 0 < claim.number <= numbered or (
                    claim.number in known and not known[claim.number].needs_fix
                )
                number = (numbered := numbered + 1) if is_new else claim.number
                verdict = verify(target, claim, briefing.experience, earlier := known.get(number))
                if verdict.finding and verdict.finding != earlier:
                    found[number] = verdict.finding
                told.append((number, verdict))
            found = {number: each for number, each in found.items() if number not in move.withdraw}
            yield list({each.id: each for each in found.values()}.values())
            if not left or not (move.commands or any(verdict.complaint for _, verdict in told)):
                return
            outputs = [_output_of(command, sandbox) for command in move.commands]
            asked = _continued(
                asked, move, render("audit/prompts/results", outputs=outputs, told=told, left=left)
            )


def _output_of(command: str, sandbox: Sandbox) -> str:
    done = sandbox.run("bash", "-c", 'exec 2>&1; eval "$(cat)"', stdin=command)
    ending = (
        "\n[ran out of time]" if done.status is None else f"\n[exit status {done.status}]" * bool(done.status)
    )
    return shortened(redacted(done.output + done.errors).strip(), MAX_OUTPUT) + ending


def _continued(asked: Prompt, move: Move, results: str) -> Prompt:
    turns = (*asked.example, asked.user, move.model_dump_json(exclude_defaults=True))
    return replace(asked, example=turns, user=results)
