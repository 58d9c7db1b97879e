"""Carry over the files that CMake makes: configured files, and the outputs of custom commands."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence

from recipe_build.adopt.importer.draft import Draft, RecipeDraft, Setting, file_of, named
from recipe_build.adopt.importer.ordered_sets import unique
from recipe_build.adopt.importer.reading.custom_commands import custom_command
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.templates import values_of
from recipe_build.adopt.importer.reading.trace import Call
from recipe_build.adopt.quoting import free_name, literal, quoted
from recipe_build.base.files import is_within, text_or_empty
from recipe_build.plan.compiling.sources import LANGUAGE_OF
from recipe_build.state import layout

_MENTION = re.compile(
    r"""^[ \t]*#?[ \t]*include[ \t]*[<"']([^>"'\n]+)|\b(\w+_EXPORTS)\b""", re.MULTILINE
)
_LONGEST_COPY = 20_000


class Generated:
    """Declares a generator when something first asks for one of its files."""

    def __init__(self, model: CMakeModel, recipe: RecipeDraft) -> None:
        self._model = model
        self._recipe = recipe
        self._templates: dict[str, str] = {}
        self._commands: dict[str, Call] = {}
        self._names: dict[str, str | None] = {}
        self.copies: dict[str, str] = {}  # The original of each file or folder that is only copied.
        self.tools: dict[str, list[str]] = {}  # The targets that each generator needs.
        self.compiled: set[str] = set()  # The generators that make more than headers.
        for call in model.calls:
            self._note(call)
        recipe.files |= {copy: recipe.file(original) for copy, original in self.copies.items()}
        self._built = [*_files_in(recipe.build_dir)] if recipe.is_built(recipe.build_dir) else []
        self._built = unique([*self._templates, *self._commands, *self._built])
        self.mentioned = {  # Each name in an #include, and each macro like NAME_EXPORTS.
            included or macro
            for path in unique(
                [*_files_in(recipe.source_dir), *self._built, *self._templates.values()]
            )
            for included, macro in _MENTION.findall(text_or_empty(path))
        }
        groups = [g for target in model.targets.values() for g in target.get("compileGroups", ())]
        folders = {each["path"] for group in groups for each in group.get("includes", ())}
        self._include_dirs = sorted(filter(recipe.is_built, folders), key=len)

    def headers_in(self, folder: str) -> list[str]:
        """The generators of the files that an include folder gives to some source."""
        inside = [path for path in self._built if is_within(path, folder)]
        wanted = [path for path in inside if os.path.relpath(path, folder) in self.mentioned]
        return unique(filter(None, map(self.maker, wanted)))

    def maker(self, path: str) -> str | None:
        """The name of the target that makes a file, if it can be carried over."""
        if path not in self._names:
            self._names[path] = None
            if path in self._commands:
                self._command(self._commands[path])
            elif path in self._templates or (self._recipe.is_built(path) and os.path.isfile(path)):
                self._configured(path)
        return self._names[path]

    def is_output(self, path: str) -> bool:
        return path in self._commands

    def is_made(self, path: str) -> bool:
        return path in self._commands or path in self._templates

    def _note(self, call: Call) -> None:
        words = call.words
        if call.command == "configure_file" and len(words) > 1:
            template = call.in_source(words[0])
            output = call.in_build(words[1])
            output = f"{output}/{os.path.basename(template)}" if os.path.isdir(output) else output
            if self._recipe.is_source(template) and not self._recipe.is_source(output):
                self._templates[output] = template
                if "COPYONLY" in words or text_or_empty(template) == text_or_empty(output):
                    self.copies[output] = template
        elif call.command == "file" and words[0] == "COPY" and "DESTINATION" in words[:-1]:
            end = words.index("DESTINATION")
            for word in words[1:end]:
                original = call.in_source(word)
                copy = os.path.join(call.build_dir, words[end + 1], os.path.basename(word))
                if self._recipe.is_source(original):
                    self.copies[os.path.normpath(copy)] = original
        elif call.command == "add_custom_command" and words[0] == "TARGET" and words[1:]:
            if call.in_project:
                self._recipe.lose("a command that runs before or after its build", words[1])
        elif call.command in ("add_custom_command", "add_custom_target"):
            self._commands |= dict.fromkeys(custom_command(call).outputs, call)

    def _output_name(self, path: str) -> str:
        """Below the generator's folder, a header keeps the name that sources include it by."""
        names = [os.path.relpath(path, d) for d in self._include_dirs if is_within(path, d)]
        return next((name for name in names if name in self.mentioned), os.path.basename(path))

    def _declare(self, kind: str, outputs: Sequence[str]) -> Draft:
        recipe = self._recipe
        taken = {*self._model.targets, *recipe.targets, *recipe.externals}
        name = free_name(os.path.basename(outputs[0]), taken)
        self._names |= dict.fromkeys(outputs, name)
        if len(outputs) == 1:
            recipe.files.setdefault(outputs[0], file_of(name))
        if any(
            LANGUAGE_OF.get(os.path.splitext(path)[1], "header") != "header" for path in outputs
        ):
            self.compiled.add(name)
        return recipe.targets.setdefault(name, Draft(kind, name))

    def _configured(self, path: str) -> None:
        recipe, output, text = self._recipe, self._output_name(path), text_or_empty(path)
        template = self._templates.get(path)
        values = values_of(text_or_empty(template), text) if template else None
        if template and values is not None:
            draft = self._declare("configure", [path])
            draft.set("input", recipe.file(template))
            if output != os.path.basename(template).removesuffix(".in"):
                draft.set("output", quoted(output))
            draft.set("values", {key: self._value(key, v, draft.name) for key, v in values.items()})
        elif len(text) <= _LONGEST_COPY and re.sub(r"\s", "", text).isprintable():
            draft = self._declare("command", [path])
            lines = [recipe.text(line, draft.name) for line in text.splitlines()]
            draft.set("run", [recipe.need("program", "printf"), r"'%s\n'", *lines])
            draft.settings |= {"outputs": [quoted(output)], "capture": "true"}
            recipe.lose(
                f"how CMake makes {output}: this writes the text that it has now", draft.name
            )
        else:
            recipe.lose(f"how CMake makes {output}")

    def _value(self, key: str, value: str | bool, subject: str) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if (
            "VERSION" in key
            and value
            and value == self._model.folder.cache.get("CMAKE_PROJECT_VERSION")
        ):
            return "project.version"
        return self._recipe.text(value, subject)

    def _command(self, call: Call) -> None:
        recipe, command = self._recipe, custom_command(call)
        outputs, run, cwd = command.outputs, command.run, command.cwd
        if not run:
            shown = " and ".join(map(os.path.basename, outputs))
            recipe.lose(f"the custom command for {shown}, which is more than one plain command")
            self._names |= dict.fromkeys(outputs)
            return
        draft = self._declare("command", outputs)
        names = {path: self._output_name(path) for path in outputs}
        names |= {
            os.path.dirname(path): os.path.dirname(name) or "."
            for path, name in names.items()
            if not recipe.is_source(path)
        }
        words = [self._word(word, cwd, names, draft.name, not n) for n, word in enumerate(run)]
        inputs = [self._input(word, call, draft.name) for word in command.depends]
        stated = {re.sub(r"^(@|path\(|target\()|\)$", "", word) for word in words}
        draft.set("run", words)
        draft.set(
            "inputs", [i for i in unique(inputs) if re.sub(r"^target\(|\)$", "", i) not in stated]
        )
        draft.set("outputs", [quoted(names[path]) for path in outputs])
        draft.set("capture", "true" if command.captures else None)
        recipe.targets[draft.name] = recipe.targets.pop(draft.name)  # After what it needs.

    def _input(self, word: str, call: Call, user: str) -> str:
        name = re.sub(r"^\$<TARGET_FILE:(.*)>$", r"\1", word)
        if self._model.targets.get(name, {}).get("artifacts"):
            self.tools.setdefault(user, []).append(name)
            return file_of(name)
        source, built = call.in_source(word), call.in_build(word)
        maker = (
            None
            if os.path.exists(source) and not self._recipe.is_built(source)
            else self.maker(built)
        )
        if maker:
            self.tools.setdefault(user, []).append(maker)
        return file_of(maker) if maker else self._recipe.file(source)

    def _word(self, word: str, cwd: str, outputs: dict[str, str], user: str, first: bool) -> str:
        recipe, path = self._recipe, os.path.normpath(os.path.join(cwd, word))
        name = re.sub(r"^\$<TARGET_FILE:(.*)>$", r"\1", word)
        if name in self._model.targets and (first or name != word):
            self.tools.setdefault(user, []).append(name)
            return named(name) if first else file_of(name)
        if path in outputs and not first and (path in self._commands or "/" in word or word == "."):
            return quoted(outputs[path])
        if self.is_made(path) and (maker := self.maker(path)):
            self.tools.setdefault(user, []).append(maker)
        if path in recipe.files or (recipe.is_source(path) and os.path.exists(path)):
            return recipe.argument(path, user)
        if first:
            if "::" in word:  # An imported program, such as Python3::Interpreter.
                word = "python3" if word.endswith("::Interpreter") else word.rpartition("::")[2]
            return need_program(recipe, word, required=shutil.which(word) is not None)
        for output, short in outputs.items():  # As in -DOUT=…; files come before their folders.
            word = word.replace(output, short)
        return recipe.text(word, user) if "/" in word else literal(word)


def need_program(recipe: RecipeDraft, path: str, required: bool) -> str:
    """Declare a program from outside the project, with its folder only if that takes saying."""
    name = re.sub(r"^(python3)\.\d+$", r"\1", os.path.basename(path))
    settings: dict[str, Setting] = {} if required else {"required": "false"}
    if os.path.isabs(path) and os.path.isfile(path) and not shutil.which(name):
        settings["hints"] = [quoted(os.path.dirname(path))]
    return recipe.need("program", name, **settings)


def _files_in(top: str) -> Iterator[str]:
    """The sources and headers below a folder, outside any other build folder."""
    for folder, subfolders, names in os.walk(top):
        if folder != top and ("CMakeCache.txt" in names or layout.PRIVATE in subfolders):
            subfolders.clear()
            continue
        subfolders[:] = sorted(n for n in subfolders if n != "CMakeFiles" and not n.startswith("."))
        for name in sorted(names):
            kind = LANGUAGE_OF.get(os.path.splitext(name)[1], "link")
            if kind != "link" and not name.endswith(".mod") and os.path.isfile(f"{folder}/{name}"):
                yield f"{folder}/{name}"
