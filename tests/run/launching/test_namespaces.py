"""What Open MPI 5 needs of the runner, shown without it. docs/platforms.md has the real run."""

import os
import subprocess

import pytest

from recipe_build.run.judging.blame import outcome_of_ranks
from recipe_build.run.judging.ranks import RankFiles
from recipe_build.run.launching.namespaces import WITH_HOST_NAME, WITH_NETWORK
from recipe_build.run.launching.openmpi import OpenMpi5
from recipe_build.state import manifest

# Root without this right takes the way that any other user does.
UNPRIVILEGED = ["setpriv", "--bounding-set=-sys_admin"] if os.geteuid() == 0 else []


@pytest.mark.parametrize("start", [[], UNPRIVILEGED])
def test_a_node_has_its_own_name_and_a_network_that_leads_nowhere(start):
    script = "uname -n; id -u; sed -n 's/: .*//p' /proc/net/dev; cut -f1 /proc/net/route"
    command = [*start, *WITH_NETWORK, *WITH_HOST_NAME, "127.0.0.9", "sh", "-c", script]
    name, user, *rest = subprocess.check_output(command, text=True).split()
    assert (name, int(user)) == ("127.0.0.9", os.geteuid())
    assert "lo" in rest
    assert rest[rest.index("Iface") + 1 :] == ["recipe0"]


def test_a_system_that_allows_no_namespaces_is_told_apart_and_nothing_runs():
    forbid = 'for kind in net user; do echo 0 >/proc/sys/user/max_${kind}_namespaces; done; "$@"'
    inside = ["unshare", "--map-root-user", "sh", "-c", forbid, "sh"]
    done = subprocess.run([*inside, *WITH_NETWORK, "echo", "ran"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "recipe: no network namespace can be made: the system allows no more\n"


def test_on_one_node_the_runtime_is_not_kept_to_loopback(tmp_path):
    settings = OpenMpi5(["mpiexec"]).one_node(2, str(tmp_path)).env
    assert [name for name in settings if "if_include" in name] == ["OMPI_MCA_btl_tcp_if_include"]


def blamed(folder, said, exits):
    (folder / "launcher").write_text(said)
    for rank, code in exits.items():
        (folder / f"{rank}.exit").write_text(str(code))
    test = manifest.Test("t", ["true"], ranks=2)
    outcome = outcome_of_ranks(test, RankFiles(str(folder), test), 1)
    return outcome.failed_ranks, outcome.exit_code


def test_a_rank_that_only_lost_its_peer_is_not_blamed(tmp_path):
    said = "[n:0] *** An error occurred in Socket closed\n[n:0] *** reported by process [88,0]\n"
    assert blamed(tmp_path, said, {0: 1, 1: 3}) == ([1], 3)


def test_nor_is_it_when_the_peer_left_with_code_0(tmp_path):
    said = "[n:0] *** An error occurred in Socket closed\n[n:0] *** reported by process [88,0]\n"
    (tmp_path / "1.mpi").write_text("init 20 10\nsize 20 2\n")
    assert blamed(tmp_path, said, {0: 14, 1: 0}) == ([1], 0)


def test_the_code_of_an_abort_is_read(tmp_path):
    said = "MPI_ABORT was invoked on rank 1 in communicator W\n  Proc: [[8,1],1]\n  Errorcode: 5\n"
    assert blamed(tmp_path, said, {}) == ([1], 5)
