"""Spaces with simulated users, on which algorithms are compared. The best design scores 100."""

from fastiea.tasks.catalogue import KINDS, Task, suite, task

__all__ = ["KINDS", "Task", "suite", "task"]
