"""The Fortran modules that CMake's targets write and read."""

import os
import re

from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.properties import Properties
from recipe_build.base.files import text_or_empty
from recipe_build.tools.fortran_source import FIXED_SUFFIXES, Contents, Dialect

_MAY_NAME_A_MODULE = re.compile(r"(?im)^[ \t]*(use|(sub)?module)\b")


def module_folders(model: CMakeModel, properties: Properties) -> dict[str, str]:
    """Where each library's are written."""
    folders = {}
    for name, target in model.targets.items():
        if "Fortran" in model.languages_of(name) and target["type"] != "EXECUTABLE":
            chosen = properties.of(name).get("Fortran_MODULE_DIRECTORY", "")
            folders[name] = model.in_build(os.path.join(target["paths"]["build"], chosen))
    return folders


def module_contents(model: CMakeModel, name: str) -> Contents:
    """Those of a target's sources, in every branch of the preprocessor."""
    target, contents = model.targets.get(name, {}), Contents()
    for group in target.get("compileGroups", ()):
        for index in group["sourceIndexes"] if group["language"] == "Fortran" else ():
            path = model.in_source(target["sources"][index]["path"])
            if _MAY_NAME_A_MODULE.search(text := text_or_empty(path)):
                is_fixed = path.lower().endswith(FIXED_SUFFIXES)
                list(contents.read(text, Dialect(is_fixed, line_length=None)))
    return contents
