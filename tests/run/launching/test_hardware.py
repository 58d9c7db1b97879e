"""Cores, GPUs and hosts. Files and a script stand in for hardware that may not be here."""

import os
import subprocess

import pytest
from run.harness import HERE, log_of, shell, statuses

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.launching import hardware
from recipe_build.run.launching.hostfile import Host, read_hosts
from recipe_build.run.launching.launcher import gpu_variables
from recipe_build.run.packing.pool import Node, Seat

TWO_GPUS = "GPU 0: NVIDIA H100 (UUID: GPU-aa11)\nGPU 1: NVIDIA H100 (UUID: GPU-bb22)"


@pytest.fixture
def nvidia_smi(suite, monkeypatch):
    def install(listing):
        script = f'#!/bin/sh\ntouch "$0.asked"\necho "{listing}"\n'
        suite.write("bin/nvidia-smi", script).chmod(0o755)
        monkeypatch.setenv("PATH", f"{suite.root}/bin:{os.environ['PATH']}")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    suite.root = suite.temporary  # A folder on the PATH can have no colon.
    return install


@pytest.mark.parametrize(
    "files",
    [
        {"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/cpu.max": "50000 100000"},
        {
            "proc/self/cgroup": "3:cpu,cpuacct:/docker/x",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "100000",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
        },
    ],
)
def test_a_control_groups_quota_limits_the_cores(project, monkeypatch, files):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert hardware.usable_cores(str(project.root)) == 64
    for name, text in files.items():
        project.write(name, text)
    assert hardware.usable_cores(str(project.root)) == 1


def test_the_budget_follows_the_cpu_set(suite):
    alone = 'mkdir "$SUITE/busy" && sleep 0.1 && rmdir "$SUITE/busy"'
    suite.declare(*(shell(f"t{n}", alone) for n in range(4)))
    taskset = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    done = subprocess.run(taskset + suite.command("test"), env=os.environ | suite.env)
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("variable", "visible"),
    [(None, "0 1"), ("", ""), ("-1", ""), ("1", "1"), ("1,7,0", "1"), ("GPU-bb,GPU-cc", "GPU-bb")],
)
def test_visible_nvidia_gpus(nvidia_smi, variable, visible):
    nvidia_smi(TWO_GPUS)
    environment = {} if variable is None else {"CUDA_VISIBLE_DEVICES": variable}
    assert hardware.gpus("cuda", environment) == visible.split()


def test_visible_amd_gpus(project):
    root = str(project.root)
    for node, simds in enumerate([0, 8, 8, 8, 8]):
        text = f"simd_count {simds}\ndrm_render_minor {127 + node}\n"
        project.write(f"sys/class/kfd/kfd/topology/nodes/{node}/properties", text)
    assert hardware.gpus("hip", {}, root) == []
    for name in ("kfd", "dri/renderD128", "dri/renderD129", "dri/renderD130"):
        project.write(f"dev/{name}", "")
    assert hardware.gpus("hip", {}, root) == ["0", "1", "2"]
    assert hardware.gpus("hip", {"ROCR_VISIBLE_DEVICES": "1,2"}, root) == ["1", "2"]
    both = {"ROCR_VISIBLE_DEVICES": "2,0", "HIP_VISIBLE_DEVICES": "1"}
    assert hardware.gpus("hip", both, root) == ["0"]
    assert hardware.gpus("hip", {"HIP_VISIBLE_DEVICES": ""}, root) == []


def test_each_test_is_told_its_gpu_and_none_is_overbooked(suite, nvidia_smi):
    nvidia_smi(TWO_GPUS)
    script = "echo $CUDA_VISIBLE_DEVICES; sleep 0.2"
    shares = {"a": 0.5, "b": 0.5, "whole": 1, "c": 0.5, "d": 0.5}
    gpu_tests = [shell(name, script, devices=["cuda"], gpus=shares[name]) for name in shares]
    suite.declare(shell("cpu", "true"), *gpu_tests)
    suite.run("test", "--filter", "cpu")
    assert not (suite.root / "bin/nvidia-smi.asked").exists()
    results = suite.results("-j8", "--exclude", "cpu")
    assert [len(result["gpus"]) for result in results.values()] == [1] * len(shares)
    for result in results.values():
        assert log_of(result).split() == result["gpus"]
        moment = result["started"] + 0.01
        beside = [r for r in results.values() if 0 <= moment - r["started"] < r["seconds"]]
        assert sum(shares[r["name"]] for r in beside if r["gpus"] == result["gpus"]) <= 1


def test_a_test_without_its_hardware_is_skipped_or_fails_under_no_skips(suite):
    suite.env |= {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": str(suite.temporary)}
    suite.declare(
        shell("cuda", "true", devices=["cuda"], gpus=1),
        shell("opencl", "true", devices=["opencl"]),
        shell("fallback", "true", devices=["cuda"], gpus=0),
    )
    results = suite.results("--exclude", "fallback", status=4)
    assert {name: (r["status"], r["reason"]) for name, r in results.items()} == {
        "cuda": ("skipped", "needs a CUDA GPU; none found"),
        "opencl": ("skipped", "needs an OpenCL device; none found"),
    }
    strict = statuses(suite.results("--no-skips", status=1))
    assert strict == {"cuda": "failed", "opencl": "failed", "fallback": "passed"}


def test_pocl_is_an_opencl_device():
    assert hardware.has_opencl_device()


def test_host_files(tmp_path):
    path = tmp_path / "hosts"
    path.write_bytes(b"\xef\xbb\xbfa:4\r\n# note\r\nb slots=2 gpus=1\nc\nc\nd")
    assert read_hosts(str(path)) == [Host("a", 4), Host("b", 2, 1), Host("c", 2), Host("d")]
    path.write_text("a\nb slot=2\n")
    with pytest.raises(RecipeError, match=r"hosts:2:3: error: `slot=2` is not a setting"):
        read_hosts(str(path))


def test_whole_gpus_count_beside_mig_instances(nvidia_smi):
    instances = "  MIG 1g.10gb Device 0: (UUID: MIG-a)\n  MIG 1g.10gb Device 1: (UUID: MIG-b)"
    nvidia_smi(TWO_GPUS.replace("\n", f"\n{instances}\n"))
    assert hardware.gpus("cuda", {}) == ["GPU-bb22", "MIG-a", "MIG-b"]
    assert hardware.gpus("cuda", {"CUDA_VISIBLE_DEVICES": "MIG-b"}) == ["MIG-b"]


def test_an_amd_test_is_confined_below_hip_and_openmp_alike():
    seat = Seat(Node("node", 1), {"hip": ["5", "2"]})
    assert gpu_variables(seat) == {
        "ROCR_VISIBLE_DEVICES": "5,2",
        "HIP_VISIBLE_DEVICES": "0,1",
        "GPU_DEVICE_ORDINAL": "0,1",
    }
    assert gpu_variables(seat, own=["HIP_VISIBLE_DEVICES"]) == {}


def test_sycl_tests_are_confined_to_intel_gpus(suite, temporary):
    loader = f"{temporary}/libze_loader.so.1"
    subprocess.run(["gcc", "-shared", "-fPIC", HERE / "level_zero.c", "-o", loader], check=True)
    suite.env |= {"LD_LIBRARY_PATH": temporary, "CUDA_VISIBLE_DEVICES": ""}
    say = 'echo "${ZE_AFFINITY_MASK-all}"'
    suite.declare(
        *(shell(name, say, devices=["sycl"]) for name in "ab"),
        shell("cpu", say, devices=["sycl"], env={"ONEAPI_DEVICE_SELECTOR": "opencl:cpu"}),
        shell("three", say, gpus=3, after=["a", "b"]),
    )
    said = {name: log_of(result).strip() for name, result in suite.results("-j4").items()}
    assert said == {"a": "0", "b": "1", "cpu": "all", "three": "0,1,2"}
    results = suite.results("-j4", env={"ZE_AFFINITY_MASK": "2.0,2.1"})
    assert [results[name]["gpus"] for name in "ab"] == [["2.0"], ["2.1"]]
    assert results["three"]["reason"] == "needs 3 Intel GPUs; only 2 found"
