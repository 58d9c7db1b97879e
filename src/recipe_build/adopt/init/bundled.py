"""Tell the copies of other projects in a folder from the project's own sources."""

import os
import re
from collections.abc import Collection

from recipe_build.base.files import text_or_empty

_SHELF = re.compile(  # A folder that holds only copies.
    r"(?i)(third|3rd)[_-]?party|extern(als?)?|vendor(ed)?|contrib|sub(project|module)s|_?deps|tpls?"
)
# A folder of the project's own tests may have such a name too, but not the framework's header.
_FRAMEWORK = re.compile(
    r"(?i)(unity|g(?:oogle)?(?:test|mock)|catch|doctest|cmocka|cmock|munit|cunit|acutest|greatest)"
    r"[-_.\d]*"
)
_USUAL = re.compile(r"(?i)(src|source|lib|include|app|test|example|tool|doc|bench(mark)?)s?")
_LICENCE = re.compile(r"(?i)((un)?licen[cs]e|copying)([-_][\w.-]+|\.(txt|md|rst|lesser))?$")
_SUBMODULE = re.compile(r"(?m)^\s*path\s*=\s*(.*\S)")


def bundles(root: str, sources: Collection[str], project: str) -> dict[str, str]:
    """For each source that is in a copy, the copy's folder. All paths are relative to `root`."""
    submodules = set(
        map(os.path.normpath, _SUBMODULE.findall(text_or_empty(f"{root}/.gitmodules")))
    )
    by_folder: dict[str, list[str]] = {}
    for path in sources:
        folder = path
        while folder := os.path.dirname(folder):
            by_folder.setdefault(folder, []).append(path)
    found: dict[str, str] = {}
    for folder, inside in sorted(by_folder.items(), key=lambda entry: -len(entry[0])):
        parent, name = os.path.split(folder)
        if _SHELF.fullmatch(name):
            found |= {path: folder for path in inside if os.path.dirname(path) == folder}
        elif (
            _SHELF.fullmatch(os.path.basename(parent))
            or folder in submodules
            or (name.lower() != project.lower() and _is_a_project(root, folder, inside))
        ):
            found |= dict.fromkeys(inside, folder)  # The outermost is the last to be tried.
    return found if len(found) < len(sources) else {}


def _is_a_project(root: str, folder: str, sources: Collection[str]) -> bool:
    place, name = os.path.join(root, folder), os.path.basename(folder)
    if framework := _FRAMEWORK.fullmatch(name):
        start = framework[1].lower().replace("google", "g")
        header = re.compile(rf"(?i){start}(_amalgamated|_all)?\.h(pp)?")
        if any(header.fullmatch(os.path.basename(path)) for path in sources):
            return True
    if os.path.exists(f"{place}/.git"):
        return True
    # The project's own licence may well be repeated in src/.
    return not _USUAL.fullmatch(name) and any(
        _LICENCE.match(file) for below in ("", "doc", "docs") for file in _names(f"{place}/{below}")
    )


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
