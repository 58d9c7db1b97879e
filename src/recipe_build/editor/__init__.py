"""What `recipe check` and the language server know about a project."""
