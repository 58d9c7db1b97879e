"""Actions to files: Ninja, the test manifest, the compile database, exports and pipelines."""
