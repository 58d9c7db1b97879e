"""Run the stages for one configuration, and write the build files."""
