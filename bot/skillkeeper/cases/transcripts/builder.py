"""An episode while its events are still arriving. It holds a bounded amount, however long the task ran."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from skillkeeper.agent_logs.events import Called, Returned
from skillkeeper.cases.transcripts import cues
from skillkeeper.cases.transcripts.episode import SIGNS, USER, Episode, clipped, step_of, thinned
from skillkeeper.records import digest
from skillkeeper.rollouts.trajectory import ANSWER, Step
from skillkeeper.templates import quoted

MESSAGE_CHARACTERS, REPLY_CHARACTERS, STEP_CHARACTERS = 3000, 800, 400
MAX_OPEN_CALLS = 64
MAX_SKILLS = 16


@dataclass
class EpisodeBuilder:
    task: str
    at: str
    origin: str
    unattended: bool
    steps: list[Step] = field(default_factory=list)
    correction: str = ""
    after: list[Step] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    edited: set[str] = field(default_factory=set)
    signs: set[str] = field(default_factory=set)
    calls: int = 0
    failed_calls: Counter[int] = field(default_factory=Counter)
    last_call_failed: bool = False
    _was_skilled: bool = False
    _open: list[Called] = field(default_factory=list)

    def load(self, skill: str) -> None:
        if (name := cues.bare_name(skill)) and name not in self.skills and len(self.skills) < MAX_SKILLS:
            self.skills.append(name)

    def call(self, call: Called) -> None:
        self.calls += 1
        self._open.append(call)
        if len(self._open) > MAX_OPEN_CALLS:
            self._settle(self._open.pop(0), "", failed=False)

    def receive(self, result: Returned) -> None:
        """A result that names no call belongs to the oldest one."""
        if call := next((each for each in self._open if result.id in (each.id, "")), None):
            self._open.remove(call)
            self._settle(call, result.text, result.failed)

    def reply(self, text: str) -> None:
        self._add(step_of(ANSWER, clipped(text, REPLY_CHARACTERS)))

    def hear(self, text: str, corrects: bool) -> None:
        """Later corrections stay among the steps that follow the first, to show where it all ended."""
        self._settle_all()
        if corrects and self.correction and self.skills and not self._was_skilled:
            # The first came before the skill was loaded, so this one says more about it.
            self.steps += [step_of(USER, clipped(self.correction, REPLY_CHARACTERS)), *self.after]
            self.correction, self.after = "", []
        if corrects and not self.correction:
            self.correction, self._was_skilled = text, bool(self.skills)
            self.signs.add("corrected")
        else:
            self._add(step_of(USER, clipped(text, REPLY_CHARACTERS)))

    def absorb(self, later: "EpisodeBuilder") -> None:
        self.hear(later.task, corrects=False)
        later._settle_all()
        for step in later.steps:
            self._add(step)
        if later.correction:
            self.hear(later.correction, corrects=True)
        for step in later.after:
            self._add(step)
        for skill in later.skills:
            self.load(skill)
        self.calls += later.calls
        self.failed_calls += later.failed_calls
        self.signs |= later.signs
        self.last_call_failed = later.last_call_failed

    def finished(self, passed: bool | None = None) -> Episode:
        """A score outweighs every other sign."""
        self._settle_all()
        signs = self.signs | ({"scored_low"} if passed is False else set())
        if self.last_call_failed and "interrupted" not in signs:
            signs.add("ended_on_error")
        whole = self.origin, self.steps, self.correction, self.after, passed
        return Episode(
            # The same in a copy of the transcript and, where records are dated, after it has grown.
            id=digest(ascii((self.task, self.at or whole)))[:16],
            origin=self.origin,
            at=self.at,
            task=self.task,
            skills=tuple(skill for skill in self.skills if skill not in self.edited),
            steps=tuple(thinned(self.steps)),
            correction=self.correction,
            after=tuple(thinned(self.after)),
            signs=() if passed else tuple(sign for sign in SIGNS if sign in signs),
            calls=self.calls,
            errors=self.failed_calls.total(),
            unattended=self.unattended,
        )

    def _settle_all(self) -> None:
        while self._open:
            self._settle(self._open.pop(0), "", failed=False)

    def _settle(self, call: Called, result: str, failed: bool) -> None:
        text = _as_text(call.arguments)
        self.last_call_failed = failed
        if failed:
            self.failed_calls[key := hash((call.tool, text))] += 1
            self.signs |= {"repeated_error"} if self.failed_calls[key] >= 3 else set()
        else:
            self.edited.update(cues.skills_edited(call.tool, text))
            for skill in cues.skills_loaded(call.tool, call.arguments, text):
                self.load(skill)
        tool, text, result = (clipped(each, STEP_CHARACTERS) for each in (call.tool, text, result))
        self._add(step_of(tool, text, result, failed))

    def _add(self, step: Step) -> None:
        steps = self.after if self.correction else self.steps
        steps.append(step)
        if len(steps) > 64:
            steps[:] = thinned(steps)


def _as_text(arguments: Any) -> str:
    """Plain text, since JSON's escapes would hide from redaction where a word starts."""
    if not isinstance(arguments, dict):
        is_words = isinstance(arguments, list) and all(isinstance(word, str) for word in arguments)
        return (
            " ".join(arguments)
            if is_words
            else arguments
            if isinstance(arguments, str)
            else quoted(arguments)
        )
    if command := arguments.get("command" if "path" not in arguments else "") or arguments.get("cmd"):
        return _as_text(command)
    return "\n".join(f"{key}: {_as_text(value)}" for key, value in arguments.items())
