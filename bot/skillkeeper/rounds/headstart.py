"""Slow work that the end of a round will need, begun while the teacher and the writer have few calls out."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from skillkeeper.errors import SkillkeeperError
from skillkeeper.experience.library import Library
from skillkeeper.experience.selection import texts_of
from skillkeeper.gate.measure import baseline_label
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.rounds.run import Run
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill


def load_embedder_meanwhile(run: Run) -> None:
    """Loading it and embedding the bank takes seconds of processor time, which is free while calls wait."""
    bank = Library(run.bank, run.config.experience.starter).entries if run.config.stages.experience else {}
    run.models.embedder.warm_up(texts_of(list(bank.values())))


@contextmanager
def baseline_meanwhile(run: Run, skill: Skill, held_out: Sequence[Case]) -> Iterator[dict[str, Rollout]]:
    """Yields the rollouts made so far, by case. The gate makes the rest, and meets any error again."""
    made, enough = dict[str, Rollout](), threading.Event()
    label = baseline_label(held_out)

    def roll_out(case: Case) -> None:
        with suppress(SkillkeeperError):
            if not enough.is_set():
                [made[case.id]] = run.runner.run([Job(skill, case, label)])

    spare = run.runner.concurrency // 2
    with ThreadPoolExecutor(max(spare, 1)) as pool:
        for case in held_out if spare else ():
            pool.submit(roll_out, case)
        try:
            yield made
        finally:
            enough.set()
