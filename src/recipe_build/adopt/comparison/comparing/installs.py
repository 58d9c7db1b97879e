"""Compare what is installed, and where."""

import os
import re
from collections.abc import Container, Mapping

from recipe_build.adopt.comparison.comparing.files import Files
from recipe_build.adopt.comparison.differences import Differences, contrast
from recipe_build.adopt.comparison.model import Build, Installed
from recipe_build.base.files import is_within, is_within_any

_LIBRARY_FOLDER = re.compile(r"^lib(32|64)?(/[\w.]+-linux-\w+)?(?=/|$)")
_CONFIG = re.compile(r"(?:.*/)?([^/]+?)(?:Config|-config)\.cmake")
_EXPORTED = "/CMakeFiles/Export/"
_VERSION = re.compile(r".*[Vv]ersion\.cmake")


def compare_installs(files: Files, packaged: Container[str], differences: Differences) -> None:
    theirs, ours = _by_place(files.theirs), _by_place(files.ours)
    optional = {place for place, it in theirs.items() if is_within_any(it.source or "", packaged)}
    theirs = {place: file for place, file in theirs.items() if place not in optional}
    ours = {place: file for place, file in ours.items() if place not in optional}
    packages, own_packages = _packages(theirs), _packages(ours)
    for name in sorted(packages.keys() ^ own_packages.keys()):
        side = "CMake" if name in packages else "the recipe"
        if name in packages or not any(_EXPORTED in (it.source or "") for it in theirs.values()):
            differences.add("install", name, f"only {side} installs this package for CMake")
    every = (*theirs.items(), *ours.items())
    unknown = [place for place, file in every if file.is_unknown_folder and place in theirs]
    for place, file in theirs.items():
        own, source = ours.get(place), file.source or ""
        if _describes_a_package(place, source) or (own and place.endswith(".pc")):
            continue
        if file.is_unknown_folder or place.endswith((".mod", ".smod")):
            folder = place if file.is_unknown_folder else os.path.dirname(place)
            if folder not in ours and not any(is_within(each, folder) for each in ours):
                differences.add("install", f"{folder}/", "only CMake installs it")
        elif not own or not own.source:
            differences.add("install", place, "only CMake installs it")
        elif not files.same(source, own.source):
            differences.add(
                "install", place, contrast("it", *map(files.shown, (source, own.source)))
            )
        elif file.is_program and os.path.isfile(own.source) and not os.access(own.source, os.X_OK):
            differences.add("install", place, "only CMake makes it executable")
    for place, own in ours.items():
        if not own.source or own.is_unknown_folder or _CONFIG.fullmatch(place):
            continue
        if place not in theirs and not any(is_within(place, folder) for folder in unknown):
            differences.add("install", place, "only the recipe installs it")


def _by_place(build: Build) -> dict[str, Installed]:
    """Which library folder it is, is chosen when installing."""
    return {_LIBRARY_FOLDER.sub("lib", place): file for place, file in build.installed.items()}


def _packages(installed: Mapping[str, Installed]) -> dict[str, str]:
    """The places of the files that `find_package` looks for, by the package's name."""
    return {found[1].lower(): found[0] for found in map(_CONFIG.fullmatch, installed) if found}


def _describes_a_package(place: str, source: str) -> bool:
    """Each tool has its own way to do that."""
    return _EXPORTED in source or bool(_CONFIG.fullmatch(place) or _VERSION.fullmatch(place))
