"""Mistakes that show only once everything is declared, and that need no look-up."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable

from recipe_build.base import limits
from recipe_build.base.diagnostics import Note, RecipeError, unknown_name
from recipe_build.language import schema
from recipe_build.language.cycles import dependencies_first
from recipe_build.language.declarations import Declaration, Evaluation, Mistakes
from recipe_build.lint.duplicate_tests import warn_of_twins
from recipe_build.model.values import (
    Path,
    ProcMap,
    Spliced,
    TargetName,
    Value,
    anchored,
    with_article,
)

_FLAGS = frozenset(key for key in (*schema.COMPILE, *schema.LINK) if key.endswith("flags"))
_NO_REFERENCE = frozenset((str, int, bool, Path, ProcMap))


def check_project(project: Evaluation) -> None:
    checker, mistakes = _Checker(project), Mistakes(project)
    faulty: set[int] = set()  # One cell of a matrix speaks for all.
    checked: set[int] = set()  # Cells of a matrix may share their attributes.
    for group, declarations in project.declared.items():
        check = checker.test if group == "test" else checker.other
        for declaration in declarations.values():
            if id(declaration.attributes) in checked:
                continue
            checked.add(id(declaration.attributes))
            try:
                if not faulty or id(declaration.node) not in faulty:
                    check(declaration)
            except RecipeError as error:
                faulty.add(id(declaration.node))
                if mistakes.enough_after(error):
                    return
    if not project.errors:
        checker.order()
        warn_of_twins(project)


def parts_of(declaration: Declaration) -> list[Declaration]:
    """A declaration, with its `public` and `source` blocks."""
    public = [declaration.public] if declaration.public else []
    return [declaration, *public, *declaration.source_blocks]


def references(declaration: Declaration) -> list[tuple[str, Declaration | TargetName]]:
    """Each declaration or target that a block's attributes mention, with the attribute."""
    found = []
    for key, value in declaration.attributes.items():
        kind = type(value)
        items = value if kind is list else value.values() if kind is dict else (value,)
        if _NO_REFERENCE.issuperset(map(type, items)):
            continue
        for item in items:
            kind = type(item)
            for each in item if kind is list or kind is tuple else (item,):
                if type(each) is Declaration or type(each) is TargetName:
                    found.append((key, each))
                elif type(each) is Spliced:
                    found += [(key, part) for part in each.parts if not isinstance(part, str)]
    return found


def executed(declaration: Declaration) -> Value:
    """What a test or command starts: a target, a program or a path."""
    run = declaration.attributes.get("run")
    if not run:
        parent = declaration.parent
        return parent if parent and parent.kind == "executable" else None
    return TargetName(run[0]) if type(run[0]) is str else run[0]


class _Checker:
    def __init__(self, project: Evaluation) -> None:
        self.project = project
        self.all_named = not (project.partial or project.lacks_names)
        self.joined_flags: set[str] = set()

    def target(self, value: Value, owner: Declaration, key: str) -> Value:
        """A reference, with a target's name replaced by the target. None if that can't be told."""
        if type(value) is not TargetName:
            return value
        name, project = value.name, self.project
        if value.output and name in project.targets:
            _check_output(project.targets[name], value, owner, key)
        if name in project.targets or not self.all_named:
            return project.targets.get(name)
        message = f"no target is named `{name}`"
        span = owner.span_of(key, name if key == "run" and name in owner.attributes[key] else value)
        if name in project.options and (kind := project.options[name].declaration.kind) != "option":
            advice = f"`{name}` is {with_article(kind)}: write it without quotes"
            raise owner.locate(RecipeError(message, span, help=advice))
        advice = f'for a system library write `libs = ["{name}"]`' if key == "uses" else ""
        if "{" in name:
            advice = "a raw string isn't interpolated; bind the name with `let` first"
        elif key == "run":
            advice = f'for a file write path("{name}"); declare an installed program with `program`'
            if "/" in name or " " in name:
                advice += "; one item is one argument"
        raise owner.locate(unknown_name(message, name, project.targets, span, advice or None))

    def other(self, declaration: Declaration) -> None:
        needs = self.project.needs[declaration] = []
        for part in parts_of(declaration):
            for key, reference in references(part):
                if found := self.target(reference, part, key):
                    needs.append(found)
            for key in filter(_FLAGS.__contains__, part.attributes):
                for flag in part.attributes[key]:
                    self.one_flag(flag, part, key)
        if declaration.unsure:
            return
        if declaration.kind == "command":
            needs += filter(None, [self.program(declaration)])
        elif declaration.kind in ("executable", "library"):
            self.compiled(declaration)

    def one_flag(self, flag: Value, owner: Declaration, key: str) -> None:
        if type(flag) is not str or " -" not in flag or len(self.joined_flags) > limits.WARNINGS:
            return
        if flag not in self.joined_flags and re.fullmatch(r"-[^\s=]+(\s+-\S+)+", flag):
            self.joined_flags.add(flag)
            apart = ", ".join(f'"{word}"' for word in flag.split())
            advice = f"one item is one argument; write {apart}"
            self.project.warn(owner.error("this is passed as a single flag", key, flag, advice))

    def compiled(self, target: Declaration) -> None:
        profile = target.attributes.get("profile")
        if profile is not None and profile not in self.project.profiles and self.all_named:
            span = target.span_of("profile")
            message = f"unknown profile `{profile}`"
            raise target.locate(unknown_name(message, profile, self.project.profiles, span))
        sources = target.attributes.get("sources", ())
        if not target.source_blocks or any(type(source) is not Path for source in sources):
            return
        files = set(sources)
        for block in target.source_blocks:
            if anchored(block.name, block.folder) not in files:
                names = [os.path.relpath(source.absolute, block.folder) for source in sources]
                message = f"`{block.name}` is not among the sources of `{target}`"
                raise block.locate(unknown_name(message, block.name, names, block.span))

    def program(self, declaration: Declaration) -> Declaration | None:
        """Check what a test or command starts, and give it if it is declared."""
        start = executed(declaration)
        if start is None:
            advice = "give it `run = [target, …]`"
            advice += ", or put it inside an executable" if declaration.kind == "test" else ""
            raise declaration.error(f"`{declaration}` has nothing to run", help=advice)
        if type(start) is Spliced:
            advice = 'start with a target, a program or a path, such as `path(command, "name")`'
            raise declaration.error("this is not a program", "run", start, advice)
        found = self.target(start, declaration, "run")
        if type(found) is Declaration and found.kind == "library":
            raise declaration.error(f"`{found}` is a library, and can't be run", "run")
        return found if type(found) is Declaration else None

    def test(self, test: Declaration) -> None:
        attributes = test.attributes
        for key, reference in references(test):
            self.target(reference, test, key)
        if test.unsure:
            return
        if "run" in attributes or not test.parent or test.parent.kind != "executable":
            self.program(test)
        for name in attributes.get("after", ()):
            if name not in self.project.tests and self.all_named:
                span = test.span_of("after", name)
                message = f"no test is named `{name}`"
                raise test.locate(unknown_name(message, name, self.project.tests, span))
        if "tolerance" in attributes and "expected_output" not in attributes:
            self.idle(test, "tolerance", "expected_output")
        if "mpi_args" in attributes and "procs" not in attributes:
            self.idle(test, "mpi_args", "procs")
        if "data" in attributes and "cwd" in attributes:
            advice = "`data` is copied into the fresh folder that `cwd` replaces"
            raise test.error("a test can't have both `data` and `cwd`", "cwd", help=advice)

    def idle(self, test: Declaration, key: str, needed: str) -> None:
        """Defaults may serve only some tests, and a branch may set what is needed."""
        if test.sets_itself(key) and test.node and needed not in test.node.span.text:
            self.project.warn(test.error(f"`{key}` does nothing without `{needed}`", key))

    def order(self) -> None:
        """Put the targets in an order that has each after all it needs; refuse a circle."""
        tests = self.project.tests

        def before(test: Declaration) -> Iterable[Declaration]:
            return [tests[name] for name in test.attributes.get("after", ()) if name in tests]

        waiting = [test for test in tests.values() if "after" in test.attributes]
        self.ordered(waiting, before, "these tests wait for each other")
        self.project.order = self.ordered(
            self.project.targets.values(),
            lambda d: self.project.needs.get(d, ()),
            "these use each other",
        )

    def ordered(
        self,
        roots: Iterable[Declaration],
        needs: Callable[[Declaration], Iterable[Declaration]],
        problem: str,
    ) -> list[Declaration]:
        order, circle = dependencies_first(roots, needs)
        if any(each.unsure for each in circle):
            return order
        if len(circle) == 1 and circle[0].kind != "test":
            self.project.report(_needs_itself(circle[0]))
        elif circle:
            path = " -> ".join(each.name for each in [*circle, circle[0]])
            notes = [Note(f"`{each}` is declared at {each.span}") for each in circle[1:6]]
            self.project.report(circle[0].locate(RecipeError(f"{problem}: {path}", notes=notes)))
        return order


def _needs_itself(target: Declaration) -> RecipeError:
    message = f"`{target}` would need itself to be built"
    for part in parts_of(target):
        for key, reference in references(part):
            if reference.name == target.name:
                return part.error(message, key, reference, 'its name alone is "{self.name}"')
    return target.error(message)


def _check_output(maker: Declaration, file: TargetName, owner: Declaration, key: str) -> None:
    wanted = file.output or ""
    if maker.kind != "command":
        message = f"`{maker}` is {with_article(maker.kind)}, and only a command has outputs to pick"
        advice = f'its file is `path({maker})`; for a folder of that name, write "{{{maker}}}"'
        raise owner.error(message, key, file, advice)
    outputs = [os.path.normpath(name) for name in maker.attributes.get("outputs", ())]
    is_folder = key == "includes" and any(name.startswith(f"{wanted}/") for name in outputs)
    if wanted not in outputs and not is_folder and not maker.unsure:
        message, advice = f"`{maker}` has no output `{wanted}`", f"it has {', '.join(outputs)}"
        raise owner.locate(unknown_name(message, wanted, outputs, owner.span_of(key, file), advice))
