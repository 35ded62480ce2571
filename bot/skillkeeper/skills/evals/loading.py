"""A skill's cases and trigger queries, from all of its sources."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from skillkeeper.git.filters import UnfilteredError
from skillkeeper.skills.cases import Case, Side
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.case_folders import read_case_folder
from skillkeeper.skills.evals.documents import EvalFileError, read_data, read_markdown
from skillkeeper.skills.evals.guide import read_guide, read_queries
from skillkeeper.skills.evals.inputs import EvalInputs
from skillkeeper.skills.evals.limits import MAX_CASES
from skillkeeper.skills.evals.outside import sources_outside
from skillkeeper.skills.evals.reading import EvalCollector, EvalEntry, Note
from skillkeeper.skills.evals.scenarios import read_scenarios
from skillkeeper.skills.evals.sides import sides_of
from skillkeeper.skills.evals.sources import EVAL_FILE, QUERY_FILES, EvalSource, linked_evals, sources_inside
from skillkeeper.skills.evals.wordings import Wording, first_sides, require_agreement


@dataclass(frozen=True)
class Query:
    """A request for which an agent should, or should not, load the skill."""

    text: str
    should_trigger: bool
    side: Side
    file: str = ""
    """Where it is written, from the repository's root."""


def load_cases(folder: SkillFolder) -> tuple[Case, ...]:
    return Evals(folder).cases


def load_queries(folder: SkillFolder) -> list[Query]:
    return Evals(folder).queries


def require_checked_out(folder: SkillFolder) -> None:
    """Raises if its evals are here only as git stores them. A fault in the evals themselves can wait."""
    try:
        _ = (evals := Evals(folder, with_sides=False)).cases, evals.queries
    except EvalFileError as error:
        if isinstance(error.__cause__, UnfilteredError):
            raise


def omissions(folder: SkillFolder) -> str:
    """A line for whoever is about to trust a score. Empty when every eval is run as written."""
    if not (notes := Evals(folder).notes):
        return ""
    more = f" `skillkeeper check` lists {len(notes) - 1} more." * (len(notes) > 1)
    return f"{folder.name}: {notes[0].message}{more}"


def query_file(folder: SkillFolder) -> str | None:
    return next((file for file in QUERY_FILES if file in folder.files), None)


class Evals:
    """Each file is read once. A fault among the cases does not spoil the queries, nor the reverse.

    Sides take a look at the history, so a caller that only counts the cases can go without `with_sides`.
    """

    def __init__(self, folder: SkillFolder, with_sides: bool = True) -> None:
        self._with_sides = with_sides
        self.sources = [*sources_inside(folder), *sources_outside(folder.snapshot).get(folder.path, ())]
        self.sources = self.sources or linked_evals(folder)
        inputs = EvalInputs(folder.snapshot, self.sources)
        readings = [EvalCollector(folder, source, inputs) for source in self.sources]
        self._of_cases = [each for each in readings if each.source.holds_cases]
        self._of_queries = [each for each in readings if not each.source.holds_cases]

    @property
    def cases(self) -> tuple[Case, ...]:
        if isinstance(self._tasks, EvalFileError):
            raise self._tasks
        return tuple(entry.case for entry in self._tasks if entry.case.assertions)

    @property
    def queries(self) -> list[Query]:
        if isinstance(self._requests, EvalFileError):
            raise self._requests
        entries = [*self._requests, *(() if isinstance(self._tasks, EvalFileError) else self._tasks)]
        return [
            Query(entry.case.prompt, entry.should_trigger, entry.case.side, entry.case.file)
            for entry in entries
            if entry.should_trigger is not None
        ]

    @property
    def notes(self) -> list[Note]:
        """What is left out, or is not tested as its own runner would. Never raises."""
        _ = self._tasks, self._requests
        notes = (note for reading in (*self._of_cases, *self._of_queries) for note in reading.notes)
        return sorted(notes, key=lambda note: " is left out, " not in note.message)

    @cached_property
    def _tasks(self) -> list[EvalEntry] | EvalFileError:
        return _entries(self._of_cases, self._with_sides)

    @cached_property
    def _requests(self) -> list[EvalEntry] | EvalFileError:
        return _entries(self._of_queries, self._with_sides)


def _entries(readings: Sequence[EvalCollector], with_sides: bool) -> list[EvalEntry] | EvalFileError:
    count = 0
    try:
        for reading in readings:
            _read_or_note(reading)
            if (count := count + len(reading.entries)) > MAX_CASES:
                raise EvalFileError(reading.named(), f"the skill has more than {MAX_CASES:,} entries")
        return _combined([reading for reading in readings if reading.entries], with_sides)
    except EvalFileError as error:
        return error


def _read_or_note(reading: EvalCollector) -> None:
    source = reading.source
    if source.doubt:
        reading.note(f"it is not read, since {source.doubt}; move it into the skill's `evals` folder")
    elif source.kind == "unknown":
        reading.note(
            f"it looks like part of an eval in a format that is not read; put its cases in {EVAL_FILE}"
        )
    else:
        try:
            with reading.blaming():
                _read(reading)
                require_agreement(_wordings([reading]), reading.named())
        except EvalFileError as error:
            if source.is_certain:
                raise
            reading.entries.clear()
            reading.notes.append(Note(error.file, f"{error.cause} Its trigger queries are not read."))


def _read(reading: EvalCollector) -> None:
    snapshot, source = reading.folder.snapshot, reading.source
    if source.kind == "case folder":
        return read_case_folder(reading)
    if source.path.endswith(".md"):
        return read_queries(reading, [read_markdown(snapshot, source.path)[0]])
    loaded = read_data(snapshot, source.path)
    if source.kind != "list":
        return read_queries(reading, loaded)
    is_scenarios = isinstance(loaded, dict) and "scenarios" in loaded and not reading.is_main_file
    return (read_scenarios if is_scenarios else read_guide)(reading, loaded)


def _combined(readings: Sequence[EvalCollector], with_sides: bool) -> list[EvalEntry]:
    if not readings:
        return []
    require_agreement(wordings := _wordings(readings), readings[0].named())
    folder, sources = readings[0].folder, [reading.source for reading in readings]
    sides = sides_of(folder, sources, wordings) if with_sides else first_sides(wordings)
    entries = [(reading, entry) for reading in readings for entry in reading.entries]
    combined = []
    for (reading, entry), case_id, side in zip(entries, _ids(readings), sides, strict=True):
        if entry.split not in (None, side):
            why = "has been trained on, or repeats a prompt" if side == "train" else "repeats a prompt"
            reading.note(f"case {case_id} {why} on the {side} side, so its `split` is overruled")
        combined.append(replace(entry, case=replace(entry.case, id=case_id, side=side)))
    return combined


def _wordings(readings: Sequence[EvalCollector]) -> list[Wording]:
    return [
        Wording.of(e.case.prompt, e.case.id or posixpath.basename(reading.source.path), e.origin, e.split)
        for reading in readings
        for e in reading.entries
    ]


def _ids(readings: Sequence[EvalCollector]) -> Iterator[str]:
    """Beyond the main file, an id begins with its source, so that adding to one source renames nothing."""
    labels = Counter(_label(reading.source) for reading in readings if not reading.is_main_file)
    taken = set()
    for reading in readings:
        label = _label(reading.source) if labels[_label(reading.source)] == 1 else reading.source.path
        for own in (entry.case.id for entry in reading.entries):
            case_id = own if reading.is_main_file else f"{label}#{own}" if own else label
            if case_id in taken:
                raise EvalFileError(reading.named(), f"two cases have the id {own or label}")
            taken.add(case_id)
            yield case_id


def _label(source: EvalSource) -> str:
    return posixpath.basename(source.path) + "/" * (source.kind == "case folder")
