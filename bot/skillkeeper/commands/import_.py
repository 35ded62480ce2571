"""`import` with a model: suggesting cases from the evidence, and adding those that the user approves."""

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, cycle, zip_longest

from skillkeeper.cases.evidence import NO_SKILL, Shelf
from skillkeeper.cases.imported.retelling import retell_failure, retell_work
from skillkeeper.cases.imported.suggestions import ImportedCase, Inbox, Suggestion
from skillkeeper.cases.imported.themes import Theme, name_theme, themes_in
from skillkeeper.cases.transcripts.episode import Episode
from skillkeeper.cases.writing import additions, with_additions, write_additions
from skillkeeper.config import Config
from skillkeeper.errors import ReplyError, SkillError
from skillkeeper.evolve.new_skill import empty_folder
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.models.budget import CLI_CALLS, UNPRICED_TOKENS, Usage
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counted, counting
from skillkeeper.project.places import by_name
from skillkeeper.project.project import Project
from skillkeeper.skills.cases import Side
from skillkeeper.skills.discovery import SkillFolder, discover, included
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.workshop import Workshop

MAX_THEMES = 3
CASES_FOR_A_THEME = 12


def own_skills(repository: Repository, config: Config) -> dict[str, SkillFolder]:
    return by_name(included(discover(WorkingSnapshot(repository)), config))


@dataclass
class Importer:
    project: Project
    workshop: Workshop
    notes: list[str] = field(default_factory=list)
    """Why something gave no case."""

    def __post_init__(self) -> None:
        self._inbox = Inbox(self.project.repository)
        self._skills = own_skills(self.project.repository, self.project.config)

    def suggest_from_failures(self, limit: int, only: Container[str] | None = None) -> None:
        """The skills take turns, so that one with many failures does not use up the limit."""
        names = (name for name in self._skills if only is None or name in only)
        shelves = ([(name, episode) for episode in self._unconsidered(name)] for name in names)
        waiting = list(filter(None, chain.from_iterable(zip_longest(*shelves))))
        if waiting:
            self.workshop.say(f"reading {len(waiting[:limit])} of {counted(len(waiting), 'new failure')}")
            with counting("turning failures into cases", len(waiting[:limit]), "failure") as count:
                in_parallel(
                    count.each(lambda each: self._from_failure(*each)), waiting[:limit], self._workers
                )

    def suggest_new_skills(self) -> None:
        described = {}
        for folder in discover(WorkingSnapshot(self.project.repository)):
            with suppress(SkillError):
                described[folder.name] = folder.document.description
        studied = 0
        for theme in themes_in(self.workshop.models.embedder, self._unconsidered(NO_SKILL), described):
            if theme.is_covered:
                self.notes.append(
                    f"{next(iter(theme.neighbours))}: {len(theme.episodes)} tasks match its description, "
                    "but it was not loaded. Check that it is installed."
                )
            elif (studied := studied + 1) <= MAX_THEMES:
                try:
                    self._from_theme(theme, list(described))
                except ReplyError as error:
                    self.notes.append(f"Recurring work was left for the next run. {error}")
        if studied > MAX_THEMES:
            self.notes.append(f"Kinds of recurring work left for the next run: {studied - MAX_THEMES}.")

    @property
    def _workers(self) -> int:
        return self.project.config.models.concurrency

    def _unconsidered(self, skill: str) -> list[Episode]:
        episodes = Shelf(self.project.repository, skill).episodes()
        return [episode for episode in episodes if not self._inbox.has_considered(episode)]

    def _from_failure(self, name: str, episode: Episode) -> None:
        self._suggest(
            name, episode, None, lambda: retell_failure(self.workshop.models, self._skills[name], episode)
        )

    def _from_theme(self, theme: Theme, taken: Sequence[str]) -> None:
        models, examples = self.workshop.models, theme.examples
        self.workshop.say(f"reading work that recurs in {len(examples)} transcripts")
        if (naming := name_theme(models, theme, taken)).deserves_a_skill:
            folder, count = empty_folder(self.project, naming.name), -(-CASES_FOR_A_THEME // len(examples))

            def suggest(sided: tuple[Episode, Side]) -> None:
                episode, side = sided
                self._suggest(
                    naming.name,
                    episode,
                    side,
                    lambda: retell_work(models, folder, episode, naming.work, count),
                )

            with counting("writing cases for a new skill", len(examples), "transcript") as written:
                in_parallel(written.each(suggest), self._with_sides(naming.name, examples), self._workers)
        else:
            self.notes.append(f"Work in {len(examples)} transcripts needs no new skill: {naming.reason}")
        for episode in theme.episodes:
            self._inbox.note_considered(episode, naming.reason)

    def _with_sides(self, name: str, examples: Sequence[Episode]) -> list[tuple[Episode, Side]]:
        """In turn, since chance would often leave one side of so few empty. A transcript keeps its side."""
        earlier = self._inbox.having("waiting", "approved", "declined")
        known = {each.case.origin: each.case.split for each in earlier if each.skill == name}
        sides: list[Side] = ["held-out", "train"]
        return [(each, known.get(each.case_origin) or side) for each, side in zip(examples, cycle(sides))]

    def _suggest(
        self,
        name: str,
        episode: Episode,
        side: Side | None,
        retell: Callable[[], tuple[list[ImportedCase], str]],
    ) -> None:
        """Only a new skill's cases are given a side."""
        try:
            cases, reason = retell()
        except (ReplyError, SkillError) as error:
            self.notes.append(f"{name}: an episode could not be made into a case. {error}")
            return
        for case in cases:
            sided = case.model_copy(update={"split": side})
            self._inbox.put(Suggestion(skill=name, is_new_skill=side is not None, case=sided), "waiting")
        self._inbox.note_considered(episode, reason)
        if not cases:
            self.notes.append(f"{name}: an episode was set aside: {reason}")


def approve(repository: Repository, config: Config, suggestion: Suggestion) -> str:
    """Returns where the case now is. One for a new skill stays out of the working tree."""
    folder = own_skills(repository, config).get(suggestion.skill)
    if not folder and not suggestion.is_new_skill:
        raise SkillError(
            f"There is no skill `{suggestion.skill}` any more.", "Restore it, or decline the case."
        )
    if folder and suggestion.case.id not in (case.id for case in load_cases(folder)):
        added = additions(folder, [suggestion.case])
        load_cases(with_additions(folder, added))
        write_additions(repository, folder, added)
    Inbox(repository).put(suggestion, "approved")
    return f"{folder.path}/{EVAL_FILE}" if folder else f"the cases of the new skill {suggestion.skill}"


def with_budget_left(config: Config, spent: Usage) -> Config:
    caps = config.budget
    tokens = caps.tokens or (UNPRICED_TOKENS if spent.unpriced_tokens else None)
    calls = caps.calls or (CLI_CALLS if spent.cli_calls else None)
    left = {
        "usd": max(0, caps.usd - spent.usd),
        "tokens": tokens and max(1, tokens - spent.tokens),
        "calls": calls and max(1, calls - spent.calls),
    }
    return config.model_copy(update={"budget": caps.model_copy(update=left)})
