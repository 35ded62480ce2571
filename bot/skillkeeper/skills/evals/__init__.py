"""Reading the evals that a skill has, in any format. No case or assertion is dropped silently."""
