"""The files and folders that a test names, in any of the ways that a name can reach it."""

from recipe_build.base.paths_in_text import paths_in
from recipe_build.state.manifest import Test


def named_files(test: Test, project_dir: str) -> list[str]:
    """Absolute paths, which needn't exist. Much of what might be a path is not one."""
    paths = [*test.inputs, *test.data.values(), *test.references]
    paths += [test.stdin] if test.stdin else []
    others = [word for program in test.programs[1:] for word in program["command"]]
    for text in (*test.command, *others, *test.env.values(), *test.mpi_args):
        if test.cwd or "/" in text:  # A fresh working folder holds only its `data`.
            paths += paths_in(text, project_dir, test.cwd)
    return paths
