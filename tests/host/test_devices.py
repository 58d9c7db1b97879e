"""Finding each kind of device's toolchain, and choosing its architectures."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest
from run.harness import wait_until

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.inputs import Inputs
from recipe_build.host.devices import architectures, find_device
from recipe_build.host.machine import Machine
from recipe_build.host.model import CompileSettings, DeviceRequest, Missing
from support import MAIN, tool


def machine(**env):
    return Machine(Inputs(os.environ | env), None, os.getcwd())


@pytest.fixture(scope="module")
def find():
    shared = machine()
    return lambda kind, **fields: find_device(shared, DeviceRequest("it", kind, **fields))


def on_path(folder, name, body):
    (folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (folder / name).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("kind", "hardware", "library"),
    [
        ("cpu", [], None),
        ("openmp", [], None),
        ("opencl", ["opencl"], "-lOpenCL"),
        ("cuda", ["cuda"], "-lcudart"),
        ("hip", ["hip"], "-lamdhip64"),
    ],
)
def test_a_device_gives_its_runtime_and_its_need(find, kind, hardware, library):
    device = find(kind)
    assert list(device.usage.devices) == hardware
    assert library in device.usage.link if library else not device.usage.link
    assert device.usage.openmp == (kind == "openmp")
    assert kind == "cpu" or device.version[0].isdigit()
    assert "/usr/include" not in device.usage.includes


def test_the_toolkit_is_found_behind_a_wrapper_script(tmp_path, find):
    path = on_path(tmp_path, "nvcc", f'exec {tool("nvcc")} "$@"')
    device = find_device(machine(PATH=path), DeviceRequest("cuda", "cuda"))
    assert device.compiler.path == str(tmp_path / "nvcc")
    assert device.usage == find("cuda").usage
    assert os.path.isfile(f"{device.usage.includes[0]}/cuda_runtime.h")


def test_nvidia_architectures_are_taken_in_each_usual_spelling(find):
    device = find("cuda", arch=["sm_80", "86", "8.9", "90-virtual", "80-real"])
    assert (device.arch, device.notice) == (["sm_80", "sm_86", "sm_89", "compute_90"], None)
    command = device.compiler.compile_command(CompileSettings(arch=["sm_90", "sm_80"]), False)
    codes = [word.rpartition("code=")[2] for word in command if word.startswith("-gencode")]
    assert codes == ["sm_90", "sm_80", "compute_90"]


def test_the_environment_may_choose_the_architectures():
    request = DeviceRequest("cuda", "cuda")
    assert find_device(machine(CUDAARCHS="80;90"), request).arch == ["sm_80", "sm_90"]
    device = find_device(machine(CUDAFLAGS="-arch=sm_86"), request)
    assert (device.arch, device.notice) == ([], None)


@pytest.mark.parametrize(
    ("answer", "arch", "stated"),
    [("echo 9.0; echo 9.0", "sm_90", False), ("exit 9", "sm_75", True)],
)
def test_native_is_the_gpus_here_or_a_stated_default(tmp_path, answer, arch, stated):
    with_smi = machine(PATH=on_path(tmp_path, "nvidia-smi", answer))
    device = find_device(with_smi, DeviceRequest("cuda", "cuda", ["native"]))
    assert device.arch == [arch]
    assert ("no GPU here: compiling for sm_75" in (device.notice or "")) == stated


def test_the_default_for_amd_is_the_gpus_here_and_is_stated(tmp_path, monkeypatch):
    monkeypatch.setattr(architectures, "_AMD_NODES", str(tmp_path))
    request = DeviceRequest("hip", "hip")
    assert "no GPU here: compiling for gfx90a" in find_device(machine(), request).notice
    for node, version in enumerate([0, 90008, 100300]):
        (tmp_path / str(node)).mkdir()
        (tmp_path / str(node) / "properties").write_text(f"gfx_target_version {version}\n")
    device = find_device(machine(), request)
    assert device.arch == ["gfx908", "gfx1030"]
    assert "this machine's gfx908, gfx1030" in device.notice


def test_hipcc_is_held_to_the_backend_of_the_recipe():
    request = DeviceRequest("hip", "hip", backend="amd")
    device = find_device(machine(HIP_PLATFORM="nvidia"), request)
    command = device.compiler.compile_command(CompileSettings(), False)
    assert command[:3] == ["env", "HIP_PLATFORM=amd", shutil.which("hipcc")]


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("cdua", {}, "did you mean `cuda`"),
        ("cuda", {"arch": ["ampere"]}, "`ampere` is not an NVIDIA architecture"),
        ("cuda", {"arch": ["sm_20"]}, "cannot compile for sm_20"),
        ("cuda", {"backend": "amd"}, "`backend` is for hip devices"),
        ("hip", {"backend": "nvida"}, "did you mean `nvidia`"),
        ("hip", {"arch": ["sm_80"]}, "`sm_80` is not an AMD architecture"),
        ("hip", {"arch": ["gfx1"]}, "cannot compile for gfx1"),
        ("openmp", {"arch": ["x"]}, "`arch` is for cuda, hip and sycl devices"),
    ],
)
def test_mistakes(find, kind, fields, message):
    with pytest.raises(RecipeError) as error:
        find(kind, **fields)
    assert message in str(error.value)


@pytest.mark.parametrize("kind", ["cuda", "hip", "sycl"])
def test_a_compiler_that_the_recipe_names_may_be_missing(find, kind):
    missing = find(kind, compiler="/no/such/compiler")
    assert isinstance(missing, Missing)
    assert "/no/such/compiler" in missing.reason
    assert missing.help


@pytest.mark.parametrize(("kind", "header"), [("openmp", "omp.h"), ("opencl", "CL/cl.h")])
def test_a_runtime_that_does_not_compile_is_missing_with_the_cause(tmp_path, kind, header):
    (tmp_path / "CL").mkdir()
    (tmp_path / header).write_text("#error broken header\n")
    missing = find_device(machine(CPPFLAGS=f"-I{tmp_path}"), DeviceRequest(kind, kind))
    assert "broken header" in "\n".join(missing.tried)
    assert "install" in missing.help


def test_gpu_compilers_are_asked_at_once_and_ctrl_c_ends_them(project, tmp_path):
    for name in ("nvcc", "hipcc"):
        path = on_path(tmp_path, name, f"echo $$ > {tmp_path}/{name}.pid; exec sleep 100")
    project.write("main.c", MAIN)
    project.recipe("""
        device cuda
        device hip
        executable a { sources = ["main.c"], uses = [cuda] }
        executable b { sources = ["main.c"], uses = [hip] }
    """)
    env = os.environ | {"PATH": path}
    with subprocess.Popen(project.command("generate"), cwd=project.root, env=env) as process:
        wait_until(lambda: sum(f.stat().st_size > 0 for f in tmp_path.glob("*.pid")) == 2)
        process.send_signal(signal.SIGINT)
        assert process.wait(50) == 130
    assert not any(psutil.pid_exists(int(file.read_text())) for file in tmp_path.glob("*.pid"))
