"""Judging tests by their numbers: against references, each other, and an earlier run."""
