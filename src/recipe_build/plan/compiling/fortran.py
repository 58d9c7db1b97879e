"""Order Fortran compiles by their modules, which a scan finds during the build.

A target names only its nearest libraries, in commands and in Ninja's edges, so that a long chain
of them costs no more than its length. It finds their modules through one folder of links.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Mapping

from attrs import evolve

from recipe_build.base.files import is_within
from recipe_build.base.walks import users_first
from recipe_build.graph.project_graph import ALL_USES, Relation
from recipe_build.model import specs
from recipe_build.model.values import Path
from recipe_build.plan.model import (
    INPUTS,
    OUTPUT,
    Action,
    Compilation,
    Rule,
    Target,
    with_variables,
)
from recipe_build.plan.planning import Planning
from recipe_build.state import layout
from recipe_build.tools import tool_command
from recipe_build.tools.fortran_records import (
    DYNDEP,
    INDEX,
    NEEDS,
    PREPROCESSED,
    SCAN,
    TargetPlan,
    pack,
    plan_path,
)

# The start of each compile's command.
WITH_CHOSEN_MODULES = (*tool_command("fortran_compile"), OUTPUT)
_COLLATE = Rule(
    "order modules", (*tool_command("fortran_collate"), INPUTS), f"{OUTPUT}.d", restat=True
)
_EVERY_WAY = (*ALL_USES, Relation.HOLDS)
_PUBLIC_WAYS = (Relation.PASSES_ON, Relation.HOLDS)


class Modules:
    """The Fortran modules of one target. Each target has its own, so variants never mix."""

    def __init__(
        self, planning: Planning, target: Target, earlier: Mapping[specs.Spec, Modules]
    ) -> None:
        self._planning, self._target, self._earlier = planning, target, earlier
        self._number = len(earlier)
        name = _file_name(target.name)
        self.folder = target.module_folder = f"{layout.MODULES}/{name}"
        self._used = self._nearest(_EVERY_WAY, _EVERY_WAY)
        self._links = f"{layout.MODULE_LINKS}/{name}" if self._used else None
        self.search_path = [self.folder, *filter(None, [self._links])]
        self._dyndep = f"{self.folder}/{DYNDEP}"
        self._scan_rules: dict[str, Rule] = {}
        self._objects: list[str] = []

        # Sets of targets, with a bit for each number.
        self._reached: int = 0
        self._offered: int = 0
        self._passed_on: int = 1 << self._number
        for each in self._used:
            self._reached |= each._reached | 1 << each._number
        for each in self._nearest(_EVERY_WAY, _PUBLIC_WAYS):
            self._offered |= each._passed_on
        for each in self._nearest(_PUBLIC_WAYS, _PUBLIC_WAYS):
            self._passed_on |= each._passed_on

    def _nearest(self, first: tuple[Relation, ...], later: tuple[Relation, ...]) -> list[Modules]:
        """The libraries with Fortran that its edges lead to, also through those with none."""

        def libraries(user: specs.Spec, relations: tuple[Relation, ...]) -> list[specs.Spec]:
            used = self._planning.graph.direct(user, *relations)
            return [each for each in used if isinstance(each, specs.Library)]

        def knows_its_needs(used: specs.Spec) -> bool:
            """One in a circle was planned before some of them."""
            return used in self._earlier and used not in self._planning.graph.static_circles

        order = users_first(
            libraries(self._target.spec, first),
            lambda used: [] if knows_its_needs(used) else libraries(used, later),
        )
        return [self._earlier[each] for each in order if each in self._earlier]

    def ordered(self, compile: Action, compilation: Compilation) -> Action:
        """Add the scan of a source, and give its compile the order that follows from it."""
        if compilation.folder not in self._scan_rules:
            # The folders of modules don't exist yet, which a compiler may take for an error.
            includes = [
                each for each in compilation.settings.includes if each not in self.search_path
            ]
            settings = evolve(compilation.settings, includes=includes, module_folder=None)
            command = compilation.compiler.compile_command(settings, compilation.force_language)
            command += compilation.compiler.preprocess_arguments(INPUTS, OUTPUT + PREPROCESSED)
            variables = with_variables(compilation.compiler.compile_variables)
            words = (*variables, *tool_command("fortran_scan"), INPUTS, OUTPUT, *command)
            self._scan_rules[compilation.folder] = Rule("scan", words, f"{OUTPUT}.d", restat=True)
        output = compile.outputs[0]
        self._objects.append(output)
        self._planning.plan.steps.append(
            compile._replace(rule=self._scan_rules[compilation.folder], outputs=(output + SCAN,))
        )
        return compile._replace(
            implicit=(*compile.implicit, output + NEEDS),
            order_only=(*compile.order_only, self._dyndep),
            dyndep=self._dyndep,
        )

    def collate(self) -> None:
        """Add the action that joins the scans."""
        plan, plan_file = self._planning.plan, plan_path(self._number)
        plan.written_files[plan_file] = json.dumps(self._target_plan()._asdict())
        scanning = [word for rule in self._scan_rules.values() for word in rule.words]
        plan.steps.append(
            Action(
                _COLLATE._replace(searches_as=tuple(scanning)),
                (self._dyndep,),
                (plan_file,),
                implicit=[
                    *(f"{each.folder}/{INDEX}" for each in self._used),
                    *(each + SCAN for each in self._objects),
                ],
                # Ninja reads a library's dyndep file on meeting one of its objects. Until then it
                # would take that library's modules for sources, and miss that they are stale.
                order_only=[each._objects[0] for each in self._used],
                implicit_outputs=[
                    f"{self.folder}/{INDEX}",
                    *(each + NEEDS for each in self._objects),
                ],
            )
        )

    def _target_plan(self) -> TargetPlan:
        plan, target = self._planning.plan, self._target
        compilations = [each for each in target.compilations if each.settings.module_folder]
        includes = {folder for each in compilations for folder in each.settings.includes}
        own_folders = [
            folder
            for folder in includes
            if is_within(path := plan.absolute(folder), plan.project.root)
            and not is_within(path, plan.build_dir)
        ]
        files = {file for each in compilations for file in each.implicit}
        files |= {plan.located(s.absolute) for s in target.compiled.sources if isinstance(s, Path)}
        module_format = compilations[0].compiler.module_format
        return TargetPlan(
            name=target.name,
            number=self._number,
            is_library=isinstance(target.spec, specs.Library),
            folder=self.folder,
            links=self._links,
            uses=[each._number for each in self._used],
            reached=pack(self._reached),
            offered=pack(self._offered),
            rereads_modules=module_format.is_reread,
            submodule_file=module_format.submodule_file,
            own_folders=sorted(own_folders),
            declared=sorted(file for file in files if file.endswith((".mod", ".smod"))),
            objects=self._objects,
        )


def _file_name(target: str) -> str:
    if re.fullmatch(r"\w[\w.+-]{0,99}", target):
        return target
    return hashlib.blake2b(os.fsencode(target), digest_size=8).hexdigest()
