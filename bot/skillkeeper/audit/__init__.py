"""Finding the faults of a skill, proving them, and fixing them."""
