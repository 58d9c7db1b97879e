"""From a configured CMake project to the text of a recipe."""

import os
import re
import shutil
from typing import NamedTuple

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.importer.drafting.custom_targets import add_build_steps, add_tasks
from recipe_build.adopt.importer.drafting.dependencies import Dependencies
from recipe_build.adopt.importer.drafting.devices import name_devices
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.drafting.installs import add_installs
from recipe_build.adopt.importer.drafting.targets import add_targets
from recipe_build.adopt.importer.drafting.tests import add_tests
from recipe_build.adopt.importer.reading.borrowed_objects import replace_borrowed_objects
from recipe_build.adopt.importer.reading.file_api import read_model
from recipe_build.adopt.importer.writing.destination import Destination
from recipe_build.adopt.importer.writing.homes import declared_places
from recipe_build.adopt.importer.writing.notes import loss_line, merged
from recipe_build.adopt.quoting import quoted
from recipe_build.base.diagnostics import counted

_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Imported(NamedTuple):
    texts: dict[str, str]  # Of each file, by its folder from the top one.
    targets: int
    tests: int
    loops: int
    losses: list[str]
    profile: str | None  # The one like CMake's build type, unless that is the default.
    environment: dict[str, str]  # What makes recipe find what CMake did.


def import_project(folder: CMakeFolder, destination: Destination) -> Imported:
    model = read_model(folder)
    recipe = RecipeDraft(model.source_dir, model.build_dir, destination.root)
    if model.failure:
        recipe.lose(f"generated files and what is public, since {model.failure}")
    dependencies = Dependencies(model, recipe)
    model = dependencies.model
    replace_borrowed_objects(model)
    generated = Generated(model, recipe)
    add_targets(model, recipe, generated, dependencies)
    add_build_steps(recipe, generated)
    add_tests(model, recipe, generated, dependencies)
    add_installs(model, recipe, generated)
    add_tasks(recipe, generated)
    _report_relocations(recipe, generated)
    name_devices(recipe)
    _drop_unused(recipe)
    _separate_files(recipe)

    project = Draft("project", folder.project)
    project.set("version", model.version and quoted(model.version))
    written = destination.written(recipe, project, declared_places(model))
    losses = [loss_line(*loss) for loss in merged(recipe.losses).items()]
    losses += [f"`recipe check` will say: {mistake.message}" for mistake in written.mistakes]
    texts = {place: _NOT_UTF8.sub("\ufffd", text) for place, text in written.texts.items()}
    if replaced := len(_NOT_UTF8.findall("".join(written.texts.values()))):
        losses.append(f"{counted(replaced, 'byte')} that UTF-8 doesn't allow, each now \ufffd")
    blocks = (block for draft in recipe.targets.values() for block in draft.blocks)
    targets, tests = len(recipe.targets), len(recipe.tests) + sum(b.kind == "test" for b in blocks)
    environment = _environment(folder, recipe)
    return Imported(texts, targets, tests, written.loops, losses, folder.profile, environment)


def _report_relocations(recipe: RecipeDraft, generated: Generated) -> None:
    for name, speller in generated.spellers.items():
        if speller.relocated and name not in generated.roots:
            recipe.lose("a path in CMake's build folder is now relative to where it runs", name)


def _drop_unused(recipe: RecipeDraft) -> None:
    """A package may have been recognised, and then turned out to come with another."""
    drafts = [*recipe.targets.values(), *recipe.tests]
    drafts += [block for draft in drafts for block in draft.blocks]
    used = {item for d in drafts for key in ("uses", "public.uses", "run") for item in d.items(key)}
    used |= {"mpi" for draft in drafts if "procs" in draft.settings}
    recipe.externals = {name: draft for name, draft in recipe.externals.items() if name in used}


def _separate_files(recipe: RecipeDraft) -> None:
    """CMake's targets may share a file name in different folders, but `bin/` is one folder."""
    seen = set()
    with_files = [
        draft
        for draft in recipe.targets.values()
        if (draft.kind == "executable" or draft.settings.keys() & {"sources", "linkage"})
        and draft.settings.get("linkage") != '"object"'
    ]
    # A target that keeps its own name has the first claim to it.
    for draft in sorted(with_files, key=lambda draft: "output_name" in draft.settings):
        wished = str(draft.settings.get("output_name", quoted(draft.name)))
        file = draft.kind, draft.settings.get("linkage", '"static"'), wished
        if file in seen:
            draft.settings.pop("output_name", None)
            recipe.lose(f"its file name, {wished}, which another target has too", draft.name)
        seen.add(file)


def _environment(folder: CMakeFolder, recipe: RecipeDraft) -> dict[str, str]:
    """The variables for what CMake used, where that isn't what would be found anyway."""
    choices = [
        ("CC", "CMAKE_C_COMPILER", "cc"),
        ("CXX", "CMAKE_CXX_COMPILER", "c++"),
        ("FC", "CMAKE_Fortran_COMPILER", "gfortran"),
        ("CUDACXX", "CMAKE_CUDA_COMPILER", "nvcc"),
    ]
    if "mpi" in recipe.externals and folder.cache.get("MPI_C_COMPILER"):
        choices.append(("MPICC", "MPI_C_COMPILER", "mpicc"))
    elif "mpi" in recipe.externals:
        choices.append(("MPICXX", "MPI_CXX_COMPILER", "mpicxx"))
    environment = {}
    for variable, key, usual in choices:
        used, found = folder.cache.get(key, ""), shutil.which(usual)
        if os.path.isfile(used) and not (found and os.path.samefile(used, found)):
            environment[variable] = used
    if recipe.prefixes:
        environment["CMAKE_PREFIX_PATH"] = ":".join(recipe.prefixes)
    return environment
