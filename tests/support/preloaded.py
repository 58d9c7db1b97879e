"""What the forking Python does once, so that no command has to."""

import contextlib
import gc
import importlib
import io
import pkgutil

import recipe_build
from recipe_build.cli.main import main
from support import REPOSITORY, forking  # noqa: F401

for module in pkgutil.walk_packages(recipe_build.__path__, "recipe_build."):
    if not {"__main__", "lsp"} & set(module.name.split(".")):
        importlib.import_module(module.name)
with contextlib.redirect_stdout(io.StringIO()):
    main(["fmt", "--check", str(REPOSITORY / "recipes/quick")])  # Loads the parser.
gc.freeze()
