"""Text to tree: the parser and the formatter."""
