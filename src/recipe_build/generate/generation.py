"""Generate into a build folder: run the stages with its choices, and store what they give."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import TextIO

from recipe_build.base.calls import digest
from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import write_atomically, write_if_changed
from recipe_build.base.inputs import stamp
from recipe_build.configure.lookups import Lookups
from recipe_build.dependencies import Dependencies
from recipe_build.dependencies.recipes import Choose
from recipe_build.emit.declared_reads import declared_reads
from recipe_build.emit.target_list import disabled_summary
from recipe_build.generate import builtin_options
from recipe_build.generate.reading import configuration_of
from recipe_build.generate.stages import Stages
from recipe_build.generate.watching import watched_paths
from recipe_build.host.ninja_program import find_ninja, is_at_least
from recipe_build.lint.preset_axes import same_axis
from recipe_build.plan.planning import Planning
from recipe_build.state import choices, layout, reads, staleness
from recipe_build.state.choices import Invocation
from recipe_build.state.folder import BuildFolder
from recipe_build.state.leftovers import dead_outputs, remove_outputs, remove_temporaries
from recipe_build.state.ninja_runner import Ninja
from recipe_build.state.staleness import Generation
from recipe_build.tools import hidden_reads
from recipe_build.tools.depfile import depfile_text


class Generator:
    def __init__(
        self,
        folder: BuildFolder,
        invocation: Invocation,
        messages: TextIO,
        outer: Lookups | None = None,
    ) -> None:
        """`messages` gets what the recipe prints. `outer` is as for `Stages`."""
        self.folder = folder
        self.invocation = invocation
        self.messages = messages
        self.choices = folder.choices_for(invocation)
        self.stages = Stages(configuration_of(folder, self.choices, invocation), outer)
        self.dependencies = self.stages.lookups.builder = Dependencies(
            self.stages.lookups, folder.build_dir, self._ninja, self._generate_package
        )

    def _ninja(self) -> str:
        return find_ninja(self.choices.ninja, self.stages.lookups.machine)

    def _generate_package(
        self, folder: BuildFolder, invocation: Invocation, choose: Choose
    ) -> tuple[Planning, Generation]:
        invocation = invocation._replace(preset_env=self.invocation.preset_env)
        inner = Generator(folder, invocation, self.messages, self.stages.lookups)
        with folder.locked():
            generation = inner.generate(choose)
        self.stages.lookups.outputs |= inner.stages.lookups.outputs
        return inner.stages.planning, generation

    def evaluate(self) -> None:
        """A remembered option that the recipe has dropped is kept, in case it comes back."""
        self.stages.evaluate(self.messages)
        self.dependencies.refuse_late_declarations()
        project, remembered = self.stages.project, self.folder.remembered()
        resettable = {*project.options, *remembered.options}
        resettable.update(remembered.environment, choices.VARIABLES)
        preset = self.invocation.preset or choices.Choices()
        given = [
            ("-D", [*preset.options, *self.invocation.define], project.options),
            ("-U", self.invocation.reset, resettable),
        ]
        for flag, names, known in given:
            for name in names:
                if name not in known:
                    raise builtin_options.unknown_option(flag, name, project)
        if clash := same_axis(project, self.invocation.preset_axes):
            raise clash
        for name in preset.options.keys() & builtin_options.hidden_settings(project):
            message = f"presets and --across set this `{name}`, which hides the built-in setting"
            project.log.warn(project.options[name].spec.error(message))

    def remember(self) -> None:
        """Keep this command's choices. Call it only once they have proved valid."""
        read = self.stages.lookups.machine.inputs.variables
        chosen = self.choices.with_roots(read, self.invocation.working_dir)
        ninja = find_ninja(chosen.ninja, self.stages.lookups.machine)
        self.choices = chosen._replace(ninja=ninja)
        self.folder.remember(self.choices)

    def generate(self, choose: Choose | None = None) -> Generation:
        """`choose` picks the only targets to plan."""
        stages, folder = self.stages, self.folder
        plan, log = stages.plan, stages.project.log
        self.evaluate()
        stages.plan_build(choose(stages.project) if choose else None)
        plan.unbuildable += self.dependencies.unbuildable
        files = stages.files()
        self.remember()
        if plan.for_old_ninja and not is_at_least(self.choices.ninja or "", "1.13"):
            log.warn(plan.for_old_ninja)
        with contextlib.suppress(FileNotFoundError):
            # Until all is written, the folder counts as stale.
            os.unlink(folder.path(layout.GENERATION))
        declared = declared_reads(plan, stages.lookups.machine, stages.lookups.compilers_found())
        stages.inputs.merge(stages.lookups.machine.inputs.record())
        with stages.stage():
            written = self._write(files, declared)
            self._remove_dead_outputs()
        record = stages.inputs.record()
        stamps = {**record["stamps"], **{path: stamp(path) for path in written}}
        done = Generation(
            staleness.identity(folder.build_dir, self.choices, self.invocation),
            {**record, "stamps": stamps},
            stages.project.printed,
            [*map(str, log.warnings), *(f"note: {text}" for text in plan.notices)],
            disabled_summary(plan),
            _one_for_each_place(plan.unbuildable),
            [
                (call.words, call.folder, digest(text))
                for call, text in stages.lookups.outputs.items()
            ],
        )
        staleness.save(done, folder.path(layout.GENERATION))
        return done

    def _write(self, files: Mapping[str, Iterable[str]], declared: list[reads.Reads]) -> list[str]:
        plan, folder = self.stages.plan, self.folder
        for name, text in plan.written_files.items():
            write_if_changed(folder.path(name), text)
        watched = depfile_text(layout.NINJA_FILE, watched_paths(plan, self.stages.inputs))
        own = {layout.REGENERATION_DEPFILE: [watched], layout.HIDDEN_READS: [hidden_reads.script()]}
        files = {**own, **files}
        remove_temporaries(folder.build_dir, [*files, *plan.written_files])
        for name, pieces in files.items():
            write_atomically(folder.path(name), pieces)
        reads.save(folder.build_dir, declared)
        runner = Ninja(self.choices.ninja or "", folder.build_dir, self.invocation.environment)
        runner.distrust_future_outputs(os.stat(folder.path(layout.NINJA_FILE)).st_mtime_ns)
        # Ninja itself is the parent if it runs in the build folder, and has its log open.
        under_ninja = self.invocation.working_dir == folder.build_dir
        if os.path.exists(folder.path(layout.NINJA_LOG)) and not under_ninja:
            runner.accept(layout.NINJA_FILE)
        stored = (layout.CHOICES, layout.READS)
        return [folder.path(name) for name in (*files, *plan.written_files, *stored)]

    def _remove_dead_outputs(self) -> None:
        if dead := dead_outputs(self.folder.build_dir, self.stages.plan.outputs):
            with self.folder.unused():
                remove_outputs(self.folder.build_dir, dead)


def _one_for_each_place(errors: list[RecipeError]) -> list[str]:
    first: dict[str, RecipeError] = {}
    for error in errors:
        first.setdefault(str(error.diagnostics[0].span), error)
    return [str(error) for error in first.values()]
