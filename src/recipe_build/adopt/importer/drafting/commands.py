"""Turn a custom command into a `command`, whose folder stands for a part of CMake's."""

import os
import re
from collections.abc import Collection, Mapping, Sequence

from recipe_build.adopt.importer.draft import Draft, RecipeDraft, as_program
from recipe_build.adopt.importer.drafting.paths import File, Finder, Local, Part, Speller, spelt
from recipe_build.adopt.importer.drafting.programs import need_program
from recipe_build.adopt.importer.drafting.shell import Script, needs_shell
from recipe_build.adopt.importer.reading.custom_commands import OPERATORS, CustomCommand
from recipe_build.adopt.lists import unique, without
from recipe_build.adopt.quoting import quoted
from recipe_build.base.files import is_within

FILES = "files"  # The output of a command that doesn't name its own: the folder that it runs in.

_STARTS_A_PROGRAM = ("|", "||", "&&")


class CommandDraft:
    def __init__(
        self,
        command: CustomCommand,
        recipe: RecipeDraft,
        include_names: Mapping[str, Sequence[str]],
        reads: Sequence[str],
    ) -> None:
        """`reads` are files that it may open without naming them."""
        self._command = command
        self._recipe = recipe
        self._is_task = command.is_target and not (command.by_default or command.outputs)
        self._words = [word for step in command.steps for word in step]
        self._paths = {self._as_path(word) for word in self._words}
        self._unnamed = [path for path in command.outputs if not self._names(path)]
        self._inputs = unique([*command.depends, *reads])
        built = filter(recipe.is_built, unique(reads))
        self._linked = [path for path in built if not self._names(path, or_folder=False)]
        self.root = self._root(include_names)
        self.outputs = {  # The name of each in its folder.
            path: os.path.relpath(path, self.root)
            if recipe.is_built(path)
            else max(include_names[path], key=len, default=os.path.basename(path))
            for path in command.outputs
        }

    def fill(self, draft: Draft, find: Finder, marks: Collection[str]) -> Speller:
        """`marks` are the outputs that it may not write."""
        command, recipe = self._command, self._recipe
        self._find = find
        self._speller = Speller(recipe, find, self.root)
        self._speller.needs_files = True
        self._speller.moved |= self.outputs
        steps = [step for step in command.steps if not self._is_idle(step)]
        self._linked = [path for path in self._linked if find(path)]
        fetched = [path for path in self._unnamed if not recipe.is_built(path)]
        more = self._linked or fetched or marks or not (command.outputs or self._is_task)
        run = None if more or steps[1:] or not steps else self._plain(steps[0], draft)
        draft.set("run", run or self._script(steps, fetched, marks))
        files = without(self._inputs, self._speller.named, self.outputs)
        found = (find(path) or (os.path.isfile(path) and recipe.file(path)) for path in files)
        draft.set("inputs", unique(each for each in found if each))
        self._speller.named += files
        names = [*self.outputs.values()] or ([] if self._is_task else [FILES])
        draft.set("outputs", [*map(quoted, names)])
        if command.outputs and is_within(command.depfile, self.root):
            draft.set("depfile", quoted(os.path.relpath(command.depfile, self.root)))
        if "capture" in draft.settings:
            draft.settings["capture"] = draft.settings.pop("capture")
        return self._speller

    def _as_path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self._command.cwd, word))

    def _names(self, path: str, or_folder: bool = True) -> bool:
        if path in self._paths or any(path in word for word in self._words):
            return True
        folder = os.path.dirname(path)
        is_named = any(re.search(rf"{re.escape(folder)}/?$", word) for word in self._words)
        return or_folder and self._recipe.is_built(folder) and is_named

    def _root(self, include_names: Mapping[str, Sequence[str]]) -> str:
        """The lowest folder that holds what it works on, and that its headers are sought from."""
        command, recipe = self._command, self._recipe
        folders = [os.path.dirname(path) for path in [*command.outputs, *self._linked]]
        for path, names in include_names.items():
            folders += [path.removesuffix(f"/{name}") for name in names if path.endswith(name)]
        if not command.outputs:
            folders += [os.path.dirname(word) for word in self._words if self._is_unknown(word)]
        if self._unnamed or self._linked or not command.outputs:
            folders.append(command.cwd)
        return os.path.commonpath([*filter(recipe.is_built, folders)] or [recipe.build_dir])

    def _is_unknown(self, word: str) -> bool:
        return self._recipe.is_built(word) and word not in self._recipe.files

    def _is_idle(self, step: list[str]) -> bool:
        if self._is_task or needs_shell(step, verbatim=True) or any(">" in word for word in step):
            return False
        folders = [self._as_path(word) for word in step[1:] if not word.startswith("-")]
        made_anyway = all(any(is_within(path, f) for path in self.outputs) for f in folders)
        return step[0] == "echo" or (step[0] == "mkdir" and made_anyway)

    def _stays(self) -> bool:
        """Whether it can run in the command's own folder."""
        cwd = self._command.cwd
        return self._recipe.is_built(cwd) and (cwd == self.root or not is_within(cwd, self.root))

    def _plain(self, step: list[str], draft: Draft) -> list[str] | None:
        """The words of one step that needs no shell, if it is that."""
        captured = self._as_path(step[-1]) if step[-2:-1] == [">"] else None
        words = step[:-2] if captured in self.outputs else step
        if not words or needs_shell(words, self._command.verbatim) or not self._stays():
            return None
        if captured in self.outputs:
            self.outputs = {captured: self.outputs[captured]} | self.outputs
            draft.set("capture", "true")
        program, *others = (self._parts(word, not n) for n, word in enumerate(words))
        first = _argument(program) if type(program[0]) is File else ""
        first = as_program(first) or need_program(self._recipe, words[0])
        return [first, *map(_argument, others)]

    def _script(
        self, steps: list[list[str]], fetched: list[str], marks: Collection[str]
    ) -> list[str]:
        command, speller = self._command, self._speller
        leaves = not self._stays() or bool({"cd", "chdir"}.intersection(self._words))
        script = Script(leaves, "" if command.outputs or self._is_task else FILES)
        for path in self._linked:
            name = os.path.relpath(path, self.root)
            if folder := os.path.dirname(name):
                script.add([["mkdir"], ["-p"], [Local(folder)]])
            script.add([["ln"], ["-sfn"], [speller.part(path)], [Local(name)]])
        if not self._stays():
            if self._recipe.is_built(command.cwd):
                script.add([["mkdir"], ["-p"], [speller.part(command.cwd)]])
            script.add([["cd"], [speller.part(command.cwd)]])
        for step in steps:
            firsts = [before in _STARTS_A_PROGRAM for before in ["&&", *step]]
            script.add([*map(self._in_script, step, firsts)], command.verbatim)
        for path in fetched:  # It writes them among the sources, as it does under CMake.
            there = File(quoted(self._recipe.relative(os.path.dirname(path))), is_text=True)
            script.add([["cp"], [there, "/", os.path.basename(path)], [speller.part(path)]])
        for path in marks:
            script.add([["touch"], [Local(self.outputs[path])]])
        return [need_program(self._recipe, "sh"), *script.arguments()]

    def _in_script(self, word: str, is_program: bool) -> list[Part]:
        parts = self._parts(word, is_program)
        if is_program and parts == [word] and (word.startswith("/") or "::" in word):
            return [File(need_program(self._recipe, word))]
        return parts

    def _parts(self, word: str, is_program: bool) -> list[Part]:
        path, recipe = self._as_path(word), self._recipe
        if word in OPERATORS or (is_program and "/" not in word) or word.startswith("/"):
            return self._speller.parts(word)
        is_file = path in self.outputs or (recipe.is_source(path) and os.path.isfile(path))
        if is_file or (self._is_file_name(word) and self._find(path)):
            return [self._speller.part(path)]
        is_folder = word == "." or "/" in word
        if is_folder and path in map(os.path.dirname, self.outputs) and recipe.is_built(path):
            return [self._speller.part(path)]
        return self._speller.parts(word)

    def _is_file_name(self, word: str) -> bool:
        """A bare word may only happen to be the name of a program that is built there."""
        return bool(re.search(r"[./]", word)) or self._as_path(word) in self._command.depends


def _argument(parts: list[Part]) -> str:
    match parts:
        case [File() as file]:
            return file.argument
        case [Local() as local]:
            return quoted(local.name)
    return spelt(parts)
