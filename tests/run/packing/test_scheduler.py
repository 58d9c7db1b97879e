"""Packing, played out on a simulated clock."""

import heapq
from collections import Counter

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.launching.launcher import demand_of
from recipe_build.run.packing.pool import WHOLE_GPU, Demand, GpuDemand, Node, Pool
from recipe_build.run.packing.scheduler import Job, Scheduler
from recipe_build.state import manifest


def play(nodes, jobs):
    """Each job's start time. Checks at every step that nothing is given out twice."""
    pool = Pool(nodes)
    jobs = {job.name: evolve(job, demand=pool.fit(job.demand)) for job in jobs}
    scheduler = Scheduler(pool, list(jobs.values()))
    now, starts, ends, ended, load = 0, {}, [], set(), Counter()
    limits = {node.name: node.cores for node in nodes}
    while True:
        for name, seats in scheduler.start(now):
            job = jobs[name]
            assert ended.issuperset(job.after)
            assert len({seat.node.name for seat in seats}) == job.demand.nodes
            use = Counter({seat.node.name: job.demand.cores for seat in seats})
            use.update(dict.fromkeys(job.locks, WHOLE_GPU))
            for seat in seats:
                for need in job.demand.gpus:
                    use.update({(seat.node.name, n): need.share for n in seat.gpus[need.kind]})
            load.update(use)
            assert all(load[key] <= limits.get(key, WHOLE_GPU) for key in use)
            starts[name] = now
            heapq.heappush(ends, (now + job.seconds, name, use))
            assert len(ends) == 1 or not any(jobs[end[1]].demand.exclusive for end in ends[:9])
        if not ends:
            assert starts.keys() == jobs.keys()
            return starts
        now, name, use = heapq.heappop(ends)
        load.subtract(use)
        ended.add(name)
        scheduler.finish(name, True)


def job(name, seconds=1, after=(), locks=(), **test):
    return Job(name, demand_of(manifest.Test(name, **test), False, "cuda"), seconds, after, locks)


def test_a_test_costs_ranks_times_threads():
    starts = play([Node("n", 4)], [job(f"t{n}", ranks=2, threads=2) for n in range(6)])
    assert sorted(starts.values()) == [0, 1, 2, 3, 4, 5]


def test_a_test_wider_than_the_machine_runs_alone():
    starts = play([Node("n", 2)], [job("a"), job("wide", ranks=4), job("b")])
    assert starts == {"wide": 0, "a": 1, "b": 1}


def test_the_longest_chain_goes_first():
    jobs = [job("short", 1), job("long", 5), job("setup", 1), job("use", 9, after=["setup"])]
    assert play([Node("n", 1)], jobs) == {"setup": 0, "use": 1, "long": 10, "short": 15}


def test_narrow_tests_fill_the_gap_before_a_wide_one_without_delaying_it():
    small = [job(f"s{n}", 3) for n in range(40)]
    starts = play([Node("n", 2)], [job("long", 10), job("wide", 8, ranks=2), *small])
    assert starts["wide"] == 10
    assert sum(start < 10 for start in starts.values()) == 4


def test_gpu_shares_are_packed_and_others_pass_those_that_wait_for_one():
    halves = [job(f"half{n}", 2, gpus=0.5) for n in range(4)]
    nodes = [Node("n", 8, {"cuda": ["0", "1"]})]
    starts = play(nodes, [*halves, job("whole", 3, gpus=1), job("cpu", 1)])
    assert starts == {"whole": 0, "half0": 0, "half1": 0, "half2": 2, "half3": 2, "cpu": 0}


def test_what_can_never_fit_has_a_reason():
    pool = Pool([Node("a", 2, {"cuda": ["0"]}), Node("b", 2)])
    one, two = GpuDemand("cuda", 1, 1000), GpuDemand("cuda", 2, 1000)
    assert pool.fit(Demand(nodes=3)) == "needs 3 nodes; only 2 to be had"
    assert pool.fit(Demand(gpus=(two,))) == "needs 2 CUDA GPUs; only 1 found"
    assert pool.fit(Demand(2, gpus=(one,))) == "needs a CUDA GPU on each of 2 nodes; 1 have that"
    assert pool.fit(Demand(gpus=(evolve(one, kind="hip"),))) == "needs an AMD GPU; none found"


def test_a_cycle_is_an_error():
    with pytest.raises(RecipeError, match="tests wait for each other"):
        play([Node("n", 1)], [job("a", after=["b"]), job("b", after=["a"])])


DEMANDS = st.builds(
    Demand,
    nodes=st.integers(1, 2),
    cores=st.integers(1, 6),
    gpus=st.sampled_from([(), (GpuDemand("cuda", 1, 333),), (GpuDemand("cuda", 2, 1000),)]),
    remote=st.just(False),
    exclusive=st.sampled_from([False, False, False, True]),
)
LOCKS = st.lists(st.sampled_from("xyz"), unique=True)


@given(st.lists(st.tuples(DEMANDS, st.integers(0, 9), st.integers(0, 40), LOCKS), max_size=25))
def test_any_mix_is_run_in_full_within_its_limits(specs):
    jobs = [
        Job(f"t{n}", demand, seconds, [f"t{after}"] * (after < n), locks)
        for n, (demand, seconds, after, locks) in enumerate(specs)
    ]
    gpus = {"cuda": ["0", "1"]}
    assert len(play([Node("a", 4, gpus), Node("b", 2, gpus), Node("c", 3)], jobs)) == len(jobs)
