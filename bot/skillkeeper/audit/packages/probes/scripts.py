"""Whether a Python script of the skill starts, and whether its parser takes a documented command line."""

from __future__ import annotations

import argparse
import re
import runpy
import shlex
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType

from .answers import Flaw, Unchecked
from .children import in_a_fork
from .parsers import Parsed, refusals, stop_at_the_parser


def script_flaws(
    file: str, module: str, words: list[str], is_documented: bool, is_whole: bool
) -> Iterator[Flaw]:
    """`module` is its name if it is run with `-m`."""
    start = ["python", "-m", module] if module else ["python", file]

    def run() -> list[Flaw] | Unchecked:
        try:
            _start(Path(file), module, words)
        except Parsed as parsed:
            return list(refusals(parsed, start, words, is_whole))
        except Exception as error:  # noqa: BLE001  # it is sorted out below
            return _crash(error, file, shlex.join([*start, *words]), is_documented)
        except SystemExit:
            if words not in ([], ["--help"]):
                return Unchecked(f"`{file}` stops here before it reads its options.")
        return []

    stop_at_the_parser()
    if words not in ([], ["--help"]):
        _import_what_it_needs(file, module)
    found = in_a_fork(run)[0]
    if not isinstance(found, list):
        raise found or Unchecked(f"`{file}` did not finish starting here.")
    yield from found


@cache
def _import_what_it_needs(file: str, module: str) -> None:
    """Once, and not for each of a hundred documented commands."""
    with suppress(Exception, SystemExit, Parsed):
        _start(Path(file), module, [])


@cache
def _compiled(file: Path) -> CodeType:
    return compile(file.read_bytes(), file.absolute(), "exec", dont_inherit=True)


def _start(file: Path, module: str, words: list[str]) -> None:
    """With no words there is no parser to stop at, so `if __name__ == "__main__"` is passed over."""
    name = "__main__" if words else "start_up"
    sys.argv = [str(file), *words]
    sys.path.insert(0, str(Path.cwd() if module else file.absolute().parent))
    if module:
        runpy.run_module(module, run_name=name)
    else:  # `runpy.run_path` would give it a package, in which relative imports fail in another way
        sys.modules[name] = script = ModuleType(name)
        script.__file__ = str(file.absolute())
        exec(_compiled(file), vars(script))


def _crash(error: Exception, file: str, command: str, is_documented: bool) -> list[Flaw] | Unchecked:
    frames, kind = traceback.extract_tb(error.__traceback__), type(error).__name__
    own = [each for each in frames if each.filename.startswith(f"{Path.cwd()}/")]
    if own and "site-packages" not in frames[-1].filename:
        where = Path(own[-1].filename).resolve()
        is_in_parser = frames[-1].filename == argparse.__file__ and isinstance(error, (ValueError, TypeError))
        if is_in_parser or _is_its_own(error, where, is_documented):
            said = re.split(r" \(/| at (?:index|position) \d|\n", str(error))[0]
            path = own[-1].filename.removeprefix(f"{Path.cwd()}/")
            fault = f"`{path}` crashes at start-up with {kind}: {said.rstrip('.')}."
            return [Flaw("start-up-crash", fault, "", command, said, file=path, line=own[-1].lineno)]
    if isinstance(error, ModuleNotFoundError):
        return Unchecked(module=error.name or "")
    is_only_a_module = not is_documented and "relative import" in str(error)
    return [] if is_only_a_module else Unchecked(f"`{file}` does not start here ({kind}).")


def _is_its_own(error: Exception, file: Path, is_documented: bool) -> bool:
    """Not what a missing file, variable, key, package or argument causes."""
    if isinstance(error, NameError):
        # A name that is used too early. `check` reports one that is never defined.
        name = "".join(re.findall(r"'(\w+)'", str(error))[:1])
        return bool(re.search(rf"(?m)^(?:def |class )?{name}\b ?[(:=]", file.read_text("utf-8", "replace")))
    if isinstance(error, ModuleNotFoundError):
        return is_documented and bool(error.name) and any(Path(str(error.name)).glob("*.py"))
    if isinstance(error, ImportError):  # these depend on how the script is started
        return is_documented and bool(re.search("relative import|partially initialized", str(error)))
    return isinstance(error, (re.error, argparse.ArgumentError))
