"""Whether processes that a test started have ended."""

import subprocess
import time


def survivors(word_or_ids, patience_s=3):
    """Running processes with one of these ids, or with this word in their command. A kill takes a moment."""
    deadline = time.monotonic() + patience_s
    while True:
        listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,stat=,args="], text=True)
        rows = [line.split(maxsplit=2) for line in listing.splitlines()]
        found = [
            row
            for row in rows
            if not row[1].startswith("Z")
            and (word_or_ids in row[-1] if isinstance(word_or_ids, str) else row[0] in word_or_ids)
        ]
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.05)
