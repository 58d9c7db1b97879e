"""Finding the library that a `package` declaration names."""

from __future__ import annotations

from recipe_build.host.context import Context
from recipe_build.host.model import Missing, Package, PackageRequest


def find_package(context: Context, request: PackageRequest) -> Package | Missing:
    def look_up() -> Package | Missing:
        from recipe_build.host.packages.finders import find

        return find(context, request)

    return context.cached(("package", request), look_up)
