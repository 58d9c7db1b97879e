"""`--share-gpus`: several tests on a GPU that each would have had to itself."""

import os
import re
from collections.abc import Sequence

from attrs import evolve

from recipe_build.run.launching import hardware
from recipe_build.run.packing.pool import WHOLE_GPU, Demand
from recipe_build.state.manifest import Test

# Each process would set up eight work queues, and the driver does that for one process at a time.
SETTINGS = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
_GPU_LOCK = re.compile(r"(resource )?gpus?[-_]?[0-9]*", re.IGNORECASE)


def shared(demand: Demand, tests_per_gpu: int) -> Demand:
    whole = demand.gpus and all(need.share == WHOLE_GPU and need.divisible for need in demand.gpus)
    if tests_per_gpu == 1 or demand.exclusive or not whole:
        return demand
    return evolve(_with_share(demand, WHOLE_GPU // tests_per_gpu), shares_gpus=True)


def unshared(demand: Demand) -> Demand:
    return evolve(_with_share(demand, WHOLE_GPU), shares_gpus=False)


def with_ctest_gpus(tests: Sequence[Test]) -> list[Test]:
    """A lock on the GPU becomes a claim on it, which can be shared. The test may pick any."""
    if not any(_GPU_LOCK.fullmatch(lock) for test in tests for lock in test.locks):
        return list(tests)
    found = {kind: hardware.gpus(kind, os.environ) for kind in hardware.VISIBLE_DEVICES}
    kind = next((kind for kind in found if found[kind]), None)

    def claiming(test: Test, kind: str) -> Test:
        locks = [lock for lock in test.locks if not _GPU_LOCK.fullmatch(lock)]
        if len(locks) == len(test.locks):
            return test
        return test._replace(gpus=test.gpus or len(found[kind]), locks=locks)

    return [claiming(test, kind) if kind else test for test in tests]


def _with_share(demand: Demand, share: int) -> Demand:
    return evolve(demand, gpus=tuple(evolve(need, share=share) for need in demand.gpus))
