"""What a command is doing, as a tree of tasks. As with logging, any code can report to it.

The current task is a context variable, which `in_parallel` passes on to its threads.
"""

from skillkeeper.progress.tasks import counted, counting, doing, explain, in_turn, say, stage, waiting

__all__ = ["counted", "counting", "doing", "explain", "in_turn", "say", "stage", "waiting"]
