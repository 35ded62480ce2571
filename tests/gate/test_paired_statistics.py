"""A quick, seeded version of benchmarks/gate.py, and properties that hold for any outcomes."""

import math
import random
from itertools import product
from statistics import fmean

import pytest

from gate_suites import Scenario, simulate
from skillkeeper.gate.paired.betting import BettingTest
from skillkeeper.gate.paired.compare import compare
from skillkeeper.gate.paired.draws import DrawResult, Terms
from skillkeeper.gate.paired.trial import PairedTrial

TRIALS = 200


def results(scenario, trials=TRIALS):
    return [measurement for _, measurement in simulate(scenario, trials, "test")]


def share(measurements, verdict="better"):
    return fmean(measurement.verdict == verdict for measurement in measurements)


@pytest.mark.parametrize(
    ("cases", "edit", "least", "most", "rollouts"),
    [
        (12, "no-effect", 0, 0.05, 30),
        (12, "helpful", 0.8, 1, 36),
        (12, "modest", 0.35, 1, math.inf),
        (12, "harmful", 0, 0.01, math.inf),
        (12, "trade", 0, 0.05, math.inf),
        (30, "no-effect", 0, 0.05, 35),
        (30, "helpful", 0.95, 1, 60),
    ],
)
def test_targets(cases, edit, least, most, rollouts):
    measurements = results(Scenario(cases, edit))
    assert least <= share(measurements) <= most
    assert fmean(measurement.rollouts for measurement in measurements) <= rollouts


@pytest.mark.parametrize(
    "setup",
    [
        {"shape": "all flaky", "candidates": 5},
        {"shape": "partial", "assertions": 8},
        {"shape": "all flaky", "frozen": True},
        {"shape": "all flaky", "frozen": True, "terms": Terms(deterministic=True)},
        {"frozen": True},
    ],
)
def test_no_effect_edits_are_refused(setup):
    assert share(results(Scenario(12, "no-effect", **setup))) <= 0.05


def test_worse_is_held_to_the_same_level():
    terms = Terms(seek_harm=True)
    assert share(results(Scenario(12, "no-effect", "all flaky", terms=terms)), "worse") <= 0.05
    assert share(results(Scenario(12, "harmful", terms=terms), 100), "worse") >= 0.9


def test_a_lone_break_is_found():
    found = results(Scenario(30, "repairs all, breaks one"), 400)
    assert fmean(bool(each.broken) for each in found) >= 0.95


def test_a_graded_gain_is_found_on_six_cases():
    assert share(results(Scenario(6, "+0.2", "partial", assertions=8))) >= 0.9


@pytest.mark.parametrize("scenario", [Scenario(12, "helpful"), Scenario(12, "+0.2", "partial", assertions=8)])
def test_accepted_edits_report_their_true_gain(scenario):
    accepted = [(s.true_gain, m) for s, m in simulate(scenario, 600, "test") if m.verdict == "better"]
    assert fmean(m.interval[0] <= truth <= m.interval[1] for truth, m in accepted) >= 0.92
    assert abs(fmean(m.after - m.before - truth for truth, m in accepted)) < 0.03


def test_over_every_run_of_coin_tosses_the_betting_test_rejects_no_more_often_than_its_level():
    def won(tosses):
        scores = iter(tosses)
        trial = PairedTrial(
            {"a": DrawResult(0)}, lambda draws: [DrawResult(next(scores)) for _ in draws], Terms(0.3)
        )
        test = BettingTest(trial, 1)
        for _ in range(6):
            test.play(["a"])
        return not test.wins_needed

    assert 0.15 < fmean(map(won, product((0, 1), repeat=12))) <= 0.3


@pytest.mark.parametrize("seed", range(150))
def test_any_outcomes_give_a_sound_and_repeatable_measurement(seed):
    rng = random.Random(seed)
    cases = [f"secret-{i}" for i in range(rng.choice([0, 3, 4, 7, 12, 70]))]
    outages, suspect = rng.choice([0, 0, 0.1, 0.6]), rng.random() < 0.5
    scores = {arm: rng.choices([0, 0.1, 0.75, 1], k=2) for arm in ("base", "candidate")}
    flags = {"deterministic": rng.random() < 0.3, "seek_harm": rng.random() < 0.5}
    terms = Terms(
        rng.choice([0.001, 0.05]), frozenset(cases[:1]), concurrency=rng.choice([1, 8, 64]), **flags
    )
    asked = []

    def outcome(case, arm, repeat):
        dice = random.Random(f"{seed} {case} {arm} {repeat}")
        return DrawResult(None, suspect) if dice.random() < outages else DrawResult(dice.choice(scores[arm]))

    def run(draws):
        assert draws
        asked.extend(draws)
        return [outcome(draw.case, draw.arm, draw.repeat) for draw in draws]

    baseline = {case: outcome(case, "base", 0) for case in cases}
    result = compare(baseline, run, terms)
    assert result.rollouts == len(asked) == len(set(asked))
    assert compare(dict(reversed(baseline.items())), run, terms) == result
    assert "secret" not in result.reason
    assert result.verdict != "worse" or terms.seek_harm
    assert result.verdict == "inconclusive" or result.p_value <= terms.level
    if result.verdict == "better":
        assert result.interval[0] <= result.after - result.before <= result.interval[1]
        assert result.after > result.before
        assert len(result.fixed) >= 2
