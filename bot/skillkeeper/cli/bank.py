import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json
from skillkeeper.errors import UsageError

if TYPE_CHECKING:
    from skillkeeper.experience.library import Library, Link
    from skillkeeper.state.bank import Entry

RESULTS = 10


@click.command()
@click.argument("query", nargs=-1, metavar="[QUERY | ID]")
@click.option("--export", is_flag=True, help="Print this repository's bank, quoting no diff.")
@json_flag
def bank(query: tuple[str, ...], export: bool, as_json: bool) -> None:
    """Browse and search the experience bank."""
    from skillkeeper.config import Config
    from skillkeeper.experience.library import Library, exported
    from skillkeeper.git.repository import Repository
    from skillkeeper.state.bank import Bank
    from skillkeeper.state.store import State

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    library, wanted = (
        Library(Bank(State(repository, config.forge.remote)), config.experience.starter),
        " ".join(query),
    )
    if export:
        print(exported(library.bank).model_dump_json(indent=1))
    elif re.fullmatch(r"(?=.*\d)[0-9a-f]{5,10}|[0-9a-f]{10}", wanted):
        if len(named := [each for each in library.entries.values() if each.id.startswith(wanted)]) != 1:
            remedy = "Give a whole id." if named else "`skillkeeper bank` lists them."
            raise UsageError(f"{len(named) or 'No'} entries have an id that starts with {wanted}.", remedy)
        chain = library.chain(named[0])
        show_json(chain.model_dump(exclude_none=True)) if called.json else show(
            "\n".join(_chain_lines(chain, ""))
        )
    else:
        found = _search(library, wanted, config.models.embedder) if wanted else list(library.entries.values())
        if called.json:
            show_json({"entries": [entry.model_dump() for entry in found]})
        else:
            show("\n".join(line for entry in found for line in (*_entry_lines(entry, ""), "")))
            show(f"{len(found)} of {len(library.entries)} model-labelled entries. `mine` adds more.")


def _search(library: "Library", query: str, embedder: str) -> list["Entry"]:
    from skillkeeper.experience.selection import nearest
    from skillkeeper.models.embeddings import Embedder

    return nearest(Embedder(embedder), list(library.entries.values()), [query], RESULTS)


def _entry_lines(entry: "Entry", indent: str) -> Iterator[str]:
    skills = ", ".join(dict.fromkeys(origin.skill for origin in entry.origins))
    yield f"{indent}{entry.id}  {entry.level}{', a warning from reverted changes' * entry.warning} ({skills})"
    yield f"{indent}  {entry.guidance}"
    yield f"{indent}  When: {entry.applies_when}"


def _chain_lines(link: "Link", indent: str) -> Iterator[str]:
    if link.entry:
        yield from _entry_lines(link.entry, indent)
    if link.event and link.origin:
        yield f"{indent}event: {link.event.operation} Intent: {link.event.intent}"
        yield f"{indent}  {link.origin.link() or f'{link.origin.label} {link.origin.source}'}".rstrip()
    for below in link.below:
        yield from _chain_lines(below, f"{indent}    ")
