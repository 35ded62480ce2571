"""Evals kept outside the skills' folders. One pass serves a whole snapshot."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from weakref import WeakKeyDictionary

from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.evals.owners import Owners
from skillkeeper.skills.evals.sources import EVALS_FOLDER, EvalSource, home_depth, sources_among
from skillkeeper.skills.layout import ROOT, is_eval_file, is_skill_file, parent_of

_found: WeakKeyDictionary[Snapshot, Mapping[str, Sequence[EvalSource]]] = WeakKeyDictionary()


def sources_outside(snapshot: Snapshot) -> Mapping[str, Sequence[EvalSource]]:
    """By the skill's folder."""
    if snapshot not in _found:
        by_skill, owners = defaultdict(list), Owners(snapshot)
        for source in sources_among(snapshot, "", _candidates(snapshot)):
            for skill, as_told in owners.of(source):
                by_skill[skill].append(as_told)
        _found[snapshot] = dict(by_skill)
    return _found[snapshot]


def outside_eval_globs(snapshot: Snapshot) -> list[str]:
    """Where, beyond the skills' own folders, a change can change their cases."""

    def glob(path: str) -> str:
        depth = home_depth(path)
        return path if depth is None else "/".join([*path.split("/")[: depth + 1], "**"])

    return sorted({glob(source.path) for sources in sources_outside(snapshot).values() for source in sources})


def _candidates(snapshot: Snapshot) -> Iterator[str]:
    holders = {parent_of(path) for path in snapshot.modes if is_skill_file(path)}
    plugins = {ROOT, *(parent_of(parent_of(holder)) for holder in holders)}
    for path in (path for path in snapshot.modes if "eval" in path):
        parts, depth = path.split("/"), home_depth(path)
        if any("/".join(parts[:end]) in holders for end in range(1, len(parts))):
            continue
        if ROOT in holders and (parts[0] == "evals" or len(parts) == 1):
            continue
        if (depth is not None and EVALS_FOLDER.fullmatch(parts[depth])) or (
            is_eval_file(path) and (depth is not None or parent_of(path) in plugins)
        ):
            yield path
