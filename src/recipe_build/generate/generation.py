"""Generation: evaluate the recipe, build the graph, and write the build files."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import write_atomically, write_if_changed
from recipe_build.base.inputs import Inputs, stamp
from recipe_build.configure.lookups import Lookups
from recipe_build.emit import compile_database, ninja
from recipe_build.emit.declared_reads import declared_reads
from recipe_build.emit.target_list import disabled_summary, target_list
from recipe_build.generate import builtin_options
from recipe_build.generate.offline import settings_of
from recipe_build.generate.watching import watched_paths
from recipe_build.host.machine import Machine
from recipe_build.host.ninja_program import find_ninja, is_at_least
from recipe_build.language.declarations import Evaluation
from recipe_build.language.evaluator import evaluate
from recipe_build.language.frames import Request
from recipe_build.plan.builder import Builder
from recipe_build.plan.install import check_install
from recipe_build.plan.model import Graph
from recipe_build.plan.tests import Tests
from recipe_build.state import choices, layout, manifest, reads, staleness
from recipe_build.state.choices import Invocation
from recipe_build.state.folder import BuildFolder
from recipe_build.state.leftovers import dead_outputs, remove_outputs, remove_temporaries
from recipe_build.state.ninja_runner import Ninja
from recipe_build.state.staleness import Generation
from recipe_build.syntax.loader import Loader
from recipe_build.tools.depfile import depfile_text


class Generator:
    def __init__(self, folder: BuildFolder, invocation: Invocation, messages: TextIO) -> None:
        """`messages` gets what the recipe prints."""
        self.folder = folder
        self.invocation = invocation
        self.messages = messages
        self.choices = folder.choices_for(invocation)
        environment = self.choices.applied_to(invocation.environment)
        self.inputs = Inputs(environment)
        self.project = Evaluation(folder.source_dir)
        machine = Machine(Inputs(environment), folder.private_dir, invocation.working_dir)
        self.lookups = Lookups(self.project, machine)
        self.graph = Graph(self.project, folder.build_dir)
        self.tests: list[manifest.Entry] = []

    def evaluate(self) -> Evaluation:
        """Only the declarations, with the look-ups that the recipe itself reads."""
        folder, project, settings = self.folder, self.project, settings_of(self.choices)
        loader = Loader(folder.path(layout.TREES))
        request = Request(
            self.lookups, self.inputs, loader, settings, self.choices.profile, folder.build_dir
        )
        with self._stage():
            evaluate(project, request)
            loader.save()
            for line in project.printed:
                print(line, file=self.messages)
            project.raise_errors()
            builtin_options.add_builtin_options(project, settings)
            self._check_names()
        return project

    def _check_names(self) -> None:
        """A remembered option that the recipe has dropped is kept, in case it comes back."""
        declared, remembered = self.project.options, self.folder.remembered()
        resettable = {*declared, *remembered.options, *remembered.environment, *choices.VARIABLES}
        given = [
            ("-D", self.invocation.define, declared),
            ("-U", self.invocation.reset, resettable),
        ]
        for flag, names, known in given:
            for name in names:
                if name not in known:
                    raise builtin_options.unknown_option(flag, name, self.project)

    def build_graph(self) -> Graph:
        self.evaluate()
        with self._stage():
            ccache = builtin_options.ccache_launcher(self.lookups, self.invocation.working_dir)
            self.builder = Builder(self.graph, self.lookups, ccache)
            self.builder.add_targets()
            self.project.raise_errors()
            if self.builder.context.installs:
                check_install(self.builder.context)
            self.tests = Tests(self.builder).entries()
            self.project.raise_errors()
        return self.graph

    @contextlib.contextmanager
    def _stage(self) -> Iterator[None]:
        """Look-ups are kept even if a mistake follows. The collector would find no garbage."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            gc.freeze()
            if collecting:
                gc.enable()
            self.lookups.machine.save()

    def remember(self) -> None:
        """Keep this command's choices. Call it only once they have proved valid."""
        read = self.lookups.machine.inputs.variables
        chosen = self.choices.with_roots(read, self.invocation.working_dir)
        self.choices = chosen._replace(ninja=find_ninja(chosen.ninja, self.inputs.environment))
        self.folder.remember(self.choices)

    def generate(self) -> Generation:
        graph, folder = self.build_graph(), self.folder
        preferred = builtin_options.editor_targets(self.project)
        declared = declared_reads(graph, self.lookups.machine, self.lookups.compilers_found())
        self.remember()
        if graph.for_old_ninja and not is_at_least(self.choices.ninja or "", "1.13"):
            self.project.warn(graph.for_old_ninja)
        with contextlib.suppress(FileNotFoundError):
            # Until all is written, the folder counts as stale.
            os.unlink(folder.path(layout.GENERATION))
        self.inputs.merge(self.lookups.machine.inputs.record())
        with self._stage():
            written = self._write_files(preferred, declared)
            self._remove_dead_outputs()
        record = self.inputs.record()
        stamps = {**record["stamps"], **{path: stamp(path) for path in written}}
        done = Generation(
            staleness.identity(folder.build_dir, self.choices),
            {**record, "stamps": stamps},
            self.project.printed,
            [*map(str, self.project.warnings), *(f"note: {text}" for text in graph.notices)],
            disabled_summary(graph),
            _one_for_each_place(graph.unbuildable),
        )
        staleness.save(done, folder.path(layout.GENERATION))
        for warning in done.warnings:
            print(warning, file=sys.stderr)
        return done

    def _write_files(self, preferred: list[str], declared: list[reads.Reads]) -> list[str]:
        graph, folder = self.graph, self.folder
        header = manifest.Manifest(
            self.project.header.name,
            folder.source_dir,
            folder.build_dir,
            self.project.profile.name,
            (),
            graph.mpis,
            {
                c.language: {"id": c.id, "version": c.version, "path": c.path}
                for c in self.lookups.compilers_found()
            },
        )
        # Relative, so that a copy of the project never regenerates the original.
        regenerate = [sys.executable, "-P", "-m", "recipe_build", "generate"]
        regenerate += ["-C", graph.located(folder.source_dir), "-B", "."]
        for name, text in graph.written_files.items():
            write_if_changed(graph.absolute(name), text)
        files = {
            layout.MANIFEST: manifest.serialize(header, self.tests),
            layout.COMPILE_DATABASE: compile_database.compile_database(graph, preferred),
            layout.TARGETS: [json.dumps(target_list(graph, self.tests))],
            layout.REGENERATION_DEPFILE: [
                depfile_text(layout.NINJA_FILE, watched_paths(graph, self.inputs))
            ],
            layout.NINJA_FILE: ninja.ninja_file(graph, regenerate),
        }
        remove_temporaries(folder.build_dir, [*files, *graph.written_files])
        reads.save(folder.build_dir, declared)
        for name, pieces in files.items():
            write_atomically(graph.absolute(name), pieces)
        runner = Ninja(self.choices.ninja or "", folder.build_dir, self.invocation.environment)
        runner.distrust_future_outputs(os.stat(graph.absolute(layout.NINJA_FILE)).st_mtime_ns)
        # Ninja itself is the parent if it runs in the build folder, and has its log open.
        under_ninja = self.invocation.working_dir == folder.build_dir
        if os.path.exists(folder.path(layout.NINJA_LOG)) and not under_ninja:
            runner.accept(layout.NINJA_FILE)
        stored = (layout.CHOICES, layout.READS)
        return [graph.absolute(name) for name in (*files, *graph.written_files, *stored)]

    def _remove_dead_outputs(self) -> None:
        live = (
            output
            for step in self.graph.steps
            for output in (*step.outputs, *getattr(step, "implicit_outputs", ()))
        )
        if dead := dead_outputs(self.folder.build_dir, live):
            with self.folder.unused():
                remove_outputs(self.folder.build_dir, dead)


def _one_for_each_place(errors: list[RecipeError]) -> list[str]:
    first: dict[str, RecipeError] = {}
    for error in errors:
        first.setdefault(str(error.diagnostics[0].span), error)
    return [str(error) for error in first.values()]
