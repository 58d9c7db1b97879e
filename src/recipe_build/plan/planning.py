"""What all parts of the planner share: the plan so far, and the files that values stand for."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Mapping, Sequence

from recipe_build.base import limits
from recipe_build.base.diagnostics import shown_path, unknown_name
from recipe_build.base.files import is_within
from recipe_build.configure.lookups import Lookups, missing_error
from recipe_build.graph.project_graph import ProjectGraph, Relation
from recipe_build.host.model import Missing
from recipe_build.language import schema
from recipe_build.lint.suspicious_settings import SuspiciousSettings
from recipe_build.model import specs
from recipe_build.model.origin import Place
from recipe_build.model.values import Path, Spliced, TargetName
from recipe_build.plan.model import BuildPlan, Target
from recipe_build.state.layout import generated_folder

_UNUSUAL = re.compile(r"[\n\r\t;|*<>`^'\"&?]")


class Planning:
    def __init__(
        self,
        plan: BuildPlan,
        graph: ProjectGraph,
        lookups: Lookups,
        preset_env: Mapping[str, str | None],
    ) -> None:
        self.plan = plan
        self.preset_env = preset_env
        self.graph = graph
        self.project = plan.project
        self.lookups = lookups
        self.lint = SuspiciousSettings(plan.project.log, plan.build_dir)
        self.budget = limits.Budget(limits.GRAPH_STEPS, "too many steps in planning the build")
        self._inputs = lookups.machine.inputs
        self._present: set[str] = set()
        self._reasons: dict[specs.Outside, str | None] = {}

    @functools.cached_property
    def installs(self) -> bool:
        """Whether `recipe install` has anything to do."""
        project = self.project
        marked = any(isinstance(t, specs.Compiled) and t.install for t in project.targets.values())
        return marked or bool(project.named(specs.Install) or project.named(specs.Export))

    def target(self, spec: specs.Spec) -> Target:
        return self.plan.targets[spec.name]

    def libraries(self, among: Iterable[specs.Spec]) -> list[Target]:
        return [self.target(each) for each in among if isinstance(each, specs.Library)]

    def why_disabled(self, needs: Iterable[specs.Spec]) -> str | None:
        """Optional things come first, so that what only a disabled target requires isn't sought."""
        required = []
        for need in needs:
            if not isinstance(need, specs.Outside):
                reason = self.target(need).disabled
            elif not isinstance(need, specs.Device) and self.lookups.is_required(need):
                required.append(need)
                continue
            else:
                reason = self._why_missing(need)
            if reason:
                return reason
        for need in required:
            self.lookups.find(need)
        return None

    def why_unserved(self, language: str, used: Iterable[specs.Spec]) -> str | None:
        """A compiler would take directives that it lacks for comments, and run all on the host."""
        for each in used:
            if not isinstance(each, specs.Device | specs.Package):
                continue
            if missing := self.lookups.usage(each).lacking.get(language):
                if isinstance(each, specs.Device) and self.lookups.is_required(each):
                    raise missing_error(f"device `{each}` is on, but {missing.reason}", missing)
                return missing_reason(f"{each.keyword} {each}", missing)
        return None

    def _why_missing(self, need: specs.Outside) -> str | None:
        if need not in self._reasons:
            found = self.lookups.find(need)
            if isinstance(found, Missing):
                self._reasons[need] = missing_reason(f"{need.keyword} {need}", found)
            else:
                self._reasons[need] = self.why_disabled(self.graph.direct(need, Relation.NEEDS))
        return self._reasons[need]

    def words(self, item: specs.File | Spliced, place: Place) -> Sequence[str]:
        """What a path, program or target stands for in a command run in the build folder."""
        if isinstance(item, Path):
            self.check_path(item, place)
            return (self.plan.located(item.absolute),)
        if isinstance(item, Spliced):
            return ("".join([self._one_word(part, place) for part in item.parts]),)
        spec = self.project.resolve(item)
        if isinstance(spec, specs.Program):
            return (self.lookups.program(spec).path,)
        if isinstance(item, TargetName) and item.levels_up:
            files = self.words(TargetName(item.name, item.output), Place(place.origin))
            if not files:
                raise place.error(f"`{spec}` makes no file, so it has no folder", item)
            return [*dict.fromkeys(os.path.normpath(f + "/.." * item.levels_up) for f in files)]
        if isinstance(item, TargetName) and item.output:
            return (os.path.normpath(f"{generated_folder(spec.name)}/{item.output}"),)
        if place.key == "includes" and isinstance(spec, specs.Generator):
            return (generated_folder(spec.name),)
        return self.target(spec).files

    def absolute_words(self, item: specs.Argument, place: Place) -> Sequence[str]:
        if isinstance(item, str | Path):
            return (str(item),)
        if isinstance(item, Spliced):
            return self.words(item, place)
        return [self.plan.absolute(word) for word in self.words(item, place)]

    def _one_word(self, part: str | TargetName, place: Place) -> str:
        if isinstance(part, str):
            return part
        words = self.absolute_words(part, place)
        if len(words) != 1:
            message = f"a string takes one file, but `{part}` has {len(words)}"
            is_command = isinstance(self.project.resolve(part), specs.Command)
            advice = f'pick one with `path({part}, "name")`' if is_command else None
            raise place.error(message, part, advice)
        return words[0]

    def check_path(self, item: Path, place: Place) -> None:
        if not _UNUSUAL.search(item.absolute):
            return
        located = self.plan.located(item.absolute)
        if re.search(r"[\n\r\t]", located):
            message = f"Ninja can't take a path with a line break or a tab: {item.absolute!r}"
            raise place.error(message, item)
        if place.key in ("sources", "includes") and os.path.exists(item.absolute):
            self.warn_if_untracked(located, place, item)

    def warn_if_untracked(self, path: str, place: Place, item: object = None) -> None:
        """For a path that a compiler will write in a depfile."""
        if found := re.search(r"[;|*<>`^]", path):
            message = f"Ninja can't track a path with `{found[0]}`, so this may always rebuild"
            self.project.log.warn(place.error(message, item))
        elif not self.plan.for_old_ninja and (found := re.search(r"['\"&?]", path)):
            message = f"this Ninja can't track a path with `{found[0]}`, so this may always rebuild"
            advice = "Ninja 1.13 can; name it with the variable NINJA"
            self.plan.for_old_ninja = place.error(message, item, advice)

    def prerequisites(self, lists: Iterable[specs.Items[specs.Argument] | None]) -> list[str]:
        """The files that these lists name, and whose change must redo the command."""
        return [
            file
            for items in filter(None, lists)
            for item in items
            for file in self.prerequisites_of(item, items.place)
        ]

    def prerequisites_of(self, item: specs.Argument, place: Place) -> Sequence[str]:
        if isinstance(item, str):
            return [self.plan.located(path) for path in self.files_named_in(item)]
        if isinstance(item, Spliced):
            return [file for part in item.parts for file in self.prerequisites_of(part, place)]
        if isinstance(item, Path):
            return self.words(item, place) if self._is_file(item.absolute) else ()
        spec = self.project.resolve(item)
        if isinstance(spec, specs.Program):
            return self.words(item, place)
        target = self.target(spec)
        return [*target.goals, *sorted(target.shared_libraries), *target.named_files]

    def files_named_in(self, text: str) -> list[str]:
        """The project's files that were interpolated into an argument, as in `--script=PATH`."""
        root = f"{self.project.root}/"
        found = []
        for rest in text.split(root)[1:]:
            for path in dict.fromkeys([root + rest, root + re.split(r"[,:;\s\"']", rest)[0]]):
                if _UNUSUAL.search(path[len(root) :]) or is_within(path, self.plan.build_dir):
                    continue
                if self._is_file(path):
                    found.append(path)
                    break
        return found

    def _is_file(self, path: str) -> bool:
        return self._inputs.kind(path) in ("file", "program")

    def assume_file(self, path: str) -> None:
        """Take a file that generation is about to write as present."""
        self._present.add(path)

    def expect_file(self, file: object, place: Place) -> None:
        """A missing file is watched, so that making it regenerates. Ninja watches the others."""
        if not isinstance(file, Path) or (path := file.absolute) in self._present:
            return
        self._present.add(path)  # If it isn't, it is reported once.
        if os.access(path, os.F_OK) or len(self.plan.unbuildable) >= limits.ERRORS:
            return
        self._inputs.kind(path)
        folder, name = os.path.split(path)
        others = os.listdir(folder) if os.path.isdir(folder) and "*" not in name else []
        advice = 'patterns go in `glob("…")`' if "*" in path else None
        message = f"{shown_path(path)} doesn't exist"
        error = unknown_name(message, name, others, place.span(file), advice)
        self.plan.unbuildable.append(place.origin.locate(error))


def sanitizers_of(profile: specs.Profile) -> frozenset[str]:
    """A recipe's own `ubsan` or `tsan` is a profile like any other."""
    return frozenset(schema.REPLACED_PROFILES) & {schema.built_in_name(profile)}


def missing_reason(subject: str, missing: Missing) -> str:
    """One short line, since each build and each skipped test repeats it."""
    reason = missing.reason.removeprefix(f"the {subject} was ")
    return f"{subject}: {reason}" + (" (see `recipe doctor`)" if missing.tried else "")
