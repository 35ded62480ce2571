"""Skillkeeper with another starter bank. Usage: launch.py BANK ARGUMENT..."""

import sys
from pathlib import Path
from unittest.mock import patch

from skillkeeper.cli.app import main

if __name__ == "__main__":
    with patch("skillkeeper.experience.library.STARTER_BANK", Path(sys.argv[1])):
        main(sys.argv[2:], prog_name="skillkeeper")
