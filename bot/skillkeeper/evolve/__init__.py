"""Improving skills. Start at `improve.py`, which reads as the method does."""
