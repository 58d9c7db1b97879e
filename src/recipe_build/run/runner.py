"""One run of some tests, from getting its nodes to its exit status."""

import contextlib
import functools
import os
import time
from collections.abc import Sequence

from attrs import evolve

from recipe_build.base.exit_codes import ExitCode
from recipe_build.run.executing.monitor import build_monitor, build_stack_hooks
from recipe_build.run.executing.processes import Supervisor
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.intake import Intake
from recipe_build.run.launching.gpu_aware import GpuAwareness
from recipe_build.run.launching.gpu_sharing import with_ctest_gpus
from recipe_build.run.launching.launcher import Launcher, Trial
from recipe_build.run.packing.pool import Demand, Pool
from recipe_build.run.packing.threads import Pinning, pinning
from recipe_build.run.results import Observer, Run
from recipe_build.run.rounds import Runner
from recipe_build.run.settings import Settings
from recipe_build.state.manifest import Manifest, Test


def run_tests(
    manifest: Manifest,
    tests: Sequence[Test],
    launcher: Launcher,
    settings: Settings,
    observer: Observer | None = None,
) -> Run:
    """Run some of a manifest's tests, which include all that they come `after`.

    Must be called in the main thread. A signal ends the run early, with the results so far.
    """
    started_at, origin = time.time(), time.monotonic()
    for name in ("logs", "work", "ranks"):
        os.makedirs(os.path.join(settings.folder, name), exist_ok=True)
    if settings.ctest and settings.tests_per_gpu > 1:
        tests = with_ctest_gpus(tests)
    possible = [test for test in tests if not test.disabled and test.name not in settings.unbuilt]
    shared = os.path.join(settings.folder, "ranks")
    with launcher.open(possible) as nodes, Supervisor(shared) as supervisor:
        monitor, feed, strict = None, settings.feed, settings.variation.mpi_strict
        is_remote = nodes and nodes[0].remote
        if strict or is_remote or any(_needs_monitor(test, not feed) for test in possible):
            monitor = build_monitor(manifest, shared, supervisor.temporary_root, strict)
        context = RunContext(
            manifest,
            launcher,
            supervisor,
            settings.judge,
            settings.folder,
            dict(os.environ),
            monitor,
            settings.ctest,
            settings.wrap,
            settings.update,
            settings.variation,
            functools.cache(lambda: build_stack_hooks(manifest, shared, supervisor.temporary_root)),
        )
        runner = Runner(context, Pool(nodes, settings.cores), settings, origin)
        check = functools.partial(_check_launchers, runner, GpuAwareness(manifest))
        if feed:
            feed.begin(runner.pool, functools.partial(_has_hardware, runner))
            rounds = [runner.round(tests, observer, "", Intake(feed, check, runner.trial))]
            tests = feed.selected()
        else:
            with contextlib.suppress(KeyboardInterrupt):
                check(possible, runner.trial)
            rounds = [runner.round(tests, observer, "")]
        for number in range(2, settings.repeat + 1):
            if not runner.stopping:
                rounds.append(runner.round(tests, observer, f"@{number}"))
    results = [found[test.name] for test in tests for found in rounds]
    seconds = time.monotonic() - origin
    run = Run(manifest.project, results, seconds, started_at, supervisor.interrupted, runner.loss)
    return evolve(run, gpu_wait=runner.gpu_wait if settings.tests_per_gpu == 1 else 0.0)


def exit_status(run: Run) -> ExitCode:
    if run.interrupted:
        return ExitCode.INTERRUPTED
    if run.lost or any(result.falls_short or run.is_missing(result) for result in run.results):
        return ExitCode.FAILED
    # With no result at all, a flag such as --changed has saved all the work.
    all_skipped = run.results and all(result.status == "skipped" for result in run.results)
    if all_skipped:
        return ExitCode.NO_TESTS
    return ExitCode.FAILED if run.lacks_launcher else ExitCode.OK


def _check_launchers(
    runner: Runner, gpus: GpuAwareness, tests: Sequence[Test], trial: Trial
) -> None:
    runnable = [test for test in tests if isinstance(runner.plans.of(test), Demand)]
    # A preset's MPI may work only with its variables, as when it comes from a module.
    users = {test.mpi: test for test in runnable}
    runner.context.launcher.check(runnable, lambda t: trial(_in_preset(t, users.get(t.mpi, t))))
    runner.plans.forget()  # The check may have shown that tests need more.
    for test in (test for test in runnable if test.gpu_aware_mpi):
        plan = runner.plans.of(test)
        if isinstance(plan, Demand) and (reason := gpus.why_not(test, plan, trial)):
            runner.plans.skip(test, reason)


def _has_hardware(runner: Runner, test: Test) -> bool:
    demand = test.disabled or runner.context.launcher.demand(test)
    return isinstance(demand, Demand) and isinstance(runner.pool.fit(demand), Demand)


def _needs_monitor(test: Test, is_built: bool) -> bool:
    if not is_built:  # Its program can't yet tell whether it has threads.
        test = test._replace(threads=test.threads or 1)
    return bool(test.ranks or test.lone_rank) or pinning(test) is Pinning.WITHIN_MASK


def _in_preset(test: Test, of: Test) -> Test:
    return test._replace(preset_env=of.preset_env, preset_unset=of.preset_unset)
