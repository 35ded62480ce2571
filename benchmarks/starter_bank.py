"""Packs an exported bank as the starter bank: its entries, its sources and its vectors.

skillkeeper bank --export > export.json
python benchmarks/starter_bank.py export.json CLONES

CLONES holds each source repository, as OWNER+REPO, at the commit that was mined.
"""

import argparse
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


def pack(bank: Export, clones: Path) -> None:
    addresses = sorted({origin.source for entry in bank.entries for origin in entry.origins}, key=str.lower)
    bank = bank.model_copy(update={"sources": tuple(source_of(clones, each) for each in addresses)})
    embedder, texts = Embedder(ModelsConfig().embedder), texts_of(bank.entries)
    ship(embedder.key, texts, embedder.embed(texts))
    STARTER_BANK.write_text(bank.model_dump_json(indent=1) + "\n", encoding="utf-8")
    print(f"{len(texts)} entries from {len(addresses)} repositories")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("export", type=Path)
    parser.add_argument("clones", type=Path)
    given = parser.parse_args()
    pack(Export.model_validate_json(given.export.read_bytes()), given.clones)
