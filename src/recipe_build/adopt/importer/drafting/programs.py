"""Declare the programs from outside the project that commands and tests run."""

import os
import re
import shutil

from recipe_build.adopt.importer.draft import RecipeDraft, Setting
from recipe_build.adopt.quoting import quoted


def need_program(recipe: RecipeDraft, word: str) -> str:
    """With its folder only if that takes saying. One that is missing here is optional."""
    if "::" in word:  # An imported program, such as Python3::Interpreter.
        word = "python3" if word.endswith("::Interpreter") else word.rpartition("::")[2]
    name = re.sub(r"^(python3)\.\d+$", r"\1", os.path.basename(word))
    settings: dict[str, Setting] = {} if shutil.which(word) else {"required": "false"}
    if os.path.isabs(word) and os.path.isfile(word) and not shutil.which(name):
        settings["hints"] = [quoted(os.path.dirname(word))]
    return recipe.need("program", name, **settings)


def drives_cmake(words: list[str], recipe: RecipeDraft) -> bool:
    """Whether a command works on CMake's own build, which a recipe's doesn't have."""
    program = os.path.basename(words[0]) if words else ""
    if program in ("make", "gmake", "ninja"):
        return not any(map(recipe.is_source, words[1:]))
    if program == "ctest":
        return "--build-and-test" not in words
    scripts = any(re.search(r"cmake_(un)?install\.cmake$", word) for word in words)
    folders = words[2:3] if words[1:2] in (["--build"], ["--install"]) else []
    own = any(folder in (".", "..") or recipe.is_cmakes(folder) for folder in folders)
    return program == "cpack" or (program == "cmake" and (scripts or own))
