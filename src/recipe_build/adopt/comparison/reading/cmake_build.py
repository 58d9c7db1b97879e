"""CMake's build, from the files that it wrote for Ninja or Make."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.adopt.comparison.model import (
    Binary,
    Build,
    Command,
    Compile,
    Generator,
    Step,
    real_file,
)
from recipe_build.adopt.comparison.reading.install_scripts import InstallScripts
from recipe_build.adopt.comparison.reading.makefiles import make_steps
from recipe_build.adopt.comparison.reading.ninja_files import ninja_steps
from recipe_build.adopt.comparison.reading.shell import copies_in, is_idle, tool_of, words_of
from recipe_build.adopt.comparison.reading.toolchain import LANGUAGES, compilers_of
from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import text_or_empty
from recipe_build.base.walks import reachable

_OBJECT = re.compile(r"/CMakeFiles/([^/]+)\.dir/.*\.o$")
_NAMES_A_FILE = ("-o", "-c", "-E", "-MF", "-MT")
_INCLUDE = re.compile(r'(?m)^#include ["<](.*)[">]$')
_ARCHIVERS = re.compile(r"(.*-)?(ar|ranlib)(-[\d.]+)?")
# What CMake runs around a link of its own accord, or to list a program's test cases.
_HOUSEKEEPING = re.compile(r"cmake_symlink_\w+|rm|remove|cmake_copy_f90_mod")
_DISCOVERY = re.compile(r"-D ?TEST_EXECUTABLE=.*|TEST_EXECUTABLE=.*")
_WRITES_SOURCES = re.compile(
    r"""(?:file\s*\(\s*(?:WRITE|GENERATE\s+OUTPUT)|configure_file\s*\(\s*\S+)"""
    r"""\s+"?\$\{\w*SOURCE_DIR\}/([^\s")]+)""",
    re.IGNORECASE,
)


class CMakeBuild:
    """It runs CMake only if its files are out of date, as a build would."""

    def __init__(self, folder: CMakeFolder) -> None:
        self.folder = folder
        made_in = folder.as_configured()
        top, source_dir = os.path.realpath(folder.top), os.path.realpath(folder.source_dir)
        self.build = Build(source_dir, top, [made_in, folder.source_dir, top, source_dir])
        self._read_steps()
        if self._is_stale():
            folder.run("cmake", [made_in], made_in)
            self.folder = CMakeFolder(folder.top, "CMakeCache.txt")
            self._read_steps()
        self.compilers = compilers_of(self.folder)
        self._by_default = set(reachable([f"{top}/all"], lambda path: self._needs.get(path, ())))
        self._commands: dict[Command, Command] = {}  # One object for all that are equal.
        self.tasks: dict[str, list[Command]] = {}  # What custom targets run in a default build.
        self._add_binaries()
        self._add_generators()
        prefix = os.path.normpath(self.folder.install_prefix)
        self.install = InstallScripts(self.build, self.folder.config, prefix.rstrip("/"))
        self.build.installed = self.install.files
        texts = (text_or_empty(path) for path in self.inputs if self.build.is_source(path))
        self._written = {os.path.basename(n) for t in texts for n in _WRITES_SOURCES.findall(t)}

    def wrote_among_sources(self, path: str) -> bool:
        """Whether a CMake file says to write one of this name there, and this one is that new."""
        if os.path.basename(path) not in self._written or not self.build.is_source(path):
            return False
        first_written = (each for each in self.inputs if each.endswith("/CMakeSystem.cmake"))
        return all(_modified(path) >= _modified(each) for each in first_written)

    def _read_steps(self) -> None:
        top, generator = self.build.build_dir, self.folder.cache.get("CMAKE_GENERATOR", "")
        if "Makefiles" in generator:
            self._file, steps = f"{top}/Makefile", make_steps(top)
        elif "Ninja" in generator:
            name = f"build-{self.folder.config}" if "Multi-Config" in generator else "build"
            self._file, steps = f"{top}/{name}.ninja", ninja_steps(top, f"{name}.ninja")
        else:
            message = f"{shown_path(top)} was configured for {generator or 'no generator'}"
            raise RecipeError(message, help="--check reads the files for Ninja and for Make")
        try:
            self._steps = list(steps)
        except (ValueError, LookupError):
            advice = "configure the project again, into a new folder"
            raise RecipeError(f"cannot read {shown_path(self._file)}", help=advice) from None
        self._needs: dict[str, list[str]] = {}
        for step in self._steps:
            for output in step.outputs:
                self._needs.setdefault(output, []).extend(step.inputs)
        self.inputs = self._needs.get(self._file, [])  # What CMake read.

    def _is_stale(self) -> bool:
        top = self.build.build_dir
        if os.path.exists(globs := f"{top}/CMakeFiles/VerifyGlobs.cmake"):
            self.folder.run("cmake", ["-P", globs], top)  # On a change, it touches an input.
        done = _modified(self._file)
        inputs = [path for path in self.inputs if not path.endswith("_force")]
        return not inputs or any(not 0 < _modified(path) <= done for path in inputs)

    def _add_binaries(self) -> None:
        preprocessed = {s.outputs[0]: s for s in self._steps if s.language and not s.target}
        objects = {
            step.outputs[0]: list(self._compiles(preprocessed.get(step.inputs[0], step)))
            for step in self._steps
            if step.language and _OBJECT.search(step.outputs[0])
        }
        unused = dict(objects)
        for step in self._steps:
            if step.target and not step.language and not step.outputs[0].endswith(".o"):
                own = [path for path in step.inputs if path in objects]
                compiles = [each for path in own for each in objects[path]]
                self.build.binaries.append(self._binary(step, compiles))
                for path in own:
                    unused.pop(path, None)
        loose: dict[str, Binary] = {}
        for path, compiles in unused.items():
            name = "".join(_OBJECT.findall(path))
            library = Binary(name, "object library", path, [], by_default=path in self._by_default)
            loose.setdefault(name, library).compiles += compiles
        self.build.binaries += loose.values()

    def _binary(self, step: Step, compiles: list[Compile]) -> Binary:
        file = step.outputs[0]
        binary = Binary(step.target, "static library", file, compiles)
        binary.by_default = file in self._by_default
        for command in map(_with_response_files, step.commands):
            written = itertools.pairwise(command.words)
            if any(a == "-o" and real_file(command.folder, b) == file for a, b in written):
                binary.kind = "shared library" if "-shared" in command.words else "executable"
                binary.link = self._from_compiler(command)
            elif not _ARCHIVERS.fullmatch(tool_of(command)[0]) and "-dlink" not in command.words:
                binary.also_runs.append(command)
        return binary

    def _add_generators(self) -> None:
        build = self.build
        files = {binary.file: binary for binary in build.binaries}
        for step in self._steps:
            commands = [command for command in step.commands if not is_idle(command)]
            for command in commands:
                tool, arguments = tool_of(command)
                paths = [real_file(command.folder, word) for word in arguments[:3]]
                if tool.startswith("cmake_symlink_") and (binary := files.get(paths[0])):
                    binary.symlinks = [p for p in dict.fromkeys(paths) if p != binary.file]
                    binary.also_runs += [] if step.target else commands
            if step.language or not commands or self._file in step.outputs:
                continue
            wanted = not self._by_default.isdisjoint(step.outputs)
            made = [path for path in step.outputs if "/CMakeFiles/" not in path]
            build.copies.update(copies_in(commands, made) if wanted or made else ())
            if step.target:
                linked = files.get(step.outputs[0])
                made, commands = made[1:], linked.also_runs if linked else []
            elif not made and wanted and _is_task(step.outputs[0]):
                self.tasks[os.path.basename(step.outputs[0])] = commands
            if _own(commands):
                generator = Generator(commands, made, wanted, after_link=bool(step.target))
                build.generators |= dict.fromkeys(made, generator)
        for binary in build.binaries:
            binary.also_runs = _own(binary.also_runs)

    def _compiles(self, step: Step) -> Iterator[Compile]:
        commands = [each for each in step.commands if "-c" in each.words or "-E" in each.words[2:]]
        command = self._from_compiler(_with_response_files(commands[-1 if step.target else 0]))
        words, source = [], ""
        pending = iter(command.words)
        for word in pending:
            if word in _NAMES_A_FILE:
                path = next(pending, "")
                source = real_file(command.folder, path) if word in ("-c", "-E") else source
            elif word == "-include" and "/cmake_pch." in (header := next(pending, "")):
                words += [w for h in _INCLUDE.findall(text_or_empty(header)) for w in (word, h)]
            elif word == "-include":
                words += [word, header]
            else:
                words.append(word)
        command = Command(command.folder, tuple(words))
        command = self._commands.setdefault(command, command)
        language = LANGUAGES.get(step.language, "c" if step.language == "ASM" else step.language)
        if "/Unity/unity_" in source:
            for path in _INCLUDE.findall(text_or_empty(source)):
                yield Compile(real_file(os.path.dirname(source), path), language, command)
        elif "/cmake_pch." not in source:
            yield Compile(source, language, command)

    def _from_compiler(self, command: Command) -> Command:
        """Without a launcher such as ccache."""
        known = [compiler.path for compiler in self.compilers.values()]
        starts = [n for n, word in enumerate(command.words[:12]) if word in known]
        starts = [n for n in starts if command.words[n - 1] != "-ccbin"]
        return Command(command.folder, command.words[max(starts, default=0) :])


def _is_task(output: str) -> bool:
    return os.path.basename(os.path.dirname(output)) == "CMakeFiles"


def _own(commands: Iterable[Command]) -> list[Command]:
    """Those that the project asked for, and that do something."""
    return [
        command
        for command in commands
        if not (is_idle(command) or _HOUSEKEEPING.fullmatch(tool_of(command)[0]))
        and not any(map(_DISCOVERY.fullmatch, command.words))
    ]


def _with_response_files(command: Command) -> Command:
    words: list[str] = []
    for word in command.words:
        if word.endswith(".rsp") and (word[0] == "@" or words[-1:] == ["--options-file"]):
            del words[len(words) - (word[0] != "@") :]
            words += words_of(text_or_empty(real_file(command.folder, word.removeprefix("@"))))
        else:
            words.append(word)
    return Command(command.folder, tuple(words))


def _modified(path: str) -> int:
    return os.stat(path).st_mtime_ns if os.path.exists(path) else 0
