"""The sides of a skill's entries, carried forward through the history of its eval files."""

from collections.abc import Iterator, Sequence

from skillkeeper.git.files import FileVersion
from skillkeeper.skills.cases import Side, question_of
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.past import Paths, eval_files_at, home_of, versions_of, wordings_at
from skillkeeper.skills.evals.sources import QUERY_FILES, EvalSource
from skillkeeper.skills.evals.split import Split
from skillkeeper.skills.evals.trained import trainings_of
from skillkeeper.skills.evals.wordings import Wording, first_sides
from skillkeeper.skills.layout import SKILL_FILE, prefix_of


def sides_of(folder: SkillFolder, sources: Sequence[EvalSource], wordings: Sequence[Wording]) -> list[Side]:
    """`sources` all hold cases, or all hold trigger queries."""
    version = folder.snapshot.version_of(prefix_of(folder.path) + SKILL_FILE)
    if not wordings or not version or not version.commit:
        return first_sides(wordings)
    repository, of_cases, split = version.repository, sources[0].holds_cases, Split()
    versions = versions_of(repository, version.commit, paths := _paths(folder, sources, version))
    for commit, then in versions:
        split = split.then(wordings_at(repository, commit, then, of_cases))
    split = split.then(wordings)
    trained = set(_trained(folder, version, versions[0][1] if versions else paths, of_cases, split))
    return ["train" if each.questions & trained else each.side for each in split.cases]


def _paths(folder: SkillFolder, sources: Sequence[EvalSource], version: FileVersion) -> Paths:
    """Where its evals are or were, in the repository that holds the skill."""
    homes = [prefix_of(folder.path) + name for name in ("evals", "evals.json", QUERY_FILES[1])]
    paths = {*homes, *(each.path for each in sources if not each.path.startswith(f"{homes[0]}/"))}
    paths |= {target for each in sources if (target := folder.snapshot.target(each.path))}  # through a link
    paths |= _moved_since_commit(folder, sources, version)
    return tuple(sorted(path.removeprefix(version.mount) for path in paths if path.startswith(version.mount)))


def _moved_since_commit(folder: SkillFolder, sources: Sequence[EvalSource], version: FileVersion) -> set[str]:
    """Where a source is not committed, any eval file that has left the working tree may be its old self."""
    assert version.commit is not None
    committed = {version.mount + path for path in eval_files_at(version.repository, version.commit)}
    if all(each.path in committed or f"{each.path}/prompt.md" in committed for each in sources):
        return set()
    return {home_of(path) for path in committed if folder.snapshot.lacks(path)}


def _trained(
    folder: SkillFolder, version: FileVersion, paths: Paths, of_cases: bool, split: Split
) -> Iterator[str]:
    repository, present = version.repository, [each.wording for each in split.cases]
    path = prefix_of(folder.path).removeprefix(version.mount).rstrip("/") or "."
    for training in trainings_of(repository, folder.name, path):
        yield from training.questions or ()
        if commit := repository.commit_of(training.commit):
            then = Split.first(wordings_at(repository, commit, paths, of_cases))
            for prompt, old in then.counterparts(present).items():
                was_trained = (
                    old.side == "train" if training.questions is None else old.questions & training.questions
                )
                yield from [question_of(prompt)] * bool(was_trained)
