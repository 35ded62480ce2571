"""Times selection from a large bank, measures likeness in the starter bank, and draws entries for an audit.

python benchmarks/bank.py speed
python benchmarks/bank.py thresholds
python benchmarks/bank.py sample CLONES > sample.md
"""

import argparse
import json
import os
import random
import re
import string
import tempfile
import time
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from skillkeeper.config import ModelsConfig
from skillkeeper.experience.export import Export
from skillkeeper.experience.library import STARTER_BANK, Library
from skillkeeper.experience.likeness import texts_of, thresholds_of
from skillkeeper.experience.selection import SHORTLIST
from skillkeeper.experience.shortlist import nearest
from skillkeeper.git.commits import start_repository
from skillkeeper.git.repository import Repository
from skillkeeper.history.diffs import diff_for_distilling
from skillkeeper.history.updates import read_history
from skillkeeper.models.embeddings import Embedder
from skillkeeper.state.bank import Bank, Origin
from skillkeeper.state.store import State
from skillkeeper.templates import fenced
from starter_bank import clone_of

STARTER = Export.model_validate_json(STARTER_BANK.read_bytes())
QUERIES, PAIRS = Path(__file__).with_name("bank_queries.json"), 12


def speed(size: int) -> None:
    """The bank is the starter bank's summaries over and over, each text made distinct."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SKILLKEEPER_CACHE"] = f"{folder}/cache"
        start_repository(Path(folder), "Start")
        state, summaries, count = State(Repository(Path(folder)), "origin"), [], 0
        while count < size:
            like, n = STARTER.summaries[len(summaries) % len(STARTER.summaries)], len(summaries)
            entries = [
                e.model_copy(update={"id": f"{e.id}{n}", "guidance": f"{e.guidance} {n}"})
                for e in like.entries
            ]
            summaries.append(like.model_copy(update={"subject": f"skill-{n}", "entries": tuple(entries)}))
            count += len(entries)
        state.add("Fill", *summaries)
        embedder = Embedder(ModelsConfig().embedder)
        embedder.embed(["Load the embedder."])
        for run, label in enumerate(["first, embedding every entry", *["later"] * 3]):
            started = time.perf_counter()
            entries = list(Library(Bank(state), with_starter=False).entries.values())
            nearest(embedder, entries, [f"Agents pass dates in the wrong format ({run})."], SHORTLIST)
            print(f"{len(entries):,} entries, {label}: {time.perf_counter() - started:.2f} s")


def thresholds(bank: Export, seed: int) -> None:
    """How near queries come to the bank by right and by chance, and pairs of entries to label."""
    chance, embedder = random.Random(seed), Embedder(ModelsConfig().embedder)
    texts, limits = texts_of(bank.entries), thresholds_of(embedder)
    vectors, queries = embedder.embed(texts), json.loads(QUERIES.read_bytes())
    words = ("".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 8))) for _ in range(200))
    queries["random letters"] = [f"{word} {next(words)}" for word in words]
    for kind in ("faults", "unrelated", "random letters"):
        for size in (10, 100, len(texts)):
            drawn = [vectors[chance.sample(range(len(texts)), size)] for _ in range(20)]
            best = np.array([(embedder.embed(queries[kind]) @ each.T).max(axis=1) for each in drawn])
            floor, spread = limits.relevant(size), np.quantile(best, [0, 0.5, 1]).round(2)
            print(
                f"{kind}, {size} entries: best match {spread}; {(best >= floor).mean():.0%} reach {floor:.2f}"
            )
    likeness = np.triu(vectors @ vectors.T, 1)
    for low, high in pairwise((0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 1.01)):
        pairs = np.argwhere((low <= likeness) & (likeness < high)).tolist()
        print(f"\n# From {low}: {len(pairs)} pairs")
        for first, second in chance.sample(pairs, min(PAIRS, len(pairs))):
            print(f"- {bank.entries[first].guidance}\n  {bank.entries[second].guidance}")


def sample(clones: Path, size: int, seed: int) -> None:
    """Entries with the diffs that the distiller read. CLONES holds each source, as OWNER+REPO."""
    entries = STARTER.entries
    for number, entry in enumerate(random.Random(seed).sample(entries, size), start=1):
        print(f"# {number}. {entry.id} ({entry.level}{', a warning' * entry.warning})\n")
        print(f"{entry.guidance}\nWhen: {entry.applies_when}")
        print(f"Shows as: {entry.symptom}\nTo find it: {entry.look_for}\n")
        for origin in entry.origins:
            print(f"## {origin.label}\n\n{fenced(_diff(clones, origin), 'diff')}\n")
    longest = max(
        _longest_shared_run(text, _diff(clones, origin))
        for entry in entries
        for origin in entry.origins
        for text in (entry.guidance, entry.applies_when, entry.symptom, entry.look_for)
    )
    print(f"# All {len(entries)} entries: at most {longest} words in a row are shared with a diff")


@cache
def _diff(clones: Path, origin: Origin) -> str:
    repository = Repository(clone_of(clones, origin.source))
    updates = read_history(repository).updates
    update = next(each for each in updates if (each.commit, each.skill) == (origin.commit, origin.skill))
    diff = diff_for_distilling(repository, update)
    return "\n".join((*diff.messages, diff.text))


def _longest_shared_run(text: str, diff: str) -> int:
    words, haystack = re.findall(r"\w+", text.lower()), " ".join(["", *re.findall(r"\w+", diff.lower()), ""])
    length = 0
    while any(f" {' '.join(words[at : at + length + 1])} " in haystack for at in range(len(words) - length)):
        length += 1
    return length


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "thresholds", "sample"])
    parser.add_argument("clones", type=Path, nargs="?")
    parser.add_argument("--size", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--bank", type=Path, default=STARTER_BANK, help="for `thresholds`: an exported bank")
    given = parser.parse_args()
    if given.what == "speed":
        speed(given.size or 10_000)
    elif given.what == "thresholds":
        thresholds(Export.model_validate_json(given.bank.read_bytes()), given.seed)
    else:
        sample(given.clones, given.size or 40, given.seed)
