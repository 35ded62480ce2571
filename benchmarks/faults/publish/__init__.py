"""`publish`, when GitHub, the network or the runner fails."""
