"""What a recipe declares, as frozen specs, and the configuration that it is read for."""
