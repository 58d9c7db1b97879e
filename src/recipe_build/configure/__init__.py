"""Look-ups and probes for one configuration."""
