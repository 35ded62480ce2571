"""Seeded schedules of faults for `publish` and for `evolve`. They use the tests' servers and repositories."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))
