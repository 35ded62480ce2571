import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json


@click.command(
    epilog="\b\nExamples:\n  skillkeeper init\n  skillkeeper init --action OWNER/skillkeeper@COMMIT"
)
@click.option(
    "--action",
    metavar="OWNER/REPO@REF",
    show_default="the GitHub repository that it was installed from",
    help="Where the workflows find the Skillkeeper Action.",
)
@json_flag
def init(action: str | None, as_json: bool) -> None:
    """Add skillkeeper.toml and the GitHub workflows to a repository.

    It overwrites nothing and calls no model. It says what the skills would cost, and what to do next.
    """
    from pydantic_core import to_jsonable_python

    from skillkeeper.commands.init import scaffold
    from skillkeeper.git.repository import Repository

    called = invocation(as_json)
    done = scaffold(Repository(called.folder), action)
    if called.json:
        show_json(to_jsonable_python(done))
        return
    for path in done.written:
        show(f"wrote {path}")
    for path in done.kept:
        show(f"kept {path}, which was already there")
    if covered := done.coverage:
        work = f"a search for edits in {_share(covered.per_run, covered.skills)}"
        if covered.audits_per_run is not None:
            work = f"an audit of {_share(covered.audits_per_run, covered.skills)}, or {work}"
        show(f"\nOne run's budget covers {work}.")
        show(covered.workload.in_words("A first pass over every skill"))
    if done.environments and (needed := str(done.environments)):
        show(f"\n{needed}")
    show("\nNext:")
    for number, step in enumerate(done.next_steps, 1):
        show(f"{number}. {step}")


def _share(part: int, whole: int) -> str:
    return "every skill" if part >= whole else f"about {part} of {whole} skills"
