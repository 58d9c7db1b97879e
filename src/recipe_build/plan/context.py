"""What all parts of the graph builder share: the graph so far, and what values stand for."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Sequence

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, character_name, shown_path, unknown_name
from recipe_build.base.files import is_within
from recipe_build.configure.lookups import LOOKED_UP, Lookups
from recipe_build.host.model import Missing
from recipe_build.language.declarations import TARGET_KINDS, Declaration
from recipe_build.lint.checks import parts_of, references
from recipe_build.model.values import Path, Spliced, TargetName, Value, first_invisible
from recipe_build.plan.model import Graph, Target
from recipe_build.plan.requirements import GENERATORS, Requirements

_UNUSUAL = re.compile(r"[\n\r\t;|*<>`^'\"&?]")
_LONGEST_FILE_NAME = 240


class Context:
    def __init__(self, graph: Graph, lookups: Lookups) -> None:
        self.graph = graph
        self.project = graph.project
        self.lookups = lookups
        self.requirements = Requirements(graph.project)
        self.budget = limits.Budget(limits.GRAPH_STEPS, "too many steps in planning the build")
        self.seen_includes: set[str] = set()
        self._present: set[str] = set()
        self._reasons: dict[Declaration, str | None] = {}

    @functools.cached_property
    def installs(self) -> bool:
        """Whether `recipe install` has anything to do."""
        marked = any(target.attributes.get("install") for target in self.project.targets.values())
        return marked or bool(self.project.named("install") or self.project.named("export"))

    def target(self, declaration: Declaration) -> Target:
        return self.graph.targets[declaration.name]

    def mentioned(self, declaration: Declaration) -> list[Declaration]:
        """All declarations that its attributes name. The list must not be changed."""
        if (checked := self.project.needs.get(declaration)) is not None:
            return checked
        resolve = self.requirements.resolve
        return [resolve(each) for part in parts_of(declaration) for _, each in references(part)]

    def why_disabled(self, needs: Iterable[Declaration]) -> str | None:
        """Optional things come first, so that what only a disabled target requires isn't sought."""
        required = []
        for need in needs:
            if need.kind in TARGET_KINDS:
                reason = self.target(need).disabled
            elif need.kind != "device" and self.lookups.is_required(need):
                required.append(need)
                continue
            else:
                reason = self._why_missing(need)
            if reason:
                return reason
        for need in required:
            self.lookups.find(need)
        return None

    def _why_missing(self, need: Declaration) -> str | None:
        if need not in self._reasons:
            assert need.kind in LOOKED_UP
            found = self.lookups.find(need)
            if isinstance(found, Missing):
                self._reasons[need] = missing_reason(f"{need.kind} {need}", found)
            else:
                self._reasons[need] = self.why_disabled(self.mentioned(need))
        return self._reasons[need]

    def words(self, item: Value, block: Declaration, key: str) -> Sequence[str]:
        """What a path, program or target stands for in a command run in the build folder."""
        if type(item) is Path:
            self._check_path(item, block, key)
            return (self.graph.located(item.absolute),)
        if type(item) is Spliced:
            return ("".join([self._one_word(part, block, key) for part in item.parts]),)
        declaration = self.requirements.resolve(item)
        if declaration.kind == "program":
            return (self.lookups.find(declaration).path,)
        if type(item) is TargetName and item.output:
            return (f"{generated_folder(declaration)}/{item.output}",)
        if key == "includes" and declaration.kind in GENERATORS:
            return (generated_folder(declaration),)
        return self.target(declaration).files

    def _one_word(self, part: str | TargetName, block: Declaration, key: str) -> str:
        words = self.absolute_words(part, block, key)
        if len(words) != 1:
            message = f"a string takes one file, but `{part}` has {len(words)}"
            is_command = self.requirements.resolve(part).kind == "command"
            advice = f'pick one with `path({part}, "name")`' if is_command else None
            raise block.error(message, key, part, advice)
        return words[0]

    def check_paths(self, items: Sequence[Path], block: Declaration, key: str) -> None:
        if _UNUSUAL.search("".join([item.absolute for item in items])):
            for item in items:
                self._check_path(item, block, key)

    def _check_path(self, item: Path, block: Declaration, key: str) -> None:
        if not _UNUSUAL.search(item.absolute):
            return
        located = self.graph.located(item.absolute)
        if re.search(r"[\n\r\t]", located):
            message = f"Ninja can't take a path with a line break or a tab: {item.absolute!r}"
            raise block.error(message, key, item)
        if key in ("sources", "includes") and os.path.exists(item.absolute):
            self.warn_if_untracked(located, block, key, item)

    def warn_if_untracked(
        self, path: str, block: Declaration, key: str = "", item: object = None
    ) -> None:
        """For a path that a compiler will write in a depfile."""
        if found := re.search(r"[;|*<>`^]", path):
            message = f"Ninja can't track a path with `{found[0]}`, so this may always rebuild"
            self.project.warn(block.error(message, key, item))
        elif not self.graph.for_old_ninja and (found := re.search(r"['\"&?]", path)):
            message = f"this Ninja can't track a path with `{found[0]}`, so this may always rebuild"
            advice = "Ninja 1.13 can; name it with the variable NINJA"
            self.graph.for_old_ninja = block.error(message, key, item, advice)

    def absolute_words(self, item: Value, block: Declaration, key: str) -> Sequence[str]:
        if type(item) in (str, Path):
            return (str(item),)
        if type(item) is Spliced:
            return self.words(item, block, key)
        return [self.graph.absolute(word) for word in self.words(item, block, key)]

    def prerequisites(self, blocks: Iterable[Declaration], *keys: str) -> list[str]:
        """The files that these attributes name, and whose change must redo the command."""
        files: list[str] = []
        for block in blocks:
            for key in keys:
                value = block.attributes.get(key, ())
                for item in value.values() if type(value) is dict else value:
                    files += self.prerequisites_of(item, block, key)
        return files

    def prerequisites_of(self, item: Value, block: Declaration, key: str) -> Sequence[str]:
        if item is None:
            return ()
        if type(item) is str:
            named = self.files_named_in(item) if self.project.root in item else ()
            return [self.graph.located(path) for path in named] if named else ()
        if type(item) is Spliced:
            return [file for part in item.parts for file in self.prerequisites_of(part, block, key)]
        if type(item) is Path:
            is_file = self.lookups.machine.inputs.kind(item.absolute) in ("file", "program")
            return self.words(item, block, key) if is_file else ()
        declaration = self.requirements.resolve(item)
        if declaration.kind == "program":
            return self.words(declaration, block, key)
        target = self.target(declaration)
        return [*target.goals, *sorted(target.shared_libraries), *target.named_files]

    def files_named_in(self, text: str) -> list[str]:
        """The project's files that were interpolated into an argument, as in `--script=PATH`."""
        root = f"{self.project.root}/"
        found = []
        for rest in text.split(root)[1:]:
            for path in dict.fromkeys([root + rest, root + re.split(r"[,:;\s\"']", rest)[0]]):
                if _UNUSUAL.search(path[len(root) :]) or is_within(path, self.graph.build_dir):
                    continue
                if self.lookups.machine.inputs.kind(path) in ("file", "program"):
                    found.append(path)
                    break
        return found

    def assume_file(self, path: str) -> None:
        """Take a file that generation is about to write as present."""
        self._present.add(path)

    def expect_file(self, file: Path, block: Declaration, key: str) -> None:
        """A missing file is watched, so that making it regenerates. Ninja watches the others."""
        path = file.absolute
        if path in self._present:
            return
        self._present.add(path)  # If it isn't, it is reported once.
        if os.access(path, os.F_OK) or len(self.graph.unbuildable) >= limits.ERRORS:
            return
        self.lookups.machine.inputs.kind(path)
        folder, name = os.path.split(path)
        others = os.listdir(folder) if os.path.isdir(folder) and "*" not in name else []
        advice = 'patterns go in `glob("…")`' if "*" in path else None
        span = block.span_of(key, file)
        error = unknown_name(f"{shown_path(path)} doesn't exist", name, others, span, advice)
        self.graph.unbuildable.append(block.locate(error))


def missing_reason(subject: str, missing: Missing) -> str:
    """One short line, since each build and each skipped test repeats it."""
    reason = missing.reason.removeprefix(f"the {subject} was ")
    return f"{subject}: {reason}" + (" (see `recipe doctor`)" if missing.tried else "")


def generated_folder(generator: Declaration) -> str:
    return f"gen/{generator.name}"


def checked_name(name: str, owner: Declaration, key: str = "", item: object = None) -> str:
    """A relative path that stays below the folder that it is put in."""
    if name.isascii() and name.isidentifier() and len(name) <= _LONGEST_FILE_NAME:
        return name
    parts = name.split("/")
    problem = None
    if name.startswith("/") or ".." in parts:
        problem = "would lead out of its folder"
    elif not name.isprintable() and (character := first_invisible(name)):
        problem = f"can't be the name of a file: it holds {character_name(character)}"
    elif "" in parts or "." in parts:
        problem = "can't be the name of a file"
    elif len(name) > limits.NAME_LENGTH or any(
        len(os.fsencode(part)) > _LONGEST_FILE_NAME for part in parts
    ):
        problem = "is too long for the name of a file"
    if problem:
        raise owner.locate(RecipeError(f"{name[:80]!r} {problem}"), key, item)
    return name
