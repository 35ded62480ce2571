"""Packs exported banks as the starter bank: its entries, its sources and its vectors.

skillkeeper mine $(cat benchmarks/starter_sources.txt) --limit 611
skillkeeper bank --export > export.json
python benchmarks/starter_bank.py CLONES export.json...

Run the first two in an empty repository whose config names a writer.
CLONES holds each source repository, as OWNER+REPO, at the commit that was mined.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from next_fix.clones import git
from skillkeeper.config import ModelsConfig
from skillkeeper.experience.export import Export, Source
from skillkeeper.experience.library import STARTER_BANK
from skillkeeper.experience.likeness import texts_of
from skillkeeper.models.embeddings import Embedder
from skillkeeper.models.shipped import ship

LICENCES = {
    "MIT": "Permission is hereby granted, free of charge, to any person obtaining a copy",
    "Apache-2.0": "Apache License Version 2.0, January 2004",
}


def clone_of(clones: Path, address: str) -> Path:
    return clones / "+".join(address.split("/")[-2:])


def source_of(clones: Path, address: str) -> Source:
    clone = clone_of(clones, address)
    for file in git(clone, "ls-tree", "--name-only", "HEAD").splitlines():
        text = " ".join(git(clone, "show", f"HEAD:{file}").split()) if file.startswith("LICEN") else ""
        for licence, words in LICENCES.items():
            if words in text:
                commit = git(clone, "rev-parse", "HEAD").strip()
                return Source(repository=address, licence=licence, commit=commit)
    raise SystemExit(f"{address} is under neither of these licences: {', '.join(LICENCES)}.")


def pack(exports: Sequence[Export], clones: Path) -> None:
    updates = tuple(each for export in exports for each in export.updates)
    if len({each.diff for each in updates}) < len(updates):
        raise SystemExit("Two exports hold the same diff, and its events would be taken for each other.")
    embedder = Embedder(ModelsConfig().embedder)
    summaries = tuple(each for export in exports for each in export.summaries)
    bank = Export(summaries=summaries, updates=updates).merged(embedder)
    addresses = sorted({origin.source for entry in bank.entries for origin in entry.origins}, key=str.lower)
    bank = bank.model_copy(update={"sources": tuple(source_of(clones, each) for each in addresses)})
    texts = texts_of(bank.entries)
    ship(embedder.key, texts, embedder.embed(texts))
    STARTER_BANK.write_text(bank.model_dump_json(indent=1) + "\n", encoding="utf-8")
    print(f"{len(texts)} entries from {len(addresses)} repositories")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("exports", type=Path, nargs="+")
    given = parser.parse_args()
    pack([Export.model_validate_json(each.read_bytes()) for each in given.exports], given.clones)
