"""Sort a target's `sources`: what to compile and as which language, and what only to link."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import groupby

from recipe_build.base.diagnostics import RecipeError
from recipe_build.configure.settings import LinkBlock, nearest
from recipe_build.graph.project_graph import ALL_USES, Layer
from recipe_build.model import specs
from recipe_build.model.values import Path, anchored
from recipe_build.plan.model import Sources
from recipe_build.plan.planning import Planning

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


def sort_sources(
    planning: Planning, target: specs.Compiled, layers: Sequence[Layer]
) -> tuple[list[Sources], list[str]]:
    """The sources to compile, in their order, and the absolute paths of those to link."""
    files = _files(planning, target)
    compiled: list[Sources] = []
    linked: list[str] = []
    unmatched = dict.fromkeys(target.source_blocks)

    def treatment(path: str) -> tuple[str | None, bool, tuple[specs.Source, ...]]:
        generated = files[path] is None
        blocks = target.source_blocks and tuple(
            block for block in target.source_blocks[::-1] if _names(block, path, generated)
        )
        return LANGUAGE_OF.get(path[path.rfind(".") :]), generated, blocks

    for (natural, generated, blocks), run in groupby(files, treatment):
        paths = list(run)
        for block in blocks:
            unmatched.pop(block, None)
        is_passed_over = natural == "header" or (natural is None and generated)
        if natural == "link":
            linked += paths
        elif not is_passed_over or any(block.compile.language for block in blocks):
            language = _language(natural, target, blocks, layers)
            if language is None:
                raise _no_language(target, paths[0], files[paths[0]])
            compiled.append(Sources(language, language != natural, blocks, paths))
    for block in unmatched:
        raise block.error(f"`{block.name}` is not among the sources of `{target}`")
    return compiled, linked


def _language(
    natural: str | None,
    target: specs.Compiled,
    blocks: Sequence[specs.Source],
    layers: Sequence[Layer],
) -> str | None:
    stated = nearest(block.compile.language for block in blocks) or target.compile.language
    if stated or not layers:
        return stated or natural
    kinds = {layer.kind for layer in layers if isinstance(layer, specs.Device)}
    language = natural
    if natural == "cxx":
        inherited = nearest(b.compile.language for b in layers if isinstance(b, LinkBlock))
        language = inherited or ("sycl" if "sycl" in kinds else natural)  # SYCL has no suffix.
    if language == "cuda" and not blocks and "hip" in kinds and "cuda" not in kinds:
        return "hip"  # One `.cu` file often serves both.
    return language


def _no_language(target: specs.Compiled, path: str, file: Path | None) -> RecipeError:
    if os.path.isdir(path):
        pattern = os.path.normpath(f"{os.path.relpath(path, target.origin.folder)}/*.cpp")
        advice = f'list its files, as in glob("{pattern}")'
        return target.error("a source is a file, but this is a folder", "sources", file, advice)
    name = os.path.basename(path)
    advice = f'say which it is: source "{name}" {{ language = "cxx" }}'
    return target.error(f"can't tell the language of {name}", "sources", file, advice)


def _files(planning: Planning, target: specs.Compiled) -> dict[str, Path | None]:
    """Each source's path and, unless it is generated, the value that named it."""
    files: dict[str, Path | None] = {}
    place = target.at("sources")
    for source in target.sources:
        if isinstance(source, Path):
            planning.check_path(source, place)
            files[source.absolute] = source
            continue
        maker = planning.project.resolve(source)
        is_objects = isinstance(maker, specs.Library) and maker.linkage == "object"
        if not is_objects and not isinstance(maker, specs.Generator):
            raise place.error(f"`{maker}` is not a source", source, "put it in `uses`")
        files |= dict.fromkeys(planning.absolute_words(source, place))
    for used in planning.graph.direct(target, *ALL_USES):
        if isinstance(used, specs.Generator):
            files |= dict.fromkeys(planning.absolute_words(used.origin, place))
    return files


def _names(block: specs.Source, path: str, generated: bool) -> bool:
    written = anchored(block.name, block.origin.folder).absolute
    return path == written or (generated and path.endswith(f"/{block.name}"))
