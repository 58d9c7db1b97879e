"""PALS inside a PBS job, and Flux. Scripts stand in for both, over a real MPICH."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from run.harness import MpiSuite, log_of, shell, statuses

STAND_INS = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("stand_ins.py"))])


@pytest.fixture
def suite(tmp_path, temporary, programs):
    suite = MpiSuite(tmp_path / "project", temporary).use("mpich", programs)
    for name in ("mpiexec", "flux"):
        suite.write(f"bin/{name}", f'#!/bin/sh\nexec {STAND_INS} {name} "$@"\n').chmod(0o755)
    gpus = "GPU 0: A100 (UUID: GPU-a)\nGPU 1: A100 (UUID: GPU-b)"
    suite.write("bin/nvidia-smi", f"#!/bin/sh\necho '{gpus}'\n").chmod(0o755)
    suite.env |= {
        "PATH": f"{suite.root}/bin:{os.environ['PATH']}",
        "CALLS": str(suite.root / "calls"),
        "CUDA_VISIBLE_DEVICES": "0,1",
        "RECIPE_SITE": str(suite.write("site.toml", "[pals]\ncores_per_node = 4")),
    }
    suite.mpis["mpi"] = suite.mpis["mpi"]._replace(launcher=[f"{suite.root}/bin/mpiexec"])
    return suite


def in_pbs(suite):
    nodes = suite.write("nodes", "127.0.0.1\n127.0.0.2\n")
    return {"PBS_JOBID": "7.pbs", "PBS_NODEFILE": str(nodes)}


def in_flux(suite):
    return {"FLUX_URI": f"local://{suite.root}/socket"}


def calls(suite):
    return list(map(json.loads, (suite.root / "calls").read_text().splitlines()))


@pytest.mark.parametrize(("job", "gpus"), [(in_pbs, "0,1"), (in_flux, "2,3")])
def test_inside_a_job_its_nodes_and_gpus_are_used_with_no_settings(suite, job, gpus):
    suite.declare(
        suite.test("uneven", "4:3", "check"),
        suite.test("fails", "2:1", "fail", 1, 5),
        suite.test("wide", "3:1", "check"),
        suite.test("deep", 5, "check"),
        shell("gpus", "echo $CUDA_VISIBLE_DEVICES", gpus=2),
    )
    results = suite.results(env=job(suite), status=1)
    assert re.findall(r"check \d 4 (\d)", log_of(results["uneven"])) == list("3331")
    assert results["uneven"]["nodes"] == "real"
    assert results["fails"]["reason"] == "rank 1 exited with code 5"
    assert results["wide"]["reason"] == "needs 3 nodes; only 2 to be had"
    assert results["deep"]["reason"] == "needs 5 cores on a node; the nodes have 4"
    assert log_of(results["gpus"]) == f"{gpus}\n"
    for call in calls(suite):
        assert call.get("cpu_bind") == "none" or "cpu-affinity=off" in call["o"]


@pytest.mark.parametrize(("job", "gpus"), [(in_pbs, "01"), (in_flux, "23")])
def test_programs_input_scripts_and_gpus_by_rank_work_there_too(suite, job, gpus):
    parts = [{"command": ["/bin/echo", word], "ranks": 1} for word in ("first", "second")]
    pair = {"ranks": 2, "ppn": 1, "mpi": "mpi"}
    suite.declare(
        {"name": "programs", "command": parts[0]["command"], "programs": parts, **pair},
        shell("input", "cat", stdin=str(suite.write("input", "for rank 0\n")), **pair),
        shell("script", f"mpiexec -n 2 -ppn 1 {suite.actor}", launch=False, **pair),
        shell("own", "echo $CUDA_VISIBLE_DEVICES", **pair | {"ppn": 2}, gpus=2, gpus_per_rank=1),
    )
    logs = {name: log_of(result) for name, result in suite.results(env=job(suite)).items()}
    assert logs["programs"] == "[0] first\n[1] second\n"
    assert logs["input"] == "[0] for rank 0\n"
    assert re.findall(r"check \d 2 (\d)", logs["script"]) == ["1", "1"]
    assert logs["own"] == "[0] {}\n[1] {}\n".format(*gpus)


def test_pals_keeps_to_the_places_on_the_network(suite):
    suite.write("site.toml", "[pals]\ncores_per_node = 4\nnetwork_tests_per_node = 1")
    alone = '[ $PMI_RANK = 1 ] || { mkdir "$SUITE/busy" && sleep 0.3 && rmdir "$SUITE/busy"; }'
    suite.declare(*(shell(name, alone, ranks=2, ppn=1, mpi="mpi") for name in "abc"))
    assert set(statuses(suite.results(env=in_pbs(suite))).values()) == {"passed"}


def test_outside_a_job_pals_starts_nothing_and_the_run_says_so(suite):
    suite.declare(suite.test("pair", 2, "check"), shell("serial", "true"))
    assert "PALS's mpiexec works only inside one" in suite.results(status=1)["pair"]["reason"]
    for name in ("pals", "flux"):
        assert "works only inside" in suite.run("test", "--launcher", name, status=2).stderr


def test_the_local_launcher_has_pals_pin_nothing(suite):
    suite.declare(suite.test("pair", "2:1", "check"))
    result = suite.results("--launcher=local", env=in_pbs(suite))["pair"]
    assert (result["status"], result["nodes"]) == ("passed", "unavailable")
    assert {(call["cpu_bind"], call["ppn"]) for call in calls(suite)} == {("none", "2")}


def test_another_launcher_in_pbs_and_a_task_of_flux_stay_on_this_machine(suite):
    suite.mpis["mpi"] = suite.mpis["mpi"]._replace(launcher=[suite.launcher])
    suite.declare(suite.test("pair", "2:1", "check"))
    env = in_pbs(suite) | in_flux(suite) | {"FLUX_JOB_ID": "f123"}
    assert suite.results(env=env)["pair"]["nodes"] == "simulated"
