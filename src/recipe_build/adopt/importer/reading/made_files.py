"""The files that CMake makes, among the sources too, and so a fresh checkout doesn't have."""

import filecmp
import glob
import os
import re
from collections.abc import Iterator, Sequence

from recipe_build.adopt.importer.reading.custom_commands import (
    OPERATORS,
    CustomCommand,
    custom_commands,
    without_cmake,
)
from recipe_build.adopt.importer.reading.expressions import Expressions, UnknownExpressionError
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.trace import Call
from recipe_build.adopt.importer.reading.untraced import untraced
from recipe_build.adopt.lists import unique
from recipe_build.base.files import is_within, text_or_empty
from recipe_build.graph.ordering import graph_of, needs_first

_HEADER = re.compile(r"[^*]*\.(h|hh|hpp|hxx|H|inc)")
_FILE_KEYWORDS = (
    *("OUTPUT", "INPUT", "CONTENT", "DESTINATION", "CONDITION", "TARGET", "NEWLINE_STYLE"),
    *("FILE_PERMISSIONS", "DIRECTORY_PERMISSIONS", "FILES_MATCHING", "PATTERN", "REGEX"),
    *("NO_SOURCE_PERMISSIONS", "USE_SOURCE_PERMISSIONS", "FOLLOW_SYMLINK_CHAIN"),
)
_PROCESS_KEYWORDS = (
    *("COMMAND", "WORKING_DIRECTORY", "OUTPUT_FILE", "ERROR_FILE", "INPUT_FILE", "TIMEOUT"),
    *("RESULT_VARIABLE", "RESULTS_VARIABLE", "OUTPUT_VARIABLE", "ERROR_VARIABLE", "ERROR_QUIET"),
    *("OUTPUT_QUIET", "COMMAND_ERROR_IS_FATAL", "COMMAND_ECHO"),
)


class MadeFiles:
    def __init__(self, model: CMakeModel) -> None:
        self._expressions = Expressions(model)
        self.copies: dict[str, str] = {}  # The original of each copy or link, of a file or folder.
        self.texts: dict[str, str | None] = {}  # What configuring wrote, each with its template.
        self.read: list[str] = []  # The files that a written text may be put together from.
        self.folders: set[str] = {model.build_dir, *model.build_dirs}
        for call in model.calls_of("configure_file", "file", "execute_process"):
            try:
                self._note(call)
            except UnknownExpressionError:
                continue
        self._keep_what_is_there()
        folders, copies = untraced(model, {*self.copies, *self.texts})
        self.folders |= folders
        self.copies |= copies
        self.commands = custom_commands(model)
        self.folders |= {os.path.dirname(path) for path in model.artifacts()}
        for command in self.commands:
            self._take_copies(command)
        self.outputs: dict[str, CustomCommand] = {}
        # Of two targets that name a file, the one that runs first has written it.
        targets = {c.target: c for c in self.commands if c.is_target and c.by_default}
        waits_for = graph_of({name: model.dependencies_of(name) for name in targets})
        for name in needs_first(waits_for, targets):
            if name in targets and not targets[name].outputs:
                targets[name].outputs = self._unlisted_outputs(targets[name], model)
        # What only a task writes among the sources is kept there, like a refreshed reference.
        self.outputs = {
            path: command
            for command in self.commands
            for path in command.outputs
            if command.by_default or is_within(path, model.build_dir)
        }

    def original(self, path: str) -> str:
        """What a path is a copy of, also inside a copied folder. Else the path itself."""
        for _ in range(8):  # Two files may be copied over each other.
            folder = path
            while folder not in self.copies and folder != os.path.dirname(folder):
                folder = os.path.dirname(folder)
            if folder not in self.copies or path in self.texts or path in self.outputs:
                break
            inside = self.copies[folder] + path.removeprefix(folder)
            if folder != path and not os.path.exists(inside):
                break
            path = inside
        return path

    def __contains__(self, path: str) -> bool:
        return path in self.texts or path in self.outputs or self.original(path) != path

    def __iter__(self) -> Iterator[str]:
        yield from {**self.copies, **self.texts, **self.outputs}

    def _note(self, call: Call) -> None:
        first, *words = call.words
        if call.command == "configure_file" and words:
            template, output = call.in_source(first), call.in_build(words[0])
            output = f"{output}/{os.path.basename(template)}" if os.path.isdir(output) else output
            self.copies[output] = self.texts[output] = template
        elif call.command == "execute_process":
            sections = call.sections(_PROCESS_KEYWORDS)
            cwd = call.in_build("".join(dict(sections).get("WORKING_DIRECTORY", ())[:1]))
            for key, values in sections:
                if key == "COMMAND" and values:
                    self._note_copies(without_cmake(values), cwd)
                elif key == "OUTPUT_FILE" and values:
                    self.texts[os.path.normpath(os.path.join(cwd, values[0]))] = None
        elif words:
            self._note_file(call, first, words)

    def _note_file(self, call: Call, action: str, words: list[str]) -> None:
        sections = call.sections(_FILE_KEYWORDS)
        given = {key: values[0] for key, values in sections if values}
        if action in ("WRITE", "APPEND"):
            self.texts.setdefault(call.in_source(words[0]), None)
        elif action == "READ":
            self.read.append(call.in_source(words[0]))
        elif action == "TOUCH":
            paths = map(call.in_source, words)
            empty = (path for path in paths if os.path.isfile(path) and not os.path.getsize(path))
            self.texts |= dict.fromkeys(empty)
        elif action in ("GENERATE", "CONFIGURE") and "OUTPUT" in given:
            output = call.in_build(self._expressions.evaluated(given["OUTPUT"]))
            self.texts[output] = call.in_source(given["INPUT"]) if "INPUT" in given else None
        elif action == "MAKE_DIRECTORY":
            self.folders.update(map(call.in_source, words))
        elif action in ("COPY_FILE", "CREATE_LINK", "RENAME") and words[1:]:
            self.copies[call.in_build(words[1])] = call.in_source(words[0])
        elif action in ("COPY", "INSTALL") and "DESTINATION" in given:
            self.folders.add(to := call.in_build(given["DESTINATION"]))
            for word in sections[0][1][1:]:
                self._copy(call.in_source(word), os.path.join(to, os.path.basename(word)))

    def _copy(self, original: str, copy: str) -> None:
        copy = os.path.normpath(copy)
        if copy in self.folders and os.path.isdir(original):  # It may hold more than the copies.
            for name in sorted(os.listdir(original)):
                self._copy(f"{original}/{name}", f"{copy}/{name}")
        elif copy != original:
            self.copies[copy] = original

    def _keep_what_is_there(self) -> None:
        """The original may have been changed or deleted after the copy was made."""
        for copy, original in list(self.copies.items()):
            if os.path.isfile(copy) and os.path.isfile(original) and filecmp.cmp(copy, original):
                if original not in self.texts:
                    self.texts.pop(copy, None)
                    continue
            elif (os.path.isdir(copy) and os.path.isdir(original)) or (
                os.path.islink(copy) and not os.path.exists(copy)
            ):
                continue
            del self.copies[copy]
            self.texts.setdefault(copy, None)
        self.texts = {
            path: None if template in self.texts else template
            for path, template in self.texts.items()
            if os.path.isfile(path)
        }

    def _take_copies(self, command: CustomCommand) -> None:
        """Take out the steps that only put a file elsewhere, unless another step may read it."""
        steps = [without_cmake(step) for step in command.steps]
        self.folders.update(os.path.dirname(path) for path in command.outputs)
        ends = len(steps)
        while ends and not command.obstacle and _is_staging(steps[ends - 1]):
            ends -= 1
        before = dict(self.copies)
        for step in steps[ends:]:
            self._note_copies(step, command.cwd)
        new = {copy: file for copy, file in self.copies.items() if before.get(copy) != file}
        is_task = not command.by_default and (command.is_target or not command.target)
        if is_task or (ends and not set(new.values()) <= set(command.outputs)):
            self.copies, command.steps = before, steps  # It is run as it is.
        else:
            command.outputs = [path for path in command.outputs if path not in new]
            marks = [step for step in steps[ends:] if step[0] == "touch"]
            command.steps = steps[:ends] + marks if command.outputs or ends else []

    def _unlisted_outputs(self, command: CustomCommand, model: CMakeModel) -> list[str]:
        """The headers and installed files that a custom target names, but not as BYPRODUCTS."""
        words = [word.rpartition("=")[2] for step in command.steps for word in step]
        scripts = "".join(text_or_empty(word) for word in words if word.endswith(".cmake"))
        names = [*words, *re.findall(r"BINARY_DIR\}/([\w./-]+)", scripts)]
        paths = (os.path.normpath(os.path.join(command.cwd, name)) for name in names)
        installed = set(model.installed_paths("file"))
        wanted = (path for path in paths if _HEADER.fullmatch(path) or path in installed)
        known = {*command.depends, *model.artifacts()}
        known.update(path for other in self.commands for path in other.outputs)
        built = (path for path in wanted if is_within(path, model.build_dir))
        return unique(path for path in built if path not in known and path not in self)

    def _note_copies(self, step: list[str], cwd: str) -> None:
        if not _is_staging(step):
            return
        is_folder_copy = step[1:2] == ["-E"]
        words = [word for word in step[3 if is_folder_copy else 1 :] if not word.startswith("-")]
        paths = [os.path.normpath(os.path.join(cwd, word)) for word in words]
        if step[0] == "mkdir":
            self.folders.update(paths)
        elif step[0] not in ("echo", "touch") and paths[1:]:
            *originals, to = paths
            if step[0] == "ln":  # What a link holds is relative to the link.
                beside = to if self._is_folder(to, words[-1], originals) else os.path.dirname(to)
                originals = [os.path.normpath(os.path.join(beside, w)) for w in words[:-1]]
            originals = [found for each in originals for found in _matches(each)]
            into = not is_folder_copy and self._is_folder(to, words[-1], originals)
            for original in originals:
                self._copy(original, f"{to}/{os.path.basename(original)}" if into else to)

    def _is_folder(self, path: str, written: str, originals: Sequence[str]) -> bool:
        if written.endswith(("/", "/.")) or originals[1:] or path in self.folders:
            return True
        # After a build, a copy of a folder is there too.
        return os.path.isdir(path) and not os.path.islink(path) and not os.path.isdir(originals[0])


def _matches(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern)) or [pattern] if "*" in pattern else [pattern]


def _is_staging(step: Sequence[str]) -> bool:
    """Whether it only copies, links, makes a folder or a mark, or prints."""
    if OPERATORS.intersection(step) or any(word.startswith(">") for word in step):
        return False
    copies_folder = step[1:2] == ["-E"] and "".join(step[2:3]).startswith("copy_directory")
    return copies_folder or step[0] in ("cp", "ln", "mkdir", "echo", "touch")
