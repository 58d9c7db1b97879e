"""One package to build, and what it takes over from the build that uses it."""

import os
import shutil
from collections.abc import Sequence

import attrs

from recipe_build.base.diagnostics import RecipeError
from recipe_build.configure.lookups import Lookups
from recipe_build.configure.settings import compile_settings, gathered
from recipe_build.host.model import CompileSettings, Device, Package
from recipe_build.model import specs
from recipe_build.model.origin import Origin, Place
from recipe_build.model.toolsets import UNDECLARED_MPI
from recipe_build.model.values import Path, Spliced


@attrs.frozen
class BuildRequest:
    spec: specs.Package
    lookups: Lookups  # Of the project that declares it.
    owner: str  # That project's build folder.
    source_dir: str
    build_dir: str
    ninja: str
    # These are filled in while it is configured.
    asked: set[str] = attrs.Factory(set)  # Packages, in lower case, and kinds of devices.
    asked_if_built: set[str] = attrs.Factory(set)  # Packages that it would else find by itself.
    unbuildable: list[RecipeError] = attrs.Factory(list)

    @property
    def profile(self) -> specs.Profile:
        return self.lookups.project.profile

    def profile_settings(self, language: str) -> CompileSettings:
        """What the recipe's own `profile` block gives to a compile."""
        return compile_settings(language, [self.profile], [], self._words)

    def profile_link_flags(self) -> list[str]:
        return gathered([self.profile.link.link_flags], self._words)

    def _words(self, item: specs.File | Spliced, place: Place) -> Sequence[str]:
        if isinstance(item, Path):
            return [item.absolute]
        raise place.error(f"the package `{self.spec}` is built before `{item}` is known", item)

    def device(self, kind: str) -> Device | None:
        """The project's own device of a kind, if it has one and that is here."""
        theirs = self.lookups.counterpart(specs.Device(name=kind, origin=Origin("device", kind)))
        found = theirs and theirs[0].seek(theirs[1])
        return found if isinstance(found, Device) else None

    def mpi(self) -> Package | None:
        lookups, spec = self.lookups.counterpart(UNDECLARED_MPI) or (self.lookups, UNDECLARED_MPI)
        found = lookups.seek(spec)
        return found if isinstance(found, Package) else None

    def start_afresh(self) -> None:
        if os.path.isdir(self.build_dir):
            shutil.rmtree(self.build_dir)
