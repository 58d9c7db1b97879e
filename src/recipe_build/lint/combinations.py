"""Attributes of a test that don't go together."""

from recipe_build.model import specs


def check_combinations(test: specs.Test) -> None:
    block = test.block
    if block.scratch == "":
        raise test.error("`scratch` needs a name", "scratch", help="for no shared folder, use none")
    if block.scratch and block.cwd:
        advice = "each of them names the folder that it runs in"
        raise test.error("a test can't have both `scratch` and `cwd`", "scratch", help=advice)
    if block.framework and block.procs and not block.launch:
        message = "recipe can't collect the reports of ranks that a script starts"
        raise test.error(message, "framework", help="set `framework = none` in this test")
