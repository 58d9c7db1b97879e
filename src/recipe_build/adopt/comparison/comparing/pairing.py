"""Find the recipe's program or library for each of CMake's. It may have another name."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Container, Hashable

from recipe_build.adopt.comparison.differences import Differences, contrast
from recipe_build.adopt.comparison.model import Binary
from recipe_build.adopt.comparison.reading.cmake_build import CMakeBuild
from recipe_build.adopt.comparison.reading.recipe_plan import RecipeBuild
from recipe_build.base.files import is_within_any


def pair_binaries(
    cmake: CMakeBuild, recipe: RecipeBuild, packaged: Container[str], differences: Differences
) -> dict[Binary, Binary]:
    theirs, ours = list(cmake.build.binaries), list(recipe.build.binaries)
    partners: dict[Binary, Binary] = {}
    keys: list[Callable[[Binary], Hashable]] = [
        lambda binary: binary.name,
        _file_name,
        lambda binary: (binary.kind, frozenset(each.source for each in binary.compiles)),
    ]
    for key in keys:
        waiting = {key(binary): binary for binary in reversed(ours)}
        partners |= {
            binary: waiting.pop(key(binary)) for binary in theirs if key(binary) in waiting
        }
        taken = set(partners.values())
        theirs = [binary for binary in theirs if binary not in partners]
        ours = [binary for binary in ours if binary not in taken]
    for binary in theirs:
        if reason := recipe.disabled.get(binary.name):
            differences.add("target", binary.name, f"the recipe's is disabled: {reason}")
        elif any(is_within_any(each.source, packaged) for each in binary.compiles):
            differences.leave_out("what the recipe builds as a package", binary.name)
        else:
            differences.add("target", binary.name, f"only CMake has this {binary.kind}")
    for binary in ours:
        differences.add("target", binary.name, f"only the recipe has this {binary.kind}")
    names = Counter(map(_file_name, partners))
    for binary, own in partners.items():
        _compare(binary, own, names[_file_name(binary)] > 1, differences)
    return partners


def packaged_folders(cmake: CMakeBuild, recipe: RecipeBuild) -> set[str]:
    """CMake's source and build folders for what the recipe builds as packages."""
    folders = {os.path.realpath(subbuild.source_dir) for subbuild in recipe.subbuilds}
    inside = (
        os.path.relpath(f, cmake.build.source_dir) for f in folders if cmake.build.is_source(f)
    )
    built = {f"{cmake.build.build_dir}/{folder}" for folder in inside}
    for binary in cmake.build.binaries:
        source = binary.compiles[0].source if binary.compiles else ""
        if cmake.build.is_built(source) and (top := _unpacked_folder(source, folders)):
            built |= {top, binary.file, *binary.symlinks}
            built |= {top.removesuffix("-src") + "-build"}  # As FetchContent names it.
    return folders | built


def _unpacked_folder(source: str, packages: Collection[str]) -> str | None:
    """Each build downloads a package to a place of its own, with the same files."""
    top = source
    while (top := os.path.dirname(top)) != "/":
        is_project = os.path.isfile(f"{top}/CMakeLists.txt")
        if is_project and any(os.path.isfile(each + source.removeprefix(top)) for each in packages):
            return top
    return None


def _file_name(binary: Binary) -> str:
    """As its users know it."""
    return os.path.basename(min([binary.file, *binary.symlinks], key=len))


def _compare(theirs: Binary, ours: Binary, name_is_taken: bool, differences: Differences) -> None:
    # CMake can keep two files of one name in two folders, and a recipe can't.
    keeps_name = theirs.kind != "object library" and not name_is_taken
    if theirs.kind != ours.kind:
        differences.add("target", theirs.name, contrast("its kind", theirs.kind, ours.kind))
    elif keeps_name and _file_name(theirs) != _file_name(ours):
        what = contrast("its file", _file_name(theirs), _file_name(ours))
        differences.add("target", theirs.name, what)
    if theirs.by_default != ours.by_default:
        side = "CMake" if theirs.by_default else "the recipe"
        differences.add("target", theirs.name, f"only {side} builds it by default")
