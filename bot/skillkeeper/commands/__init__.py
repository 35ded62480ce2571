"""What each command other than `evolve` does, once `cli/` has read its options."""
