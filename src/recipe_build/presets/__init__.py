"""Several whole builds of one project in one command: `--preset` and `--across`."""
