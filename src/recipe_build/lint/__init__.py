"""Mistakes that show only in the whole project, and settings that are valid but suspicious."""
