"""Cutting one agent's events into episodes."""

from collections.abc import Iterator

from skillkeeper.agent_logs.events import (
    Called,
    Commanded,
    ConversationEnded,
    Loaded,
    LogEvent,
    Replied,
    Returned,
    Said,
    Stopped,
)
from skillkeeper.cases.transcripts import cues
from skillkeeper.cases.transcripts.builder import MAX_SKILLS, MESSAGE_CHARACTERS, EpisodeBuilder
from skillkeeper.cases.transcripts.episode import Episode, clipped
from skillkeeper.records import digest

MAX_HELD = 64


class EpisodeSplitter:
    def __init__(self) -> None:
        self.session = ""
        self.unattended = False
        # A score comes last and makes one task of the whole conversation, so episodes wait for its end.
        self._held: list[EpisodeBuilder] = []
        self._forget()

    def _forget(self) -> None:
        """What a message is shows only when the agent acts on it, so these wait until then."""
        self._said: Said | None = None
        self._command = Commanded()
        self._loaded: list[str] = []
        self._stopped = self._asked = False

    def take(self, event: LogEvent) -> Iterator[Episode]:
        match event:
            case Said():
                self._hear(event)
            case Commanded():
                self._command = event
            case Loaded(skill) if self._said or self._command.name or not self._held:
                self._loaded = [*self._loaded, skill][:MAX_SKILLS]
            case Loaded(skill):
                self._held[-1].load(skill)
            case Replied(text):
                self._acting().reply(text)
                self._asked = cues.asks(text)
            case Called():
                self._acting().call(event)
            case Returned() if self._held:
                self._held[-1].receive(event)
            case Stopped(by_user) if self._held and not self._said:
                self._held[-1].signs.add("interrupted" if by_user else "broke_off")
                self._stopped = by_user
            case ConversationEnded(passed):
                yield from self._end(passed)
        if len(self._held) > MAX_HELD:
            yield self._held.pop(0).finished()

    def _hear(self, said: Said) -> None:
        if (earlier := self._said) and not said.text.startswith(earlier.text):  # else it was sent again
            said = Said(f"{earlier.text}\n\n{said.text}", earlier.at)
        self._said, self._command = Said(clipped(said.text, MESSAGE_CHARACTERS), said.at[:100]), Commanded()

    def _acting(self) -> EpisodeBuilder:
        if command := self._command.name:
            self._hear(self._command.said)
        said = self._said or Said("")
        if command or not self._held or (self._said and not self._follows_up(said)):
            self._held.append(EpisodeBuilder(said.text, said.at, self._origin(said), self.unattended))
        for skill in (command, *self._loaded):
            self._held[-1].load(skill)
        self._forget()
        return self._held[-1]

    def _follows_up(self, said: Said) -> bool:
        """Gives the message to the episode under way, if it belongs there."""
        corrects = cues.corrects(said.text, self._asked) or (self._stopped and not cues.assents(said.text))
        if belongs := corrects or (not self._loaded and cues.carries_on(said.text, self._asked)):
            self._held[-1].hear(said.text, corrects)
        return belongs

    def _origin(self, opening: Said) -> str:
        if self._held and not self.session:
            return self._held[0].origin
        return digest(ascii(self.session or (opening.text, opening.at)))[:12]

    def _end(self, passed: bool | None) -> Iterator[Episode]:
        if self._said and self._held:
            self._follows_up(self._said)
        held, self._held = self._held, []
        self._forget()
        while passed is not None and len(held) > 1:
            held[0].absorb(held.pop(1))
        yield from (each.finished(passed) for each in held)
