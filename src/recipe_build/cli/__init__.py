"""The `recipe` command: one small module for each subcommand."""
