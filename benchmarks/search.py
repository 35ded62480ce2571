"""The real search and confirmation, on simulated skills with several gaps. Exits 1 if a target is missed.

python benchmarks/search.py [--worlds FILE] [--trials N] [--seed S]

The worlds are those of search_worlds.py, or of another file of its shape. The search is told nothing of a
world but each run's score and the budget that is left.
"""

import argparse
import runpy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from skillkeeper.evolve.search import Runs, search
from skillkeeper.gate.cost import rollouts_to_reserve
from skillkeeper.gate.measure import measure
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Grade, Rollout, Trajectory, answer_step
from skillkeeper.skills.cases import Case, TrainingSet, on_side
from skillkeeper.skills.edits import Edit, apply_edits
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.steps import SearchStep

BUDGETS = (120, 240, 480)
LEAST_GAIN = {"weak student": (24, 38, 42), "strong student": (22, 25, 26), "few cases": (38, 40, 40)}
MOST_PROPOSED = {"nothing to gain": 0.05}

START = Skill("simulated", "simulated", {"SKILL.md": b"version 0\n"})
ANSWERED = Trajectory(steps=(answer_step(""),), ending="answered")
ROLLOUTS = [Rollout(trajectory=ANSWERED, grade=Grade(score=score)) for score in (0, 1)]


class Simulation:
    """A world's student and writer, behind the interfaces of the real ones."""

    concurrency = 8
    is_outside = True
    lacking = ()

    def __init__(self, trial: Any) -> None:
        self.trial, self._versions = trial, [trial.start]
        self._kinds = {
            f"{side} {number}": kind
            for side, kinds in (("train", trial.train), ("held-out", trial.held_out))
            for number, kind in enumerate(kinds)
        }
        self.cases = [Case(name, name, (), name.split()[0]) for name in self._kinds]

    def version_of(self, skill: Skill) -> Any:
        return self._versions[int(skill.files["SKILL.md"].split()[-1])]

    def run(self, jobs: Sequence[Job]) -> list[Rollout]:
        runs = (self.trial.run(self.version_of(job.skill), [self._kinds[job.case.id]]) for job in jobs)
        return [ROLLOUTS[passed] for [(_, passed)] in runs]

    def first_pass(self, skill: Skill, cases: Sequence[Case], label: str = "") -> list[Rollout]:
        return self.run([Job(skill, case, label) for case in cases])

    def is_deterministic(self, cases: Sequence[Case]) -> bool:
        return False

    def has_made(self, job: Job) -> bool:
        return True

    def write(self, skill: Skill, runs: Runs, earlier: Sequence[SearchStep]) -> SearchStep:
        failures = [(self._kinds[case.id], False) for case, rollout in runs if rollout.grade.failed]
        self._versions.append(self.trial.write(self.version_of(skill), failures))
        edit = Edit(file="SKILL.md", operation="append", anchor="", text=f"version {len(self._versions) - 1}")
        edits = (SourcedEdit(edit=edit, why="", sources=("SELF-1",)),)
        return SearchStep(
            proposal=Proposal(action="improve_skill", title="", problem="", change="", edits=edits)
        )


@dataclass(frozen=True)
class Result:
    spent: float
    gain: float = 0
    reported: float | None = None
    """None when nothing was proposed."""


def evolved(trial: Any, simulation: type[Simulation] = Simulation) -> Result:
    world, budget = simulation(trial), trial.left
    held_out = on_side(world.cases, "held-out")
    reserve = rollouts_to_reserve(held_out, budget)
    found = search(START, TrainingSet(world.cases), world, world.write, lambda: trial.left - reserve)
    if not found.kept:
        return Result(budget - trial.left)
    candidate = apply_edits(START, (edit for step in found.kept for edit in step.edits))
    terms = Terms(expects_gain=True, varies=found.varies, room=lambda: trial.left)
    measured = measure(world, START, candidate, held_out, terms)
    if measured.finding != "gain":
        return Result(budget - trial.left)
    gain = trial.true_score(world.version_of(candidate)) - trial.true_score(trial.start)
    return Result(budget - trial.left, gain, measured.after - measured.before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", default=str(Path(__file__).with_name("search_worlds.py")))
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0, help="the first trial's")
    args = parser.parse_args()
    worlds, missed = runpy.run_path(args.worlds), []
    print("| World | Budget | True gain | Proposed | Spent | Of those proposed: true | reported |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, world in worlds["WORLDS"].items():
        for budget, least in zip(BUDGETS, LEAST_GAIN.get(name, (-100,) * len(BUDGETS)), strict=True):
            seeds = range(args.seed, args.seed + args.trials)
            results = [evolved(worlds["Trial"](world, budget, seed)) for seed in seeds]
            proposed = [each for each in results if each.reported is not None]
            gain, share = 100 * fmean(each.gain for each in results), len(proposed) / len(results)
            sizes = [100 * fmean([getattr(e, key) for e in proposed] or [0]) for key in ("gain", "reported")]
            spent = fmean(each.spent for each in results)
            figures = f"{gain:.1f} | {share:.1%} | {spent:.0f} | {sizes[0]:.1f} | {sizes[1]:.1f}"
            row = f"| {name} | {budget} | {figures} |"
            print(row, flush=True)
            missed += [row] * (gain < least or share > MOST_PROPOSED.get(name, 1))
    if missed:
        sys.exit("Missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
