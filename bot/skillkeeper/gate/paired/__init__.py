"""Decides, from rollouts it asks for, whether a candidate skill beats its base.

Start at `compare.py`. It looks for cases where the candidate leads (`allocation.py`), bets on fresh pairs of
those (`betting.py`), runs the other cases once, and retests any that fell (`breaks.py`). A gain counts wins
and not their size, so it can be certain while the interval of the mean (`estimate.py`) reaches below zero.
"""
