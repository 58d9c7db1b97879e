"""Declarations to actions: usage requirements, link order and disabled targets."""
