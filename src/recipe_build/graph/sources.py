"""Sort a target's `sources`: what to compile and as which language, and what only to link."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recipe_build.graph.context import Context
from recipe_build.graph.requirements import GENERATORS
from recipe_build.graph.settings import WITH_SETTINGS, nearest
from recipe_build.language.declarations import Declaration
from recipe_build.language.values import Path, anchored

_SUFFIXES = {
    "c": ".c .S .s",
    "cxx": ".cpp .cc .cxx .C .c++ .CPP",
    "cuda": ".cu",
    "hip": ".hip",
    "fortran": ".f .for .ftn .f77 .f90 .f95 .f03 .f08 .F .FOR .F77 .F90 .F95 .F03 .F08 .fpp",
    "header": ".h .hh .hpp .hxx .h++ .H .cuh .inc .inl .ipp .tpp .tcc .txx .def .fh .mod",
    "link": ".o .a .so",
}
LANGUAGE_OF = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


class SourceFile(NamedTuple):
    path: str  # Absolute.
    language: str
    forced: bool  # Its suffix is not that of its language.
    blocks: tuple[Declaration, ...]  # Its `source` blocks, nearest first.


def sort_sources(
    context: Context, target: Declaration, layers: Sequence[Declaration]
) -> tuple[list[SourceFile], list[str]]:
    """The sources to compile, and the absolute paths of those to link."""
    own = target.attributes.get("language")
    inherited = nearest((b for b in layers if b.kind in WITH_SETTINGS), "language")[0]
    kinds = {layer.attributes.get("kind") for layer in layers if layer.kind == "device"}
    inherited = inherited or ("sycl" in kinds and "sycl")  # It has no suffix of its own.
    compiled, linked = [], []
    unmatched = set(target.source_blocks)
    for path, file in dict(_files(context, target)).items():
        natural = LANGUAGE_OF.get(path[path.rfind(".") :])
        blocks: tuple[Declaration, ...] = ()
        language = own
        if target.source_blocks:
            blocks = tuple(b for b in target.source_blocks[::-1] if _names(b, path, file is None))
            unmatched.difference_update(blocks)
            language = nearest(blocks, "language")[0]
        if natural == "link":
            linked.append(path)
            continue
        if (natural == "header" or (natural is None and file is None)) and not (
            blocks and language
        ):
            continue
        language = language or own or (natural == "cxx" and inherited) or natural
        if language is None and os.path.isdir(path):
            pattern = os.path.normpath(f"{os.path.relpath(path, target.folder)}/*.cpp")
            advice = f'list its files, as in glob("{pattern}")'
            raise target.error("a source is a file, but this is a folder", "sources", file, advice)
        if language is None:
            advice = f'say which it is: source "{os.path.basename(path)}" {{ language = "cxx" }}'
            message = f"can't tell the language of {os.path.basename(path)}"
            raise target.error(message, "sources", file, advice)
        if language == "cuda" and not own and not blocks and "hip" in kinds and "cuda" not in kinds:
            language = "hip"  # One `.cu` file often serves both.
        compiled.append(SourceFile(path, language, language != natural, blocks))
    for block in unmatched:
        raise block.error(f"`{block.name}` is not among the sources of `{target}`")
    return compiled, linked


def generators_of(context: Context, target: Declaration) -> list[Declaration]:
    """The commands and configures whose files are among a target's own sources."""
    requirements = context.requirements
    listed = [
        requirements.resolve(s) for s in target.attributes.get("sources", ()) if type(s) is not Path
    ]
    used = [*listed, *requirements.uses(target), *requirements.uses(target.public)]
    return [each for each in dict.fromkeys(used) if each.kind in GENERATORS]


def _files(context: Context, target: Declaration) -> Iterator[tuple[str, Path | None]]:
    """Each source's path and, unless it is generated, the value that named it."""
    for source in target.attributes.get("sources", ()):
        if type(source) is Path:
            context.check_path(source, target, "sources")
            yield source.absolute, source
            continue
        maker = context.requirements.resolve(source)
        if maker.kind not in GENERATORS and maker.attributes.get("linkage") != "object":
            raise target.error(f"`{maker}` is not a source", "sources", source, "put it in `uses`")
        yield from ((path, None) for path in context.absolute_words(maker, target, "sources"))
    for generator in generators_of(context, target):
        yield from ((path, None) for path in context.absolute_words(generator, target, "sources"))


def _names(block: Declaration, path: str, generated: bool) -> bool:
    written = anchored(block.name, block.folder).absolute
    return path == written or (generated and path.endswith(f"/{block.name}"))
