import os
import shutil
import subprocess

import pytest

from support import REPOSITORY, tool


@pytest.fixture(scope="session")
def tree_sitter_folder(tmp_path_factory):
    """A copy of the tree-sitter grammar, built as the manual says, into parser/recipe.so."""
    folder = tmp_path_factory.mktemp("grammar") / "tree-sitter"
    shutil.copytree(REPOSITORY / "grammars/tree-sitter", folder)
    (folder / "parser").mkdir()
    for words in (["generate"], ["build", "-o", "parser/recipe.so"]):
        subprocess.run([tool("tree-sitter"), *words], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def all_recipes():
    found = []
    for folder, folders, names in os.walk(REPOSITORY):
        folders[:] = [f for f in folders if f[0] != "." and f not in ("build", "node_modules")]
        found += [os.path.join(folder, name) for name in names if name.endswith(".recipe")]
    assert len(found) >= 7
    return sorted(found)
