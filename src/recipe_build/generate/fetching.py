"""Download the packages of a recipe, and theirs in turn, without asking the machine anything."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator

from attrs import evolve

from recipe_build.base.inputs import Inputs
from recipe_build.dependencies.downloads import fetch
from recipe_build.dependencies.recipes import typed_options
from recipe_build.language.declarations import Evaluation
from recipe_build.language.evaluator import evaluate
from recipe_build.language.frames import Request
from recipe_build.language.questions import UnknownHost
from recipe_build.language.schema import FILE_NAME
from recipe_build.model import specs
from recipe_build.model.configuration import Configuration, Setting
from recipe_build.syntax.loader import Loader


def fetch_all(
    its: Configuration, outer_names: Collection[str] = (), above: Collection[str] = ()
) -> Iterator[tuple[str, str]]:
    """Yields the name and the folder of each download. The outer projects' names are theirs."""
    names, wanted = _packages(its, is_inner=bool(above))
    above = {*above, os.path.realpath(its.source_dir)}
    for spec in (each for each in wanted if each.name not in outer_names):
        folder = spec.folder.absolute if spec.folder else fetch(spec, its.environment)
        if not spec.folder:
            yield spec.name, folder
        if os.path.exists(f"{folder}/{FILE_NAME}") and os.path.realpath(folder) not in above:
            options = {name: Setting(text, folder) for name, text in typed_options(spec).items()}
            inner = evolve(its, source_dir=folder, options=options)
            yield from fetch_all(inner, {*outer_names, *names}, above)


def _packages(its: Configuration, is_inner: bool) -> tuple[set[str], list[specs.Package]]:
    """The names that it surely declares, and the packages that any build of it may want."""
    names: set[str] = set()
    wanted: dict[object, specs.Package] = {}
    # The second pass leaves the options unknown, and so also enters what other presets would.
    for any_options in (False, True):
        inputs, evaluation = Inputs(its.environment), Evaluation(its.source_dir)
        evaluation.inherits_profile = is_inner
        request = Request(UnknownHost(), inputs, Loader(), its.options, its.profile, its.build_dir)
        project = evaluate(evaluation, request._replace(for_presets=any_options)).project
        if not any_options:
            project.log.raise_errors()
            names.update(n for n, p in project.named(specs.Package).items() if not p.origin.unsure)
        for spec in project.spec_of.values():
            if isinstance(spec, specs.Package) and _is_pinned(spec):
                option = project.options.get(spec.name)
                if not (option and option.given and option.value not in ("auto", "on")):
                    wanted.setdefault((spec.name, spec.folder, spec.sha256, spec.commit), spec)
    return names, list(wanted.values())


def _is_pinned(spec: specs.Package) -> bool:
    """A place that depends on a look-up isn't known here."""
    return bool(spec.folder or (spec.url and spec.sha256) or (spec.git and spec.commit))
