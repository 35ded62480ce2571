"""Asks the judge, lets it look at what was left out, and keeps only rulings that rest on what it saw."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from skillkeeper.errors import ReplyError
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record, digest
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.judging.dossier import Dossier, DossierSection
from skillkeeper.rollouts.judging.evidence import gather
from skillkeeper.rollouts.judging.exhibit import NO_IMAGES, Exhibit
from skillkeeper.rollouts.judging.files import Files
from skillkeeper.rollouts.judging.relevance import Statement
from skillkeeper.rollouts.trajectory import Trajectory
from skillkeeper.rollouts.workspace import Workspace
from skillkeeper.skills.cases import Assertion
from skillkeeper.templates import prompt, quoted

ROOMS = (48_000, 10_000, 2_000)
"""Tokens of evidence in the first call, and as many again later. The smaller are for a short context."""
MAX_CALLS = 4
MAX_REQUESTS = 8

_TURNS: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_TURNS_GUARD = threading.Lock()
_REMEDY = "Name the file in the statement, or grade it with a `command` assertion: see docs/cases.md."


class Ruling(Record):
    number: int
    evidence: Sentences
    holds: bool


class Judgement(Record):
    rulings: list[Ruling]


class JudgementOrRequest(Judgement):
    """When only asides are left out."""

    open: list[str] = []  # noqa: RUF012


class GuardedRuling(Ruling):
    settled: bool = False
    """Nothing that was not shown could change it."""


class Inquiry(Record):
    open: list[str] = []  # noqa: RUF012
    search: list[str] = []  # noqa: RUF012
    rulings: list[GuardedRuling] = []  # noqa: RUF012


def judge(
    models: Models, job: Job, assertions: Sequence[Assertion], trajectory: Trajectory, workspace: Workspace
) -> list[tuple[Assertion, str]]:
    """The assertions that do not hold, each with the judge's reason."""
    files = Files(workspace, job.case.files, lambda: models.takes_images("judge"))
    exhibits = gather(job, assertions, trajectory, files)
    statements = [Statement(assertion, exhibits) for assertion in assertions]
    for room in ROOMS:
        try:
            rulings = JudgeSession(models, job, statements, files, Dossier(exhibits, room)).hold()
        except ReplyError as error:
            if error.loss != "too_long":
                raise
        else:
            return [(assertions[each.number - 1], each.evidence) for each in rulings if not each.holds]
    raise ReplyError(
        "The case does not fit the judge's context.", "Name a judge with a longer one.", "grader"
    )


def _turn_for(question: str) -> threading.Lock:
    with _TURNS_GUARD:
        return _TURNS.setdefault(question, threading.Lock())


@dataclass(frozen=True)
class JudgeSession:
    models: Models
    job: Job
    statements: Sequence[Statement]
    files: Files
    dossier: Dossier

    def hold(self) -> list[GuardedRuling]:
        dossier, room, was_warned = self.dossier, self.dossier.room, False
        dossier.fill(self._by_priority())
        dossier.room += room
        for calls_left in reversed(range(MAX_CALLS)):
            reply = self._ask(may_look=calls_left > 0)
            if calls_left and (reply.open or reply.search):
                self._look(reply)
                continue
            if not (doubts := [*self._doubts(reply.rulings)]):
                return reply.rulings
            if not calls_left or any(each.gap for _, each in doubts):
                break
            missed = dict.fromkeys(each for _, each in doubts)
            if dossier.cost(missed) <= dossier.room:
                dossier.fill(missed)
            elif was_warned:
                break
            else:
                was_warned = True
                said = "It came too soon. Use `open` or `search` on what was left out, then rule."
                dossier.replies.append(DossierSection("Your last ruling", said))
        number, exhibit = max(doubts, key=lambda doubt: bool(doubt[1].gap))
        why = exhibit.gap or "it is too long, and the judge did not look through it"
        raise ReplyError(
            f"Statement {number} may depend on {quoted(exhibit.name)}, which was not seen whole: {why}.",
            "Name a judge that takes images." if why == NO_IMAGES else _REMEDY,
            "grader",
        )

    def _by_priority(self) -> list[Exhibit]:
        exhibits = self.dossier.exhibits
        named = [each for statement in self.statements for each in statement.named]
        needed = [each for statement in self.statements for each in statement.bears_on]
        rest = [each for each in exhibits if not each.is_aside]
        return [*dict.fromkeys((*named, *(each for each in exhibits if not each.file), *needed, *rest))]

    def _ask(self, may_look: bool) -> Inquiry:
        dossier = self.dossier
        needed = self._by_priority()
        is_partial = dossier.has_looked or any(each.gap or dossier.unseen(each) for each in needed)
        left_out = dossier.left_out
        shape = Inquiry if is_partial else JudgementOrRequest if left_out else Judgement

        def as_inquiry(reply: Record) -> Inquiry:
            inquiry = Inquiry.model_validate(reply.model_dump())
            numbers, count = sorted(each.number for each in inquiry.rulings), len(self.statements)
            if numbers != [*range(1, count + 1)] and not (may_look and (inquiry.open or inquiry.search)):
                raise ValueError(f"give one ruling for each of the statements 1 to {count}")
            return inquiry

        asked = prompt(
            "rollouts/judging/prompts/judge",
            case=self.job.case,
            assertions=[each.assertion for each in self.statements],
            passages=[*dossier.passages],
            left_out=left_out,
            is_partial=is_partial,
            may_look=may_look,
        )
        asked = replace(asked, images=dossier.images)
        # Versions that show the judge the same thing get one ruling: all but the first find it in the cache.
        # A repeat gets its own, or the gate would count one slip of the judge's again and again.
        with _turn_for(digest(asked.user, asked.images, self.job.label)):
            return as_inquiry(self.models.ask("judge", asked, shape, check=as_inquiry, repeat=self.job.label))

    def _look(self, reply: Inquiry) -> None:
        for wanted in filter(str.strip, reply.search[:MAX_REQUESTS]):
            self.dossier.search(wanted[:200])
        for wanted in reply.open[:MAX_REQUESTS]:
            if refusal := self._open(wanted):
                self.dossier.replies.append(DossierSection(f"Opening {quoted(wanted[:200])}", refusal))

    def _open(self, wanted: str) -> str:
        """Why it could not be done, if it could not."""
        dossier = self.dossier
        name, _, page = wanted.rpartition("#")
        name, pages = (name, [int(page[:9]) - 1]) if name and page.isdecimal() else (wanted, None)
        if name in self.files.unread:
            dossier.exhibits = [each for each in dossier.exhibits if each.file != name or each.heading]
        if all(each.name != name for each in dossier.exhibits) and name in self.files.now:
            dossier.exhibits += (replace(each, is_aside=True) for each in self.files.of(name))
        exhibit = next((each for each in dossier.exhibits if each.name == name), None)
        if exhibit is None or (pages and pages[0] not in range(len(exhibit.pages))):
            return "There is no such thing."
        if not dossier.show(exhibit, pages):
            return "There is no room for it. Open single pages, or search."
        dossier.has_looked = True
        return ""

    def _doubts(self, rulings: Sequence[GuardedRuling]) -> Iterator[tuple[int, Exhibit]]:
        """What each ruling may depend on, and the judge has not seen.

        Its word that the rest cannot matter counts for text only once it has looked, and never for a file
        that the statement names and of which nothing can be shown.
        """
        for ruling in rulings:
            statement = self.statements[ruling.number - 1]
            for each in statement.bears_on:
                is_waived = ruling.settled and not (each.is_blank and each in statement.named)
                is_unread = self.dossier.unseen(each) and not (ruling.settled and self.dossier.has_looked)
                if is_unread or (each.gap and not is_waived):
                    yield ruling.number, each
