"""Whether a skill's next real fix is found beforehand, by Skillkeeper and by one plain prompt."""

import sys
from pathlib import Path

# The other benchmarks are imported by their plain names, as they import each other, and so is tests/support.
sys.path += (str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "tests"))
