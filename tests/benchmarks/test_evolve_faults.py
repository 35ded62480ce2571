"""The checks of benchmarks/faults/evolve can fail, and a seed always stands for the same faults."""

import json
from types import SimpleNamespace

import pytest

from faults.evolve import invariants, plans, traces
from faults.evolve.habits import HABITS
from faults.evolve.mishaps import MISHAPS
from faults.evolve.provider import Bill
from faults.evolve.runs import Ended
from support.world import RULE

REQUESTS = {"any": 70, "student": 50, "teacher": 4, "judge": 7, "writer": 5, "reviewer": 1}


def rollout(score, command="sh total.sh parcel.txt --grams # held-3"):
    return {"trajectory": {"steps": [{"arguments": {"command": command}}]}, "grade": {"score": score}}


def measured(**changes):
    return {"rounds": [{"verdict": "better", "before": 5 / 12, "after": 1, "fixed": ["held-3"], **changes}]}


def test_two_hundred_seeds_meet_every_fault_and_can_be_replayed():
    drawn = [plans.drawn(seed, REQUESTS) for seed in range(200)]
    troubles = [trouble for plan in drawn for trouble in plan.troubles]

    assert drawn[7] == plans.drawn(7, REQUESTS)
    assert {burst.mishap for each in troubles for burst in each.bursts} == {*MISHAPS}
    assert {habit for each in troubles for habit in each.habits.values()} == {*HABITS}
    assert {each.stop.signal for each in troubles if each.stop} == {*plans.SIGNALS}
    assert {cap for each in troubles for cap in each.caps} == {*plans.CAPS}
    assert {each.damage for each in troubles} == {None, *plans.DAMAGES}


def test_a_wrong_score_is_found_in_the_cache(tmp_path):
    for number, each in enumerate((rollout(1), rollout(0.25), rollout(0.25, "true"))):
        (tmp_path / str(number)).write_text(f"a header\n{json.dumps(each)}")

    wrong, idle = invariants.of_cached_scores(traces.CacheFolder(tmp_path).rollouts())
    assert "held-3, and not 1.0" in wrong
    assert "never did its task" in idle


@pytest.mark.parametrize("how", plans.DAMAGES)
def test_damage_reaches_nothing_that_the_cache_links_to(tmp_path, how):
    (cache := tmp_path / "cache").mkdir()
    (outside := tmp_path / "outside").mkdir()
    (program := outside / "program").write_text('{"score":1}')
    (cache / "folder").symlink_to(outside)
    (cache / "link").symlink_to(program)
    (cache / "twin").hardlink_to(program)

    traces.CacheFolder(cache).damage(how, SimpleNamespace(random=float, randbytes=bytes))

    assert program.read_text() == '{"score":1}'
    assert how == "deleted" or (cache / "twin").read_text() != program.read_text()


@pytest.mark.parametrize("wrong", [{"before": 0.5}, {"after": 0.9}, {"broken": ["held-1"]}])
def test_a_wrong_measurement_is_found(wrong):
    assert [*invariants.of_measurements(measured(), RULE)] == []
    assert len([*invariants.of_measurements(measured(**wrong), RULE)]) == 1


def test_a_passed_cap_lost_spend_a_traceback_and_another_ending_are_found():
    crash = Ended(1, {}, 'Traceback (most recent call last):\n  File "a.py"\nKeyError: 1\n', None)
    clean = invariants.result_of(Ended(0, {"skills": [{"ending": "proposed", **measured()}]}, "", None))
    breaches = [
        *invariants.of_caps({"usd": 1, "monthly_usd": 2, "calls": 3}, Bill(3, 10, 1), usd_so_far=2.5),
        *invariants.of_spend(billed=1, recorded=0.99, when="in all"),
        *invariants.of_the_process(crash),
        *invariants.of_the_result(invariants.result_of(crash), clean),
    ]
    assert [each.split(":")[0] for each in breaches] == ["cap", "spend", "traceback", "score"]
