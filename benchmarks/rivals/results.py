"""results.json: one row for each arm of the published comparison."""

import json
from pathlib import Path

from .standings import Standings

RESULTS_FILE = Path(__file__).with_name("results.json")


def publish(standings: Standings, file: Path) -> None:
    """Replaces the rows of that task. A gain is in points, and ablations have no row."""
    rows = [
        {
            **each.arm.model_dump(include={"task", "tool", "seed", "budget"}),
            "tokens": each.tokens,
            "test_gain": round(100 * (standings.score_of(each) - standings.start), 1),
        }
        for each in standings.results
        if not each.arm.variant
    ]
    kept = (
        [row for row in json.loads(file.read_text()) if row["task"] != rows[0]["task"]]
        if file.exists()
        else []
    )
    ordered = sorted(kept + rows, key=lambda row: (row["task"], row["tool"], row["budget"], row["seed"]))
    file.write_text("[\n" + ",\n".join(f"  {json.dumps(row)}" for row in ordered) + "\n]\n")
