"""What a target may read when it runs, beyond its own file. A change to that concerns its tests."""

import os
from collections.abc import Iterable

from recipe_build.base.files import is_within
from recipe_build.base.paths_in_text import paths_in
from recipe_build.graph.project_graph import Relation
from recipe_build.model import specs
from recipe_build.plan.compiling.sources import LANGUAGE_OF
from recipe_build.plan.model import Target
from recipe_build.plan.planning import Planning


def project_paths_in(texts: Iterable[str], root: str) -> frozenset[str]:
    found = (path for text in texts if root in text for path in paths_in(text, root))
    return frozenset(path for path in found if is_within(path, root))


def add_run_inputs(planning: Planning, target: Target) -> None:
    """Of an executable or a library, once its compiles are planned."""
    inputs: set[str] = set()
    for compilation in target.compilations:
        settings = compilation.settings
        flags = [flag for flag in (*settings.flags, *settings.language_flags) if flag[:2] == "-D"]
        inputs |= project_paths_in([*settings.defines, *flags], planning.project.root)
    programs = list(target.named_files)
    for need in planning.graph.direct(target.spec, Relation.NEEDS):
        if isinstance(need, specs.Target):
            other = planning.target(need)
            inputs |= other.run_inputs
            if isinstance(need, specs.Executable):
                programs += [*other.goals, *sorted(other.shared_libraries), *other.named_files]
            elif isinstance(need, specs.Generator):  # Its sources and headers count as compiled.
                data = [f for f in other.files if os.path.splitext(f)[1] not in LANGUAGE_OF]
                inputs.update(map(planning.plan.absolute, data))
    target.named_files = list(dict.fromkeys(programs))
    target.run_inputs = frozenset(inputs)
