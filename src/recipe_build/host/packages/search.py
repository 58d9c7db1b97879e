"""One package's look-up: the prefixes to try, in order, and what was wrong with each."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeVar

from attrs import Factory, define, evolve, frozen

from recipe_build.base.diagnostics import nearest
from recipe_build.base.files import text_or_empty
from recipe_build.base.versions import satisfies
from recipe_build.host.machine import Machine
from recipe_build.host.model import Missing, Package, PackageRequest

_Found = TypeVar("_Found", bound=Package | Missing)


@frozen
class Tier:
    """Prefixes of one rank. Every kind of package is tried in a tier before the next tier is."""

    kind: Literal["named", "environment", "system"]  # The first are named for this package.
    prefixes: Sequence[str]


@define
class Search:
    machine: Machine
    request: PackageRequest
    tried: list[str] = Factory(list)
    has_candidates: bool = False  # Whether a description was found, and wouldn't do.
    seen: set[str] = Factory(set)  # Other packages' names, for suggestions.

    def changed(self, **fields: Any) -> "Search":
        """A search with another request, which adds its notes to this one's."""
        return Search(self.machine, evolve(self.request, **fields), self.tried)

    def tiers(self) -> list[Tier]:
        named = Tier("named", self.named_prefixes())
        if self.request.location:
            return [named]
        # As in CMake, a `bin` folder on the PATH stands for its prefix.
        folders = [f for f in self.machine.path_list("PATH") if os.path.basename(f) == "bin"]
        system = [*map(os.path.dirname, folders), "/usr/local", "/usr"]
        system = [prefix for prefix in dict.fromkeys(system) if self._has_packages(prefix)]
        return [
            *([named] if named.prefixes else []),
            Tier("environment", self.machine.path_list("CMAKE_PREFIX_PATH")),
            Tier("system", system),
        ]

    def _has_packages(self, prefix: str) -> bool:
        folders = [f"{prefix}/{name}" for name in ("lib", "lib64", "share", "include")]
        return prefix != "/" and any(map(self.machine.inputs.kind, folders))

    def named_prefixes(self, *more_variables: str) -> list[str]:
        if self.request.location:
            return [self.machine.absolute(self.request.location)]
        name = self.request.name
        stems = [name, re.sub(r"\W", "_", name)]
        spellings = [s for stem in stems for s in (stem, stem.upper(), stem.title(), stem.lower())]
        variables = [f"{stem}_{end}" for end in ("ROOT", "DIR") for stem in spellings]
        by_lower_case = {variable.lower() for variable in variables}
        variables += sorted(
            v for v in self.machine.inputs.environment if v.lower() in by_lower_case
        )
        roots = [p for v in [*variables, *more_variables] for p in self.machine.path_list(v)]
        return list(dict.fromkeys([*roots, *map(self.machine.absolute, self.request.hints)]))

    def first(self, *finders: Callable[["Search", Tier], _Found | None]) -> _Found | None:
        for tier in self.tiers():
            for finder in finders:
                if package := finder(self, tier):
                    return package
        return None

    def entries(self, folder: str) -> list[str]:
        """The names in a folder. The look-up is redone when they change."""
        if self.machine.inputs.kind(folder) != "folder":
            return []
        self.machine.inputs.watch(folder)
        try:
            return sorted(os.listdir(folder))
        except OSError:
            return []

    def note(self, place: str, fault: str) -> None:
        self.has_candidates |= os.path.isabs(place)
        if (line := f"{place}: {fault}") not in self.tried:
            self.tried.append(line)

    def note_absent(self, what: str, places: Iterable[str]) -> None:
        if listed := ", ".join(dict.fromkeys(places)):
            self.note(what, f"not in {listed}")

    def accepts(self, place: str, version: str | None) -> bool:
        """Whether a version will do. If not, that is noted."""
        wanted = self.request.version
        if wanted is None or (version and satisfies(version, wanted)):
            return True
        self.note(place, f"version {version} is not {wanted}" if version else "states no version")
        return False

    def missing(self, help: str | None = None) -> Missing:
        name, version = self.request.name, self.request.version
        if help is None:
            root = re.sub(r"\W", "_", name)
            help = f"install it, or name its prefix in {root}_ROOT or CMAKE_PREFIX_PATH"
            if name.lower() not in map(str.lower, self.seen):
                close = [
                    n for n in nearest(name, self.seen, 3) if n[:3].lower() == name[:3].lower()
                ]
                help += f'; or did you mean `package_name = "{close[0]}"`?' if close else ""
        wanted = f"{name} {version}" if version else name
        return Missing(f"the package {wanted} was not found", tuple(self.tried), help)


def read(machine: Machine, path: str) -> str:
    """The text of a watched file; empty if it can't be read."""
    machine.inputs.watch(path)
    return text_or_empty(path)
