"""What `compare` decides for agents whose every score is set by the test."""

import pytest

from skillkeeper.gate.paired.compare import MIN_CASES, compare, missing_cases
from skillkeeper.gate.paired.draws import DrawResult, Terms
from skillkeeper.gate.paired.signs import cases_to_reach, sign_test

RETRIED = "passes at the second try"
CRASH = "crash"


def flaky(repeat):
    """Shows early that the agent is not a fixed one."""
    return 0.25 * (repeat % 2)


class Agent:
    """A case's entry is its score, or a function from the repeat number to one. Repeat 0 is the baseline."""

    def __init__(self, base, candidate):
        self.scores = {"base": base, "candidate": candidate}
        self.baseline = {f"case-{i}": self.outcome(i, "base", 0) for i in range(len(base))}
        self.batches = []

    def outcome(self, index, arm, repeat):
        score = self.scores[arm][index]
        score = score(repeat) if callable(score) else score
        if score == RETRIED:
            return DrawResult(1, retried=True)
        return DrawResult(None, suspect=True) if score == CRASH else DrawResult(score)

    def run(self, draws):
        self.batches.append(draws)
        return [self.outcome(int(d.case.removeprefix("case-")), d.arm, d.repeat) for d in draws]


def measure(base, candidate, **terms):
    agent = Agent(base, candidate)
    return compare(agent.baseline, agent.run, Terms(**terms))


def ending(measurement):
    return measurement.verdict, measurement.finding


def test_a_clear_win_takes_few_rollouts_in_few_batches():
    agent = Agent([0] * 8 + [1] * 4, [1] * 12)
    result = compare(agent.baseline, agent.run, Terms())
    assert ending(result) == ("better", "gain")
    assert (result.rollouts, len(agent.batches)) == (22, 4)
    assert (result.before, result.after) == pytest.approx((1 / 3, 1))
    assert 0 < result.interval[0] < 2 / 3 < result.interval[1]
    assert result.fixed == tuple(f"case-{i}" for i in range(8))


def test_at_temperature_zero_each_case_is_run_once():
    result = measure([0] * 8 + [1] * 4, [1] * 12, deterministic=True)
    assert measure([0.5] * 12, [0.75] * 4 + [1] * 8, deterministic=True).passes == "0 → 8 of 12 cases passed"
    assert (result.verdict, result.rollouts, result.p_value) == ("better", 12, 1 / 256)


def test_small_graded_gains_on_the_fewest_cases_are_enough():
    assert (
        measure([lambda repeat: 5 / 8 + repeat % 2 / 8] * MIN_CASES, [7 / 8] * MIN_CASES).verdict == "better"
    )


def test_a_smaller_level_asks_for_more():
    usual, strict = (measure([flaky] * 6, [1] * 6, level=level) for level in (0.05, 0.001))
    assert strict.p_value <= 0.001 < usual.p_value <= 0.05


def test_one_case_is_not_a_gain():
    result = measure([flaky] + [1] * 11, [1] * 12)
    assert ending(result) == ("inconclusive", "no_gain")
    assert "does better in only 1 held-out case, and 2 are needed" in result.reason


def test_an_unlucky_baseline_is_not_a_gain():
    result = measure([lambda repeat: min(repeat, 1)] * 12, [1] * 12)
    assert ending(result) == ("inconclusive", "no_gain")


def test_wins_that_leave_the_whole_set_lower_are_not_a_gain():
    result = measure([lambda repeat: 0.5 - repeat / 100, 0.5, 0.9, 0.9], [0.6, 0.6, 0.5, 0.5])
    assert ending(result) == ("inconclusive", "no_gain")
    assert result.after < result.before


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(("repaired", "finding"), [(4, "no_gain"), (5, "gain")])
def test_replays_count_once_whether_declared_or_not(declared, repaired, finding):
    candidate = [1] * repaired + [0] * (8 - repaired) + [1] * 4
    result = measure([0] * 8 + [1] * 4, candidate, deterministic=declared)
    assert result.finding == finding
    assert (result.p_value <= 0.05) == (finding == "gain")


def test_repeats_count_once_any_case_has_shown_variation():
    late = lambda repeat: 0 if repeat == 2 else 1  # noqa: E731
    assert measure([0, 0, 1, 1, 1, 1], [1] * 6).verdict == "inconclusive"
    assert measure([0, 0, 1, 1, 1, late], [1] * 6).verdict == "better"


@pytest.mark.parametrize(
    ("base", "terms", "missing"),
    [
        ([], Terms(), 4),
        ([0] * 3, Terms(seek_harm=True), 1),
        ([0] * 3 + [1] * 9, Terms(deterministic=True), 2),
        ([0] * 5, Terms(level=0.01, deterministic=True), 2),
    ],
)
def test_too_few_cases_costs_nothing_and_says_how_many_more(base, terms, missing):
    agent = Agent(base, [1] * len(base))
    result = compare(agent.baseline, agent.run, terms)
    assert (result.finding, agent.batches) == ("too_few_cases", [])
    assert f"add {missing} more" in result.reason
    assert missing_cases(agent.baseline, terms) == missing


def test_an_agent_found_to_replay_may_turn_out_to_have_too_few_cases():
    result = measure([0] * 3 + [1] * 9, [1] * 12)
    assert result.finding == "too_few_cases"
    assert "add 2 more" in result.reason


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize(("before", "after"), [(1, 0), (1, 7 / 8), (7 / 8, 1 / 8)])
def test_a_break_is_listed_beside_a_large_gain(deterministic, before, after):
    result = measure([0] * 11 + [before], [1] * 11 + [after], deterministic=deterministic)
    assert (result.verdict, result.broken) == ("better", ("case-11",))


def test_a_slip_is_retested_and_cleared():
    result = measure([0] * 8 + [1], [1] * 8 + [lambda repeat: min(repeat - 1, 1)])
    assert (result.verdict, result.broken) == ("better", ())


def test_a_case_that_passed_by_luck_is_not_broken():
    result = measure([0] * 8 + [lambda repeat: int(repeat == 0)], [1] * 8 + [0])
    assert (result.verdict, result.broken) == ("better", ())


@pytest.mark.parametrize(
    ("fixed", "broken", "critical", "finding"),
    [(10, 2, (), "gain"), (9, 2, (), "breaks"), (15, 4, (), "breaks"), (10, 1, ("case-0",), "breaks")],
)
def test_one_break_is_allowed_for_five_fixed_and_none_in_a_critical_case(fixed, broken, critical, finding):
    candidate = [0] * broken + [1] * (10 - broken + fixed)
    result = measure([1] * 10 + [0] * fixed, candidate, critical=frozenset(critical))
    assert (result.finding, len(result.broken)) == (finding, broken)


@pytest.mark.parametrize("cap", range(12, 40, 3))
def test_a_cap_is_kept_and_a_fall_that_it_left_unexamined_is_said(cap):
    agent = Agent([0] * 11 + [1], [1] * 11 + [0])
    terms = Terms(expects_gain=True, room=lambda: cap - sum(map(len, agent.batches)))
    result = compare(agent.baseline, agent.run, terms)
    assert result.rollouts <= cap
    assert (result.broken, result.unsettled) == (((), ("case-11",)) if cap == 12 else (("case-11",), ()))


def test_harm_is_sought_only_when_asked():
    base, candidate = [1] * 12, [flaky] + [1] * 11
    assert ending(measure(base, candidate)) == ("inconclusive", "no_gain")
    assert ending(measure(base, candidate, seek_harm=True)) == ("worse", "breaks")
    assert ending(measure([0.75] * 6, [0.5] * 6, seek_harm=True)) == ("worse", "loss")
    assert ending(measure([0] * 6, [1] * 6, seek_harm=True)) == ("better", "gain")


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(("broken", "verdict"), [(2, "inconclusive"), (5, "worse")])
def test_replayed_breaks_are_listed_but_worse_only_beyond_chance(declared, broken, verdict):
    candidate = [0] * broken + [1] * (12 - broken)
    result = measure([1] * 12, candidate, deterministic=declared, seek_harm=True)
    assert (*ending(result), len(result.broken)) == (verdict, "breaks", broken)


def test_an_unscored_rollout_counts_for_neither_arm():
    outage = lambda repeat: None if repeat == 1 else 1  # noqa: E731
    result = measure([0] * 8 + [1] * 4, [1] * 11 + [outage])
    assert (result.verdict, result.after, result.broken, result.unmeasured) == ("better", 1, (), 0)


def test_an_unscored_baseline_case_is_run_again():
    result = measure([0] * 5 + [lambda repeat: 1 if repeat else None], [1] * 6)
    assert result.before == pytest.approx(1 / 6)


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize(
    ("base", "candidate"),
    [([0] * 12, [None] * 12), ([None] * 12, [1] * 12), ([0] * 8 + [1] * 4, [1] * 8 + [None] * 4)],
)
def test_too_many_unscored_void_the_decision(deterministic, base, candidate):
    result = measure(base, candidate, deterministic=deterministic)
    assert (result.finding, result.on_the_merits) == ("unscored", False)


def test_a_critical_case_must_be_scored():
    base, candidate = [0] * 20 + [CRASH], [1] * 20 + [CRASH]
    assert measure(base, candidate).unmeasured == 1
    assert measure(base, candidate, critical=frozenset({"case-20"})).finding == "unscored"


def test_no_verdict_stands_while_an_outage_keeps_a_case_from_being_scored():
    assert measure([0] * 20 + [1], [1] * 20 + [None]).finding == "unscored"


@pytest.mark.parametrize("slip", range(5))
@pytest.mark.parametrize("expects_gain", [True, False])
def test_one_slip_of_the_base_or_the_candidate_hides_no_break(slip, expects_gain):
    for base, candidate in (
        (lambda repeat: int(repeat != slip), 0),
        (1, lambda repeat: int(repeat == slip + 2)),
    ):
        assert measure([0] * 8 + [base], [1] * 8 + [candidate], expects_gain=expects_gain).broken == (
            "case-8",
        )


@pytest.mark.parametrize("deterministic", [True, False])
def test_cases_that_are_lost_only_under_the_candidate_are_broken(deterministic):
    result = measure([0] * 8 + [1] * 4, [1] * 10 + [CRASH] * 2, deterministic=deterministic)
    assert (result.finding, result.broken, result.after) == ("breaks", ("case-10", "case-11"), 10 / 12)
    assert "2 because the run no longer finishes" in result.reason


def test_an_edit_that_makes_every_run_crash_is_worse():
    assert measure([1] * 8, [CRASH] * 8, seek_harm=True).verdict == "worse"


def test_losses_that_are_too_few_in_any_one_case_count_together():
    now_and_then = lambda repeat: 1 if repeat > 2 else CRASH  # noqa: E731
    assert measure([0] * 20 + [1] * 4, [1] * 20 + [now_and_then] * 4, expects_gain=True).after == 20 / 24


@pytest.mark.parametrize(("base", "broken"), [(1, 4), (RETRIED, 0)])
def test_a_second_try_excuses_only_what_the_base_needs_it_for_too(base, broken):
    assert len(measure([0] * 20 + [base] * 4, [1] * 20 + [RETRIED] * 4, expects_gain=True).broken) == broken


def test_a_loss_that_passes_or_that_hits_both_arms_is_no_score():
    twice = lambda repeat: CRASH if repeat < 3 else 1  # noqa: E731
    result = measure([0] * 20 + [1, CRASH], [1] * 20 + [twice, CRASH])
    assert (result.verdict, result.after, result.broken, result.unmeasured) == ("better", 1, (), 1)


def test_the_sign_test_on_worked_values():
    assert sign_test([1] * 17 + [-1] * 13 + [0] * 5) == pytest.approx(0.2923, abs=1e-4)
    assert sign_test([0.1 + 0.2 - 0.3]) == 1
    assert [cases_to_reach(level) for level in (0.0625, 0.05, 0.01)] == [4, 5, 7]


@pytest.mark.parametrize(
    "build",
    [
        lambda: DrawResult(1.5),
        lambda: DrawResult(float("nan")),
        lambda: Terms(0),
        lambda: Terms(concurrency=0),
    ],
)
def test_impossible_values_are_refused(build):
    with pytest.raises(ValueError, match="not"):
        build()


def test_an_expected_gain_that_is_large_takes_one_pass():
    result = measure([0] * 8 + [1] * 4, [1] * 12, expects_gain=True)
    assert (result.verdict, result.rollouts, len(result.fixed)) == ("better", 12, 8)


def test_a_poor_opening_is_made_good_by_fresh_pairs():
    slips_once = [lambda repeat: int(repeat != 1)] * 2
    result = measure([0] * 3 + [1] * 9, [1] * 10 + slips_once, expects_gain=True)
    assert (result.verdict, result.broken) == ("better", ())
    assert result.rollouts > 12 + 2 * 5


def test_a_lucky_first_pass_is_not_a_second_case_gained():
    result = measure([0, lambda repeat: int(repeat > 0), 1, 1], [1] * 4, expects_gain=True)
    assert ending(result) == ("inconclusive", "no_gain")


def test_retests_end_once_the_edit_is_lost():
    lingers = lambda repeat: int(repeat % 2 == 0 and repeat > 2)  # noqa: E731
    base, candidate = [flaky] * 4 + [1] * 2, [1] * 4 + [0, lingers]
    at_the_gate, in_full = measure(base, candidate), measure(base, candidate, seek_harm=True)
    assert (at_the_gate.finding, at_the_gate.broken) == ("breaks", ("case-4",))
    assert at_the_gate.rollouts < in_full.rollouts
