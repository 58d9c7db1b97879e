"""What `recipe install` puts in a prefix, and what an export tells its users."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.graph.ordering import graph_of, needs_first
from recipe_build.host.model import Device, DeviceRequest, Package, PackageRequest, Usage

PREFIX = "\0"  # Stands for the prefix in a path or flag, since the prefix can be moved.
# Inside a folder named `include`, a name with no suffix is a header too, as is `Eigen/Core`.
HEADER = re.compile(
    r"\.([hH]|hh|hpp|hxx|h\+\+|cuh|inc|inl|icc|ipp|ixx|tpp|tcc|txx|def|fh|f03)$"
    r"|(^|/)include/(.*/)?(?!README$|LICENSE$|Makefile$)[^./]+$"
)


class Layout(NamedTuple):
    prefix: str
    libdir: str  # Relative to the prefix.


class Entry(NamedTuple):
    """One installed file: a copy of `source`, a link to `link`, or else `text`."""

    source: str | None = None
    link: str | None = None
    text: str = ""
    built_in: str | None = None  # For a linked file, the folder that its run paths start from.


class Tree(NamedTuple):
    """A file or folder to copy, whose contents may be known only after the build."""

    source: str
    destination: str
    only: re.Pattern[str] | None = None  # The files to take, by their path from its own name on.

    def takes(self, path: str) -> bool:
        below = os.path.relpath(path, os.path.dirname(self.source))
        return self.only is None or self.only.search(below) is not None


class FortranModules(NamedTuple):
    """Those of one library. Their names are known only after the build."""

    source: str
    destination: str  # Unless they collide there with another library's.


class Dependency(NamedTuple):
    """A package or device that an export needs, as it was asked for and as it was found."""

    name: str
    request: PackageRequest | DeviceRequest
    found: Package | Device
    usage: Usage

    @property
    def kind(self) -> str:
        """A device's kind or `offload`; or `mpi`, `threads`, `export` or `package`."""
        if isinstance(self.found, Device):
            return "offload" if self.found.offload else self.found.kind
        if self.found.origin.startswith("export: "):
            return "export"
        name = self.request.name.lower()
        return name if name in ("mpi", "threads") else "package"

    @property
    def export_name(self) -> str:
        """The name that CMake knows it by, if its kind is `export`."""
        assert isinstance(self.found, Package)
        return self.found.name or self.request.name


class Component(NamedTuple):
    """An exported target. Its needs are names of other components and of dependencies."""

    name: str
    type: str  # archive, dylib, module, interface or executable, as in CPS.
    location: str | None = None
    soname: str | None = None
    usage: Usage = Usage()  # Its own part, without that of its needs.
    languages: Sequence[str] = ()  # Of an archive's objects.
    cxx_runtime: Sequence[str] = ()  # For a link that no C++ compiler runs.
    requires: Sequence[str] = ()
    link_requires: Sequence[str] = ()
    separable: bool = False  # An archive with relocatable device code.
    is_whole: bool = False  # Its users link all of its file.
    is_helper: bool = False  # It stands for no target of the recipe.
    modules: Sequence[str] = ()  # The libraries whose Fortran modules its users' compiles read.

    @property
    def is_linkable(self) -> bool:
        return self.type not in ("executable", "module")


class Export(NamedTuple):
    name: str
    version: str | None
    components: Mapping[str, Component]
    default_components: Sequence[str]
    dependencies: Mapping[str, Dependency]
    features: Mapping[str, Sequence[str]]
    compilers: Mapping[str, Mapping[str, str]]
    cmake_files: Sequence[str]  # Names, beside the config file.
    namespace: str  # With its `::`.
    variables: Mapping[str, bool | str | Sequence[str]]

    @property
    def has_fortran(self) -> bool:
        """Whether its archives hold Fortran objects."""
        return any("fortran" in component.languages for component in self.components.values())

    def whole_libraries(self) -> dict[str, list[str]]:
        """For each component that reaches some, those that must be linked whole."""
        needs = graph_of({n: [*c.requires, *c.link_requires] for n, c in self.components.items()})
        reached: dict[str, list[str]] = {}
        for whole in (name for name, own in self.components.items() if own.is_whole):
            for user in [whole, *networkx.ancestors(needs, whole)]:
                reached.setdefault(user, []).append(whole)
        return reached

    def reached(self, link_only_too: bool) -> list[str]:
        """The names of all that the default components need, each before its own needs."""

        backwards = {
            name: [*own.requires, *(own.link_requires if link_only_too else ())][::-1]
            for name, own in self.components.items()
        }
        return needs_first(graph_of(backwards), reversed(self.default_components))[::-1]


class InstallPlan:
    """Destinations are relative to the prefix, and sources are absolute."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.entries: dict[str, Entry] = {}
        self.trees: list[Tree] = []
        self.modules: dict[str, FortranModules] = {}  # By their library's name.
        self.exports: list[Export] = []
        self.builds: list[str] = []  # What Ninja must make first.
        self.skipped: dict[str, str] = {}  # Each disabled target that is left out, and why.
        self.absent: list[RecipeError] = []  # Missing files stop an install, but not a build.

    def add(self, destination: str, entry: Entry) -> None:
        other = self.entries.setdefault(destination, entry)
        if other != entry:
            sources = [shown_path(e.source or e.link or "an export") for e in (other, entry)]
            raise RecipeError(f"{' and '.join(sources)} would both be installed as {destination}")

    def in_libdir(self, path: str) -> str:
        """A path in the plain layout, with `lib` replaced by the chosen library folder."""
        top, slash, rest = path.partition("/")
        return f"{self.layout.libdir}{slash}{rest}" if top == "lib" else path
