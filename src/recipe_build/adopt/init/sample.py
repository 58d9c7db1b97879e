"""The small project that `recipe init` puts in a folder with no sources.

In a template, a line that starts with `@word` is kept only if the project has that feature.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from importlib import resources

from recipe_build.adopt.init.names import Names, project_name

# Each kind's template, and the file that it becomes.
KERNELS = {
    "cpu": ("kernel_host", "cpu.cpp"),
    "openmp": ("kernel_host", "openmp.cpp"),
    "openacc": ("kernel_host", "openacc.cpp"),
    "cuda": ("kernel_gpu", "cuda.cu"),
    "hip": ("kernel_gpu", "hip.hip"),
    "opencl": ("kernel_opencl", "opencl.cpp"),
    "sycl": ("kernel_sycl", "sycl.cpp"),
}


def sample_project(name: str, mpi: bool, devices: Sequence[str]) -> dict[str, str]:
    """Texts by relative path. The recipe is not yet formatted."""
    # The host is always a device, so that some test runs on every machine.
    devices = list(dict.fromkeys(["cpu", *devices])) if devices else []
    features = {"mpi" if mpi else "serial", "devices" if devices else "host"}
    names = Names(["mpi", "proc_maps", "map"])
    names.take("squares_test")
    library = names.take("squares" if devices and name == "squares_test" else name, f"{name}_lib")
    values = {
        "PROJECT": project_name(name),
        "LIBRARY": names.written(library),
        "STEM": library,
        "TEST": '"squares_{device}"' if devices else "squares",
        "TEST_STEM": "squares_{device}" if devices else "squares",
        "DEVICES": "\n".join(f"device {kind}" for kind in devices),
        "KERNELS": ", ".join(f'{kind} = "{KERNELS[kind][1]}"' for kind in devices),
    }
    templates = {
        "build.recipe": "build",
        "include/sample/squares.hpp": "squares.hpp",
        "src/squares.cpp": "squares.cpp",
        "tests/squares_test.cpp": "squares_test.cpp",
        **({"src/kernel.hpp": "kernel.hpp"} if devices else {}),
    }
    files = {path: filled(template, features, values) for path, template in templates.items()}
    for kind in devices:
        template, file = KERNELS[kind]
        files[f"src/kernels/{file}"] = filled(template, [kind], {"DEVICE": kind})
    return files


def filled(template: str, features: Collection[str], values: Mapping[str, str]) -> str:
    file = resources.files("recipe_build.adopt.init") / "templates" / f"{template}.in"
    lines = []
    for line in file.read_text("utf-8").splitlines(keepends=True):
        marked = re.match(r"@([a-z]+) ?", line)
        if not marked or marked[1] in features:
            lines.append(line[marked.end() :] if marked else line)
    return re.sub("@([A-Z_]+)@", lambda match: values[match[1]], "".join(lines))
