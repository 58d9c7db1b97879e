"""Order Fortran compiles by their modules, which a scan finds during the build."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Sequence

from attrs import evolve

from recipe_build.language.cycles import dependencies_first
from recipe_build.language.declarations import Declaration
from recipe_build.model.values import Path
from recipe_build.plan.context import Context
from recipe_build.plan.model import INPUTS, OUTPUT, Action, Compilation, Rule, Target
from recipe_build.tools import tool_command

_TOOL = tool_command("fortran")
_COLLATE = Rule("order modules", (*_TOOL, "collate", INPUTS), f"{OUTPUT}.d", restat=True)


class Modules:
    """The Fortran modules of one target. Each target has its own, so variants never mix."""

    def __init__(self, context: Context, target: Target) -> None:
        self._graph = context.graph
        self._target = target
        self._name = _file_name(target.name)
        self.folder = target.module_folder = f"obj/modules/{self._name}"
        self._used = _libraries_with_modules(context, target)
        self.search_path = [self.folder, *(str(each.module_folder) for each in self._used)]
        self._dyndep = f"{self.folder}/order.dd"
        self._scan_rules: dict[str, Rule] = {}
        self._units: list[dict[str, str]] = []

    def ordered(self, compile: Action, way: Compilation) -> Action:
        """Add the scan of a source, and give its compile the order that follows from it."""
        if way.folder not in self._scan_rules:
            # The folders of modules don't exist yet, which a compiler may take for an error.
            includes = [each for each in way.settings.includes if each not in self.search_path]
            settings = evolve(way.settings, includes=includes, module_folder=None)
            command = way.compiler.compile_command(settings, way.force_language)
            words = (*_TOOL, "scan", INPUTS, OUTPUT, *command)
            self._scan_rules[way.folder] = Rule("scan", words, f"{OUTPUT}.d", restat=True)
        output = compile.outputs[0]
        scan, stamp = f"{output}.scan", f"{output}.needs"
        self._units.append({"object": output, "scan": scan, "stamp": stamp})
        self._graph.steps.append(
            compile._replace(rule=self._scan_rules[way.folder], outputs=(scan,))
        )
        return compile._replace(
            implicit=(*compile.implicit, stamp),
            order_only=(*compile.order_only, self._dyndep),
            dyndep=self._dyndep,
        )

    def collate(self) -> None:
        """Add the action that joins the scans."""
        index, *imports = (f"{folder}/index.json" for folder in self.search_path)
        plan = f".recipe/fortran/{self._name}.json"
        self._graph.written_files[plan] = json.dumps(
            {
                "target": self._target.name,
                "folder": self.folder,
                "dyndep": self._dyndep,
                "index": index,
                "imports": imports,
                "units": self._units,
            }
        )
        self._graph.steps.append(
            Action(
                _COLLATE,
                (self._dyndep,),
                (plan,),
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


def _libraries_with_modules(context: Context, target: Target) -> list[Target]:
    """Nearest first, and through private uses too: some compilers reread a module's modules."""
    requirements = context.requirements

    def libraries(user: Declaration) -> Sequence[Declaration]:
        sources = user.attributes.get("sources", ())
        listed = [requirements.resolve(each) for each in sources if type(each) is not Path]
        used = [*requirements.uses(user), *requirements.uses(user.public), *listed]
        return [each for each in reversed(used) if each.kind == "library"]

    order = dependencies_first(libraries(target.declaration), libraries)[0]
    return [each for each in map(context.target, reversed(order)) if each.module_folder]


def _first_fortran_object(target: Target) -> str:
    return next(way.objects[s.paths[0]] for s, way in target.sources if s.language == "fortran")
