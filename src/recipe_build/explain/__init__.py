"""Answers about a build plan: where flags come from, what a change affects, its picture."""
