import random

import pytest

from skillkeeper.gate.paired.draws import DrawResult, Terms
from skillkeeper.gate.paired.parity import show_parity


def share_shown(base, candidate, trials=300, **terms):
    rng, rates = random.Random(7), {"base": base, "candidate": candidate}

    def outcome(case, arm):
        return DrawResult(float(rng.random() < rates[arm][int(case)]))

    def trial():
        baseline = {str(case): outcome(case, "base") for case in range(len(base))}
        return show_parity(baseline, lambda draws: [outcome(d.case, d.arm) for d in draws], Terms(**terms))

    return sum(trial().finding == "no_worse" for _ in range(trials)) / trials


def test_a_harmless_cut_to_a_reliable_skill_is_usually_shown_to_be_no_worse():
    assert share_shown([0.98] * 12, [0.98] * 12) > 0.8


@pytest.mark.parametrize(
    ("base", "candidate"),
    [([1] * 12, [0.9] * 12), ([0.6] * 12, [0.5] * 12), ([1] * 10, [1] * 9 + [0]), ([1] * 40, [1] * 39 + [0])],
    ids=["spread", "noisy", "one case", "one break inside the margin"],
)
def test_a_loss_at_the_margin_or_a_break_is_not(base, candidate):
    assert share_shown(base, candidate) <= 0.05


def test_at_temperature_zero_one_pass_must_do():
    assert share_shown([1] * 12, [1] * 12, deterministic=True, trials=1) == 0
