import tempfile

import pytest
from run.harness import MpiSuite, Suite

from support import MPIS


@pytest.fixture
def temporary():
    """A folder whose path is short enough for the runner to accept as TMPDIR."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield folder


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.fixture
def suite(tmp_path, temporary):
    return Suite(tmp_path / "a $uite's: home", temporary)


@pytest.fixture(params=MPIS)
def mpi(request, tmp_path, temporary, programs):
    return MpiSuite(tmp_path / "a $uite's: home", temporary).use(request.param, programs)
