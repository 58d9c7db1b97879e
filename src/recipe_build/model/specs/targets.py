"""What a project builds."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Literal

import attrs

from recipe_build.model import attribute_types as t
from recipe_build.model.specs.base import (
    ITS_NAME,
    NO_ITEMS,
    Argument,
    Attribute,
    Environment,
    File,
    Items,
    Skip,
    Spec,
)
from recipe_build.model.specs.settings import CompileAttributes, LinkAttributes, Public, Source
from recipe_build.model.values import Spliced, TargetName

A = Attribute
Substitute = Argument | list[Argument] | bool | None


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Compiled(Spec):
    sources: Annotated[Items[File], A(t.FILES, "Source files, and commands that generate some")] = (
        NO_ITEMS
    )
    compile: CompileAttributes = CompileAttributes()
    link: LinkAttributes = LinkAttributes()
    profile: Annotated[
        str | None, A(t.TEXT, "The profile for its own sources", "the chosen one")
    ] = None
    output_name: Annotated[str, A(t.TEXT, "The file's name, without `lib` or a suffix")] = ITS_NAME
    by_default: Annotated[bool, A(t.BOOLEAN, "Whether a plain `recipe build` builds it")] = True
    install: Annotated[bool, A(t.BOOLEAN, "Whether `recipe install` installs it")] = False
    skip: Skip = None

    public: Public | None = None
    source_blocks: tuple[Source, ...] = ()


class Executable(Compiled):
    __slots__ = ()
    keyword = "executable"


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Library(Compiled):
    keyword = "library"

    linkage: Annotated[
        Literal["static", "shared", "object", "module"],
        A(t.one_of("static", "shared", "object", "module"), "How it is linked"),
    ] = "static"
    version: Annotated[
        str | None, A(t.TEXT, "A shared library's version, which ends its file's name")
    ] = None
    soversion: Annotated[
        str | None, A(t.TEXT, "What ends its soname", "the first number of `version`")
    ] = None
    whole_archive: Annotated[
        bool, A(t.BOOLEAN, "Its users link all of it, even what they don't refer to")
    ] = False
    module_dir: Annotated[
        str, A(t.TEXT, "Where its Fortran modules are installed, below the prefix")
    ] = "include"

    @property
    def states_linkage(self) -> bool:
        return "linkage" in self.origin.stated


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Command(Spec):
    keyword = "command"

    run: Annotated[Items[Argument], A(t.ARGUMENTS, "A target, program or path, then arguments")]
    inputs: Annotated[Items[File], A(t.FILES, "Files that it reads, besides those in `run`")] = (
        NO_ITEMS
    )
    outputs: Annotated[
        Items[str], A(t.TEXTS, "Files that it writes, relative to its folder", "none: it is a task")
    ] = NO_ITEMS
    depfile: Annotated[
        str | None, A(t.TEXT, "A file in which it lists more inputs, in gcc's form")
    ] = None
    capture: Annotated[bool, A(t.BOOLEAN, "Write its stdout to the first output")] = False
    env: Environment = MappingProxyType({})
    by_default: Annotated[bool, A(t.BOOLEAN, "Whether a plain `recipe build` runs it")] = False

    @property
    def program(self) -> File | Spliced | None:
        return program_of(self.run[0]) if self.run else None

    @property
    def is_task(self) -> bool:
        """An empty list is a mistake, such as a `glob` that matched nothing."""
        return "outputs" not in self.origin.stated and not self.origin.unsure


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Configure(Spec):
    keyword = "configure"

    input: Annotated[File, A(t.FILE, "The template")]
    output: Annotated[
        str | None, A(t.TEXT, "The file to write", "the input's name without `.in`")
    ] = None
    values: Annotated[Mapping[str, Substitute], A(t.SUBSTITUTES, "The values by name")] = (
        MappingProxyType({})
    )


Generator = Command | Configure
Target = Compiled | Command | Configure


def program_of(first_word: Argument) -> File | Spliced:
    """At the start of `run`, a string names a target."""
    return TargetName(first_word) if isinstance(first_word, str) else first_word
