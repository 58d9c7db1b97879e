"""Mistakes that show only once everything is declared, and that need no look-up."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from recipe_build.base import limits
from recipe_build.base.diagnostics import Note, RecipeError, unknown_name
from recipe_build.graph.project_graph import ProjectGraph, Relation
from recipe_build.language import schema
from recipe_build.lint.combinations import check_combinations
from recipe_build.lint.comparisons import check_comparisons
from recipe_build.lint.duplicate_tests import warn_of_duplicates
from recipe_build.model import specs
from recipe_build.model.log import Mistakes
from recipe_build.model.origin import Place
from recipe_build.model.project import Project
from recipe_build.model.toolsets import is_mpi
from recipe_build.model.values import Path, Spliced, TargetName, anchored, with_article

_TAKE_FOLDERS = ("run", "programs", "args", "mpi_args", "env", "values", "cwd", "includes")


def check_project(project: Project) -> ProjectGraph:
    """Mistakes go to the project's log. The graph is whole if there are none."""
    graph, checker, mistakes = ProjectGraph(project), _Checker(project), Mistakes(project.log)
    faulty: set[int] = set()  # One cell of a matrix speaks for all.
    for spec in project.all_specs():
        try:
            if id(spec.origin.node) not in faulty:
                checker.check(spec)
        except RecipeError as error:
            faulty.add(id(spec.origin.node))
            if mistakes.enough_after(error):
                break
    if not project.log.errors:
        waiting = [t for t in project.tests.values() if t.block.after or t.block.cleanup]
        graph.add(spec for spec in project.all_specs() if not isinstance(spec, specs.Test))
        graph.add(waiting)
        _refuse_circle(project, graph.circle(waiting, Relation.AFTER))
        _refuse_circle(project, graph.settle_circles())
        warn_of_duplicates(project)
    return graph


class _Checker:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.all_named = not (project.partial or project.lacks_names)
        self.profiles = project.named(specs.Profile)
        self.joined_flags: set[str] = set()
        self.test_blocks: set[specs.TestBlock] = set()

    def check(self, spec: specs.Spec) -> None:
        if isinstance(spec, specs.Test):
            if spec.block in self.test_blocks:
                return
            self.test_blocks.add(spec.block)
        for place, reference in spec.mentions:
            if isinstance(reference, TargetName):
                self.target_name(reference, place)
            _refuse_task(self.project.find(reference), reference, place)
        for flags in _flag_lists(spec):
            for flag in flags:
                self.one_flag(flag, flags.place)
        if spec.origin.unsure:
            return
        if isinstance(spec, specs.Command):
            self.program(spec, spec.program, "run")
        elif isinstance(spec, specs.Test):
            for program in spec.programs:
                self.program(spec, program, "programs" if spec.block.programs else "run")
        if isinstance(spec, specs.Compiled):
            self.compiled(spec)
        elif isinstance(spec, specs.Test):
            self.test(spec)
        elif isinstance(spec, specs.Preset):
            self.profile(spec)
        elif isinstance(spec, specs.Package):
            _check_package(spec)
        elif isinstance(spec, specs.Command) and spec.is_task:
            _check_task(spec)
        elif isinstance(spec, specs.Profile):
            self.replaced_profile(spec)

    def target_name(self, reference: TargetName, place: Place, written: object = None) -> None:
        name, project = reference.name, self.project
        if reference.is_folder and not (place.key in _TAKE_FOLDERS or place.key.endswith("flags")):
            raise place.error(f"`{place.key}` can't take the folder of a built file", reference)
        if reference.output and name in project.targets:
            _check_output(project.targets[name], reference, place)
        if name in project.targets or not self.all_named:
            return
        message, span = f"no target is named `{name}`", place.span(written or reference)
        if name in project.options and (kind := project.options[name].spec.keyword) != "option":
            advice = f"`{name}` is {with_article(kind)}: write it without quotes"
            raise place.origin.locate(RecipeError(message, span, help=advice))
        advice = f'for a system library write `libs = ["{name}"]`' if place.key == "uses" else ""
        if "{" in name:
            advice = "a raw string isn't interpolated; bind the name with `let` first"
        elif place.key in ("run", "programs"):
            advice = f'for a file write path("{name}"); declare an installed program with `program`'
            if "/" in name or " " in name:
                advice += "; one item is one argument"
        error = unknown_name(message, name, project.targets, span, advice or None)
        raise place.origin.locate(error)

    def one_flag(self, flag: specs.Argument, place: Place) -> None:
        if type(flag) is not str or " -" not in flag or len(self.joined_flags) > limits.WARNINGS:
            return
        if flag not in self.joined_flags and re.fullmatch(r"-[^\s=]+(\s+-\S+)+", flag):
            self.joined_flags.add(flag)
            apart = ", ".join(f'"{word}"' for word in flag.split())
            advice = f"one item is one argument; write {apart}"
            self.project.log.warn(place.error("this is passed as a single flag", flag, advice))

    def profile(self, spec: specs.Compiled | specs.Preset) -> None:
        if spec.profile is not None and spec.profile not in self.profiles and self.all_named:
            span, message = spec.origin.span_of("profile"), f"unknown profile `{spec.profile}`"
            raise spec.origin.locate(unknown_name(message, spec.profile, self.profiles, span))

    def replaced_profile(self, profile: specs.Profile) -> None:
        if profile.name not in schema.REPLACED_PROFILES or schema.built_in_name(profile):
            return
        if not any("-fsanitize" in str(flag) for flags in _flag_lists(profile) for flag in flags):
            message = f"this replaces the built-in profile `{profile}`, and has no `-fsanitize`"
            advice = f"to add to that, use `defaults target` under `if profile == {profile}`"
            self.project.log.warn(profile.error(message, help=advice))

    def compiled(self, target: specs.Compiled) -> None:
        self.profile(target)
        if not target.source_blocks:
            return
        files = dict.fromkeys(source for source in target.sources if isinstance(source, Path))
        if any(source not in files for source in target.sources):
            return  # Only the planner knows the names of generated ones.
        for block in (each.origin for each in target.source_blocks):
            if anchored(block.name, block.folder) not in files:
                names = [os.path.relpath(source.absolute, block.folder) for source in files]
                message = f"`{block.name}` is not among the sources of `{target}`"
                raise block.locate(unknown_name(message, block.name, names, block.span))

    def program(
        self, spec: specs.Command | specs.Test, program: specs.File | Spliced | None, key: str
    ) -> None:
        if program is None:
            advice = "give it `run = [target, …]`"
            advice += ", or put it inside an executable" if isinstance(spec, specs.Test) else ""
            raise spec.error(f"`{spec}` has nothing to run", help=advice)
        if isinstance(program, Spliced) or (isinstance(program, TargetName) and program.is_folder):
            advice = 'start with a target, a program or a path, such as `path(command, "name")`'
            raise spec.error("this is not a program", key, program, advice)
        if isinstance(program, TargetName):
            self.target_name(program, spec.at(key), program.name)
            _refuse_task(self.project.find(program), program.name, spec.at(key))
        if not isinstance(program, Path) and isinstance(self.project.find(program), specs.Library):
            raise spec.error(f"`{program.name}` is a library, and can't be run", key)

    def test(self, test: specs.Test) -> None:
        block, origin = test.block, test.origin
        for key, names in (("after", block.after), ("cleanup", block.cleanup)):
            for name in names:
                if name not in self.project.tests and self.all_named:
                    span, message = origin.span_of(key, name), f"no test is named `{name}`"
                    raise origin.locate(unknown_name(message, name, self.project.tests, span))
        check_comparisons(self.project, test)
        if block.mpi_args and not test.procs:
            self.idle(test, "mpi_args", "procs")
        if not block.launch and not block.procs:
            self.idle(test, "launch", "procs")
        if block.gpu_aware_mpi and not test.procs:
            self.idle(test, "gpu_aware_mpi", "procs")
        check_combinations(test)
        if block.data and block.cwd:
            advice = "`data` is copied into the fresh folder that `cwd` replaces"
            raise test.error("a test can't have both `data` and `cwd`", "cwd", help=advice)

    def idle(self, test: specs.Test, key: str, needed: str) -> None:
        """Defaults may serve only some tests, and a branch may set what is needed."""
        node = test.origin.node
        if test.origin.sets_itself(key) and node and needed not in node.span.text:
            self.project.log.warn(test.error(f"`{key}` does nothing without `{needed}`", key))


def _check_task(task: specs.Command) -> None:
    for key, is_set in (("capture", task.capture), ("depfile", task.depfile)):
        if is_set:
            raise task.error(f"`{key}` needs `outputs`", key)


def _refuse_task(named: specs.Spec | None, written: object, place: Place) -> None:
    if isinstance(named, specs.Command) and named.is_task:
        message = f"`{named}` has no `outputs`, so it is a task, and nothing can use it"
        raise place.error(message, written, "list the files that it writes in its `outputs`")


def _check_package(package: specs.Package) -> None:
    for key in package.origin.stated if package.kind else ():
        if key in ("package_name", "headers", "libs"):
            raise package.error(f'a package with `kind = "mpi"` takes no `{key}`', key)
    if package.flavor and not is_mpi(package):
        raise package.error(
            "only an MPI library has a `flavor`", "flavor", help='add `kind = "mpi"`'
        )


def _flag_lists(spec: specs.Spec | None) -> list[specs.Items[specs.Argument]]:
    lists = [spec.flags] if isinstance(spec, specs.Probe) else []
    if isinstance(
        spec, specs.Compiled | specs.Public | specs.Source | specs.Profile | specs.Device
    ):
        lists += [spec.compile.flags, *map(spec.compile.flags_for, specs.LANGUAGES)]
        lists += [] if isinstance(spec, specs.Source) else [spec.link.link_flags]
    if isinstance(spec, specs.Compiled):
        lists += [each for part in (spec.public, *spec.source_blocks) for each in _flag_lists(part)]
    return lists


def _refuse_circle(project: Project, circle: Sequence[specs.Spec]) -> None:
    if not circle or any(each.origin.unsure for each in circle):
        return
    first = circle[0]
    if len(circle) == 1 and not isinstance(first, specs.Test):
        project.log.report(_needs_itself(first))
        return
    is_test = isinstance(first, specs.Test)
    problem = "these tests wait for each other" if is_test else "these use each other"
    path = " -> ".join(each.name for each in [*circle, first])
    notes = [Note(f"`{each}` is declared at {each.origin.span}") for each in circle[1:6]]
    advice = None
    if all(isinstance(each, specs.Library) for each in circle):
        advice = "only static libraries with sources may form a circle, and only through `uses`"
    error = RecipeError(f"{problem}: {path}", notes=notes, help=advice)
    project.log.report(first.origin.locate(error))


def _needs_itself(target: specs.Spec) -> RecipeError:
    message = f"`{target}` would need itself to be built"
    for place, reference in target.mentions:
        if reference.name == target.name:
            return place.error(message, reference, 'its name alone is "{self.name}"')
    return target.error(message)


def _holds(folder: str, outputs: Iterable[str], place: Place) -> bool:
    """Whether it is an include folder with one of the outputs in it."""
    inside = (os.path.normpath(name).startswith(f"{folder}/") for name in outputs)
    return place.key == "includes" and any(inside)


def _check_output(maker: specs.Target, file: TargetName, place: Place) -> None:
    wanted = file.output or ""
    if wanted == "." and isinstance(maker, specs.Generator):
        return
    if isinstance(maker, specs.Configure) and _holds(wanted, [maker.output or ""], place):
        return
    if not isinstance(maker, specs.Command):
        kind = with_article(maker.keyword)
        message = f"`{maker}` is {kind}, and only a command has outputs to pick"
        advice = f'its file is `path({maker})`; for a folder of that name, write "{{{maker}}}"'
        raise place.error(message, file, advice)
    outputs = [os.path.normpath(name) for name in maker.outputs]
    if wanted not in outputs and not _holds(wanted, outputs, place) and not maker.origin.unsure:
        message, advice = f"`{maker}` has no output `{wanted}`", f"it has {', '.join(outputs)}"
        raise place.origin.locate(unknown_name(message, wanted, outputs, place.span(file), advice))
