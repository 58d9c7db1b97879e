"""Make the actions that build packages from their sources, each by a Ninja of its own."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from recipe_build.host.model import Package, Subbuild
from recipe_build.model import specs
from recipe_build.model.toolsets import UNDECLARED_MPI, is_mpi
from recipe_build.plan.model import INPUTS, OUTPUT, Action, BuildPlan, Rule
from recipe_build.plan.planning import Planning
from recipe_build.state import layout
from recipe_build.tools import tool_command
from recipe_build.tools.package import Order

_COPY = Rule("copy", ("cp", "-f", INPUTS, OUTPUT))


def add_subbuilds(planning: Planning, package: specs.Package) -> set[str]:
    """Gives the shared libraries that its users load, which lie beside the project's own."""
    plan, loaded = planning.plan, set()
    for subbuild in _subbuilds(planning, [package]):
        if subbuild.build_dir not in plan.subbuilds:
            plan.subbuilds[subbuild.build_dir] = subbuild
            if subbuild.owner == plan.build_dir:
                _add_step(plan, subbuild)
        for soname, file in subbuild.shared.items():
            loaded.add(copy := f"{layout.LIBRARIES}/{soname}")
            if plan.loaded_copies.get(copy) != file:
                plan.claim(copy, package)
                plan.loaded_copies[copy] = file
                plan.steps.append(Action(_COPY, (copy,), (plan.located(file),)))
    return loaded


def mpi_behind(planning: Planning, package: specs.Package) -> specs.Package:
    """For a package that uses MPI. One that is built may hide the headers of what it was given."""
    lookups = planning.lookups
    found = lookups.package(package)
    if not found.subbuild:
        return package
    given = next(filter(is_mpi, planning.project.named(specs.Package).values()), UNDECLARED_MPI)
    library = lookups.seek(given)
    return given if isinstance(library, Package) and library.mpi == found.mpi else package


def stamps_of(planning: Planning, used: Iterable[object]) -> list[str]:
    """What must be made before a command can read the packages among these."""
    return _stamps(planning.plan, _subbuilds(planning, used))


def linked_files_of(planning: Planning, used: Iterable[object]) -> Iterator[str]:
    for subbuild in _subbuilds(planning, used):
        yield from map(planning.plan.located, subbuild.files)
        copies = (f"{layout.LIBRARIES}/{soname}" for soname in subbuild.shared)
        yield from filter(planning.plan.loaded_copies.__contains__, copies)


def _subbuilds(planning: Planning, used: Iterable[object]) -> Iterator[Subbuild]:
    for each in used:
        if isinstance(each, specs.Package) and (own := planning.lookups.package(each).subbuild):
            yield from own.with_needs


def _stamps(plan: BuildPlan, subbuilds: Iterable[Subbuild]) -> list[str]:
    """An outer build's packages are there before this one starts."""
    own = (each.build_dir for each in subbuilds if each.owner == plan.build_dir)
    return [f"{plan.located(folder)}/{layout.PACKAGE_STAMP}" for folder in dict.fromkeys(own)]


def _add_step(plan: BuildPlan, subbuild: Subbuild) -> None:
    folder = plan.located(subbuild.build_dir)
    order = f"{folder}/{layout.PACKAGE_ORDER}"
    wanted = Order(subbuild.build_dir, subbuild.ninja, subbuild.goals, subbuild.digest)
    plan.written_files[order] = json.dumps(wanted._asdict())
    words = (*tool_command("package"), folder)
    rule = Rule("package", words, f"{OUTPUT}.d", restat=True, alone=True)
    *needs, _ = subbuild.with_needs
    implicit = [order, *_stamps(plan, needs)]
    files = list(map(plan.located, subbuild.files))
    plan.steps.append(Action(rule, _stamps(plan, [subbuild]), (), implicit, (), files))
