"""Name the file that an executable or a library is linked into, and the symlinks to it."""

from __future__ import annotations

import os
import re
import sys
from itertools import pairwise

from recipe_build.plan.context import checked_name
from recipe_build.plan.model import OUTPUT, Action, Graph, Rule, Target


def claim_output(graph: Graph, target: Target) -> str:
    declaration = target.declaration
    key = "output_name" if "output_name" in declaration.attributes else ""
    name = checked_name(declaration.attributes.get(key, declaration.name), declaration, key)
    if target.linkage is None:
        names = [f"bin/{name}"]
    else:
        folder, slash, base = name.rpartition("/")
        stem = f"lib/{folder}{slash}lib{base}"
        names = [f"{stem}.a"] if target.linkage == "static" else _add_symlinks(graph, target, stem)
    for each in names:
        graph.claim(each, declaration, key)
    return names[0]


def _add_symlinks(graph: Graph, library: Target, stem: str) -> list[str]:
    """A shared library's real file, then the symlinks that lead to it."""
    declaration, names = library.declaration, [f"{stem}.so"]
    if sys.platform == "darwin":
        problem = "recipe links shared libraries only as ELF files, which macOS doesn't use"
        raise declaration.error(f"{problem}: make this one static", "linkage")
    if version := declaration.attributes.get("version"):
        if not re.fullmatch(r"[0-9][\w.+-]{0,40}", version):
            raise declaration.error('a library\'s version looks like "1.2.3"', "version")
        versions = dict.fromkeys([version, version.partition(".")[0]])
        names = [*(f"{stem}.so.{each}" for each in versions), *names]
    for real, link in pairwise(names):
        rule = Rule("symlink", ("ln", "-sf", os.path.basename(real), OUTPUT))
        graph.steps.append(Action(rule, (link,), (real,)))
    library.symlinks = names[1:]
    return names
