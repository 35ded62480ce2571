from statistics import fmean

from benchmarks.attention import Fusing, TrialWithBank, evolved


def last_weights(bank_works, is_learning):
    trials = [TrialWithBank(bank_works, is_learning, seed) for seed in range(12)]
    for trial in trials:
        evolved(trial, Fusing)
    return [trial.weight for trial in trials]


def test_only_a_learnt_weight_moves_and_it_leans_away_from_a_useless_bank():
    assert set(last_weights(0, is_learning=False)) == {0.5}
    assert fmean(last_weights(0, is_learning=True)) < 0.5
