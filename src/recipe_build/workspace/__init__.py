"""The build folder: what it remembers, when it is stale, and running Ninja in it."""
