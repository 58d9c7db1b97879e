"""Listing, running trivial tests, idle builds and keystrokes."""

import sys

from goals import note_goal, race
from peers import NINJA, RECIPE, generated, runners
from projects import trivial_tests, workload
from timing import Contender, compare, run


def listing(options):
    source, name = generated(workload("matrix", options.matrix)), f"s{options.matrix // 2}_cpu_cuda"
    contenders = runners(source, ["--list", "--filter", name], ["-N", "-R", name])
    race(f"test --list --filter among {192 * options.matrix:,}", contenders, options.rounds, 25)


def running(options):
    contenders = runners(trivial_tests(2000), ["-j2"], ["-j2"])
    compare("Run 2,000 tests of true at -j2", contenders, options.rounds)


def idle_builds(source, options):
    """The wall times of a build with nothing to do: ours, and the other checkout's or None."""
    contenders = [Contender("recipe", [[RECIPE, "build", "-C", source]])]
    if options.against:
        command = [options.against, "build", "-C", source, "-B", f"{source}-other"]
        contenders.append(Contender("the other recipe", [command]))
    for contender in contenders:
        run(*contender.commands * 2)
    contenders += [
        Contender("Ninja", [[NINJA, "-C", source / "build"]]),
        Contender("bare interpreter", [[sys.executable, "-c", ""]]),
    ]
    work = f"Build {source.name} with nothing to do"
    ours, *other, ninja, start = compare(work, contenders, 10 * options.rounds).values()
    print(f"  Ninja's time plus {(ours.wall - ninja.wall) / start.wall:.2f} interpreter starts")
    return ours.wall, other[0].wall if other else None


def idle(options):
    ours, other = idle_builds(workload("matrix", 1), options)
    if other:
        more = 1000 * (ours - other)
        measured = f"{more:+.1f} ms on {1000 * other:.1f} ms"
        note_goal("Idle build, matrix 1, against the other", measured, "+15 ms or less", more <= 15)


def idle_wide(options):
    ours, other = idle_builds(workload("wide", options.wide), options)
    if other:
        work = f"Idle build, wide {options.wide}, against the other"
        note_goal(work, f"{ours / other:.2f}x its time", "2x or less", ours <= 2 * other)


def editor(options):
    import keystroke

    times = keystroke.measure(workload("wide", options.wide), [RECIPE], wall=True)
    print(f"\nDiagnostics after a keystroke in wide {options.wide}: {times.keystroke:.3f} s")
    print(f"  {times.keystroke / times.check:.3f} of a cold check, which takes {times.check:.3f} s")
