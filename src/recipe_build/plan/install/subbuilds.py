"""Install what is needed of the packages that were built with the project."""

from __future__ import annotations

import os
import re

from attrs import evolve

from recipe_build.base.diagnostics import shown_path
from recipe_build.base.files import is_within
from recipe_build.host.libraries import whole_library_flags
from recipe_build.host.model import Usage
from recipe_build.model import specs
from recipe_build.plan.install.model import HEADER, PREFIX, Component, Entry, InstallPlan, Tree
from recipe_build.plan.model import BuildPlan
from recipe_build.plan.planning import Planning
from recipe_build.plan.subbuilds import add_subbuilds, mpi_behind, stamps_of
from recipe_build.state import layout

_INTERFACE = re.compile(rf"{HEADER.pattern}|\.mod$")


def add_loaded_copy(plan: BuildPlan, install: InstallPlan, copy: str) -> str:
    """Gives its destination."""
    install.builds.append(copy)
    destination = install.in_libdir(copy)
    install.add(destination, Entry(plan.absolute(copy), built_in=layout.LIBRARIES))
    return destination


def mpi_of(planning: Planning, package: specs.Package) -> list[specs.Package]:
    """The MPI that was passed down to this package, if it uses that."""
    mpi = mpi_behind(planning, package) if planning.lookups.package(package).mpi else package
    return [] if mpi is package else [mpi]


def shipped_package(
    planning: Planning, install: InstallPlan, package: specs.Package, name: str, with_headers: bool
) -> Component:
    """A part of the export itself, since its users have nowhere else to find the package."""
    plan, found = planning.plan, planning.lookups.package(package)
    assert found.subbuild
    usage, subbuilds = found.usage, found.subbuild.with_needs
    install.builds += stamps_of(planning, [package])
    moved: dict[str, str] = {}
    for copy in sorted(add_subbuilds(planning, package)):
        moved[plan.loaded_copies[copy]] = f"{PREFIX}/{add_loaded_copy(plan, install, copy)}"
    for file in (file for each in subbuilds for file in each.files):
        if file in usage.link and file not in moved:
            destination = f"{install.layout.libdir}/{os.path.basename(file)}"
            install.add(destination, Entry(file))
            moved[file] = f"{PREFIX}/{destination}"

    roots = [folder for each in subbuilds for folder in (each.source_dir, each.build_dir)]
    roots += [folder for each in subbuilds for folder in each.inner_sources]
    own = [folder for folder in usage.includes if any(is_within(folder, root) for root in roots)]
    moved |= dict.fromkeys(own, f"{PREFIX}/include")
    whole = [moved.get(file, file) for file in usage.whole_libraries]
    link = [word for file in whole for word in whole_library_flags(file)]
    link += [moved.get(word, word) for word in usage.link]
    link += ["-lstdc++", "-lm"] * (usage.link_language == "cxx") + ["-fopenmp"] * usage.openmp
    if with_headers:
        install.trees += [Tree(folder, "include", _INTERFACE) for folder in own]
        includes = tuple(dict.fromkeys(moved.get(folder, folder) for folder in usage.includes))
        flags = (*usage.flags, *["-fopenmp"] * usage.openmp)
        usage = evolve(usage, includes=includes, flags=flags, openmp=False)
    usage = evolve(usage if with_headers else Usage(), link=tuple(link), whole_libraries=())
    words = [*usage.defines, *usage.flags, *usage.link]
    words += [flag for flags in usage.language_flags.values() for flag in flags]
    for root in {root for root in roots for word in words if root in word}:
        message = f"an export of `{package}` would name {shown_path(root)}, which isn't installed"
        planning.project.log.warn(package.error(message))
    return Component(name, "interface", usage=usage, is_helper=True)
