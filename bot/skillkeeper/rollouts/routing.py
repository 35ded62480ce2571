"""Trigger queries as cases: among its siblings, is the skill the one that the student loads?"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import regex

from skillkeeper.errors import SkillError
from skillkeeper.models.client import Models
from skillkeeper.models.embeddings import Embedder
from skillkeeper.models.structured import Phrase
from skillkeeper.processes.sandbox import Sandbox
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Trajectory, answer_step
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import load_cases, load_queries
from skillkeeper.skills.skill import Skill
from skillkeeper.templates import prompt

MAX_SIBLINGS = 30
MAX_SIBLING_QUERIES = 20


class Choice(Record):
    reason: Phrase
    skills: list[str]


@dataclass(frozen=True)
class Router:
    """The student is asked outright. In a free run, any other first step would pass for a miss."""

    models: Models

    def run(self, skill: Skill, case: Case, sandbox: Sandbox, repeat: str) -> Trajectory:
        catalogue = sorted({**(case.siblings or {}), skill.name: skill.document.description}.items())
        asked = prompt("rollouts/prompts/route", catalogue=catalogue, request=case.prompt)
        choice = self.models.ask("student", asked, Choice, repeat=repeat)
        return Trajectory(steps=(answer_step("\n".join(choice.skills), choice.reason),), ending="answered")


def trigger_cases(
    folder: SkillFolder, found: Sequence[SkillFolder], embedder: Embedder, name: str
) -> tuple[Case, ...]:
    """The folder's queries for the skill `name`, and its siblings' as cases that it must not take."""
    if not (queries := load_queries(folder)):
        return ()
    others = {
        each.name: each for each in found if each.name not in (name, folder.name) and _description(each)
    }
    descriptions = {name: _description(each) for name, each in others.items()}
    siblings = _nearest(descriptions, folder, embedder, MAX_SIBLINGS)

    def loads_it(wanted: bool) -> tuple[Assertion]:
        return (Assertion("regex", f"(?m)^{regex.escape(name)}$", negated=not wanted),)

    own = [
        Case(f"query {number}", query.text, loads_it(query.should_trigger), query.side, siblings=siblings)
        for number, query in enumerate(queries, start=1)
    ]
    taken = {query.text for query in queries}
    theirs = {
        label: text for name in siblings for label, text in _requests(others[name]) if text not in taken
    }
    guards = [
        Case(label, text, loads_it(False), "held-out", critical=True, siblings=siblings)
        for label, text in _nearest(theirs, folder, embedder, MAX_SIBLING_QUERIES).items()
    ]
    return (*own, *guards)


def _description(folder: SkillFolder) -> str:
    with suppress(SkillError):
        return folder.document.description
    return ""


def _requests(sibling: SkillFolder) -> Iterator[tuple[str, str]]:
    """A sibling with no trigger queries still has the prompts of its cases."""
    with suppress(SkillError):
        queries = enumerate(load_queries(sibling), start=1)
        wanted = [(f"{sibling.name} query {n}", query.text) for n, query in queries if query.should_trigger]
        yield from wanted or ((f"{sibling.name} case {case.id}", case.prompt) for case in load_cases(sibling))


def _nearest(texts: dict[str, str], folder: SkillFolder, embedder: Embedder, count: int) -> dict[str, str]:
    if len(texts) <= count:
        return texts
    items = list(texts.items())
    return dict(items[index] for index in embedder.rank(list(texts.values()), [_description(folder)])[:count])
