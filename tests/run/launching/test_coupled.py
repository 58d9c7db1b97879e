"""`programs`, `gpus_per_rank` and `gpu_aware_mpi`, on one machine with two stand-ins for GPUs."""

import os
import shutil

import pytest
from run.coupled import check_results, said, write_project

from support import MPIS


@pytest.mark.parametrize("flavor", MPIS)
def test_each_rank_gets_its_program_and_its_gpus(project, flavor, monkeypatch):
    listing = '#!/bin/sh\nfor n in 0 1; do echo "GPU $n: Fake (UUID: GPU-$n)"; done\n'
    project.write("bin/nvidia-smi", listing).chmod(0o755)
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    results = write_project(project, flavor).results("--profile", "debug", status=1)
    check_results(results)
    for name in ("coupled_2", "coupled_3"):
        assert said(results[name], ".*; part (.*)") == ["0", "0", "1"]
    assert said(results["spread"], "gpus=(.*)") == ["0", "0", "1", "1"]
    assert "bin/writer out both : -n 1 " in project.run("explain", "coupled_2").stdout

    if flavor == "mpich":
        project.run("archive", "-o", "a.tgz", "--filter", "coupled_3|installed")
        shutil.rmtree(project.build)
        assert len(project.results("--archive", "a.tgz", "--no-skips")) == 2
