"""Place the Fortran modules of a plan, once the build has shown which there are."""

import glob
import os
import re
from collections import Counter
from collections.abc import Mapping

from attrs import evolve

from recipe_build.plan.install.model import PREFIX, Component, Entry, InstallPlan


def place_modules(plan: InstallPlan) -> None:
    """Libraries whose modules would share a file get a folder each, which exports then name."""
    files = {
        library: sorted(glob.glob("*.mod", root_dir=its.source))
        for library, its in plan.modules.items()
    }
    makers = Counter(
        (its.destination, file) for library, its in plan.modules.items() for file in files[library]
    )
    folders: dict[str, str] = {}
    stated = set(plan.entries)  # A file that the recipe installs itself wins.
    for library, (source, folder) in plan.modules.items():
        if any(makers[folder, file] > 1 for file in files[library]):
            folder = os.path.join(folder, re.sub(r"^\.|[^\w.+-]", "_", library))
        for file in files[library]:
            folders[library] = os.path.normpath(f"{PREFIX}/{folder}")
            if (destination := os.path.normpath(f"{folder}/{file}")) not in stated:
                plan.add(destination, Entry(f"{source}/{file}"))
    plan.exports = [
        export._replace(
            components={name: _finding(own, folders) for name, own in export.components.items()}
        )
        for export in plan.exports
    ]


def _finding(component: Component, folders: Mapping[str, str]) -> Component:
    stated = component.usage.includes
    own = [folders[library] for library in component.modules if library in folders]
    includes = dict.fromkeys([*(folder for folder in own if folder not in stated), *stated])
    return component._replace(usage=evolve(component.usage, includes=tuple(includes)))
