"""New eval cases: drafted from a skill and its history, or imported from transcripts."""
