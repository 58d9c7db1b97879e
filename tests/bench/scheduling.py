"""Play the runner's scheduler on a simulated cluster: `scheduling.py [NODES:TESTS ...]`.

No process is started. Prints how well the tests were packed, and the CPU time that deciding took.
"""

import heapq
import random
import sys
import time
from typing import NamedTuple

from recipe_build.run.launching.launcher import demand_of
from recipe_build.run.packing.pool import WHOLE_GPU, Node, Pool
from recipe_build.run.packing.scheduler import Job, Scheduler
from recipe_build.state.manifest import Test

CORES, GPUS = 64, 4
MAPS = [(1, 1), (2, 1), (2, 2), (4, 2), (4, 4), (5, 2), (8, 8), (16, 4), (32, 16), (64, 16)]
WIDE_MAPS = [(256, 16), (512, 16), (1024, 16)]


class Figures(NamedTuple):
    makespan: float
    bound: float  # No schedule is shorter than this.
    core_use: float
    cpu_seconds: float


def cluster(count):
    """Every fourth node has GPUs."""
    gpus = {"cuda": [str(index) for index in range(GPUS)]}
    return [Node(f"n{n}", CORES, {} if n % 4 else gpus, remote=True) for n in range(count)]


def workload(count, seed=1):
    """Tests, and the seconds that each takes: about 20, and from 1 to 300."""
    chance = random.Random(seed)
    tests, seconds = [], {}
    for n in range(count):
        wide = chance.random() < 0.02
        ranks, ppn = chance.choice(WIDE_MAPS if wide else MAPS)
        test = Test(f"t{n}", ranks=ranks, ppn=ppn, threads=chance.choice([1, 1, 2, 4]))
        if not wide and chance.random() < 0.1:
            test = test._replace(gpus=chance.choice([0.25, 0.5, 1, 2]))
        if n and chance.random() < 0.05:
            test = test._replace(after=[f"t{chance.randrange(n)}"])
        if chance.random() < 0.01:
            test = test._replace(locks=[f"lock{chance.randrange(max(1, count // 200))}"])
        tests.append(test)
        seconds[test.name] = min(300, max(1, chance.lognormvariate(3, 0.8)))
    return tests, seconds


def simulate(nodes, tests, seconds, estimates):
    began = time.process_time()
    pool = Pool(nodes)
    demands = {test.name: pool.fit(demand_of(test, True, "cuda")) for test in tests}
    jobs = [Job(t.name, demands[t.name], estimates[t.name], t.after, t.locks) for t in tests]
    scheduler = Scheduler(pool, jobs)
    now, ends, finished = 0.0, [], 0
    while True:
        for name, _ in scheduler.start(now):
            heapq.heappush(ends, (now + seconds[name], name))
        if not ends:
            break
        now, name = heapq.heappop(ends)
        scheduler.finish(name, True)
        finished += 1
    cpu_seconds = time.process_time() - began
    assert finished == len(tests)

    core_seconds = gpu_seconds = 0.0
    chains = {}
    for test in tests:
        demand, span = demands[test.name], seconds[test.name]
        core_seconds += span * demand.nodes * demand.cores
        gpu_seconds += span * demand.nodes * sum(g.devices * g.share for g in demand.gpus)
        chains[test.name] = span + max((chains[name] for name in test.after), default=0)
    for_cores = core_seconds / pool.budget
    for_gpus = gpu_seconds / WHOLE_GPU / sum(len(node.gpus.get("cuda", ())) for node in nodes)
    return Figures(now, max(for_cores, for_gpus, *chains.values()), for_cores / now, cpu_seconds)


def measure(nodes, count):
    """Figures for a later run, which knows each time to within 20%, and for a first run."""
    tests, seconds = workload(count)
    chance = random.Random(2)
    known = {name: span * chance.uniform(0.8, 1.2) for name, span in seconds.items()}
    for label, estimates in [("known", known), ("unknown", dict.fromkeys(seconds, 1.0))]:
        yield label, simulate(cluster(nodes), tests, seconds, estimates)


if __name__ == "__main__":
    print("| Nodes | Tests | Times | Run | Over the bound | Cores busy | CPU time | For a test |")
    print("|--:|--:|---|--:|--:|--:|--:|--:|")
    for size in sys.argv[1:] or ["100:10000", "1000:100000", "1000:200000"]:
        nodes, count = map(int, size.split(":"))
        for label, (makespan, bound, use, cpu) in measure(nodes, count):
            print(
                f"| {nodes:,} | {count:,} | {label} | {makespan:,.0f} s "
                f"| {makespan / bound - 1:.1%} | {use:.1%} | {cpu:.1f} s "
                f"| {cpu / count * 1e6:.0f} µs |",
                flush=True,
            )
