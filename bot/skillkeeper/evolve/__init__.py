"""Improving skills. `improve.py` reads as the method does; start there."""
