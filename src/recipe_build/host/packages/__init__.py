"""Finding the library that a `package` declaration names."""

from collections.abc import Sequence
from functools import partial

from attrs import evolve

from recipe_build.host.machine import Machine
from recipe_build.host.model import Missing, Package, PackageRequest, Usage
from recipe_build.host.packages import known
from recipe_build.host.packages.by_hand import advice_for_bare_files, find_files
from recipe_build.host.packages.cmake import find_with_cmake
from recipe_build.host.packages.exported import find_export
from recipe_build.host.packages.mpi import find_mpi
from recipe_build.host.packages.pkg_config import find_with_libraries, find_with_pkg_config
from recipe_build.host.packages.python import find_python
from recipe_build.host.packages.search import Search, Tier
from recipe_build.host.usage import merged

_KNOWN = {
    "mpi": find_mpi,
    "threads": lambda _: Package(Usage(flags=("-pthread",), link=("-pthread",)), "-pthread"),
    "gtest": known.find_gtest,
    "catch2": known.find_catch2,
    "blas": known.find_blas,
    "lapack": known.find_lapack,
}


def find_package(
    machine: Machine, request: PackageRequest, needed_by: Sequence[str] = ()
) -> Package | Missing:
    """`needed_by` holds the files of the exports that are being read for it."""
    return machine.cached(request, lambda: _find(machine, request, needed_by))


def _find(machine: Machine, request: PackageRequest, needed_by: Sequence[str]) -> Package | Missing:
    search = Search(machine, request)
    if request.is_interpreter:
        return find_python(search)
    if request.headers or request.libs:
        found = search.first(_by_hand) or search.missing()
    elif finder := _KNOWN.get(request.name.lower()):
        return finder(search)
    else:
        # An export that won't do is final: its other descriptions would only hide the reason.
        exports = partial(find_export, find=partial(find_package, machine), needed_by=needed_by)
        found = search.first(
            exports, find_with_pkg_config, find_with_cmake, find_with_libraries
        ) or search.missing(advice_for_bare_files(search))
    return found if isinstance(found, Missing) else _with_fortran_folder(found)


def _by_hand(search: Search, tier: Tier) -> Package | None:
    return find_files(search, tier, search.request.headers, search.request.libs)


def _with_fortran_folder(package: Package) -> Package:
    """Other tools leave the system's include folders out, but Fortran doesn't search them."""
    folder = f"{package.prefix}/include"
    if package.prefix not in ("/usr", "/usr/local") or folder in package.usage.includes:
        return package
    more = Usage(language_flags={"fortran": (f"-I{folder}",)})
    return evolve(package, usage=merged([package.usage, more]))
