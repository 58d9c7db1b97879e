"""Carry over the files that CMake makes, each when something first asks for it."""

import functools
import os
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.draft import Draft, RecipeDraft, file_of
from recipe_build.adopt.importer.drafting import texts
from recipe_build.adopt.importer.drafting.commands import CommandDraft
from recipe_build.adopt.importer.drafting.includes import Includes, code_below, is_code
from recipe_build.adopt.importer.drafting.paths import Speller
from recipe_build.adopt.importer.drafting.programs import drives_cmake, need_program
from recipe_build.adopt.importer.reading.custom_commands import CustomCommand
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.made_files import MadeFiles
from recipe_build.adopt.importer.reading.templates import Filling, filling_of
from recipe_build.adopt.lists import unique
from recipe_build.adopt.quoting import quoted
from recipe_build.base.files import is_within, is_within_any, text_or_empty
from recipe_build.plan.compiling.sources import LANGUAGE_OF


class Output(NamedTuple):
    generator: str
    name: str  # In the generator's folder.


class Generated:
    def __init__(self, model: CMakeModel, recipe: RecipeDraft) -> None:
        self._model = model
        self._recipe = recipe
        self.made = MadeFiles(model)
        self._artifacts = model.artifacts()
        self._outputs: dict[str, list[Output]] = {}  # A text is written once for each of its names.
        self._commands: dict[CustomCommand, str | None] = {}
        self.roots: dict[str, str] = {}  # The folder of CMake's that each command's stands for.
        self.spellers: dict[str, Speller] = {}  # By generator or target.
        self.edits: dict[str, tuple[str, str]] = {}  # What to replace in a text, and by what.
        self.tools: dict[str, list[str]] = {}  # The targets that each generator needs.
        self.compiled: set[str] = set()  # The generators that make more than headers.
        on_disk = code_below(recipe.build_dir) if recipe.is_built(recipe.build_dir) else ()
        in_copies = [path for copy in self.made.copies for path in self._files_of(copy)]
        self.files = unique([*self.made, *in_copies, *filter(recipe.is_built, on_disk)])
        sources = [path for top in recipe.source_dirs for path in code_below(top)]
        code = [*sources, *filter(is_code, self.files)]
        self.includes = Includes({path: self.made.original(path) for path in code})
        groups = [group for name in model.targets for group in model.compile_groups(name)]
        folders = unique(model.in_source(i["path"]) for g in groups for i in g.get("includes", ()))
        self.include_names = self._include_names(folders)

    def find(self, path: str) -> str | None:
        """What stands for a file that CMake builds or makes."""
        original = self.made.original(path)
        if original in self._recipe.files:
            return self._recipe.files[original]
        if original in self.made:
            return self.written(self.output(original))
        is_there = original != path and not self._recipe.is_built(original)
        return self._recipe.file(original) if is_there else None

    def output(self, path: str, name: str = "") -> Output | None:
        """A generator's file that has the same text, and whose name ends in `name`."""
        original = self.made.original(path)
        if command := self.made.outputs.get(original):
            self.command(command)
        known = self._outputs.setdefault(original, [])
        fitting = [each for each in known if f"/{each.name}".endswith(f"/{name}") or not name]
        if fitting or (command and not known):
            return fitting[0] if fitting else None
        usual = [*self.include_names.get(path, ()), os.path.basename(path)]
        if not command and (original in self.made or self._recipe.is_built(original)):
            return self._text(original, name or usual[0])
        return self._copy(original, name or usual[0])

    def written(self, output: Output | None) -> str | None:
        if output is None:
            return None
        whole = file_of(output.generator)
        has_others = self._recipe.targets[output.generator].items("outputs")[1:]
        return f"path({whole}, {quoted(output.name)})" if has_others else whole

    def command(self, command: CustomCommand) -> str | None:
        """The name of its declaration, unless it can't be carried over."""
        if command not in self._commands:
            self._commands[command] = None
            shown = " and ".join(map(os.path.basename, command.outputs)) or command.target
            if command.obstacle:
                self._recipe.lose(f"the command for {shown}, which has {command.obstacle}")
            elif any(drives_cmake(step, self._recipe) for step in command.steps):
                self._recipe.lose("a command that works on CMake's own build", shown)
            else:
                self._declare_command(command)
        return self._commands[command]

    def declared(self, command: CustomCommand) -> str | None:
        return self._commands.get(command)

    def speller(self, subject: str, folder: str, built_files: bool = True) -> Speller:
        """One for text in which the recipe can't name built files has only their originals."""

        def find_source(path: str) -> str | None:
            original = self.made.original(path)
            is_source = original != path and original not in self.made
            return self.find(path) if is_source and self._recipe.is_source(original) else None

        speller = Speller(self._recipe, self.find if built_files else find_source, folder)
        earlier = self.spellers.setdefault(subject, speller)
        speller.relocated, speller.named = earlier.relocated, earlier.named
        return speller

    def makers(self, paths: Iterable[str]) -> list[str]:
        """The targets and generators so far that make these files."""
        originals = [*map(self.made.original, paths)]
        generators = (each.generator for path in originals for each in self._outputs.get(path, ()))
        return unique([*filter(None, map(self._artifacts.get, originals)), *generators])

    def uninstalled(self) -> set[str]:
        """The generators so far of which CMake installs no file."""
        places = set(self._model.installed_paths("file", "fileSet", "directory"))
        installed = self.makers(path for path in self.files if is_within_any(path, places))
        every = {each.generator for outputs in self._outputs.values() for each in outputs}
        return every.difference(installed)

    def _files_of(self, copy: str) -> list[str]:
        original = self.made.original(copy)
        return [copy + path.removeprefix(original) for path in code_below(original)]

    def _include_names(self, folders: Collection[str]) -> dict[str, list[str]]:
        """The names that each made file is included by."""
        names: dict[str, list[str]] = {path: [] for path in self.files}
        for path, own in names.items():
            parts = path.split("/")
            for cut in range(2, len(parts)):
                folder, name = "/".join(parts[:cut]), "/".join(parts[cut:])
                own += [name] if name in self.includes.names and folder in folders else []
        for includer in self.includes.beside:
            for name, path in self.includes.neighbours(includer):
                if path in names and name not in names[path] and ".." not in name:
                    names[path].append(os.path.normpath(name))
        return {path: own for path, own in names.items() if own}

    def _declare(self, kind: str, wish: str, outputs: dict[str, str]) -> Draft:
        draft = self._recipe.add_generator(kind, wish)
        for path, name in outputs.items():
            self._outputs.setdefault(path, []).append(Output(draft.name, name))
            if LANGUAGE_OF.get(os.path.splitext(name)[1], "header") != "header":
                self.compiled.add(draft.name)
        return draft

    def _finish(self, draft: Draft, speller: Speller) -> None:
        self.spellers[draft.name] = speller
        self.tools[draft.name] = self.makers(speller.named)
        targets = self._recipe.targets
        targets[draft.name] = targets.pop(draft.name)  # After what it needs.

    def _copy(self, original: str, name: str) -> Output | None:
        recipe, text = self._recipe, text_or_empty(original)
        is_plain = recipe.is_source(original) and original not in self.made and text
        if is_plain and filling_of(text, text) == Filling({}, {}):
            draft = self._declare("configure", name, {original: name})
            texts.fill_in(draft, recipe, original, Filling({}, {}), name)
            return Output(draft.name, name)
        speller = Speller(recipe, self.find, recipe.build_dir)
        file = speller.argument(original)
        draft = self._declare("command", name, {original: name})
        draft.set("run", [need_program(recipe, "cp"), file, quoted(name)])
        draft.set("outputs", [quoted(name)])
        self._finish(draft, speller)
        return Output(draft.name, name)

    def _text(self, path: str, name: str) -> Output | None:
        recipe, text, template = self._recipe, text_or_empty(path), self.made.texts.get(path)
        text = text.replace(*self.edits.get(path, ("", "")))
        speller = Speller(recipe, self.find, os.path.dirname(path))
        speller.moved[path] = os.path.basename(path)
        is_own = template and recipe.is_source(template)
        tops = (recipe.source_dir, recipe.build_dir)
        if template and is_own and (filling := filling_of(text_or_empty(template), text, tops)):
            draft = self._declare("configure", os.path.basename(name), {path: name})
            texts.fill_in(draft, recipe, template, filling, name)
            texts.set_values(draft, filling, speller, self._model.version)
        elif (file := self._largest_piece(text)) and not os.access(path, os.X_OK):
            draft = self._declare("command", os.path.basename(name), {path: name})
            around = map(speller.text, text.split(text_or_empty(file), 1))
            texts.enclose(draft, recipe, [*around], file, name)
        elif (edited := self._edited_piece(text)) and not os.access(path, os.X_OK):
            draft = self._declare("command", os.path.basename(name), {path: name})
            file, lines = edited
            texts.apply_changes(draft, recipe, [*map(speller.text, lines)], file, name)
            recipe.lose(
                "how CMake edits its file: this makes the changes that it has now", draft.name
            )
        elif os.path.isfile(path) and texts.can_be_printed(text):
            draft = self._declare("command", os.path.basename(name), {path: name})
            texts.print_text(draft, recipe, [*map(speller.text, text.splitlines())], name, path)
            recipe.lose(
                "how CMake makes its file: this writes the text that it has now", draft.name
            )
        else:
            recipe.lose(f"how CMake makes {name}")
            return None
        self._finish(draft, speller)
        return Output(draft.name, name)

    @functools.cached_property
    def _pieces(self) -> dict[str, str]:
        """The text of each file of the project that CMake read."""
        own = (p for p in self.made.read if self._recipe.is_source(p) and p not in self.made)
        return {path: text_or_empty(path) for path in own}

    def _largest_piece(self, text: str) -> str | None:
        """One that makes up most of a text."""
        pieces = self._pieces.items()
        return next((p for p, it in pieces if len(it) * 2 > len(text) and it in text), None)

    def _edited_piece(self, text: str) -> tuple[str, list[str]] | None:
        """The one that the fewest changes turn into a text, with those."""
        pieces = self._pieces.items()
        found = [(path, lines) for path, it in pieces if (lines := texts.changes(it, text))]
        return min(found, key=lambda each: len(each[1]), default=None)

    def _declare_command(self, command: CustomCommand) -> None:
        names = {path: self.include_names.get(path, []) for path in command.outputs}
        drafting = CommandDraft(command, self._recipe, names, self._reads(command))
        if command.outputs:
            wish = os.path.basename(command.outputs[0])
        else:
            wish = command.target if command.is_target else f"after_{command.target}"
        draft = self._declare("command", wish, drafting.outputs)
        self._commands[command], self.roots[draft.name] = draft.name, drafting.root
        marks = [path for path in command.outputs if self._is_mark(path, command)]
        speller = drafting.fill(draft, self.find, marks)
        earlier = [c for c in self.made.commands if c.is_target and c.target in command.depends]
        others = [name for other in earlier for name in self.commands_of(other)]
        if self._follows_link(command) and command.target not in self.makers(speller.named):
            others.append(command.target)
        draft.set("inputs", [*draft.items("inputs"), *map(file_of, others)])
        self._finish(draft, speller)
        self.tools[draft.name] += others

    def _follows_link(self, command: CustomCommand) -> bool:
        return command.target in self._artifacts.values() and not command.is_before_link

    def commands_of(self, target: CustomCommand) -> list[str]:
        """The generators that a custom target asks for, and its own unless it is a task."""
        own = [target] if target.steps and (target.by_default or target.outputs) else []
        asked = [self.made.outputs.get(self.made.original(path)) for path in target.depends]
        return unique(filter(None, map(self.command, filter(None, [*asked, *own]))))

    def _reads(self, command: CustomCommand) -> Sequence[str]:
        """What it depends on in the build folder, and what its scripts name in its own."""
        made, cwd = self.made, command.cwd
        words = [os.path.join(cwd, word) for step in command.steps for word in step]
        scripts = [made.original(word) for word in words if not is_code(word)]
        own = [path for path in scripts if self._recipe.is_source(path) or path in made.texts]
        named = set(re.findall(r"[\w.+-]+", " ".join(map(text_or_empty, own))))
        beside = (f"{cwd}/{name}" for name in sorted(named))
        is_there = os.path.isfile if self._recipe.is_source(cwd) else made.__contains__
        found = [path for path in beside if is_there(path) and path not in made.outputs]
        programs = [p for p in command.depends if p in self._artifacts and is_within(p, cwd)]
        return [*(path for path in command.depends if path in made), *programs, *found]

    def _is_mark(self, path: str, command: CustomCommand) -> bool:
        """An output that is never written makes CMake's build run the command every time."""
        name = os.path.basename(path)
        is_named = any(name in word for step in command.steps for word in step)
        if is_named or path in self.include_names:
            return False
        return not command.steps or "." not in name or name.startswith("_")
