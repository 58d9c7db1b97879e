"""The recipe's build, from a generation in a scratch folder."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from recipe_build.adopt.comparison.model import (
    Binary,
    Build,
    Command,
    Compile,
    Generator,
    Installed,
    Kind,
    real_file,
)
from recipe_build.adopt.comparison.reading.shell import copies_in, unwrapped
from recipe_build.base.programs import run_program
from recipe_build.base.walks import reachable
from recipe_build.emit.export import descriptions
from recipe_build.install.copying import tree_contents
from recipe_build.model import specs
from recipe_build.plan.install import plan_install
from recipe_build.plan.install.destination import chosen_layout
from recipe_build.plan.install.model import Tree
from recipe_build.plan.linking.contents import link_order
from recipe_build.plan.model import INPUTS, Action, Target
from recipe_build.state import layout
from recipe_build.workspace import Workspace

_GENERATED = re.compile(rf"(?:^|(?<=[=,])|(?<=^-I))(?={layout.GENERATED}/)")
_KINDS: dict[str | None, Kind] = {
    None: "executable",
    "static": "static library",
    "shared": "shared library",
    "module": "shared library",
    "object": "object library",
}


class RecipeBuild:
    def __init__(self, workspace: Workspace) -> None:
        stages = workspace.generate()
        self._workspace = workspace
        self._planning = stages.planning
        plan = self._plan = stages.plan
        roots = [plan.build_dir, workspace.source_dir]
        self.build = Build(workspace.source_dir, plan.build_dir, roots)
        self.tests = workspace.manifest().tests
        self.disabled = {name: t.disabled for name, t in plan.targets.items() if t.disabled}
        self.subbuilds = [each for top in plan.subbuilds.values() for each in top.with_needs]
        self.tasks: list[Sequence[Command]] = []
        self._tried: set[str] = set()
        self._actions = {
            output: action
            for action in plan.actions
            for output in (*action.outputs, *action.implicit_outputs)
        }
        targets = [target for target in plan.targets.values() if not target.disabled]
        goals = [goal for target in targets if target.by_default for goal in target.goals]
        self._by_default = set(reachable(goals, self._needs))
        self._objects = dict(pair for target in targets for pair in self._compiles(target))
        taken = {file for action in self._actions.values() for file in action.inputs}
        for target in targets:
            if isinstance(target.spec, specs.Generator):
                self._add_generator(target)
            elif target.files and (target.linkage != "object" or target.files[0] not in taken):
                self.build.binaries.append(self._binary(target))
        self._add_installed()

    def make(self, paths: Iterable[str]) -> None:
        """Run the generators of these files, unless that takes compiling. A failure leaves none."""
        generators = self.build.generators
        new = [p for p in paths if p not in self._tried and not generators[p].needs_compiler]
        self._tried.update(new)
        ninja = [self._workspace.choices().ninja or "ninja", "-C", self.build.build_dir, "-k", "0"]
        for start in range(0, len(new), 1000):
            goals = map(self._plan.located, new[start : start + 1000])
            run_program([*ninja, *goals], env=self._workspace.invocation.environment)

    def _needs(self, output: str) -> list[str]:
        action = self._actions.get(output)
        return [*action.inputs, *action.implicit, *action.order_only] if action else []

    def _path(self, located: str) -> str:
        return real_file(self.build.build_dir, located)

    def _command(self, words: Iterable[str]) -> Command:
        top = self.build.build_dir
        return Command(top, tuple(_GENERATED.sub(lambda _: f"{top}/", word) for word in words))

    def _compiles(self, target: Target) -> Iterator[tuple[str, Compile]]:
        for sources, its in target.sources:
            command = self._command(its.compiler.compile_command(its.settings, its.force_language))
            for path in sources.paths:
                yield its.objects[path], Compile(self._path(path), sources.language, command)

    def _binary(self, target: Target) -> Binary:
        file = target.files[0]
        action = self._actions[file]
        objects = target.files if target.linkage == "object" else action.inputs
        compiles = [self._objects[each] for each in objects if each in self._objects]
        binary = Binary(target.name, _KINDS[target.linkage], self._path(file), compiles)
        binary.symlinks = [*map(self._path, target.symlinks)]
        binary.by_default = file in self._by_default
        if action.rule.verb == "link":
            binary.link = self._command(_link_words(action))
        used = [*target.layers, *link_order(self._planning, target)]
        for usage in self._planning.lookups.usages(dict.fromkeys(used)):
            flags = [flag for each in usage.language_flags.values() for flag in each]
            words = [*usage.flags, *flags, *(f"-D{define}" for define in usage.defines)]
            has_fortran = binary.link and set(usage.fortran_link) <= set(binary.link.words)
            binary.packages.append(
                [*words, *(usage.fortran_link if has_fortran else ()), *usage.link]
            )
        return binary

    def _add_generator(self, target: Target) -> None:
        goal, commands = target.goals[0], list[Command]()
        if isinstance(target.spec, specs.Command):
            words = self._actions[goal].rule.words
            folder = self._path(layout.generated_folder(target.name))
            run = words[words.index("--") + 1 :]
            commands = unwrapped(Command(folder, run))
            if target.spec.capture and commands:
                captured = (*commands[-1].words, ">", os.path.basename(goal))
                commands[-1] = commands[-1]._replace(words=captured)
            if target.spec.is_task:
                self.tasks.append(commands)
                return
        outputs = [*map(self._path, target.files)]
        compiles = any(map(layout.is_compiled, reachable([goal], self._needs)))
        generator = Generator(commands, outputs, goal in self._by_default, compiles)
        self.build.generators |= dict.fromkeys(outputs, generator)
        self.build.copies.update(copies_in(commands, outputs))

    def _add_installed(self) -> None:
        plan = plan_install(self._planning, chosen_layout(self._plan.project))
        installed = self.build.installed
        for tree in plan.trees:
            for destination, source in self._contents(tree):
                if tree.only is None or destination not in installed:
                    installed[destination] = Installed(self._path(source))
        for destination, entry in plan.entries.items():
            linked = entry.link and installed.get(f"{os.path.dirname(destination)}/{entry.link}")
            installed[destination] = linked or Installed(entry.source and self._path(entry.source))
        for modules in plan.modules.values():
            installed[modules.destination] = Installed(modules.source, is_unknown_folder=True)
        for export in plan.exports:
            installed |= dict.fromkeys(descriptions(export, plan.layout), Installed(None))

    def _contents(self, tree: Tree) -> Iterator[tuple[str, str]]:
        if not self.build.is_built(tree.source):
            for destination, entry in tree_contents(tree, (self.build.build_dir,)):
                below = os.path.relpath(destination, tree.destination)
                yield destination, entry.source or f"{tree.source}/{below}"
        for path in self.build.generators:
            if f"{path}/".startswith(f"{tree.source}/") and tree.takes(path):
                yield os.path.normpath(tree.destination + path.removeprefix(tree.source)), path


def _link_words(action: Action) -> Iterator[str]:
    words = list(action.rule.words)
    if words[0] == "env":
        words = words[next(n for n, word in enumerate(words) if n and "=" not in word) :]
    for word in words:
        yield from action.inputs if word == INPUTS else [word]
