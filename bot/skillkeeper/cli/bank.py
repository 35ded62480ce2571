import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json
from skillkeeper.errors import UsageError

if TYPE_CHECKING:
    from skillkeeper.experience.library import Link
    from skillkeeper.state.bank import Entry

RESULTS = 10
EXAMPLES = """\b
Examples:
  skillkeeper bank
  skillkeeper bank "the agent calls a flag that was renamed"
"""


@click.command(epilog=EXAMPLES)
@click.argument("query", nargs=-1, metavar="[QUERY | ID]")
@click.option("--export", is_flag=True, help="Print this repository's entries as JSON, without any diff.")
@json_flag
def bank(query: tuple[str, ...], export: bool, as_json: bool) -> None:
    """Browse the experience bank: advice drawn from past changes to skills.

    With a QUERY it lists the ten entries nearest in meaning. With an entry's ID it shows the commits that
    the entry came from.
    """
    from skillkeeper.config import Config
    from skillkeeper.experience.export import exported
    from skillkeeper.experience.library import Library
    from skillkeeper.experience.shortlist import nearest
    from skillkeeper.git.repository import Repository
    from skillkeeper.models.embeddings import Embedder
    from skillkeeper.state.bank import Bank
    from skillkeeper.state.store import State

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    library, wanted = (
        Library(Bank(State(repository, config.forge.remote)), config.experience.has_starter),
        " ".join(query),
    )
    embedder = Embedder(config.models.embedder)
    if export:
        print(exported(library.bank, embedder).model_dump_json(indent=1))
    elif re.fullmatch(r"(?=.*\d)[0-9a-f]{5,10}|[0-9a-f]{10}", wanted):
        if len(named := [each for each in library.entries.values() if each.id.startswith(wanted)]) != 1:
            remedy = "Give a whole id." if named else "`skillkeeper bank` lists them."
            raise UsageError(f"{len(named) or 'No'} entries have an id that starts with {wanted}.", remedy)
        chain = library.chain(library.with_duplicates(embedder, named[0]))
        show_json(chain.model_dump(exclude_none=True)) if called.json else show(
            "\n".join(_chain_lines(chain, ""))
        )
    else:
        distinct = library.distinct(embedder)
        found = nearest(embedder, distinct, [wanted], RESULTS) if wanted else distinct
        if called.json:
            show_json({"entries": [entry.model_dump() for entry in found]})
        elif wanted and not found:
            show(f"No match among {len(distinct)} entries. Describe a fault, or what an agent does wrong.")
        else:
            show("\n".join(line for entry in found for line in (*_entry_lines(entry, ""), "")))
            show(f"{len(found)} of {len(distinct)} model-labelled entries. `mine` adds more.")


def _entry_lines(entry: "Entry", indent: str) -> Iterator[str]:
    skills = ", ".join(dict.fromkeys(origin.skill for origin in entry.origins))
    yield f"{indent}{entry.id}  {entry.level}{', a warning from reverted changes' * entry.warning} ({skills})"
    yield f"{indent}  {entry.guidance}"
    yield f"{indent}  When: {entry.applies_when}"
    for label, text in (("Shows as", entry.symptom), ("To find it", entry.look_for)):
        if text:
            yield f"{indent}  {label}: {text}"


def _chain_lines(link: "Link", indent: str) -> Iterator[str]:
    if link.entry:
        yield from _entry_lines(link.entry, indent)
    if link.event and link.origin:
        yield f"{indent}event: {link.event.operation} Intent: {link.event.intent}"
        yield f"{indent}  {link.origin.link() or f'{link.origin.label} {link.origin.source}'}".rstrip()
    for below in link.below:
        yield from _chain_lines(below, f"{indent}    ")
