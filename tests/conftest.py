import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Before their import, so that a failed check in a helper shows its values.
pytest.register_assert_rewrite("support", "run", "editor", "robustness")

import support  # noqa: E402
from support import Project, forking  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Started with a shell's `&`, the suite would pass an ignored Ctrl-C on to the programs it tests.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--afresh", action="store_true", help="start a new Python for each command")


def pytest_configure(config):
    if not config.getoption("afresh"):
        support.run_process = forking.run_process


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """Keep the user's caches, settings and compiler choices out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        patch.setenv("CCACHE_DIR", os.environ["XDG_CACHE_HOME"] + "/ccache")
        patch.setenv("RECIPE_SITE", "")
        for name in ["SLURM_JOB_ID", "PBS_JOBID", "FLUX_URI"]:
            patch.delenv(name, raising=False)
        patch.setenv("UCX_NET_DEVICES", "lo")
        for name in ["CC", "CXX", "FC", "CFLAGS", "CXXFLAGS", "LDFLAGS", "MPICC", "MPIEXEC"]:
            patch.delenv(name, raising=False)
        # Without bytecode, each of the suite's many `recipe` processes would compile the package.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def other_open_mpi(tmp_path_factory):
    """Make the one in RECIPE_TEST_OPENMPI the plain `mpicc`, for tests that name no library."""
    with pytest.MonkeyPatch.context() as patch:
        if prefix := os.environ.get("RECIPE_TEST_OPENMPI"):
            folder = tmp_path_factory.mktemp("openmpi")
            for program in Path(prefix, "bin").glob("mpi*"):
                (folder / program.name).symlink_to(program)
            patch.setenv("PATH", str(folder), prepend=os.pathsep)
            for language, compiler in {"CC": "gcc", "CXX": "g++", "FC": "gfortran"}.items():
                patch.setenv(f"OMPI_{language}", compiler)  # Not those that it was built with.
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
