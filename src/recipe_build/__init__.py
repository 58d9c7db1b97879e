"""Build and test MPI and GPU libraries from one declared matrix.

The names in `__all__` are the Python API. Every module below this package is private.
"""

__all__ = ["Project", "RecipeError", "Target", "Test", "load"]

from typing import TYPE_CHECKING

from recipe_build.base import release

__version__ = release.VERSION

if TYPE_CHECKING:
    from recipe_build.api import Project, Target, Test, load
    from recipe_build.base.diagnostics import RecipeError
else:
    # Every command imports this package, and must not pay for the API.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from recipe_build import api
        from recipe_build.base import diagnostics

        return getattr(diagnostics if name == "RecipeError" else api, name)
