"""Which finders a package goes to."""

from __future__ import annotations

from recipe_build.host.context import Context
from recipe_build.host.model import Missing, Package, PackageRequest, Usage
from recipe_build.host.packages import known
from recipe_build.host.packages.by_hand import find_files
from recipe_build.host.packages.exported import find_export
from recipe_build.host.packages.mpi import find_mpi
from recipe_build.host.packages.pkg_config import find_with_pkg_config
from recipe_build.host.packages.search import Search, Tier

_KNOWN = {
    "mpi": find_mpi,
    "threads": lambda _: Package(Usage(flags=("-pthread",), link=("-pthread",)), "-pthread"),
    "gtest": known.find_gtest,
    "catch2": known.find_catch2,
    "blas": known.find_blas,
    "lapack": known.find_lapack,
}


def find(context: Context, request: PackageRequest) -> Package | Missing:
    search = Search(context, request)
    if request.headers or request.libs:
        return search.first(_by_hand) or search.missing()
    if finder := _KNOWN.get(request.name.lower()):
        return finder(search)
    for tier in search.tiers():
        # An export that won't do is final: its other descriptions would only hide the reason.
        if exported := find_export(search, tier):
            return exported
        if found := find_with_pkg_config(search, tier) or _with_cmake(search, tier):
            return found
    return search.missing()


def _by_hand(search: Search, tier: Tier) -> Package | None:
    return find_files(search, tier, search.request.headers, search.request.libs)


def _with_cmake(search: Search, tier: Tier) -> Package | None:
    from recipe_build.host.packages.cmake import find_with_cmake

    return find_with_cmake(search, tier)
