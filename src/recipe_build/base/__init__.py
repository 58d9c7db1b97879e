"""What every stage uses: diagnostics, files, recorded inputs, limits and exit codes."""
