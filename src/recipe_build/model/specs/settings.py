"""The attributes of compiles and links, and the blocks that hold only those."""

from typing import Annotated

import attrs

from recipe_build.model import attribute_types as t
from recipe_build.model.specs.base import (
    NO_ITEMS,
    Argument,
    Attribute,
    AttributeGroup,
    File,
    Items,
    Spec,
    Uses,
)

LANGUAGES = ("c", "cxx", "cuda", "hip", "sycl", "fortran")
LANGUAGE = t.one_of(*LANGUAGES)

A = Attribute
Words = Items[Argument]


@attrs.frozen(repr=False, kw_only=True)
class CompileAttributes(AttributeGroup):
    """Lists add up over all blocks that apply. Of the rest, the nearest that isn't None counts."""

    includes: Annotated[Items[File], A(t.FILES, "Include folders")] = NO_ITEMS
    defines: Annotated[Items[str], A(t.DEFINES, 'Macros, as "NAME" or "NAME=value"')] = NO_ITEMS
    flags: Annotated[
        Words, A(t.ARGUMENTS, "Flags for all C-family languages; for the host compiler under nvcc")
    ] = NO_ITEMS
    c_flags: Annotated[Words, A(t.ARGUMENTS, "Flags for C")] = NO_ITEMS
    cxx_flags: Annotated[Words, A(t.ARGUMENTS, "Flags for C++")] = NO_ITEMS
    cuda_flags: Annotated[Words, A(t.ARGUMENTS, "Flags for CUDA")] = NO_ITEMS
    hip_flags: Annotated[Words, A(t.ARGUMENTS, "Flags for HIP")] = NO_ITEMS
    sycl_flags: Annotated[Words, A(t.ARGUMENTS, "Flags for SYCL")] = NO_ITEMS
    fortran_flags: Annotated[Words, A(t.ARGUMENTS, "Flags for Fortran")] = NO_ITEMS
    inputs: Annotated[Items[File], A(t.FILES, "More files whose change compiles again")] = NO_ITEMS
    c_std: Annotated[
        int | None, A(t.one_of("89", "90", "99", "11", "17", "23", store=int), "The C standard")
    ] = None
    cxx_std: Annotated[
        int | None,
        A(
            t.one_of("98", "11", "14", "17", "20", "23", "26", store=int),
            "The C++ standard, also for CUDA, HIP and SYCL",
        ),
    ] = None
    extensions: Annotated[
        bool | None, A(t.BOOLEAN, "Allow GNU extensions to the standard", "false")
    ] = None
    language: Annotated[str | None, A(LANGUAGE, "The sources' language", "by suffix")] = None
    separable: Annotated[bool | None, A(t.BOOLEAN, "Make relocatable device code", "false")] = None
    compiler_launcher: Annotated[
        Words | None, A(t.ARGUMENTS, "A command put before the compiler", "ccache, if found")
    ] = None

    def flags_for(self, language: str) -> Words:
        return {
            "c": self.c_flags,
            "cxx": self.cxx_flags,
            "cuda": self.cuda_flags,
            "hip": self.hip_flags,
            "sycl": self.sycl_flags,
            "fortran": self.fortran_flags,
        }[language]

    def standard_for(self, language: str) -> int | None:
        return self.c_std if language == "c" else self.cxx_std


@attrs.frozen(repr=False, kw_only=True)
class LinkAttributes(AttributeGroup):
    uses: Uses = NO_ITEMS
    libs: Annotated[
        Items[str | File], A(t.LIBRARIES, 'Libraries to link, by name ("m") or by path')
    ] = NO_ITEMS
    link_flags: Annotated[Words, A(t.ARGUMENTS, "Flags for the link")] = NO_ITEMS
    linker_launcher: Annotated[Words | None, A(t.ARGUMENTS, "A command put before the linker")] = (
        None
    )


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Public(Spec):
    """It has the name of its target."""

    keyword = "public"

    compile: CompileAttributes = CompileAttributes()
    link: LinkAttributes = LinkAttributes()

    @property
    def only_passes_on(self) -> bool:
        """Whether it sets nothing but `uses`."""
        return self.compile == CompileAttributes() and self.link == LinkAttributes(
            uses=self.link.uses
        )


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Source(Spec):
    """It has the name of its file."""

    keyword = "source"

    compile: CompileAttributes = CompileAttributes()


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Profile(Spec):
    keyword = "profile"

    compile: CompileAttributes = CompileAttributes()
    link: LinkAttributes = LinkAttributes()
