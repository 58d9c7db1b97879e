"""Attributes of a test that don't go together."""

from recipe_build.base import limits
from recipe_build.model import specs


def check_combinations(test: specs.Test) -> None:
    block = test.block
    if block.scratch == "":
        raise test.error("`scratch` needs a name", "scratch", help="for no shared folder, use none")
    if block.scratch and block.cwd:
        advice = "each of them names the folder that it runs in"
        raise test.error("a test can't have both `scratch` and `cwd`", "scratch", help=advice)
    for key, replaced in (("programs", "run"), ("gpus_per_rank", "gpus")):
        if getattr(block, key) and getattr(block, replaced) and test.origin.sets_itself(replaced):
            raise test.error(f"`{key}` stands in place of `{replaced}`; keep one of them", replaced)
    if block.programs:
        _check_programs(test)
    if block.framework and block.procs and not block.launch:
        message = "recipe can't collect the reports of ranks that a script starts"
        raise test.error(message, "framework", help="set `framework = none` in this test")


def _check_programs(test: specs.Test) -> None:
    block, ranks = test.block, sum(part.ranks for part in test.block.programs)
    if ranks > limits.RANKS:
        raise test.error(f"these have {ranks} ranks, and a job may have {limits.RANKS}", "programs")
    if block.procs and block.procs.ranks != ranks:
        message = f"`procs` has {block.procs.ranks} ranks, but its `programs` have {ranks}"
        raise test.error(message, "procs", help=f'to spread them, write procs = "{ranks}:1"')
    if not block.launch:
        raise test.error("a script that starts its own ranks goes in `run`", "programs")
