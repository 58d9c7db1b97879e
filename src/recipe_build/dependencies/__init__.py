"""Packages that are built with the project: get their sources, and generate a build for each."""

import hashlib
import os
import re
from collections.abc import Callable

from recipe_build.base.diagnostics import Note, RecipeError, shown_path
from recipe_build.configure.lookups import GPU_KINDS, Lookups
from recipe_build.dependencies import downloads
from recipe_build.dependencies.cmake import configure_with_cmake
from recipe_build.dependencies.recipes import Generate, generate_recipe
from recipe_build.dependencies.request import BuildRequest
from recipe_build.host.model import Missing, Package
from recipe_build.language.schema import FILE_NAME
from recipe_build.model import specs
from recipe_build.model.toolsets import is_mpi
from recipe_build.state import layout


class Dependencies:
    """The `Builder` of one configuration's look-ups."""

    def __init__(
        self, lookups: Lookups, build_dir: str, ninja: Callable[[], str], generate: Generate
    ) -> None:
        self._lookups, self._build_dir = lookups, build_dir
        self._ninja, self._generate = ninja, generate
        self._under_way: list[specs.Package] = []
        # With each, the profile and the settings that were declared by then.
        self._done: list[tuple[BuildRequest, specs.Profile, set[str]]] = []

    @property
    def unbuildable(self) -> list[RecipeError]:
        return [error for request, _, _ in self._done for error in request.unbuildable]

    def sources(self, spec: specs.Package) -> str | Missing:
        inputs = self._lookups.machine.inputs
        folder = spec.folder.absolute if spec.folder else downloads.fetch(spec, inputs.environment)
        if inputs.kind(f"{folder}/{FILE_NAME}") or inputs.kind(f"{folder}/CMakeLists.txt"):
            return folder
        if not os.path.isdir(folder):
            return Missing(f"{shown_path(folder)} is not a folder")
        is_empty = not os.listdir(folder)
        advice = "for a submodule, run `git submodule update --init`" if is_empty else None
        return Missing(f"{shown_path(folder)} has no {FILE_NAME} or CMakeLists.txt", help=advice)

    def package(self, spec: specs.Package) -> Package | Missing:
        folder, project = self.sources(spec), self._lookups.project
        if isinstance(folder, Missing):
            return folder
        if spec in self._under_way:
            circle = [*self._under_way[self._under_way.index(spec) :], spec]
            raise spec.error(f"packages need each other: {' -> '.join(map(str, circle))}")
        roots = (each.project.root for each in self._lookups.outermost_first)
        if os.path.realpath(folder) in map(os.path.realpath, roots):
            raise spec.error(f"`{spec}` would be built as a package of itself", "folder")
        build_dir = f"{self._build_dir}/{layout.PACKAGES}/{_folder_name(spec.name)}"
        request = BuildRequest(
            spec, self._lookups, self._build_dir, folder, build_dir, self._ninja()
        )
        self._under_way.append(spec)
        try:
            if os.path.exists(f"{folder}/{FILE_NAME}"):
                found = generate_recipe(request, self._generate)
            else:
                found = configure_with_cmake(request)
        finally:
            self._under_way.pop()
        self._done.append((request, project.profile, set(project.options)))
        return found

    def refuse_late_declarations(self) -> None:
        """Reading a package's field configures it, with only what is declared above that line."""
        project = self._lookups.project
        for request, profile, earlier in self._done:
            later = [option.spec for name, option in project.options.items() if name not in earlier]
            missed = [spec for spec in later if _would_take(request, spec)]
            for late in [*missed, *[project.profile] * (project.profile is not profile)]:
                raise RecipeError(
                    f"this {late.keyword} comes too late for the package `{request.spec}`",
                    late.origin.span,
                    help="declare it before a field of that package is read, which configures it",
                    notes=[Note("the package is declared here", request.spec.origin.span)],
                )


def _would_take(request: BuildRequest, spec: specs.Spec) -> bool:
    if isinstance(spec, specs.Device):
        return spec.kind in GPU_KINDS and spec.kind in request.asked
    if not isinstance(spec, specs.Package):
        return False
    names = {spec.name.lower(), spec.package_name.lower(), *["mpi"] * is_mpi(spec)}
    return bool(names & request.asked or (spec.has_sources and names & request.asked_if_built))


def _folder_name(name: str) -> str:
    if re.fullmatch(r"\w[\w.+-]{0,99}", name, re.ASCII):
        return name
    return hashlib.blake2b(os.fsencode(name), digest_size=8).hexdigest()
