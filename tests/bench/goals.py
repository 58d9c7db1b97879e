"""The measurements that have a target, which a run lists at its end."""

from timing import compare

goals = []


def note_goal(work, measured, target, met):
    goals.append(f"  {work:<48} {measured:<28} {target:<16} {'met' if met else 'MISSED'}")


def race(work, contenders, rounds, at_least):
    """The target is a ratio of wall times, to the faster of the CMakes or CTests."""
    costs = compare(work, contenders, rounds)
    theirs = min(cost for name, cost in costs.items() if name.startswith(("CMake", "ctest")))
    wall, cpu = theirs.wall / costs["recipe"].wall, theirs.cpu / costs["recipe"].cpu
    note_goal(work, f"{wall:.2f}x (cpu {cpu:.2f}x)", f"{at_least}x or more", wall >= at_least)
