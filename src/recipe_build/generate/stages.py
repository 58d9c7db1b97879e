"""Take one configuration through the stages, from its recipe to the text of its build files."""

from __future__ import annotations

import contextlib
import gc
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from recipe_build.base.inputs import Inputs
from recipe_build.configure.answers import MachineHost
from recipe_build.configure.lookups import Lookups
from recipe_build.emit import compile_database, ninja
from recipe_build.emit.target_list import target_list
from recipe_build.generate import builtin_options, toolsets
from recipe_build.generate.reading import read_project
from recipe_build.host.machine import Machine
from recipe_build.host.model import described
from recipe_build.language.declarations import Evaluation
from recipe_build.language.frames import Request
from recipe_build.model import specs
from recipe_build.model.configuration import Configuration
from recipe_build.plan.install import check_install
from recipe_build.plan.model import BuildPlan
from recipe_build.plan.planner import Planner
from recipe_build.plan.planning import Planning
from recipe_build.plan.tests import Tests
from recipe_build.state import layout, manifest
from recipe_build.syntax.loader import Loader


class Stages:
    """Call `evaluate`, `plan_build` and `files` in turn. Each raises what mistakes it finds."""

    planning: Planning  # From `evaluate` on.

    def __init__(self, configuration: Configuration, outer: Lookups | None = None) -> None:
        """`outer` are the look-ups of a project that builds this one as a package."""
        self.configuration = configuration
        self._evaluation = Evaluation(configuration.source_dir)
        self.project = self._evaluation.project
        self.inputs = Inputs(configuration.environment)  # What the recipe itself reads.
        private_dir = f"{configuration.build_dir}/{layout.PRIVATE}"
        machine = Machine(Inputs(configuration.environment), private_dir, configuration.working_dir)
        self.lookups = Lookups(self.project, machine)
        if outer:
            self.lookups.stand_within(outer)
            self._evaluation.inherits_profile = True
        self.plan = BuildPlan(self.project, configuration.build_dir)
        self.tests: list[manifest.Entry] = []

    def evaluate(self, messages: TextIO) -> None:
        """Makes only the look-ups that the recipe itself reads. `messages` gets what it prints."""
        its, loader = self.configuration, Loader(self.plan.absolute(layout.TREES))
        host = MachineHost(self.lookups)
        request = Request(host, self.inputs, loader, its.options, its.profile, its.build_dir)
        with self.stage():
            hidden = toolsets.choose(self.lookups, request)
            graph = read_project(self._evaluation, request)
            loader.save()
            for line in self.project.printed:
                print(line, file=messages)
            self.project.log.raise_errors()
            # A name that the recipe declares only on other machines has chosen nothing here.
            unused = [name for name in hidden if name not in self.project.options]
            options = {name: each for name, each in its.options.items() if name not in unused}
            builtin_options.add_builtin_options(self.project, options, its.environment)
            for name in unused:
                del self.project.options[name]
            toolsets.warn_of_unused_flavors(self.project, its.options, self.inputs)
        self.planning = Planning(self.plan, graph, self.lookups, self.configuration.preset_env)

    def plan_build(self, only: Sequence[specs.Target] | None = None) -> None:
        """With `only`, it plans just those targets: no test, and no install."""
        with self.stage():
            ccache = builtin_options.ccache_launcher(self.lookups, self.configuration.working_dir)
            planner = Planner(self.planning, ccache)
            planner.add_targets(only)
            self.project.log.raise_errors()
            if only:
                return
            if self.planning.installs:
                check_install(self.planning)
            self.tests = Tests(planner).entries()
            self.project.log.raise_errors()

    def files(self) -> dict[str, Iterable[str]]:
        """Each one's text in pieces, by its path in the build folder. Ninja's comes last."""
        plan, project = self.plan, self.project
        preferred = builtin_options.editor_targets(project)
        header = manifest.Manifest(
            project.header.name,
            project.root,
            plan.build_dir,
            project.profile.name,
            (),
            plan.mpis,
            described(self.lookups.compilers_found()),
        )
        # Relative, so that a copy of the project never regenerates the original.
        regenerate = [sys.executable, "-P", "-m", "recipe_build", "generate"]
        regenerate += ["-C", plan.located(project.root), "-B", "."]
        return {
            layout.MANIFEST: manifest.serialize(header, self.tests),
            layout.COMPILE_DATABASE: compile_database.compile_database(plan, preferred),
            layout.TARGETS: [json.dumps(target_list(plan, self.tests))],
            layout.RECOMPILES: [json.dumps(plan.recompiles)],
            layout.NINJA_FILE: ninja.ninja_file(plan, regenerate),
        }

    @contextlib.contextmanager
    def stage(self) -> Iterator[None]:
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
