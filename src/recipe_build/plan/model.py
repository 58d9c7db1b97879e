"""The build plan: targets, and the actions that make their files.

Paths are as commands see them: relative to the build folder, or absolute.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

import attrs

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within
from recipe_build.graph.project_graph import Layer
from recipe_build.host.model import Compiler, CompileSettings, Subbuild
from recipe_build.model import specs
from recipe_build.model.project import Project
from recipe_build.model.values import anchored
from recipe_build.state import layout
from recipe_build.state.manifest import Mpi
from recipe_build.tools.hidden_reads import Recompile

# In a rule's words, these stand for an action's inputs and for its one output. No user's text can
# hold a NUL.
INPUTS = "\0in"
OUTPUT = "\0out"

Linkage = Literal["static", "shared", "object", "module", "headers"]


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
    alone: bool = False  # It has the terminal, and no other such command runs meanwhile.
    searches_as: tuple[str, ...] = ()  # Another command's words, in whose include folders it looks.
    has_terminal: bool = False  # Its output shows as it comes, and no other such runs beside it.


def with_variables(settings: Sequence[str]) -> tuple[str, ...]:
    """The start of a command that gets these `NAME=value`, so that a change runs it again."""
    return ("env", *settings) if settings else ()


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
    blocks: tuple[specs.Source, ...]  # Their `source` blocks, nearest first.
    paths: list[str]  # Absolute.


@attrs.frozen(eq=False)
class Compilation:
    """One way to compile, shared by all targets that ask for the same command."""

    compiler: Compiler
    settings: CompileSettings
    force_language: bool
    rule: Rule
    folder: str
    implicit: tuple[str, ...]
    order_only: tuple[str, ...]
    objects: dict[str, str]  # By the source's absolute path.

    @property
    def is_on_host(self) -> bool:
        return self.compiler.language in ("c", "cxx", "fortran")

    @property
    def host_flags(self) -> tuple[str, ...]:
        return (*self.settings.flags, *(self.settings.language_flags if self.is_on_host else ()))

    @functools.cached_property
    def parallel_flags(self) -> list[tuple[str, ...]]:
        """Those that its compiler also needs when it links."""
        return self.compiler.parallel_flags(self.host_flags) if self.is_on_host else []


@attrs.define(eq=False)
class Target:
    """An executable, library, command or configure, as far as it is planned."""

    spec: specs.Target
    profile: specs.Profile
    disabled: str | None = None  # The reason.
    linkage: Linkage | None = None  # A library's.
    files: Sequence[str] = ()  # What it stands for. A shared library's is the real file.
    symlinks: Sequence[str] = ()  # Its soname, then the name that linkers use.
    layers: Sequence[Layer] = ()  # What its `uses` give to its compiles.
    sources: Sequence[tuple[Sources, Compilation]] = ()
    compilations: Sequence[Compilation] = ()
    objects: Sequence[str] = ()  # Its own.
    link_inputs: Sequence[str] = ()  # Objects and archives that are among its sources.
    shared_libraries: frozenset[str] = frozenset()  # The project's, loaded when it runs.
    named_files: Sequence[str] = ()  # Of the programs that it uses, or its configured files name.
    run_inputs: frozenset[str] = frozenset()  # Other paths that it may open when it runs. Absolute.
    hardware: frozenset[str] = frozenset()
    sanitizers: frozenset[str] = frozenset()  # As in `Test.sanitizers`, with its libraries'.
    mpi: specs.Package | None = None
    module_folder: str | None = None  # Holds its Fortran modules, if it has Fortran.

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def compiled(self) -> specs.Compiled:
        """Its spec, where it is known to be an executable or a library."""
        assert isinstance(self.spec, specs.Compiled)
        return self.spec

    @property
    def is_loaded(self) -> bool:
        """Whether it is a library that is linked by itself, and loaded when its users run."""
        return self.linkage in ("shared", "module")

    @property
    def is_whole(self) -> bool:
        """Whether its users link all of its file."""
        has_file = self.linkage in ("static", "shared")
        return has_file and isinstance(self.spec, specs.Library) and self.spec.whole_archive

    @property
    def goals(self) -> Sequence[str]:
        """What to ask Ninja for."""
        if isinstance(self.spec, specs.Command) and self.spec.is_task:
            return (layout.task_goal(self.name),)
        return self.symlinks[-1:] or self.files

    @property
    def by_default(self) -> bool:
        return not isinstance(self.spec, specs.Configure) and self.spec.by_default


class InstalledTree(Protocol):
    @property
    def source(self) -> str: ...

    def takes(self, path: str) -> bool: ...


class BuildPlan:
    def __init__(self, project: Project, build_dir: str) -> None:
        self.project = project
        self.build_dir = build_dir
        self.targets: dict[str, Target] = {}
        self.steps: list[Action | Batch] = []
        self.written_files: dict[str, str] = {}  # Text that generation puts in the build folder.
        self.recompiles: dict[str, Recompile] = {}  # By the folder of their objects.
        self.subbuilds: dict[str, Subbuild] = {}  # Those that it uses, by their build folders.
        self.loaded_copies: dict[str, str] = {}  # Their shared libraries, by their place in `lib/`.
        self.installed_trees: Sequence[InstalledTree] = ()  # What the install for tests searches.
        self.mpis: dict[str, Mpi] = {}
        self.notices: list[str] = []
        # Mistakes that stop a build but not a listing, such as a source that isn't there.
        self.unbuildable: list[RecipeError] = []
        self.for_old_ninja: RecipeError | None = None  # A warning that a new one doesn't need.
        self._file_makers: dict[str, specs.Spec] = {}
        self._folder_makers: dict[str, specs.Spec] = {}
        # Relative paths keep the project's own path, however odd, out of commands and depfiles.
        inside = is_within(build_dir, project.root)
        self._root = f"{project.root}/" if inside else "\0"
        self._to_root = f"{os.path.relpath(project.root, build_dir)}/"
        self._build = f"{build_dir}/"

    @property
    def actions(self) -> Iterator[Action]:
        for step in self.steps:
            yield from step.actions() if isinstance(step, Batch) else (step,)

    @property
    def outputs(self) -> Iterator[str]:
        for step in self.steps:
            yield from step.outputs
            yield from () if isinstance(step, Batch) else step.implicit_outputs

    def located(self, absolute: str) -> str:
        """A path as commands in the build folder see it."""
        if absolute.startswith(self._build):
            return absolute[len(self._build) :]
        if absolute.startswith(self._root):
            return self._to_root + absolute[len(self._root) :]
        return self._to_root[:-1] if absolute == self._root[:-1] else absolute

    def absolute(self, located: str) -> str:
        return anchored(located, self.build_dir).absolute

    def maker_of(self, output: str) -> specs.Spec | None:
        return self._file_makers.get(output)

    def claim(self, output: str, maker: specs.Spec, key: str = "") -> None:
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
