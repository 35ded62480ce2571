"""Reads questions on standard input, and writes a line for each as soon as it has the answer."""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import groupby
from typing import Any

from .answers import Flaw, Unchecked
from .children import in_a_fork
from .programs import program_flaws
from .python_names import presence_flaws, python_flaws
from .scripts import script_flaws

_SLOWEST_ANSWER_S = 40
_PROBES: dict[str, Callable[..., Iterator[Flaw]]] = {
    "presence": presence_flaws,
    "python": python_flaws,
    "script": script_flaws,
    "program": program_flaws,
}


def main() -> None:
    questions = json.load(sys.stdin)
    answers = os.fdopen(os.dup(1), "w")
    for descriptor in (0, 1, 2):  # what is imported may print or prompt
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    os.chdir(os.environ["CLAUDE_SKILL_DIR"])
    os.environ.update(COLUMNS="200", TYPER_USE_RICH="0")  # help that is quick to make and has whole names
    os.environ["OMP_NUM_THREADS"] = "1"  # idle threads of numerical libraries spin, and do not survive a fork
    del sys.path[0], sys.argv[1:]
    signal.signal(signal.SIGALRM, _give_up)

    def answer_all(some: list[dict[str, Any]]) -> None:
        for question in some:
            print(json.dumps(_answer(**question)), file=answers, flush=True)

    # The skill's own modules may share names, so each folder or script of its own gets a process.
    for (_, own_code), group in groupby(sorted(questions, key=_turn), key=_turn):
        if own_code:
            in_a_fork(partial(answer_all, list(group)))
        else:
            answer_all(list(group))


def _turn(question: dict[str, Any]) -> tuple[int, str]:
    """Libraries first, so that the scripts find them imported."""
    own_code = (
        f"{question['file']} {question['module']}" if "file" in question else question.get("folder", "")
    )
    return list(_PROBES).index(question["probe"]), own_code


def _answer(id: int, probe: str, **question: Any) -> dict[str, Any]:
    signal.alarm(_SLOWEST_ANSWER_S)
    try:
        return {"id": id, "flaws": [asdict(flaw) for flaw in _PROBES[probe](**question)]}
    except Unchecked as why:
        return {"id": id, "unchecked": why.sentence, "absent_module": why.module}
    except BaseException as error:  # noqa: BLE001  # a library's objects can raise anything when looked at
        subject = question.get("module") or question.get("file") or question["start"][-1]
        return {"id": id, "unchecked": f"Looking into `{subject}` ended in {type(error).__name__}."}
    finally:
        signal.alarm(0)


def _give_up(*_: object) -> None:
    raise TimeoutError


main()
