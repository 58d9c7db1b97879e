"""Order Fortran compiles by their modules, which a scan finds during the build."""

from __future__ import annotations

import hashlib
import json
import os
import re

from attrs import evolve

from recipe_build.graph.project_graph import ALL_USES, Relation
from recipe_build.model import specs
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

_TOOL = tool_command("fortran")
_COLLATE = Rule("order modules", (*_TOOL, "collate", INPUTS), f"{OUTPUT}.d", restat=True)


class Modules:
    """The Fortran modules of one target. Each target has its own, so variants never mix."""

    def __init__(self, planning: Planning, target: Target) -> None:
        self._plan = planning.plan
        self._target = target
        self._name = _file_name(target.name)
        self.folder = target.module_folder = f"{layout.MODULES}/{self._name}"
        self._used = _libraries_with_modules(planning, target)
        self.search_path = [self.folder, *(str(each.module_folder) for each in self._used)]
        self._dyndep = f"{self.folder}/order.dd"
        self._scan_rules: dict[str, Rule] = {}
        self._units: list[dict[str, str]] = []

    def ordered(self, compile: Action, compilation: Compilation) -> Action:
        """Add the scan of a source, and give its compile the order that follows from it."""
        if compilation.folder not in self._scan_rules:
            # The folders of modules don't exist yet, which a compiler may take for an error.
            includes = [
                each for each in compilation.settings.includes if each not in self.search_path
            ]
            settings = evolve(compilation.settings, includes=includes, module_folder=None)
            command = compilation.compiler.compile_command(settings, compilation.force_language)
            variables = with_variables(compilation.compiler.compile_variables)
            words = (*variables, *_TOOL, "scan", INPUTS, OUTPUT, *command)
            self._scan_rules[compilation.folder] = Rule("scan", words, f"{OUTPUT}.d", restat=True)
        output = compile.outputs[0]
        scan, stamp = f"{output}.scan", f"{output}.needs"
        self._units.append({"object": output, "scan": scan, "stamp": stamp})
        self._plan.steps.append(
            compile._replace(rule=self._scan_rules[compilation.folder], outputs=(scan,))
        )
        return compile._replace(
            implicit=(*compile.implicit, stamp),
            order_only=(*compile.order_only, self._dyndep),
            dyndep=self._dyndep,
        )

    def collate(self) -> None:
        """Add the action that joins the scans."""
        index, *imports = (f"{folder}/index.json" for folder in self.search_path)
        plan_file = f"{layout.FORTRAN_PLANS}/{self._name}.json"
        self._plan.written_files[plan_file] = json.dumps(
            {
                "target": self._target.name,
                "folder": self.folder,
                "dyndep": self._dyndep,
                "index": index,
                "imports": imports,
                "units": self._units,
            }
        )
        self._plan.steps.append(
            Action(
                _COLLATE,
                (self._dyndep,),
                (plan_file,),
                implicit=[*imports, *(unit["scan"] for unit in self._units)],
                # Ninja reads a library's dyndep file on meeting one of its objects. Until then it
                # would take that library's modules for sources, and miss that they are stale.
                order_only=[_first_fortran_object(each) for each in self._used],
                implicit_outputs=[index, *(unit["stamp"] for unit in self._units)],
            )
        )


def _file_name(target: str) -> str:
    if re.fullmatch(r"\w[\w.+-]{0,99}", target):
        return target
    return hashlib.blake2b(os.fsencode(target), digest_size=8).hexdigest()


def _libraries_with_modules(planning: Planning, target: Target) -> list[Target]:
    """Nearest first, and through private uses too: some compilers reread a module's modules."""
    graph, relations = planning.graph, (*ALL_USES, Relation.HOLDS)
    first = graph.direct(target.spec, *relations)
    order = graph.users_first(first, *relations, only=lambda used: isinstance(used, specs.Library))
    return [each for each in planning.libraries(order) if each.module_folder]


def _first_fortran_object(target: Target) -> str:
    return next(
        compilation.objects[s.paths[0]]
        for s, compilation in target.sources
        if s.language == "fortran"
    )
