"""The same work at ten times the size."""

from peers import generators, runners
from projects import trivial_tests, workload
from timing import compare


def scale(options):
    def tenfold(work, contender_for, size):
        pair = [contender_for(n)._replace(name=f"recipe, {n:,}") for n in (size, 10 * size)]
        compare(f"Ten times the size: {work}", pair, options.rounds)

    def lister(size):
        return runners(workload("matrix", size), ["--list", "--filter", "s42_cpu_cuda"], [])[0]

    tenfold("cold generate, matrix", lambda n: generators(workload("matrix", n))[0], 100)
    tenfold("list, matrix", lister, 100)
    tenfold("cold generate, wide", lambda n: generators(workload("wide", n))[0], 1000)
    tenfold("tests of true", lambda n: runners(trivial_tests(n), ["-j2"], [])[0], 2000)
