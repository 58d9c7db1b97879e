"""Which finder a package goes to, and the packages that are known by name."""

from __future__ import annotations

from recipe_build.host.context import Context
from recipe_build.host.model import Missing, Package, PackageRequest, Usage
from recipe_build.host.packages.pkg_config import find_modules, find_with_pkg_config
from recipe_build.host.packages.search import Search


def find(context: Context, request: PackageRequest) -> Package | Missing:
    search = Search(context, request)
    name = request.name.lower()
    if name == "threads":
        return Package(Usage(flags=("-pthread",), link=("-pthread",)), "-pthread")
    if name == "mpi":
        from recipe_build.host.packages.mpi import find_mpi

        return find_mpi(search)
    if name == "gtest":
        modules = [["gtest"], *([f"gtest_{part}"] for part in request.components)]
        return search.first(lambda s, tier: find_modules(s, tier, modules)) or search.missing()
    return search.first(find_with_pkg_config) or search.missing()
