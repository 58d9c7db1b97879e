"""The build graph: targets, and the actions that make their files.

Paths are as commands see them: relative to the build folder, or absolute.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within
from recipe_build.host.model import Compiler, CompileSettings
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.model.values import anchored
from recipe_build.state.manifest import Mpi

# In a rule's words, these stand for an action's inputs and for its one output. No user's text can
# hold a NUL.
INPUTS = "\0in"
OUTPUT = "\0out"


class Shell(str):
    """A word of a command that is the shell's own syntax, and so is not quoted."""

    __slots__ = ()


class Rule(NamedTuple):
    """A command, which any number of actions share."""

    verb: str
    words: tuple[str, ...]
    depfile: str | None = None  # In gcc's form. May hold OUTPUT.
    restat: bool = False  # It may leave an output untouched, which then rebuilds nothing more.
    takes_response_file: bool = False  # INPUTS may be given as `@file`.


class Action(NamedTuple):
    rule: Rule
    outputs: Sequence[str]
    inputs: Sequence[str]
    implicit: Sequence[str] = ()  # Inputs that aren't part of INPUTS.
    order_only: Sequence[str] = ()
    implicit_outputs: Sequence[str] = ()
    dyndep: str | None = None


class Batch(NamedTuple):
    """Actions that differ only in their one input and their one output, as most compiles do."""

    rule: Rule
    outputs: Sequence[str]
    inputs: Sequence[str]
    implicit: Sequence[str]
    order_only: Sequence[str]

    def actions(self) -> Iterator[Action]:
        for output, source in zip(self.outputs, self.inputs, strict=True):
            yield Action(self.rule, (output,), (source,), self.implicit, self.order_only)


class Sources(NamedTuple):
    """Sources of one target that follow each other, and are compiled alike."""

    language: str
    forced: bool  # Their suffix is not that of their language.
    blocks: tuple[Declaration, ...]  # Their `source` blocks, nearest first.
    paths: list[str]  # Absolute.


class Compilation(NamedTuple):
    """One way to compile, shared by all targets that ask for the same command."""

    compiler: Compiler
    settings: CompileSettings
    force_language: bool
    rule: Rule
    folder: str
    implicit: tuple[str, ...]
    order_only: tuple[str, ...]
    objects: dict[str, str]  # By the source's absolute path.


class Target:
    """An executable, library, command or configure."""

    __slots__ = (
        "compilations",
        "declaration",
        "disabled",
        "files",
        "hardware",
        "layers",
        "link_inputs",
        "linkage",
        "module_folder",
        "mpi",
        "named_files",
        "objects",
        "profile",
        "shared_libraries",
        "sources",
        "symlinks",
    )

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self.disabled: str | None = None  # The reason.
        self.linkage: str | None = None  # A library's: static, shared, object or headers.
        self.profile: Declaration | None = None
        self.files: Sequence[str] = ()  # What it stands for. A shared library's is the real file.
        self.symlinks: Sequence[str] = ()  # Its soname, then the name that linkers use.
        self.layers: Sequence[Declaration] = ()  # What its `uses` give to its compiles.
        self.sources: Sequence[tuple[Sources, Compilation]] = ()
        self.compilations: Sequence[Compilation] = ()
        self.objects: Sequence[str] = ()  # Its own.
        self.link_inputs: Sequence[str] = ()  # Objects and archives that are among its sources.
        self.shared_libraries: frozenset[str] = frozenset()  # The project's, loaded when it runs.
        self.named_files: Sequence[str] = ()  # Of the targets that its configured files name.
        self.hardware: frozenset[str] = frozenset()
        self.mpi: Declaration | None = None
        self.module_folder: str | None = None  # Holds its Fortran modules, if it has Fortran.

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def goals(self) -> Sequence[str]:
        """What to ask Ninja for."""
        return self.symlinks[-1:] or self.files

    @property
    def by_default(self) -> bool:
        compiled = self.declaration.kind in ("executable", "library")
        return bool(self.declaration.attributes.get("by_default", compiled))


class Graph:
    def __init__(self, project: Evaluation, build_dir: str) -> None:
        self.project = project
        self.build_dir = build_dir
        self.targets: dict[str, Target] = {}
        self.steps: list[Action | Batch] = []
        self.written_files: dict[str, str] = {}  # Text that generation puts in the build folder.
        self.mpis: dict[str, Mpi] = {}
        self.notices: list[str] = []
        # Mistakes that stop a build but not a listing, such as a source that isn't there.
        self.unbuildable: list[RecipeError] = []
        self.for_old_ninja: RecipeError | None = None  # A warning that a new one doesn't need.
        self._file_makers: dict[str, Declaration] = {}
        self._folder_makers: dict[str, Declaration] = {}
        # Relative paths keep the project's own path, however odd, out of commands and depfiles.
        inside = is_within(build_dir, project.root)
        self._root = f"{project.root}/" if inside else "\0"
        self._to_root = f"{os.path.relpath(project.root, build_dir)}/"
        self._build = f"{build_dir}/"

    @property
    def actions(self) -> Iterator[Action]:
        for step in self.steps:
            yield from step.actions() if isinstance(step, Batch) else (step,)

    def located(self, absolute: str) -> str:
        """A path as commands in the build folder see it."""
        if absolute.startswith(self._build):
            return absolute[len(self._build) :]
        if absolute.startswith(self._root):
            return self._to_root + absolute[len(self._root) :]
        return self._to_root[:-1] if absolute == self._root[:-1] else absolute

    def absolute(self, located: str) -> str:
        return anchored(located, self.build_dir).absolute

    def maker_of(self, output: str) -> Declaration | None:
        return self._file_makers.get(output)

    def claim(self, output: str, maker: Declaration, key: str = "") -> None:
        """Refuse a file that something else makes too, or that another needs as a folder."""
        path, other = output, self._file_makers.get(output) or self._folder_makers.get(output)
        while not other and (path := path.rpartition("/")[0]) and path not in self._folder_makers:
            other = self._file_makers.get(path)
            if not other:
                self._folder_makers[path] = maker
        if other:
            advice = "give one of them another name or `output_name`"
            raise maker.error(f"`{maker}` and `{other}` would both make {path}", key, help=advice)
        self._file_makers[output] = maker
