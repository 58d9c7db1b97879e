"""`python -m recipe_build` is the `recipe` command."""

import sys

from recipe_build.cli.main import console_script

sys.exit(console_script())
