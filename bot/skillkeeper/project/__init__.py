"""The repository being maintained: its skills, where each is committed, and their pasts."""
