"""What runs inside the sandbox, on the skill's own Python. It may import only the standard library."""
