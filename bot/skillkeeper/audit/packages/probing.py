"""Asking the probes about a skill's uses, in the sandbox."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from skillkeeper.audit.packages.command_uses import command_uses
from skillkeeper.audit.packages.intent import is_disowned
from skillkeeper.audit.packages.node_flaws import Missing, node_flaw
from skillkeeper.audit.packages.node_uses import install_uses, node_uses
from skillkeeper.audit.packages.probes.answers import Flaw
from skillkeeper.audit.packages.python_uses import python_uses
from skillkeeper.audit.packages.sources import sources_of
from skillkeeper.audit.packages.standard_library import exists_elsewhere
from skillkeeper.audit.packages.uses import Use
from skillkeeper.environments.environment import Environment
from skillkeeper.environments.wording import listed
from skillkeeper.processes.sandbox import Sandbox
from skillkeeper.records import Record
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill, write_files

TIMEOUT_S = 120
_MAX_ANSWER_BYTES = 8 << 20
_FOLDER = "skillkeeper_probes"


class _Answer(Record):
    id: int
    flaws: tuple[Flaw, ...] = ()
    missing: Missing | None = None
    unchecked: str = ""
    absent_module: str = ""


@dataclass(frozen=True)
class FlawGroup:
    """One mistake, with all the places that make it."""

    flaw: Flaw
    uses: list[Use] = field(default_factory=list)

    @property
    def places(self) -> list[tuple[str, int]]:
        if self.flaw.file:
            return [(self.flaw.file, self.flaw.line or 1)]
        written = [
            (each.file, each.spots[self.flaw.word]) for each in self.uses if self.flaw.word in each.spots
        ]
        return list(dict.fromkeys(written or [(each.file, each.line) for each in self.uses]))


def uses_in(skill: Skill, environment: Environment) -> list[Use]:
    sources = list(sources_of(skill))
    from_npm = [each for each in environment.packages if each.registry == "node"]
    uses = [
        *python_uses(skill, sources),
        *node_uses(sources, {each.name for each in from_npm}),
        *install_uses(skill, [each.name for each in from_npm if each.is_declared]),
        *command_uses(skill, sources, environment.programs),
    ]
    return sorted(uses, key=lambda each: (each.file != SKILL_FILE, each.file, each.line))


def faults_among(
    uses: Sequence[Use], skill: Skill, sandbox: Sandbox
) -> tuple[list[FlawGroup], list[str], set[str]]:
    """The faults, a sentence for each check that could not be made, and the modules that were not found."""
    questions = list({each.key: each for each in uses}.values())
    answers = {
        questions[each.id].key: each for each in _answers(questions, sandbox) if 0 <= each.id < len(questions)
    }
    faults: dict[str, FlawGroup] = {}
    for use in uses:
        answer = answers.get(use.key) or _Answer(id=0)
        for flaw in [node_flaw(use.question, answer.missing)] if answer.missing else answer.flaws:
            if not _is_sound_elsewhere(flaw) and not _is_known_to_the_author(flaw, use, skill):
                faults.setdefault(flaw.fault, FlawGroup(flaw)).uses.append(use)
    unchecked = sorted({each.unchecked for each in answers.values()} - {""})
    if files := sorted({each.file for each in uses if each.key not in answers}):
        unchecked.append(f"The checks of {listed(files)} did not finish in the sandbox.")
    return list(faults.values()), unchecked, {each.absent_module for each in answers.values()} - {""}


def _is_known_to_the_author(flaw: Flaw, use: Use, skill: Skill) -> bool:
    line = use.spots.get(flaw.word, use.line)
    return use.file.endswith((".md", ".mdx")) and is_disowned(flaw.word, skill.texts[use.file], line)


def _is_sound_elsewhere(flaw: Flaw) -> bool:
    """Parameters come and go between versions, and `sys` gets attributes from tools."""
    if not flaw.standard_module or flaw.rule == "deprecated":
        return False
    return (
        flaw.rule == "wrong-arguments"
        or (flaw.standard_module == "sys" and not flaw.instead)
        or exists_elsewhere(flaw.standard_module, flaw.word)
    )


def _answers(uses: Sequence[Use], sandbox: Sandbox) -> Iterator[_Answer]:
    write_files(sandbox.workspace / _FOLDER, _probe_files())
    for is_node, command in ((False, ("python", "-m", _FOLDER)), (True, ("node", f"{_FOLDER}/exports.mjs"))):
        questions = [
            {"id": at, **each.question}
            for at, each in enumerate(uses)
            if (each.question["probe"] == "node") == is_node
        ]
        if questions:
            done = sandbox.run(
                *command, stdin=json.dumps(questions), timeout_s=TIMEOUT_S, max_bytes=_MAX_ANSWER_BYTES
            )
            for line in done.output.splitlines():
                with suppress(ValueError):
                    yield _Answer.model_validate_json(line)


@cache
def _probe_files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in Path(__file__).with_name("probes").glob("*.*")}
