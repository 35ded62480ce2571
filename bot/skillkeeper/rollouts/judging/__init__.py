"""Grading sentences with a model, on evidence that it has really been shown."""
