"""What the packages in a link ask of it, besides their flags."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from recipe_build.base.diagnostics import Note, RecipeError
from recipe_build.configure.lookups import Lookups
from recipe_build.host.devices import find_device
from recipe_build.host.model import LinkSettings, Missing, Usage
from recipe_build.model import specs
from recipe_build.model.toolsets import is_mpi
from recipe_build.plan.linking.device_code import DeviceCode

_MPI_LIBRARY = re.compile(r"/libmpi(ch)?\.so[.\d]*$")


def refuse_two_mpis(lookups: Lookups, target: specs.Spec, order: Sequence[specs.Spec]) -> None:
    """A program with two MPI libraries links, and then crashes in its first call."""
    packages = [used for used in order if isinstance(used, specs.Package)]
    if len(packages) < 2:
        return
    brought = {
        file: package
        for package in packages
        for file in filter(_MPI_LIBRARY.search, lookups.usage(package).link_inputs)
    }
    if len(brought) > 1 and len(set(map(os.path.realpath, brought))) > 1:
        advice = "set MPICC to the wrapper of the MPI that the other package was built with"
        if all(map(is_mpi, brought.values())):
            advice = "make a target for each of them, with a `for` loop"
        error = RecipeError(
            f"`{target}` would link two different MPI libraries",
            notes=[Note(f"package `{package}` brings {file}") for file, package in brought.items()],
            help=advice,
        )
        raise target.origin.locate(error, "uses")


def with_packaged_code(
    lookups: Lookups, code: list[DeviceCode], outside: Sequence[Usage]
) -> list[DeviceCode]:
    """Add the relocatable device code in packages' archives, unless a device link is due anyway."""
    for request in (request for usage in outside for request in usage.relocatable_for):
        device = find_device(lookups.machine, request)
        if isinstance(device, Missing) or device.compiler is None:
            continue
        if not any(c.settings.separable and c.compiler.language == request.kind for c in code):
            settings = LinkSettings(arch=tuple(device.arch), separable=True)
            code = [*code, DeviceCode(device.compiler, settings)]
    return code
