"""The project that `recipe doctor --run` builds: a tiny program for each thing that was found."""

from collections.abc import Sequence

from recipe_build.adopt.init.sample import KERNELS, filled
from recipe_build.adopt.quoting import quoted
from recipe_build.host.model import DeviceRequest

_SUFFIXES = {"c": "c", "cxx": "cpp", "fortran": "f90"}
WITH_OWN_MEMORY = ("cuda", "hip")  # The kinds of device for which MPI can be GPU-aware.
_HEADER = """project doctor
package mpi { required = false }
defaults target { cxx_std = 17 }
defaults test { timeout = 120 }
"""


def checkup_project(languages: Sequence[str], devices: Sequence[DeviceRequest]) -> dict[str, str]:
    """Texts by path. Tests: `LANGUAGE` and `device_N`, also after `mpi_`, and `mpi_nodes`."""
    files = {"kernel.hpp": filled("kernel.hpp", (), {}), "main.cpp": filled("check_kernel", (), {})}
    lines = [_HEADER]
    for language in languages:
        template = "check_fortran" if language == "fortran" else "check_c"
        for name, features in [(language, [language]), (f"mpi_{language}", [language, "mpi"])]:
            files[source := f"{name}.{_SUFFIXES[language]}"] = filled(template, features, {})
            test = 'test "{self.name}"'
            more = f"uses = [mpi], {test} {{ procs = 2 }}" if "mpi" in features else test
            lines.append(f'executable "{name}" {{ sources = ["{source}"], {more} }}')
    if languages:
        lines.append(f'test mpi_nodes {{ run = [target("mpi_{languages[0]}")], procs = "2:1" }}')
    for number, device in enumerate(devices):
        template, file = KERNELS[device.kind]
        variant = "target" if device.offload and device.kind == "openmp" else device.kind
        files[source := f"{number}/{file}"] = filled(template, [variant], {"DEVICE": device.kind})
        lines.append(f"device d{number} {{ {_attributes(device)} }}")
        lines.append(
            f'executable device_{number} {{ sources = ["main.cpp", "{source}"], '
            f'uses = [d{number}], test "{{self.name}}" }}'
        )
        if device.kind in WITH_OWN_MEMORY:
            lines.append(
                f'test mpi_device_{number} {{ run = [target("device_{number}")], procs = 2, '
                "gpu_aware_mpi = true }"
            )
    return files | {"build.recipe": "\n".join(lines) + "\n"}


def _attributes(device: DeviceRequest) -> str:
    texts = {key: getattr(device, key) for key in ("kind", "backend", "compiler", "offload")}
    stated = [f"{key} = {quoted(text)}" for key, text in texts.items() if text]
    stated += [f"arch = [{', '.join(map(quoted, device.arch))}]"] if device.arch else []
    return ", ".join(stated)
