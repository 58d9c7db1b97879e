"""Manifest to results: selection, scheduling, launchers, supervision and verdicts."""
