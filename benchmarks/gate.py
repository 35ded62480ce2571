"""The gate's error rates, power, cost and intervals on simulated suites. Exits 1 if a target is missed.

python benchmarks/gate.py [targets|searched|nulls|small|harm|breaks|intervals]... [--trials N] [--seed S]
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from statistics import fmean, median

from gate_suites import Scenario, Student, simulate, students
from skillkeeper.gate.paired.draws import ARMS, Draw, Terms
from skillkeeper.gate.paired.signs import sign_test

SIZES = (12, 30, 100)
EDITS = ("no-effect", "helpful", "modest", "harmful", "trade")
MOST_ACCEPTED = {"no-effect": 0.05, "harmful": 0.01, "trade": 0.05}
LEAST_ACCEPTED = {"helpful": {12: 0.8, 30: 0.95, 100: 0.97}, "modest": {12: 0.35, 30: 0.45, 100: 0.6}}
# Finding a lone break takes one rollout for every case, and another for each that still fails.
MOST_ROLLOUTS = {"no-effect": {12: 30, 30: 35, 100: 50}, "helpful": {12: 36, 30: 60, 100: 160}}

GRADED = {"shape": "partial", "assertions": 8}
DECLARED = {"frozen": True, "terms": Terms(deterministic=True)}
NULLS = {
    "best of five candidates": {"candidates": 5},
    "graded, 4 assertions": {"assertions": 4},
    "graded, 8 assertions at 55-85%": GRADED,
    **{shape: {"shape": shape} for shape in ("all flaky", "uniform", "mostly failing", "mostly passing")},
    "a whole pass first, all flaky": {"shape": "all flaky", "terms": Terms(expects_gain=True)},
    "the same, best of five": {"shape": "all flaky", "terms": Terms(expects_gain=True), "candidates": 5},
    "a tenth of rollouts unscored": {"outages": 0.1},
    "temperature 0, declared": DECLARED,
    "temperature 0, not declared": {"frozen": True},
    "temperature 0, not declared, all borderline": {"frozen": True, "shape": "all flaky"},
    "temperature 0, not declared, best of five": {"frozen": True, "candidates": 5},
}
CLEAR_WIN = Scenario(12, "repairs all", "two thirds failing")

Row = list[object]


@dataclass
class Bench:
    trials: int
    seed: str
    missed: list[str] = field(default_factory=list)

    def cell(self, scenario: Scenario, verdict="better", least=0.0, most=1.0, rollouts=float("inf")) -> str:
        """The share of trials with this verdict, and their mean rollouts."""
        results = [measurement for _, measurement in simulate(scenario, self.trials, self.seed)]
        share = fmean(result.verdict == verdict for result in results)
        spent = fmean(result.rollouts for result in results)
        text = f"{share:.1%}, {spent:.0f}"
        if not least <= share <= most or spent > rollouts:
            self.missed.append(f"{scenario}: {text}")
        return text

    def rival(self, rule: Callable[[Student], tuple[bool, int]], scenario: Scenario) -> str:
        accepted, spent = zip(*map(rule, students(scenario, self.trials, self.seed)), strict=True)
        return f"{fmean(accepted):.1%}, {fmean(spent):.0f}"


def any_rise(student: Student) -> tuple[bool, int]:
    student.edit()
    after = student.run([Draw(case, "candidate", 1) for case in student.baseline])
    return sum(o.score for o in after) > sum(o.score for o in student.baseline.values()), len(after)


def exact_paired(student: Student) -> tuple[bool, int]:
    student.edit()
    draws = [Draw(case, arm, repeat) for case in student.baseline for repeat in (1, 2, 3) for arm in ARMS]
    scores = [outcome.score for outcome in student.run(draws)]
    return sign_test(a - b for b, a in zip(scores[::2], scores[1::2], strict=True)) <= 0.05, len(draws)


def targets(bench: Bench) -> Iterator[Row]:
    yield ["Cases", "Rule", *EDITS]
    for cases in SIZES:
        scenarios = [Scenario(cases, edit) for edit in EDITS]
        yield [cases, "**this gate**", *(bench.cell(s, **_bounds(s)) for s in scenarios)]
        yield [cases, "any rise", *(bench.rival(any_rise, s) for s in scenarios)]
        yield [cases, "exact paired test, 3 repeats", *(bench.rival(exact_paired, s) for s in scenarios)]


def _bounds(scenario: Scenario) -> dict[str, float]:
    return {
        "least": LEAST_ACCEPTED.get(scenario.edit, {}).get(scenario.cases, 0),
        "most": MOST_ACCEPTED.get(scenario.edit, 1),
        "rollouts": MOST_ROLLOUTS.get(scenario.edit, {}).get(scenario.cases, float("inf")),
    }


def searched(bench: Bench) -> Iterator[Row]:
    edits = {edit: Scenario(0, edit) for edit in EDITS} | {
        "large": Scenario(0, "helpful", "two thirds failing")
    }
    yield ["Cases", "Starts by", *edits]
    for cases in SIZES:
        for start, terms in (("scouting", Terms()), ("a whole pass", Terms(expects_gain=True))):
            cells = (
                bench.cell(
                    replace(each, cases=cases, terms=terms),
                    least=LEAST_ACCEPTED.get(edit, {}).get(cases, 0),
                    most=MOST_ACCEPTED.get(edit, 1),
                )
                for edit, each in edits.items()
            )
            yield [cases, start, *cells]


def nulls(bench: Bench) -> Iterator[Row]:
    sizes = (6, *SIZES)
    yield ["No-effect edit", *(f"{cases} cases" for cases in sizes)]
    for name, setup in NULLS.items():
        yield [name, *(bench.cell(Scenario(cases, "no-effect", **setup), most=0.05) for cases in sizes)]


def small(bench: Bench) -> Iterator[Row]:
    sizes = (4, 6, 12)
    rows = {f"graded, {edit} a case": Scenario(0, edit, **GRADED) for edit in ("+0.1", "+0.2", "+0.3")}
    rows["graded, +0.2, one of three candidates"] = Scenario(0, "+0.2", terms=Terms(0.05 / 3), **GRADED)
    rows["helpful"] = Scenario(0, "helpful")
    rows["helpful, temperature 0"] = Scenario(0, "helpful", **DECLARED)
    rows["two thirds fail, all repaired"] = CLEAR_WIN
    rows["the same, temperature 0"] = replace(CLEAR_WIN, **DECLARED)
    rows["only one case repaired"] = Scenario(0, "repairs one")
    rows["all repaired, one broken (if any passed)"] = Scenario(0, "repairs all, breaks one")
    yield ["Edit", *(f"{cases} cases" for cases in sizes)]
    for name, scenario in rows.items():
        yield [name, *(bench.cell(replace(scenario, cases=cases)) for cases in sizes)]


def harm(bench: Bench) -> Iterator[Row]:
    terms = Terms(seek_harm=True)
    rows = {edit: Scenario(0, edit, terms=terms) for edit in ("no-effect", "harmful", "trade")}
    rows["no-effect, all flaky"] = Scenario(0, "no-effect", "all flaky", terms=terms)
    rows["graded, -0.2 a case"] = Scenario(0, "-0.2", terms=terms, **GRADED)
    rows |= {
        f"{e}, temperature 0": Scenario(0, e, frozen=True, terms=terms) for e in ("no-effect", "harmful")
    }
    yield ["Called `worse`", *(f"{cases} cases" for cases in SIZES)]
    for name, scenario in rows.items():
        most = 0.05 if scenario.edit == "no-effect" else 1
        yield [name, *(bench.cell(replace(scenario, cases=cases), "worse", most=most) for cases in SIZES)]


def breaks(bench: Bench) -> Iterator[Row]:
    harm = Terms(seek_harm=True)
    rows = {
        "found: all repaired, one broken": (Scenario(0, "repairs all, breaks one"), 0.95, 1.0),
        "found: one broken, in `eval --against`": (Scenario(0, "breaks one", terms=harm), 0.95, 1.0),
        "false: helpful": (Scenario(0, "helpful"), 0.0, 0.05),
        "false: helpful, 5% of rollouts cut off": (
            Scenario(0, "helpful", outages=0.05, mishaps=True),
            0,
            0.05,
        ),
    }
    yield ["A break is reported", *(f"{cases} cases" for cases in SIZES)]
    for name, (scenario, least, most) in rows.items():
        yield [name, *(_breaks_found(bench, replace(scenario, cases=n), least, most) for n in SIZES)]


def _breaks_found(bench: Bench, scenario: Scenario, least: float, most: float) -> str:
    """Among the trials that got as far as looking for breaks."""
    found = []
    for student, measured in simulate(scenario, bench.trials, bench.seed):
        pairs = enumerate(zip(student.base, student.candidate, strict=True))
        broken = {str(case) for case, (before, after) in pairs if after < before}
        if measured.interval and (broken or not least):
            found.append(bool(broken.intersection(measured.broken) if least else measured.broken))
    if not least <= fmean(found) <= most:
        bench.missed.append(f"{scenario}: {fmean(found):.1%}")
    return f"{fmean(found):.1%}"


def intervals(bench: Bench) -> Iterator[Row]:
    rows = {edit: [Scenario(cases, edit) for cases in SIZES] for edit in ("helpful", "modest")}
    rows["graded, +0.2"] = [Scenario(cases, "+0.2", **GRADED) for cases in (4, 12)]
    rows["all flaky, +0.3"] = [Scenario(12, "+0.3", "all flaky")]
    rows["two thirds fail, all repaired"] = [CLEAR_WIN]
    rows["the same, temperature 0"] = [replace(CLEAR_WIN, **DECLARED)]
    yield ["Accepted edit", "Cases", "True gain", "Reported", "Covered", "Median interval", "Reaches below 0"]
    for name, scenarios in rows.items():
        yield from ([name, s.cases, *_interval_figures(bench, s)] for s in scenarios)


def _interval_figures(bench: Bench, scenario: Scenario) -> Row:
    results = simulate(scenario, bench.trials, bench.seed)
    accepted = [(s.true_gain, m.after - m.before, *m.interval) for s, m in results if m.verdict == "better"]
    truths, reported, lows, highs = zip(*accepted, strict=True)
    return [
        f"{fmean(truths):.3f}",
        f"{fmean(reported):.3f}",
        f"{fmean(low <= truth <= high for truth, _, low, high in accepted):.1%}",
        f"{median(lows):+.2f} to {median(highs):+.2f}",
        f"{fmean(low < 0 for low in lows):.0%}",
    ]


TABLES = {table.__name__: table for table in (targets, searched, nulls, small, harm, breaks, intervals)}


def print_table(rows: Iterator[Row]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
        if number == 0:
            print("|" + "---|" * len(row))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", default="report")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"no table is called {', '.join(sorted(unknown))}; choose from {', '.join(TABLES)}")
    bench = Bench(args.trials, args.seed)
    for name in args.tables:
        print_table(TABLES[name](bench))
    if bench.missed:
        sys.exit("Missed:\n" + "\n".join(bench.missed))


if __name__ == "__main__":
    main()
