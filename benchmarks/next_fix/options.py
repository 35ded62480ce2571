"""Options that the commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from .clones import Clones
from .dataset import HALVES
from .lanes import Lane
from .records import Results

Command = Callable[..., Any]

_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)

data_argument = click.argument("data", type=click.Path(exists=True, dir_okay=False, path_type=Path))
out_option = click.option(
    "--out",
    "results",
    required=True,
    type=_FOLDER,
    callback=lambda _, __, folder: Results(folder),
    help="Where finished work is kept.",
)
cache_option = click.option(
    "--cache", type=_FOLDER, help="SKILLKEEPER_CACHE for every run; OUT/cache if unset."
)


def _numbers(given: str) -> list[int]:
    return [int(each) for each in given.split(",") if each]


def step_options(command: Command) -> Command:
    options = (
        data_argument,
        out_option,
        click.option(
            "--clones", required=True, type=Clones, metavar="PATTERN", help="Such as /x/{owner}+{name}/repo."
        ),
        click.option("--half", default="both", type=click.Choice([*HALVES, "both"])),
        click.option(
            "--lines", "numbers", default="", type=_numbers, metavar="N,N", help="Only these lines."
        ),
        click.option("--at-once", default=1, type=click.IntRange(1), help="Jobs under way in each lane."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def lane_option(shape: str) -> Callable[[Command], Command]:
    def parsed(_: click.Context, __: click.Parameter, given: Sequence[str]) -> list[Lane]:
        lanes = [tuple(url.strip().rstrip("/") for url in each.split(",")) for each in given]
        for lane in lanes:
            are_urls = all(url.startswith(("http://", "https://")) for url in lane)
            if len(lane) != len(shape.split(",")) or not are_urls:
                raise click.BadParameter(f"write it as {shape}, such as http://127.0.0.1:8399/v1 for a URL")
        if len(set(lanes)) < len(lanes):
            raise click.BadParameter("a lane is given twice")
        return lanes

    about = "The OpenAI-compatible endpoints of one reader. Repeat it for each."
    return click.option(
        "--lane", "lanes", multiple=True, required=True, metavar=shape, callback=parsed, help=about
    )
