import json
from xml.etree import ElementTree

import numpy as np
import pytest

from rivals.intervals import Difference, paired
from rivals.meter import Call
from rivals.plot import plot
from rivals.records import Arm, Checkpoint, Result
from rivals.results import publish
from rivals.scoring import Seal
from rivals.standings import Standings
from skillkeeper.errors import UsageError

SCORES = {"start": [1, 0, 0, 0], "good": [1, 1, 0, 0], "best": [1, 1, 1, 1]}


def result(tool, seed=0, **reached):
    points = {"start": 0, **reached}
    return Result(
        arm=Arm(task="t", tool=tool, seed=seed, budget=100_000),
        models="scripted",
        checkpoints=[Checkpoint(tokens=n, at_s=0, text=text, other_files={}) for text, n in points.items()],
        ran_out=False,
        wall_s=60,
        peak_mb=0,
        calls=[Call(role="student", stage="", start_s=0, end_s=1, input_tokens=50_000, output_tokens=0)],
        report={},
    )


def test_pairing_cancels_what_the_cases_share():
    assert paired([[1, 0, 1, 0]], [[1, 0, 1, 0]]) == Difference(0, 0, 0)
    assert paired([[1, 0.5, 1, 0.5]], [[0.5, 0, 0.5, 0]]) == Difference(0.5, 0.5, 0.5)


def test_seeds_that_disagree_widen_the_interval():
    gain = paired([[1] * 50, [0] * 50], [[0] * 50])
    assert (gain.low, gain.mean, gain.high) == (0, 0.5, 1)


def test_intervals_cover_the_true_gain():
    chance, covered = np.random.default_rng(1), 0
    for _ in range(100):
        ease = chance.uniform(0, 0.8, 48)
        gain = paired([chance.random(48) < ease + 0.2], [chance.random(48) < ease])
        covered += gain.low <= 0.2 <= gain.high
        assert gain.high - gain.low < 0.5
    assert covered >= 89


def test_standings_average_over_seeds():
    results = [result("skillkeeper", good=10, best=30), result("skillkeeper", 1, good=20), result("gepa")]
    standings = Standings(results, lambda checkpoint: SCORES[checkpoint.text])
    points = standings.points()
    assert points == {"gepa": [(50_000, 0.25)], "skillkeeper": [(50_000, 1), (50_000, 0.5)]}
    row = next(line for line in standings.tables().splitlines() if line.startswith("| skillkeeper | 25"))
    assert "25.0 → 75.0" in row
    assert "| 75, 25 | 50,000 | 25 | 0 |" in row
    assert "| skillkeeper | gepa | +50.0 " in standings.tables()
    assert "a < b" in ElementTree.fromstring(plot(points, 0.25, 100, "a < b")).itertext()


def test_publishing_replaces_the_rows_of_its_own_task(tmp_path):
    other = {"task": "u", "tool": "gepa", "seed": 0, "budget": 1, "tokens": 1, "test_gain": 0}
    (file := tmp_path / "results.json").write_text(json.dumps([other, other | {"task": "t"}]))

    publish(Standings([result("skillopt", 2, good=5)], lambda each: SCORES[each.text]), file)

    own = {"task": "t", "tool": "skillopt", "seed": 2, "budget": 100_000, "tokens": 50_000, "test_gain": 25}
    assert json.loads(file.read_text()) == [own, other]


def test_the_test_split_opens_for_one_set_of_arms(tmp_path):
    seal, entrants = Seal(tmp_path, "t"), [result("gepa", good=5)]
    seal.require_intact()
    seal.open_for(entrants)
    seal.open_for(entrants)
    for others in ([*entrants, result("skillopt")], [result("gepa", best=5)]):
        with pytest.raises(UsageError, match="has been opened"):
            seal.open_for(others)
    with pytest.raises(UsageError):
        seal.require_intact()
