"""The cores and devices that this process may use."""

import glob
import itertools
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence

from recipe_build.base.files import text_or_empty
from recipe_build.base.programs import run_program

# ROCm's runtime is below both HIP and OpenMP offload.
VISIBLE_DEVICES = {
    "cuda": "CUDA_VISIBLE_DEVICES",
    "hip": "ROCR_VISIBLE_DEVICES",
    "intel": "ZE_AFFINITY_MASK",
}

# These run in processes of their own, because a broken driver can hang its caller.
_COUNT_OPENCL_DEVICES = """
import ctypes as c
cl = c.CDLL("libOpenCL.so.1")
platforms, found, total = (c.c_void_p * 64)(), c.c_uint(), 0
cl.clGetPlatformIDs(64, platforms, c.byref(found))
for platform in platforms[: found.value]:
    count = c.c_uint()
    cl.clGetDeviceIDs(c.c_void_p(platform), c.c_uint64(0xFFFFFFFF), 0, None, c.byref(count))
    total += count.value
print("devices", total)
"""
_COUNT_INTEL_GPUS = """
import ctypes as c
ze = c.CDLL("libze_loader.so.1")
drivers, found, total = (c.c_void_p * 64)(), c.c_uint(64), 0
if not (ze.zeInit(1) or ze.zeDriverGet(c.byref(found), drivers)):  # 1 is for GPUs only.
    for driver in drivers[: found.value]:
        count = c.c_uint()
        ze.zeDeviceGet(c.c_void_p(driver), c.byref(count), None)
        total += count.value
print("devices", total)
"""


def usable_cores(root: str = "/") -> int:
    """The cores of this process's CPU set, or its control group's quota if that is less."""
    return max(1, min([len(os.sched_getaffinity(0)), *map(math.ceil, _cpu_quotas(root))]))


def gpus(kind: str, environment: Mapping[str, str], root: str = "/") -> list[str]:
    """The `cuda`, `hip` (AMD) or `intel` GPUs, each as its variable would name it."""
    if kind == "cuda":
        chosen = environment.get("CUDA_VISIBLE_DEVICES")
        return [] if chosen == "" else _visible(chosen, *_nvidia_gpus(root))
    if kind == "intel":  # Level Zero applies the mask itself, and knows whether tiles are devices.
        count = _count_devices(_COUNT_INTEL_GPUS, environment)
        mask = re.findall(r"[0-9.]+", environment.get("ZE_AFFINITY_MASK", ""))
        return (mask or [str(index) for index in range(count)]) if count else []
    # The ROCm runtime's variable applies first, and HIP numbers what is left from 0.
    left = _visible(environment.get("ROCR_VISIBLE_DEVICES"), _amd_gpus(root), None)
    chosen = environment.get("HIP_VISIBLE_DEVICES", environment.get("CUDA_VISIBLE_DEVICES"))
    numbered = {str(index): name for index, name in enumerate(left)}
    return [numbered.get(entry, entry) for entry in _visible(chosen, list(numbered), None)]


def has_opencl_device() -> bool:
    return _count_devices(_COUNT_OPENCL_DEVICES, os.environ) > 0


def has_sycl_device(compiler: str | None) -> bool:
    """Asks `sycl-ls`. Other implementations have none, and always offer the host as a device."""
    beside = [os.path.join(os.path.dirname(compiler), "sycl-ls")] if compiler else []
    for program in [*beside, "sycl-ls"]:
        if (output := output_of([program])) is not None:
            return bool(re.search(r"^\[", output, re.MULTILINE))
    return True


def _count_devices(program: str, environment: Mapping[str, str]) -> int:
    output = output_of([sys.executable, "-I", "-S", "-c", program], environment)
    found = re.search(r"^devices (\d+)", output or "", re.MULTILINE)
    return int(found[1]) if found else 0


def _cpu_quotas(root: str) -> Iterator[float]:
    for line in text_or_empty(os.path.join(root, "proc/self/cgroup")).splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        parts = [part for part in group.split("/") if part]
        for depth in range(len(parts) + 1):  # The limit of any ancestor holds too.
            folder = os.path.join(root, "sys/fs/cgroup", controllers, *parts[:depth])
            names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            words = " ".join(text_or_empty(os.path.join(folder, name)) for name in names).split()
            if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
                yield int(words[0]) / int(words[1])


def _nvidia_gpus(root: str) -> tuple[list[str], list[str] | None]:
    """The devices, and their UUIDs if those are known."""
    listing = output_of(["nvidia-smi", "-L"])
    if listing is None:
        files = glob.glob(os.path.join(glob.escape(root), "dev/nvidia[0-9]*"))
        return [str(index) for index in range(len(files))], None
    uuids = re.findall(r"UUID: ([^)\s]+)", listing)
    instances = [uuid for uuid in uuids if uuid.startswith("MIG-")]
    if not instances:
        return re.findall(r"^GPU (\d+):", listing, re.MULTILINE), uuids
    # Beside MIG, CUDA's numbers aren't those of the listing. A GPU's instances follow it there.
    pairs = itertools.pairwise([*uuids, ""])
    whole = [uuid for uuid, following in pairs if not {uuid, following}.intersection(instances)]
    return whole + instances, uuids


def _amd_gpus(root: str) -> list[str]:
    if not os.access(os.path.join(root, "dev/kfd"), os.R_OK | os.W_OK):
        return []
    count = 0
    nodes = os.path.join(glob.escape(root), "sys/class/kfd/kfd/topology/nodes/*/properties")
    for text in map(text_or_empty, glob.glob(nodes)):
        minor = re.search(r"^drm_render_minor (\d+)", text, re.MULTILINE)
        if minor and re.search(r"^simd_count [1-9]", text, re.MULTILINE):
            # A container lists all of the host's GPUs, and has the files of only its own.
            count += os.access(os.path.join(root, f"dev/dri/renderD{minor[1]}"), os.R_OK | os.W_OK)
    return [str(index) for index in range(count)]


def _visible(chosen: str | None, devices: list[str], uuids: Sequence[str] | None) -> list[str]:
    """Like the runtimes, take the entries of a visible-devices list up to its first bad one."""
    if chosen is None or not devices:
        return devices
    visible = []
    for entry in map(str.strip, chosen.split(",")):
        is_index = entry.isdecimal() and int(entry) < len(devices)
        is_uuid = entry.startswith(("GPU-", "MIG-")) and (
            uuids is None or any(uuid.startswith(entry) for uuid in uuids)
        )
        if not (is_index or is_uuid) or entry in visible:
            break
        visible.append(entry)
    return visible


def output_of(command: list[str], env: Mapping[str, str] | None = None) -> str | None:
    """What a program prints, or None if there is no such program."""
    done = run_program(command, env=env, timeout=60)
    return None if done.status is None else done.stdout
