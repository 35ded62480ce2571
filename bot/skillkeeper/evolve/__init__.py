"""Improving skills. Start at `run.py`, which calls `improve.py`, which calls `round.py`."""
