"""The order that `scratch` and `cleanup` give to a run's tests."""

from collections.abc import Mapping, Sequence

from attrs import evolve

from recipe_build.base.walks import reachable
from recipe_build.run.choosing.scratch import previous_in_scratch
from recipe_build.run.packing.scheduler import Job
from recipe_build.run.results import Result
from recipe_build.state.manifest import Test


def taking_turns(jobs: Sequence[Job], tests: Mapping[str, Test]) -> list[Job]:
    """The lock keeps those of one folder apart even when one in their middle is given up."""
    previous = previous_in_scratch([tests[job.name] for job in jobs])

    def in_turn(job: Job, folder: str) -> Job:
        follows = [*job.follows, *filter(None, [previous.get(job.name)])]
        return evolve(job, follows=follows, locks=[*job.locks, f"\0{folder}"])

    return [in_turn(job, folder) if (folder := tests[job.name].scratch) else job for job in jobs]


def owed_cleanups(results: Mapping[str, Result]) -> list[Test]:
    """Those that a run which stopped early has left out, although their tests were started."""

    def unrun_cleanups(name: str) -> list[str]:
        return [each for each in results[name].test.cleanup if is_ready(results[each])]

    def is_ready(result: Result) -> bool:
        return result.status == "not_run" and all(results[n].passed for n in result.test.after)

    started = [name for name, result in results.items() if result.log]
    owed = reachable(started, unrun_cleanups)[len(started) :]
    return [results[name].test._replace(after=()) for name in owed]
