"""What every command shares: the global options, and printing."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

json_flag = click.option("--json", "as_json", is_flag=True, help="Print results as JSON.")
skill_names = click.argument("skills", nargs=-1, metavar="[SKILL]...")
results_option = click.option(
    "--results",
    type=click.Path(path_type=Path),
    metavar="DIR",
    show_default="nowhere",
    help="Also save this run's records in DIR, for a later `publish DIR` on another machine.",
)
COUNT = click.IntRange(min=1)


def _dollars(given: str) -> float:
    if not (found := re.fullmatch(r"\$?(\d{1,9}(?:\.\d*)?|\.\d+)", given.strip())):
        raise click.BadParameter(f"{given!r} is not an amount of dollars. Write one such as 5 or 2.50.")
    return float(found[1])


budget_option = click.option(
    "--budget",
    type=_dollars,
    metavar="USD",
    show_default="`usd` under [budget]",
    help="The most that this run may spend, in dollars. The monthly cap still holds.",
)

_TERMINAL_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Invocation:
    folder: Path
    json: bool

    def skills(self, given: Sequence[str], root: Path) -> list[str]:
        """A path that starts with `.` or `/` is the shell's, and stands for the skill that holds it."""

        def from_root(name: str) -> str:
            path = (self.folder / name).resolve()
            holder = next((each for each in (path, *path.parents) if (each / "SKILL.md").exists()), None)
            for meant in (holder, path) if name.startswith((".", "/")) and path.exists() else ():
                if meant and meant.is_relative_to(root.resolve()):
                    return meant.relative_to(root.resolve()).as_posix()
            return name

        return [from_root(name) for name in given]


def invocation(as_json: bool) -> Invocation:
    """`--json` counts on either side of the command's name. The cache is trimmed when the command ends."""
    from skillkeeper.cache.limit import within_limit
    from skillkeeper.cli.progress import showing_progress

    context = click.get_current_context()
    context.with_resource(within_limit())
    context.with_resource(showing_progress())
    given: Invocation = context.obj
    return Invocation(given.folder, given.json or as_json)


def printable(text: str) -> str:
    """Skills and models write much of what we print, and must not drive the terminal."""
    return _TERMINAL_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def show(text: str) -> None:
    print(printable(text), flush=True)


def show_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)
