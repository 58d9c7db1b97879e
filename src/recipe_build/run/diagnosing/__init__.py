"""From a failure to its cause: stacks, who waits for whom, and places in the source."""
