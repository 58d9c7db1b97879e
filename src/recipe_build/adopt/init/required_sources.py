"""Which sources of other projects a target can't link without."""

from collections.abc import Sequence

from recipe_build.adopt.init.scan import File, with_headers


def required_sources(sources: Sequence[File], candidates: Sequence[File]) -> list[File]:
    reach = {source: with_headers([source]) for source in candidates}
    chosen: list[File] = []
    while True:
        seen = set(with_headers([*sources, *chosen]))
        left = {source: files for source, files in reach.items() if source not in seen}
        # A file's name is surer than a function's, which any class may have.
        more = _by_header(left, seen) or _by_function(left, seen)
        if not more:
            return chosen
        chosen += more


def _by_header(candidates: dict[File, list[File]], seen: set[File]) -> list[File]:
    headers = {file for file in seen if file.bundle}
    return [source for source, files in candidates.items() if _own_headers(files) & headers]


def _own_headers(files: Sequence[File]) -> set[File]:
    return {h for file in files if file.language != "header" for h in file.own_headers()}


def _by_function(candidates: dict[File, list[File]], seen: set[File]) -> list[File]:
    """Those that define what is called. In C and C++, a header of theirs must declare it."""
    called = set[str]().union(*(file.words for file in seen))
    missing = called.difference(*(file.functions for file in seen))
    found = []
    for source, files in candidates.items():
        if source.language not in ("c", "fortran") and _own_headers(files):
            continue  # Names of methods would match by chance, and its header isn't in use.
        defined = set[str]().union(*(file.functions for file in files if file not in seen))
        headers = [file for file in files if file in seen and file.bundle == source.bundle]
        declared = set[str]().union(*(file.words for file in headers))
        if missing & defined & (defined if source.language == "fortran" else declared):
            found.append(source)
    return found
