"""Tests alone, where they outnumber the cores or the GPUs."""

import os
import shutil

from goals import race
from peers import CMAKES, FOR_OPEN_MPI, HERE, NINJA, RECIPE, configure
from projects import example
from timing import Contender, run


def ctest(source, jobs, *settings):
    """The newest builds the tests, and gives the command that runs them."""
    newest = list(CMAKES)[-1]
    run(configure(newest, source, "-DCMAKE_BUILD_TYPE=Release", *settings))
    run([NINJA, "-C", source / newest, f"-j{jobs}"])
    command = [CMAKES[newest] / "ctest", "--test-dir", source / newest, f"-j{jobs}"]
    return newest, ["env", *FOR_OPEN_MPI, *command]


def crowded_ranks(options):
    source = example("collectives")
    mpich = [f"-DMPI_CXX_COMPILER={shutil.which('mpicxx.mpich')}", "-DMAPS=_8_4"]
    mpich += [f"-DMPIEXEC_EXECUTABLE={shutil.which('mpiexec.mpich')}"]
    version, theirs = ctest(source, 2, *mpich)
    ours = [RECIPE, "test", "-C", source, "-B", source / "crowded", "-j2"]
    run([*ours, "-D", "mpi=mpich", "-D", "proc_maps=8:4"])
    contenders = [Contender("recipe", [ours]), Contender(f"ctest {version}", [theirs])]
    race("Collectives on MPICH with 8:4, tests only", contenders, options.rounds, 3)


def shared_gpu(options):
    if not shutil.which("nvidia-smi"):
        print("\nHalo on a shared GPU is left out: this machine has no NVIDIA GPU")
        return
    source, jobs = example("halo"), len(os.sched_getaffinity(0))
    shutil.copy(HERE / "cmake/halo_cuda.cmake", source / "CMakeLists.txt")
    version, theirs = ctest(source, jobs)
    whole = [RECIPE, "test", "-C", source, "-B", source / "gpu", f"-j{jobs}", "--no-skips"]
    whole += ["--where", "send=cpu,cuda", "--where", "recv=cpu,cuda"]
    run([*whole, "-D", "doc=false"])
    sharing = ["--share-gpus", "8"]
    adopted = [RECIPE, "test", "--ctest", source / version, f"-j{jobs}", *sharing]
    contenders = [
        Contender("recipe", [[*whole, *sharing]]),
        Contender("recipe, a GPU each", [whole]),
        Contender("recipe --ctest", [adopted]),
        Contender(f"ctest {version}", [theirs]),
        Contender("one queue, ctest", [["env", "CUDA_DEVICE_MAX_CONNECTIONS=1", *theirs]]),
    ]
    race("Halo's CPU and CUDA tests, sharing the GPU", contenders, options.rounds, 1.5)
