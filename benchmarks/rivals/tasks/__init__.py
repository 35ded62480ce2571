"""The public tasks. Each folder holds a starting skill and the split's ids; the data is read from a path."""
