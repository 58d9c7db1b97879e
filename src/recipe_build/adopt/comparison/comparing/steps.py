"""Compare what a default build runs besides compilers, where no source or test has led to it."""

import os
import re
from collections.abc import Sequence

from recipe_build.adopt.comparison.comparing.custom_commands import gist
from recipe_build.adopt.comparison.comparing.files import Files
from recipe_build.adopt.comparison.differences import Differences
from recipe_build.adopt.comparison.model import Command
from recipe_build.adopt.comparison.reading.cmake_build import CMakeBuild
from recipe_build.adopt.comparison.reading.recipe_plan import RecipeBuild
from recipe_build.adopt.comparison.reading.shell import only_copies
from recipe_build.adopt.lists import group_by

# As ExternalProject marks its steps.
_EXTERNAL_STEP = re.compile(r"/([^/]+)-(?:stamp/|complete\b)")


def compare_steps(
    cmake: CMakeBuild, recipe: RecipeBuild, files: Files, differences: Differences
) -> None:
    """Copies are left out: they count where a compile, a test or the install reads them."""
    by_name = group_by(files.ours.generators, os.path.basename)
    own_commands = [*recipe.tasks, *(each.commands for each in files.ours.generators.values())]
    gists = [set(gist(files.ours, commands)) for commands in own_commands]

    def is_run(commands: Sequence[Command]) -> bool:
        wanted = set(gist(files.theirs, commands, partners=files.partners)) - by_name.keys()
        return any(wanted <= own for own in gists)

    for path, generator in files.theirs.generators.items():
        if not generator.by_default or all(map(only_copies, generator.commands)):
            continue
        if external := _EXTERNAL_STEP.search(" ".join(generator.outputs)):
            if recipe.subbuilds:
                differences.leave_out("what the recipe builds as a package", external[1])
            else:
                differences.add("target", external[1], "only CMake has this external project")
            continue
        namesakes = by_name.get(os.path.basename(path), ())
        if path in files.compared or any(files.same(path, own) for own in namesakes):
            continue
        if not is_run(generator.commands):
            differences.add("generated", files.shown(path), "only CMake makes it")
    steps = {binary.name: binary.also_runs for binary in files.partners} | cmake.tasks
    for name, commands in steps.items():
        for command in commands:
            if not only_copies(command) and not is_run([command]):
                text = files.shown(" ".join(command.words))
                differences.add("generated", name, f"only CMake's build runs `{text}`")
