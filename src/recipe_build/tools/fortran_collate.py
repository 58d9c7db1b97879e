"""`fortran_collate PLAN`: choose the file of each module that a target's sources use.

The dyndep file that it writes tells Ninja, during the build, in which order to compile them.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from recipe_build.base.diagnostics import RecipeError, warn
from recipe_build.base.files import write_if_changed
from recipe_build.tools.depfile import resolved, write_depfile
from recipe_build.tools.fortran_libraries import Libraries, Provider, index_of, plan_of, register
from recipe_build.tools.fortran_records import (
    DYNDEP,
    INDEX,
    NEEDS,
    SCAN,
    Index,
    Needs,
    Scan,
    TargetPlan,
    link_modules,
    load,
    run_step,
    store,
)


class _Choice(NamedTuple):
    path: str | None  # None for a module of the compiler's, and for one that is missing.
    earlier: Sequence[str]  # The folders that the compiler tries first.
    is_built: bool


def collate(plan_file: str) -> None:
    plan = load(TargetPlan, plan_file)
    scans = [_as_compiled(load(Scan, each + SCAN), plan) for each in plan.objects]
    own = _own_modules(scans, plan.name)
    _remove_stale(plan.folder, own)
    chooser = _Chooser(plan, own)

    lines = ["ninja_dyndep_version = 1"]
    outside: dict[str, str] = {}
    imported: dict[str, None] = {}
    reread: dict[str, Sequence[str]] = {}
    for output, scan in zip(plan.objects, scans, strict=True):
        # A source that defines a module and then uses it reads the file too.
        choices = {name: chooser.choose(name, scan) for name in (*scan.requires, *scan.provides)}
        used = [choices[name] for name in scan.requires]
        built = [each.path for each in used if each.path and each.is_built]
        others = [each.path for each in used if each.path and not each.is_built]
        # Ninja misses an input that goes away or gets an older date, so the object depends on this.
        needs = Needs(
            {name: each.path for name, each in choices.items()},
            {name: each.earlier for name, each in choices.items()},
            {path: _digest(path) for path in (*others, *scan.includes)},
        )
        store(output + NEEDS, needs)
        made = _implicit([f"{plan.folder}/{name}" for name in scan.provides])
        read = _implicit([*built, *needs.digests])
        lines.append(f"build {_escaped([output])}{made}: dyndep{read}")
        outside |= needs.digests
        imported |= dict.fromkeys(path for path in built if os.path.dirname(path) != plan.folder)
        reread |= dict.fromkeys(scan.provides, built if plan.rereads_modules else ())

    if plan.links:  # No compile of the target runs meanwhile.
        modules = _with_reread(imported).items()
        link_modules(plan.links, {name: os.path.relpath(p, plan.links) for name, p in modules})
    if plan.is_library:
        register(plan, own)
    folders = [plan_of(number).folder for number in plan.uses]
    below = json.dumps([(folder, index_of(folder)) for folder in folders])
    store(f"{plan.folder}/{INDEX}", Index(reread, hashlib.sha256(below.encode()).hexdigest()))
    write_depfile(f"{plan.folder}/{DYNDEP}.d", outside)
    write_if_changed(f"{plan.folder}/{DYNDEP}", "\n".join(lines) + "\n")


class _Chooser:
    """Takes the first of: the target's own module, one that a library offers, one in an outside
    include folder, a private one, and one that lies about. Only the first two are beyond doubt.
    """

    def __init__(self, plan: TargetPlan, own: Collection[str]) -> None:
        self._plan, self._own = plan, own
        self._providers = functools.cache(Libraries(plan).providers)
        self._warn = functools.cache(warn)  # Each thing is said once.

    def choose(self, name: str, scan: Scan) -> _Choice:
        plan = self._plan
        first = [".", os.path.dirname(scan.source)]  # Before any `-I`.
        if name in self._own:
            return _Choice(f"{plan.folder}/{name}", first, True)
        providers = self._providers(name)
        if providers and not providers[0].is_private:
            return _Choice(providers[0].path, first, True)

        order = [*first, *filter(None, [plan.links]), *scan.folders]
        holders = (f for f in (*scan.folders, *first) if os.path.isfile(f"{f}/{name}"))
        folder = next(holders, None)
        path = folder and resolved(f"{folder}/{name}")
        is_outside = folder in scan.folders and folder not in plan.own_folders
        is_meant = is_outside or path in plan.declared
        if providers and not is_meant:
            self._warn_of_private(name, providers)
            return _Choice(providers[0].path, first, True)
        if not folder or not path:
            return _Choice(None, [*first, *scan.folders], False)
        if providers:
            self._warn(
                f"`{plan.name}` reads {os.path.abspath(path)}, and not the module of that name in "
                f"`{providers[0].library}`, which only a private use leads to"
            )
        elif not is_meant:
            self._warn(
                f"`{plan.name}` reads {os.path.abspath(path)}, which none of its sources and "
                "libraries makes; delete it if it is left over, or else name it in `inputs`"
            )
        return _Choice(path, order[: order.index(folder)], False)

    def _warn_of_private(self, name: str, providers: Sequence[Provider]) -> None:
        chosen, *others = (f"`{each.library}`" for each in providers)
        rivals = f" ({', '.join(others)} too)" if others else ""
        self._warn(
            f"`{self._plan.name}` reads the module `{_shown(name)}` of {chosen}, which only "
            f"another library's private use leads to{rivals}; add the one you mean to its `uses`"
        )


def _as_compiled(scan: Scan, plan: TargetPlan) -> Scan:
    """With the files that this compiler has for submodules. The scan names those of gfortran."""

    def renamed(file: str) -> str:
        ancestor, _, name = os.path.splitext(file)[0].partition("@")
        if name:
            return plan.submodule_file.format(ancestor=ancestor, name=name)
        return f"{ancestor}.mod" if plan.rereads_modules else file

    provides, requires = set(map(renamed, scan.provides)), set(map(renamed, scan.requires))
    return scan._replace(provides=sorted(provides), requires=sorted(requires - provides))


def _shown(name: str) -> str:
    return re.sub("[@.-]", ":", os.path.splitext(name)[0])


def _own_modules(scans: Sequence[Scan], target: str) -> Mapping[str, str]:
    sources: dict[str, str] = {}
    for scan in scans:
        for name in scan.provides:
            if sources.setdefault(name, scan.source) != scan.source:
                raise RecipeError(
                    f"`{target}` has two Fortran modules named `{_shown(name)}`: "
                    f"in {os.path.abspath(sources[name])} and {os.path.abspath(scan.source)}"
                )
    return sources


def _remove_stale(folder: str, provided: Iterable[str]) -> None:
    """A module that is no longer defined must not go on being found."""
    os.makedirs(folder, exist_ok=True)
    current = {os.path.splitext(name)[0] for name in provided}
    for name in os.listdir(folder):
        stem, suffix = os.path.splitext(name)
        if suffix in (".mod", ".smod") and stem not in current:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{folder}/{name}")


def _with_reread(modules: Iterable[str]) -> dict[str, str]:
    """These and all that a compiler reads for them, by name."""
    by_name: dict[str, str] = {}
    pending = list(modules)
    for path in pending:
        folder, name = os.path.split(path)
        if name not in by_name:
            by_name[name] = path
            pending += index_of(folder).modules[name]
    return by_name


@functools.cache
def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _implicit(paths: Sequence[str]) -> str:
    return f" | {_escaped(paths)}" if paths else ""


def _escaped(paths: Sequence[str]) -> str:
    # A dyndep file has no way to write `|`.
    return " ".join(re.sub(r"[$ :]", r"$\g<0>", path) for path in paths if "|" not in path)


if __name__ == "__main__":
    run_step(collate)
