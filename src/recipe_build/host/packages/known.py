"""The test frameworks and linear algebra libraries that are known by name."""

from collections.abc import Mapping, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import unknown_name
from recipe_build.base.versions import satisfies
from recipe_build.host.model import CompileSettings, Missing, Package, Usage
from recipe_build.host.packages.by_hand import find_files
from recipe_build.host.packages.cmake import find_with_cmake
from recipe_build.host.packages.pkg_config import find_modules
from recipe_build.host.packages.search import Search, Tier
from recipe_build.host.probes import has_function
from recipe_build.host.usage import merged

_ALL_IN_ONE = ("openblas", "flexiblas")


def find_gtest(search: Search) -> Package | Missing:
    libraries = {"main": "gtest_main", "gmock": "gmock", "gmock_main": "gmock_main"}
    parts = _components(search, libraries)
    targets = [f"GTest::{name}" for name in [*parts, "gtest"]]

    def by_hand(search: Search, tier: Tier) -> Package | None:
        return find_files(search, tier, ["gtest/gtest.h"], [*parts, "gtest", "pthread"])

    found = search.first(
        lambda search, tier: find_modules(search, tier, [[name] for name in ["gtest", *parts]]),
        lambda search, tier: _with_cmake(search, tier, "GTest", targets),
        by_hand,
    )
    if found is None:
        return search.missing("install it (Debian: `apt install libgtest-dev`), or set GTest_ROOT")
    return _for_cxx(found, {">=1.17": 17, ">=1.13": 14})


def find_catch2(search: Search) -> Package | Missing:
    main = _components(search, {"main": "catch2-with-main"})
    target = "Catch2::Catch2WithMain" if main else "Catch2::Catch2"
    found = search.first(
        lambda search, tier: find_modules(search, tier, [[name] for name in ["catch2", *main]]),
        lambda search, tier: _with_cmake(search, tier, "Catch2", [target]),
    )
    if found is None:
        return search.missing("install it (conda-forge and Debian: `catch2`), or set Catch2_ROOT")
    return _for_cxx(found, {">=3": 14})


def find_blas(search: Search) -> Package | Missing:
    return _linear_algebra(search, "blas", "dgemm_", [*_ALL_IN_ONE, "blis"])


def find_lapack(search: Search) -> Package | Missing:
    found = _linear_algebra(search, "lapack", "dgesv_", _ALL_IN_ONE)
    if isinstance(found, Missing) or "-llapack" not in found.usage.link:
        return found
    # LAPACK's users call BLAS too, which the linker refuses unless that is named as well.
    hints = (found.prefix,) if found.prefix else ()
    request = evolve(search.request, name="blas", version=None, location=None, hints=hints)
    blas = find_blas(Search(search.machine, request))
    if isinstance(blas, Missing):
        return found
    return evolve(found, usage=merged([found.usage, blas.usage]))


def _linear_algebra(
    search: Search, name: str, symbol: str, others: Sequence[str]
) -> Package | Missing:
    def has_symbol(link: Sequence[str]) -> bool:
        return has_function(search.machine, symbol, "c", CompileSettings(), link)

    def built_in(search: Search, tier: Tier) -> Package | None:
        """As with Cray's compilers."""
        if tier.kind == "system" and has_symbol(()) and search.accepts("the compiler", None):
            return Package(Usage(), "built into the compiler")
        return None

    def by_library(search: Search, tier: Tier) -> Package | None:
        for library in [name, *others, "mkl_rt"] if tier.kind != "system" else ():
            found = find_files(search, tier, (), [library])
            if found and has_symbol(found.usage.link):
                return found
        return None

    modules = [[name, *others, "mkl-dynamic-lp64-seq"]]
    return search.first(
        built_in,
        lambda search, tier: find_modules(search, tier, modules),
        by_library,
        lambda search, tier: _with_cmake(search, tier, name.upper(), ()),
    ) or search.missing(
        f"install it (Debian: `apt install lib{name}-dev`), or set {name.upper()}_ROOT"
    )


def _components(search: Search, known: Mapping[str, str]) -> list[str]:
    for part in search.request.components:
        if part.lower() not in known:
            message = f"the package {search.request.name} has no component `{part}`"
            raise unknown_name(message, part, known, otherwise=f"it has {', '.join(known)}")
    return [known[part.lower()] for part in search.request.components]


def _with_cmake(search: Search, tier: Tier, name: str, targets: Sequence[str]) -> Package | None:
    return find_with_cmake(search.changed(name=name, components=tuple(targets)), tier)


def _for_cxx(package: Package, standards: Mapping[str, int]) -> Package:
    """Add what a `.pc` file can't say: the least standard, by version, and the runtime."""
    needed = [std for wanted, std in standards.items() if satisfies(package.version or "", wanted)]
    more = Usage(cxx_std=max(needed, default=None), link_language="cxx")
    return evolve(package, usage=merged([package.usage, more]))
