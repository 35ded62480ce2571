from pathlib import Path

import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names, tell
from skillkeeper.cli.status import standing_as_json

EXAMPLES = """\b
Examples:
  xdg-open "$(skillkeeper report)"
  skillkeeper report uptime-report --full -o history.html"""


@click.command("report", epilog=EXAMPLES)
@skill_names
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    show_default="a file in the cache folder",
    help="Where to write the page.",
)
@click.option(
    "--full",
    is_flag=True,
    help="Show every round in detail. This can be large, so name the skills that you want.",
)
@json_flag
def report(skills: tuple[str, ...], output: Path | None, full: bool, as_json: bool) -> None:
    """Write an HTML page about each skill, and print its path.

    The page leads with what needs you. It then shows each skill's faults, its cases with the agent's
    answers, and its latest edits with their sources. It calls no model.
    """
    from functools import cache

    from skillkeeper.config import Config
    from skillkeeper.git.remote import address_of
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import CommitSnapshot
    from skillkeeper.history.updates import read_history
    from skillkeeper.models.lasting import lasting_objects
    from skillkeeper.project.places import places_in
    from skillkeeper.publish.report.contents import Contents, Heading
    from skillkeeper.publish.report.destination import save_page
    from skillkeeper.publish.report.page import page_of
    from skillkeeper.skills.discovery import choose
    from skillkeeper.state.store import State

    called = invocation(as_json)
    repository = Repository(called.folder)
    config, head = Config.load(repository.root), repository.head()

    @cache
    def web(home: Repository) -> str | None:
        return address.url if (address := address_of(home, config.forge.remote)) else None

    places = {each.listed.path: each for each in places_in(CommitSnapshot(repository, head), repository)}
    chosen = choose([each.listed for each in places.values()], called.skills(skills, repository.root), config)
    ids = read_history(repository).ids
    for folder in (each for each in chosen if each.path not in ids):
        tell(f"{folder.path} is left out until it is committed.")
    folders = {ids[each.path]: each for each in chosen if each.path in ids}
    with lasting_objects():  # years of records, which the collector would search again and again
        contents = Contents.read(
            State(repository, config.forge.remote),
            Heading(repository.root, head, web(repository)),
            folders,
            {skill_id: web(places[each.path].repository) for skill_id, each in folders.items()},
            is_whole=full,
        )
    path = save_page(page_of(contents), repository.root, skills, output and called.folder / output)
    if called.json:
        rows = [standing_as_json(story.standing) for story in contents.stories]
        show_json({"path": str(path), "url": path.as_uri(), "rounds": len(contents.rounds), "skills": rows})
    else:
        show(str(path))
