"""Skills drawn at random from clones, each taken through `init` and `evolve --pr` against a real Gitea.

Usage: python -m benchmarks.next_fix.drawn CLONE... --out DIR --lane WRITER_URL,REVIEWER_URL
"""

import json
import random
import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from skillkeeper.cli.invocation import show
from skillkeeper.config import CONFIG_FILE
from skillkeeper.errors import OutsideError
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.parallel import in_parallel
from skillkeeper.skills.discovery import discover
from support.gitea import Gitea, running_gitea
from support.hosted import Hosted
from support.repos import Repo

from .arms import model_tables
from .clones import checkout_of, git
from .lanes import Lane
from .options import cache_option, lane_option
from .product import skillkeeper

Drawn = tuple[Path, str]


def draw(clones: Sequence[Path], count: int, seed: int) -> list[Drawn]:
    """Every skill at a clone's latest commit is as likely as any other. Namesakes in a clone count once."""
    pool = []
    for clone in sorted(clones):
        repository = Repository(clone)
        by_name = {each.name: each.path for each in discover(CommitSnapshot(repository, repository.head()))}
        pool += [(clone, path) for path in sorted(by_name.values())]
    return random.Random(seed).sample(pool, count)


def evolve(drawn: Drawn, lane: Lane, gitea: Gitea, cache: Path, result: Path) -> None:
    (clone, path), log = drawn, result.with_suffix(".log")
    with checkout_of(clone, Repository(clone).head(), "checkout") as root:
        skillkeeper(root, ["init"], cache, log)
        # Drafting and the rounds on drafted cases take hundreds of calls a skill, too many to relay.
        models = model_tables({"student": lane[0], "teacher": lane[0], "reviewer": lane[1]})
        repo = Repo(root)
        repo.commit(
            {CONFIG_FILE: f"include = [{json.dumps(path)}]\ndraft.enabled = false\n\n{models}"},
            "Add Skillkeeper",
        )
        if "?" in {
            row[0] for row in git(root, "rev-list", "--objects", "--missing=print", "HEAD").splitlines()
        }:
            repo.git(
                "reset",
                "-q",
                repo.git("commit-tree", "HEAD^{tree}", "-m", "Leave out a history that lacks files"),
            )
        hosted = Hosted(gitea, repo)
        forge = {"GITHUB_API_URL": f"{gitea.url}/api/v1", "GITHUB_TOKEN": gitea.token}
        output = skillkeeper(root, ["evolve", "--pr"], cache, log, forge=forge)
        result.write_text(
            json.dumps({"clone": str(clone), "pulls": hosted.pulls(), **output}), encoding="utf-8"
        )


@click.command()
@click.argument("clones", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="Where finished work is kept.")
@click.option("--count", default=10)
@click.option("--seed", default=0)
@click.option(
    "--pause", is_flag=True, help="Keep Gitea up until Enter is pressed, to look at the pull requests."
)
@cache_option
@lane_option("WRITER_URL,REVIEWER_URL")
def main(
    clones: Sequence[Path],
    out: Path,
    count: int,
    seed: int,
    pause: bool,
    cache: Path | None,
    lanes: Sequence[Lane],
) -> None:
    drawn = {out / f"{number}.json": each for number, each in enumerate(draw(clones, count, seed), 1)}
    due = [result for result in drawn if not result.exists()]
    with running_gitea(shutil.which("gitea")) as gitea:

        def work(number: int) -> None:
            for result in due[number :: len(lanes)]:
                try:
                    evolve(drawn[result], lanes[number], gitea, cache or out / "cache", result)
                except OutsideError as error:
                    show(f"{drawn[result][1]}: failed: {error}")

        in_parallel(work, range(len(lanes)), len(lanes))
        for result in filter(Path.exists, drawn):
            output = json.loads(result.read_text(encoding="utf-8"))
            usd = sum(role["usd"] for role in output["spend"].values())
            for skill in output["skills"]:
                counts = f"{len(skill['fixes'])} fixed, {len(skill['unfixed'])} not"
                urls = " ".join(each["html_url"] for each in output["pulls"])
                show(f"{result.stem}. {skill['path']}: {skill['ending']}, {counts}, ${usd:.2f} {urls}")
        if pause:
            input()


if __name__ == "__main__":
    main()
