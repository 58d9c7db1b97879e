"""Sort a target's `sources`: what to compile and as which language, and what only to link."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import groupby

from recipe_build.base.diagnostics import RecipeError
from recipe_build.language.declarations import Declaration
from recipe_build.model.values import Path, anchored
from recipe_build.plan.compiling.settings import WITH_SETTINGS, nearest
from recipe_build.plan.context import Context
from recipe_build.plan.model import Sources
from recipe_build.plan.requirements import GENERATORS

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
    context: Context, target: Declaration, layers: Sequence[Declaration]
) -> tuple[list[Sources], list[str]]:
    """The sources to compile, in their order, and the absolute paths of those to link."""
    files = _files(context, target)
    compiled: list[Sources] = []
    linked: list[str] = []
    unmatched = set(target.source_blocks)

    def likeness(path: str) -> tuple[str | None, bool, tuple[Declaration, ...]]:
        generated = files[path] is None
        blocks = target.source_blocks and tuple(
            block for block in target.source_blocks[::-1] if _names(block, path, generated)
        )
        return LANGUAGE_OF.get(path[path.rfind(".") :]), generated, blocks

    for (natural, generated, blocks), run in groupby(files, likeness):
        paths = list(run)
        unmatched.difference_update(blocks)
        is_passed_over = natural == "header" or (natural is None and generated)
        if natural == "link":
            linked += paths
        elif not is_passed_over or nearest(blocks, "language")[0]:
            language = _language(natural, target, blocks, layers)
            if language is None:
                raise _no_language(target, paths[0], files[paths[0]])
            compiled.append(Sources(language, language != natural, blocks, paths))
    for block in unmatched:
        raise block.error(f"`{block.name}` is not among the sources of `{target}`")
    return compiled, linked


def _language(
    natural: str | None,
    target: Declaration,
    blocks: Sequence[Declaration],
    layers: Sequence[Declaration],
) -> str | None:
    stated: str | None = nearest((*blocks, target), "language")[0]
    if stated or not layers:
        return stated or natural
    kinds = {layer.attributes.get("kind") for layer in layers if layer.kind == "device"}
    language = natural
    if natural == "cxx":
        inherited = nearest((b for b in layers if b.kind in WITH_SETTINGS), "language")[0]
        language = inherited or ("sycl" if "sycl" in kinds else natural)  # SYCL has no suffix.
    if language == "cuda" and not blocks and "hip" in kinds and "cuda" not in kinds:
        return "hip"  # One `.cu` file often serves both.
    return language


def _no_language(target: Declaration, path: str, file: Path | None) -> RecipeError:
    if os.path.isdir(path):
        pattern = os.path.normpath(f"{os.path.relpath(path, target.folder)}/*.cpp")
        advice = f'list its files, as in glob("{pattern}")'
        return target.error("a source is a file, but this is a folder", "sources", file, advice)
    name = os.path.basename(path)
    advice = f'say which it is: source "{name}" {{ language = "cxx" }}'
    return target.error(f"can't tell the language of {name}", "sources", file, advice)


def generators_of(context: Context, target: Declaration) -> list[Declaration]:
    """The commands and configures whose files are among a target's own sources."""
    requirements = context.requirements
    if not any(need.kind in GENERATORS for need in context.mentioned(target)):
        return []
    listed = [
        requirements.resolve(s) for s in target.attributes.get("sources", ()) if type(s) is not Path
    ]
    used = [*listed, *requirements.uses(target), *requirements.uses(target.public)]
    return [each for each in dict.fromkeys(used) if each.kind in GENERATORS]


def _files(context: Context, target: Declaration) -> dict[str, Path | None]:
    """Each source's path and, unless it is generated, the value that named it."""
    sources = target.attributes.get("sources", ())
    context.check_paths([each for each in sources if type(each) is Path], target, "sources")
    files: dict[str, Path | None] = {}
    for source in sources:
        if type(source) is Path:
            files[source.absolute] = source
            continue
        maker = context.requirements.resolve(source)
        if maker.kind not in GENERATORS and maker.attributes.get("linkage") != "object":
            raise target.error(f"`{maker}` is not a source", "sources", source, "put it in `uses`")
        files |= dict.fromkeys(context.absolute_words(source, target, "sources"))
    for used in (*context.requirements.uses(target), *context.requirements.uses(target.public)):
        if used.kind in GENERATORS:
            files |= dict.fromkeys(context.absolute_words(used, target, "sources"))
    return files


def _names(block: Declaration, path: str, generated: bool) -> bool:
    written = anchored(block.name, block.folder).absolute
    return path == written or (generated and path.endswith(f"/{block.name}"))
