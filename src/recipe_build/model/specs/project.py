"""How a project presents itself: its name, its options, and what it installs."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Annotated

import attrs

from recipe_build.model import attribute_types as t
from recipe_build.model.specs.base import NO_ITEMS, Attribute, File, Items, Reference, Spec
from recipe_build.model.values import Value

A = Attribute
_OPTION_TYPE = t.one_of("bool", "int", "string", "path", "list", "proc_map")


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Header(Spec):
    keyword = "project"

    version: Annotated[str | None, A(t.LINE, "The project's version")] = None
    recipe: Annotated[str | None, A(t.REQUIREMENT, "The versions of recipe that it needs")] = None


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Option(Spec):
    keyword = "option"

    default: Annotated[Value, A(t.ANY, "The value when no `-D` sets it")] = None
    type: Annotated[
        str | None, A(_OPTION_TYPE, "How `-D` text is read", "the type of `default`")
    ] = None
    choices: Annotated[Items[Value] | None, A(t.VALUES, "The values allowed")] = None
    help: Annotated[str | None, A(t.TEXT, "One line for `recipe options`")] = None


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Install(Spec):
    keyword = "install"

    files: Annotated[Items[File], A(t.FILES, "Files, folders and targets")]
    to: Annotated[str, A(t.TEXT, "The folder, relative to the prefix")]
    from_: Annotated[File | None, A(t.FILE, "Keep the layout below this folder")] = None


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Export(Spec):
    keyword = "export"

    targets: Annotated[Items[Reference], A(t.USES, "The targets")]
    namespace: Annotated[
        str | None, A(t.NAMESPACE, "The namespace of its targets in CMake", "its name")
    ] = None
    variables: Annotated[
        Mapping[str, bool | str | Sequence[str]],
        A(t.EXPORTED_VARIABLES, "Variables for its CMake and pkg-config users"),
    ] = MappingProxyType({})
    features: Annotated[
        Mapping[str, Sequence[str]], A(t.FEATURES, "What it was built with, for its users to check")
    ] = MappingProxyType({})
    cmake_files: Annotated[Items[File], A(t.FILES, "Helpers that its CMake package includes")] = (
        NO_ITEMS
    )
