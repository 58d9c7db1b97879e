"""Generate equivalent recipe, CMake, Meson and GN projects in one source tree.

Usage: workloads.py {matrix,wide} SIZE DIRECTORY
"""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, product
from pathlib import Path

DEVICES = ("cpu", "cuda", "hip", "ocl")
LAYERS = 10
GN_TOOLCHAIN = """toolchain("gcc") {
  tool("cxx") {
    command = "g++ -MD -MF {{output}}.d {{defines}} -c {{source}} -o {{output}}"
    depfile = "{{output}}.d"
    depsformat = "gcc"
    outputs = ["{{target_out_dir}}/{{label_name}}/{{source_name_part}}.o"]
  }
  tool("alink") {
    command = "rm -f {{output}} && ar rcs {{output}} {{inputs}}"
    outputs = ["{{target_out_dir}}/lib{{target_output_name}}.a"]
  }
  tool("link") {
    command = "g++ -o {{output}} {{inputs}}"
    outputs = ["{{root_out_dir}}/{{target_output_name}}"]
  }
  tool("stamp") { command = "touch {{output}}" }
}
"""


@dataclass(frozen=True)
class Target:
    """A library or executable. Each entry of `ranks` is one MPI test."""

    directory: str
    name: str
    sources: list[str]
    library: bool = False
    defines: list[str] = field(default_factory=list)
    deps: list[str] = field(default_factory=list)
    ranks: range = range(0)


def matrix(suites: int) -> Iterator[Target]:
    """Yield 16 MPI executables per suite, each with 6 sources and 12 tests."""
    sources = ["main.cpp", *(f"f{i}.cpp" for i in range(5))]
    for k, send, recv in product(range(suites), DEVICES, DEVICES):
        defines = [f"SEND_{send.upper()}", f"RECV_{recv.upper()}"]
        yield Target(f"s{k}", f"s{k}_{send}_{recv}", sources, defines=defines, ranks=range(1, 13))


def wide(libraries: int) -> Iterator[Target]:
    """Yield 10 layers of libraries, each using 3 from the layer below, then executables."""
    width = libraries // LAYERS

    def below(layer: int, column: int) -> list[str]:
        return [f"l{(layer - 1) * width + (column + d) % width}" for d in (0, 1, 3) if layer]

    for n in range(libraries):
        sources = [f"f{i}.cpp" for i in range(10)]
        yield Target(f"l{n}", f"l{n}", sources, library=True, deps=below(*divmod(n, width)))
    for n in range(width):
        yield Target(f"e{n}", f"app{n}", ["main.cpp"], deps=below(LAYERS, n))


def cmake(t: Target) -> Iterator[str]:
    """Yield the CMakeLists.txt lines for a target."""
    head = f"add_library({t.name} STATIC" if t.library else f"add_executable({t.name}"
    yield f"{head} {' '.join(t.sources)})"
    if t.defines:
        yield f"target_compile_definitions({t.name} PRIVATE {' '.join(t.defines)})"
    if t.deps:
        yield f"target_link_libraries({t.name} PRIVATE {' '.join(t.deps)})"
    if t.ranks:
        yield f"target_link_libraries({t.name} PRIVATE MPI::MPI_CXX)"
    for n in t.ranks:
        launcher = f"${{MPIEXEC_EXECUTABLE}} ${{MPIEXEC_NUMPROC_FLAG}} {n}"
        yield f"add_test(NAME {t.name}_np{n} COMMAND {launcher} $<TARGET_FILE:{t.name}> -n {n})"
        yield f"set_tests_properties({t.name}_np{n} PROPERTIES ENVIRONMENT MAP={n} PROCESSORS {n})"


def meson(t: Target) -> Iterator[str]:
    """Yield the meson.build lines for a target."""
    kind = "static_library" if t.library else "executable"
    flags, deps = [f"-D{d}" for d in t.defines], ", ".join(t.deps)
    settings = f"cpp_args: {flags}, link_with: [{deps}]" + (
        ", dependencies: mpi" if t.ranks else ""
    )
    yield f"{t.name} = {kind}('{t.name}', {t.sources}, {settings})"
    for n in t.ranks:
        arguments = f"['-n', '{n}', {t.name}, '-n', '{n}']"
        yield f"test('{t.name}_np{n}', mpiexec, args: {arguments}, env: ['MAP={n}'])"


def gn(t: Target) -> Iterator[str]:
    """Yield the BUILD.gn lines for a target. GN finds no MPI, and its tests are metadata."""
    kind = "static_library" if t.library else "executable"
    deps = [f"//{d}" for d in t.deps]
    tests = ", ".join(f"{{ name='{t.name}_np{n}' env='MAP={n}' ranks={n} }}" for n in t.ranks)
    body = f"sources={t.sources} defines={t.defines} deps={deps} metadata={{ tests=[{tests}] }}"
    yield f"{kind}('{t.name}') {{ {body} }}".replace("'", '"')


def recipe(group: list[Target]) -> Iterator[str]:
    """Yield the build.recipe lines for one directory, with loops where it is a matrix."""
    t = group[0]
    sources = json.dumps(t.sources)
    if not t.ranks:
        kind = "library" if t.library else "executable"
        yield f"{kind} {t.name} {{\n  sources = {sources}\n  uses = {json.dumps(t.deps)}\n}}"
        return
    yield f"for send in {json.dumps(DEVICES)}, recv in {json.dumps(DEVICES)} {{"
    yield f'  executable "{t.directory}_{{send}}_{{recv}}" {{'
    yield f"    sources = {sources}"
    yield "    uses = [mpi]"
    yield '    defines = ["SEND_{upper(send)}", "RECV_{upper(recv)}"]'
    yield f"    for n in {list(t.ranks)} {{"
    yield '      test "{self.name}_np{n}" { args = ["-n", n], env = { MAP = n }, procs = n }'
    yield "    }\n  }\n}"


def write(path: Path, lines: Iterable[str]) -> None:
    """Write lines to a file, creating its directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def generate(root: Path, targets: list[Target]) -> None:
    """Write the sources and all four build descriptions under `root`."""
    groups = {d: list(ts) for d, ts in groupby(targets, lambda t: t.directory)}
    for d, group in groups.items():
        for name, emit in (("CMakeLists.txt", cmake), ("meson.build", meson), ("BUILD.gn", gn)):
            write(root / d / name, (line for t in group for line in emit(t)))
        write(root / d / "build.recipe", recipe(group))
        for source in group[0].sources:
            function = "main" if source == "main.cpp" else f"{d}_{Path(source).stem}"
            write(root / d / source, [f"int {function}() {{ return 0; }}"])
    head = ["cmake_minimum_required(VERSION 3.25)", "project(w CXX)", "enable_testing()"]
    meson_head, recipe_head = ["project('w', 'cpp')"], ["project w"]
    if any(t.ranks for t in targets):
        head += ["find_package(MPI REQUIRED)"]
        meson_head += ["mpi = dependency('mpi', language: 'cpp')"]
        meson_head += ["mpiexec = find_program('mpiexec')"]
        recipe_head += ["package mpi"]
    write(root / "CMakeLists.txt", [*head, *(f"add_subdirectory({d})" for d in groups)])
    write(root / "meson.build", [*meson_head, *(f"subdir('{d}')" for d in groups)])
    write(root / "build.recipe", [*recipe_head, *(f'include("{d}")' for d in groups)])
    labels = ", ".join(f'"//{t.directory}:{t.name}"' for t in targets)
    manifest = 'outputs=["$root_build_dir/tests.json"] data_keys=["tests"] output_conversion="json"'
    write(
        root / "BUILD.gn", [GN_TOOLCHAIN, f'generated_file("m") {{ {manifest} deps=[{labels}] }}']
    )
    write(root / "BUILDCONFIG.gn", ['set_default_toolchain("//:gcc")'])
    write(root / ".gn", ['buildconfig = "//BUILDCONFIG.gn"'])


if __name__ == "__main__":
    shape, size, directory = sys.argv[1:]
    generate(Path(directory), list({"matrix": matrix, "wide": wide}[shape](int(size))))
