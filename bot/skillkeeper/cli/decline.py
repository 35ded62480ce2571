import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json


@click.command(
    epilog='\b\nExamples:\n  skillkeeper decline pdf --why "We only support Python 3.12."\n'
    "  skillkeeper decline pdf --drafts"
)
@click.argument("skills", metavar="SKILL...", nargs=-1, required=True)
@click.option(
    "--why", metavar="TEXT", default="", help="Your reason. The model that writes the next edit reads it."
)
@click.option(
    "--drafts", is_flag=True, help="Stop using the cases that a model drafted for the skill, instead."
)
@json_flag
def decline(skills: tuple[str, ...], why: str, drafts: bool, as_json: bool) -> None:
    """Turn down a proposal, as closing its pull request would.

    The same idea is not proposed again. This calls no model and pushes nothing: `publish` then
    closes any pull request for it.
    """
    from skillkeeper.commands.decline import Declined, decline_drafts, decline_proposals
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import CommitSnapshot
    from skillkeeper.history.updates import read_history
    from skillkeeper.project.places import places_in
    from skillkeeper.skills.discovery import choose
    from skillkeeper.state.store import State

    if drafts and why:
        raise click.UsageError("--why is for edits: a remark on cases could give held-out ones away.")
    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    state, ids = State(repository, config.forge.remote), read_history(repository).ids
    listed = [place.listed for place in places_in(CommitSnapshot(repository, repository.head()), repository)]
    results = []
    for folder in choose(listed, called.skills(skills, repository.root), config):
        if not (skill_id := ids.get(folder.path)):
            results.append(Declined(folder.name, folder.path))
        elif drafts:
            results.append(decline_drafts(state, skill_id, folder))
        else:
            results.append(decline_proposals(state, skill_id, folder, why))
    if called.json:
        show_json({"skills": [vars(each) for each in results]})
    for each in () if called.json else results:
        if each.edits or each.fixes:
            told = "declined. The idea will not be offered again, and you can delete its branch."
        elif each.cases:
            told = (
                f"declined {each.cases} drafted cases and queries, and any open proposal that they measured."
            )
        else:
            told = "it has no drafted cases to decline." if drafts else "no proposal is waiting."
        show(f"{each.name} ({each.path}): {told}")
