"""From specs to the actions that compile, link, test and install."""
