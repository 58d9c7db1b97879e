"""Name the file that an executable or a library is linked into, and the symlinks to it."""

from __future__ import annotations

import os
import re
import sys
from itertools import pairwise

from recipe_build.model import specs
from recipe_build.plan.file_names import checked_name
from recipe_build.plan.linking.contents import link_order
from recipe_build.plan.model import OUTPUT, Action, Rule, Target
from recipe_build.plan.planning import Planning
from recipe_build.state import layout

_VERSION = re.compile(r"[0-9][\w.+-]{0,40}")


def claim_output(planning: Planning, target: Target) -> str:
    plan, spec = planning.plan, target.compiled
    key = "output_name" if "output_name" in spec.origin.stated else ""
    name = checked_name(spec.output_name, spec.at(key))
    if target.is_loaded and sys.platform == "darwin":
        problem = "recipe links shared libraries only as ELF files, which macOS doesn't use"
        raise spec.error(f"{problem}: make this one static", "linkage")
    if target.linkage == "module":
        names = [f"{layout.LIBRARIES}/{name}{_module_suffix(planning, target)}"]
    elif isinstance(spec, specs.Library):
        folder, slash, base = name.rpartition("/")
        stem = f"{layout.LIBRARIES}/{folder}{slash}lib{base}"
        names = [f"{stem}.a"] if spec.linkage == "static" else _shared_names(spec, stem)
    else:
        names = [f"{layout.PROGRAMS}/{name}"]
    for real, link in pairwise(names):
        rule = Rule("symlink", ("ln", "-sf", os.path.basename(real), OUTPUT))
        plan.steps.append(Action(rule, (link,), (real,)))
    target.symlinks = names[1:]
    for each in names:
        plan.claim(each, spec, key)
    return names[0]


def _module_suffix(planning: Planning, target: Target) -> str:
    packages = [each for each in link_order(planning, target) if isinstance(each, specs.Package)]
    suffixes = (planning.lookups.package(each).module_suffix for each in packages)
    return next(filter(None, suffixes), ".so")


def _shared_names(library: specs.Library, stem: str) -> list[str]:
    """A shared library's real file, then the symlinks that lead to it."""
    version, soversion = library.version or "", library.soversion or ""
    if version and not _VERSION.fullmatch(version):
        raise library.error('a library\'s version looks like "1.2.3"', "version")
    if soversion and not _VERSION.fullmatch(soversion):
        raise library.error('a library\'s soversion looks like "1.2"', "soversion")
    endings = dict.fromkeys([version, soversion or version.partition(".")[0]])
    return [*(f"{stem}.so.{each}" for each in endings if each), f"{stem}.so"]
