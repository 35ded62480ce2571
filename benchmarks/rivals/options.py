"""The options that several commands share."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

import click

from .records import Tool
from .tasks.task import READERS
from .tools.stage import Installation

Command = Callable[..., None]

TOOLS = get_args(Tool)
SCRIPTED = "scripted"
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def model_option(role: str) -> Callable[[Command], Command]:
    def checked(_: click.Context, __: click.Parameter, given: str) -> str:
        if given != SCRIPTED and urlsplit(given).scheme not in ("http", "https"):
            raise click.BadParameter(f"give a URL such as http://127.0.0.1:8398/v1, or `{SCRIPTED}`.")
        return given

    return click.option(f"--{role}", required=True, callback=checked, help=f"A base URL, or `{SCRIPTED}`.")


out_option = click.option("--out", required=True, type=click.Path(resolve_path=True, path_type=Path))
task_options = _together(
    click.argument("name", type=click.Choice([*READERS])),
    click.option("--data", required=True, type=FOLDER, help="The folder that holds the public data."),
)
rival_options = _together(
    out_option,
    click.option("--python", required=True, type=FILE, help="An interpreter with skillopt and gepa."),
    click.option("--skillopt-source", required=True, type=FOLDER, help="SkillOpt's v0.2.0 tree."),
)
arm_options = _together(
    rival_options,
    click.option("--tool", "tools", multiple=True, default=TOOLS, type=click.Choice(TOOLS)),
    click.option("--variant", type=FILE, help="TOML to lay over one tool's settings; it names the arm."),
    click.option("--concurrency", default=8, type=click.IntRange(1)),
)


def arm_settings(given: dict[str, Any]) -> list[dict[str, Any]]:
    """What `arm_options` say of each tool's arm."""
    variant, tools = given["variant"], given["tools"]
    if variant and len(tools) > 1:
        raise click.UsageError("--variant holds one tool's settings: name it with --tool.")
    try:
        laid_over = variant and {"variant": variant.stem, "overrides": tomllib.loads(variant.read_text())}
    except ValueError as error:
        raise click.UsageError(f"{variant} is not TOML: {error}.") from error
    return [{"tool": tool, "concurrency": given["concurrency"], **(laid_over or {})} for tool in tools]


def installation(given: dict[str, Any]) -> Installation:
    if not (given["skillopt_source"] / "configs").is_dir():
        raise click.UsageError("--skillopt-source has no configs/: give the root of SkillOpt's source tree.")
    # Not resolved: a virtual environment's interpreter is a link.
    return Installation(given["python"].absolute(), given["skillopt_source"])
