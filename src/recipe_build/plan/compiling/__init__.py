"""From a target's sources and settings to the actions that compile them."""
