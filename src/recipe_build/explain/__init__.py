"""Answers about a build graph: where flags come from, what a change affects, its picture."""
