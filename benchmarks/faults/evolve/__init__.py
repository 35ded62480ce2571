"""`evolve`, when the provider, the agent or the machine fails."""
