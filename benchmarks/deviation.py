"""How often each way of locating a deviation finds it, and what a continuation from there achieves.

python benchmarks/deviation.py [--model NAME [--api-base URL] [--ablate]] [--trials N] [--seed S]
python benchmarks/deviation.py --model NAME --labelled RUNS.jsonl SKILL.txt
"""

import argparse
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt
from pathlib import Path
from statistics import fmean, stdev

from deviation_methods import ABLATION, WITH_A_MODEL, WITHOUT_A_MODEL, Method
from deviation_trials import Continuation, Trial, labelled, planted
from skillkeeper.config import BudgetConfig, ModelsConfig, ModelSpec
from skillkeeper.models.budget import Budget
from skillkeeper.models.client import Models
from skillkeeper.parallel import in_parallel

Z = 1.96


class MeteredModels(Models):
    """Counts each thread's tokens, cached replies too: methods share replies, and each would have paid."""

    meter = threading.local()

    def _cached(self, role, request, read):
        reply, parsed = super()._cached(role, request, read)
        self.meter.tokens += reply.input_tokens + reply.output_tokens
        return reply, parsed


@dataclass(frozen=True)
class Choice:
    trial: Trial
    step: int
    tokens: int

    @property
    def offset(self) -> int:
        return self.step - self.trial.wrong_step

    @property
    def continuation(self) -> Continuation:
        return self.trial.continued_from(self.step)

    @property
    def is_useful(self) -> bool:
        """A lesson needs a passing suffix to contrast with one that holds the mistake."""
        return self.continuation.passed and self.offset <= 0


def choices(models: MeteredModels, method: Method, trials: Sequence[Trial]) -> list[Choice]:
    def choose(trial: Trial) -> Choice:
        models.meter.tokens = 0
        return Choice(trial, method(models, trial), models.meter.tokens)

    return in_parallel(choose, trials, models.config.concurrency)


def share(outcomes: Sequence[bool]) -> str:
    """With Wilson's 95% interval."""
    hits, n = sum(outcomes), len(outcomes)
    centre, reach = hits + Z**2 / 2, Z * sqrt(hits * (n - hits) / n + Z**2 / 4)
    low, high = (abs(centre + side * reach) / (n + Z**2) for side in (-1, 1))
    return f"{hits / n:.0%} ({100 * low:.0f}-{100 * high:.0f})"


def mean(values: Sequence[float]) -> str:
    spread = f" ± {Z * stdev(values) / sqrt(len(values)):.1f}" if len(values) > 1 else ""
    return f"{fmean(values):.1f}{spread}"


Columns = dict[str, Callable[[Sequence[Choice]], str]]
EXACT: Columns = {"Exact": lambda made: share([each.offset == 0 for each in made])}
TOKENS: Columns = {"Locator tokens": lambda made: f"{fmean(each.tokens for each in made):,.0f}"}
PLANTED: Columns = {
    **EXACT,
    "Passes": lambda made: share([each.continuation.passed for each in made]),
    "Useful": lambda made: share([each.is_useful for each in made]),
    "Teacher steps": lambda made: mean([each.continuation.steps for each in made]),
    **TOKENS,
}
LABELLED: Columns = {
    **EXACT,
    "Within one step": lambda made: share([abs(each.offset) <= 1 for each in made]),
    "Not late": lambda made: share([each.offset <= 0 for each in made]),
    **TOKENS,
}
GROUPS: dict[str, Callable[[Trial], bool]] = {
    "All": lambda trial: True,
    "Loud": lambda trial: trial.is_loud,
    "Silent": lambda trial: not trial.is_loud,
    "Rule missing from the skill": lambda trial: trial.has_gap,
}


def print_table(group: str, columns: Columns, made: dict[str, list[Choice]]) -> None:
    chosen = {name: [each for each in all_ if GROUPS[group](each.trial)] for name, all_ in made.items()}
    if size := len(next(iter(chosen.values()))):
        print(f"\n| {group} ({size} runs) | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for name, row in chosen.items():
            print(f"| {name} | {' | '.join(cell(row) for cell in columns.values())} |")


def parsed_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", help="a litellm name; without one, only methods that need none are run")
    parser.add_argument("--api-base")
    parser.add_argument("--timeout-s", type=float, default=300)
    parser.add_argument("--concurrency", type=int, default=8)
    parser.add_argument("--trials", type=int, default=120)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--ablate", action="store_true", help="also ask the model with less to go on")
    parser.add_argument("--labelled", nargs=2, type=Path, metavar=("RUNS", "SKILL"))
    return parser.parse_args()


def main() -> None:
    given = parsed_arguments()
    spec = given.model and ModelSpec(name=given.model, api_base=given.api_base, timeout_s=given.timeout_s)
    models = MeteredModels(ModelsConfig(writer=spec, concurrency=given.concurrency), Budget(BudgetConfig()))
    methods = WITHOUT_A_MODEL | (WITH_A_MODEL if spec else {}) | (ABLATION if spec and given.ablate else {})
    trials = labelled(*given.labelled) if given.labelled else planted(given.trials, given.seed)
    made = {name: choices(models, method, trials) for name, method in methods.items()}
    for group in ["All"] if given.labelled else GROUPS:
        print_table(group, LABELLED if given.labelled else PLANTED, made)


if __name__ == "__main__":
    main()
