from types import SimpleNamespace

from benchmarks.rivals.race import Finish


def finish(*points):
    checkpoints = [SimpleNamespace(at_s=at_s) for at_s, _ in points]
    return Finish(SimpleNamespace(checkpoints=checkpoints, wall_s=900), [gain for _, gain in points])


def test_a_rival_is_timed_to_its_first_skill_with_the_gain_or_else_with_its_own_last_gain():
    rival = finish((0, 0), (100, 0.2), (200, 0.4), (300, 0.35))

    assert [rival.seconds_to(gain) for gain in (0.1, 0.3, 0.9)] == [100, 200, 200]


def test_an_arm_that_changed_nothing_took_its_whole_run():
    assert finish((0, 0)).last_skill_s == 900
    assert finish((0, 0), (50, 0.1)).last_skill_s == 50
