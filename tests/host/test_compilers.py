"""Finding compilers, and the commands that they give."""

import os
import shutil
import subprocess

import pytest

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.inputs import Inputs
from recipe_build.host.compilers import find_archiver, find_compiler
from recipe_build.host.machine import Machine
from recipe_build.host.model import Caching, CompileSettings, LinkSettings, Missing
from support import needs, tool


def machine(folder=None, **env):
    return Machine(Inputs(os.environ | env), folder and str(folder), os.getcwd())


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def output_of(compiler, settings, source, code, force_language=False):
    source.write_text(code)
    folder = source.parent
    files = compiler.file_arguments(source.name, "main.o", "main.d")
    compile_it = compiler.compile_command(settings, force_language) + files
    link = compiler.link_command(LinkSettings([settings.profile or ""], settings.openmp))
    link += ["-o", "main", "main.o", *compiler.runtime_libraries(compiler, LinkSettings())]
    for command in (compile_it, link):
        subprocess.run(command, cwd=folder, check=True)
    return subprocess.check_output(["./main"], cwd=folder, text=True)


@pytest.mark.parametrize(
    ("language", "variable", "program", "id"),
    [
        ("c", "CC", "gcc", "gcc"),
        ("c", "CC", "clang", "clang"),
        ("cxx", "CXX", "g++", "gcc"),
        ("cxx", "CXX", "clang++", "clang"),
        ("fortran", "FC", "gfortran", "gcc"),
        ("cuda", "CUDACXX", "nvcc", "nvcc"),
    ],
)
def test_a_compiler_is_identified(language, variable, program, id):
    compiler = find_compiler(machine(**{variable: program}), language)
    assert (compiler.id, compiler.path) == (id, shutil.which(program))
    assert compiler.version in subprocess.check_output([program, "--version"], text=True)


def test_a_variable_may_hold_a_launcher_and_arguments():
    ccache = tool("ccache")
    compiler = find_compiler(machine(CC="ccache gcc -DFROM_CC"), "c")
    assert compiler.path == shutil.which("gcc")
    command = compiler.compile_command(CompileSettings(), False)
    assert command == [ccache, compiler.path, "-DFROM_CC"]
    assert compiler.editor_command(CompileSettings(), False) == command[1:]


def test_a_path_with_spaces_needs_no_quotes(tmp_path):
    path = script(tmp_path / "my tools" / "cc", 'exec gcc "$@"')
    assert find_compiler(machine(CC=path), "c").path == path


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ("no-such-cc", "`no-such-cc` is not on the PATH"),
        ("ccache no-such-cc", "`no-such-cc` is not on the PATH"),
        ("/no/such/cc", "`/no/such/cc` is not a program"),
        ("true", "didn't answer as a compiler does"),
        ("gcc --no-such-flag", "unrecognized command-line option"),
        ("gcc 'open", "no closing quotation"),
        ("-O2", "it names no program"),
    ],
)
def test_a_bad_variable_is_an_error_that_names_it(value, problem):
    if value.startswith("ccache"):
        needs("ccache")
    with pytest.raises(RecipeError) as error:
        find_compiler(machine(CC=value), "c")
    assert f"CC is `{value}`" in str(error.value)
    assert problem in str(error.value)


def test_badly_quoted_flags_name_their_variable():
    with pytest.raises(RecipeError, match="cannot split CFLAGS"):
        find_compiler(machine(CFLAGS="-DX='"), "c")


def test_one_chosen_compiler_brings_its_sibling(tmp_path):
    assert find_compiler(machine(CC="clang"), "cxx").id == "clang"
    assert find_compiler(machine(CXX="clang++"), "c").id == "clang"
    assert find_compiler(machine(CC="clang", CXX="g++"), "cxx").id == "gcc"
    paths = [script(tmp_path / f"arm-{n}-9", f'exec {n} "$@"') for n in ("gcc", "g++", "gfortran")]
    chosen = machine(CC=paths[0])
    assert [find_compiler(chosen, name).path for name in ("c", "cxx", "fortran")] == paths


@pytest.mark.parametrize(("flavor", "variable"), [("mpich", "MPICH_CC"), ("openmpi", "OMPI_CC")])
def test_an_mpi_wrapper_is_held_to_the_compiler_that_it_was_told(tmp_path, flavor, variable):
    first = machine(tmp_path, CC=f"mpicc.{flavor}")
    assert find_compiler(first, "c").id == "gcc"
    first.save()
    compiler = find_compiler(machine(tmp_path, CC=f"mpicc.{flavor}", **{variable: "clang"}), "c")
    assert (compiler.id, compiler.caching) == ("clang", Caching.WRAPPED)
    code = '#include <mpi.h>\nint main(void) { __builtin_printf("%d", __clang__); }'
    assert output_of(compiler, CompileSettings(), tmp_path / "a.c", code) == "1"


def test_a_missing_compiler_says_where_it_was_sought(tmp_path):
    missing = find_compiler(machine(PATH=str(tmp_path)), "fortran")
    assert missing.reason == "no Fortran compiler was found"
    assert missing.tried[:2] == ["FC: not set", "gfortran: not on the PATH"]
    assert missing.help == "install gfortran, or set FC"
    assert isinstance(find_archiver(machine(PATH=str(tmp_path))), Missing)
    assert find_archiver(machine()) == shutil.which("ar")


def test_a_compiler_runs_once_until_it_is_replaced(tmp_path):
    log = tmp_path / "log"
    path = script(tmp_path / "cc", f'echo >> {log}; exec gcc "$@"')

    def look():
        fresh = machine(tmp_path / "cache", CC=path)
        compiler = find_compiler(fresh, "c")
        fresh.save()
        return compiler

    first = look()
    runs = log.read_text()
    assert look().fingerprint == first.fingerprint
    assert log.read_text() == runs
    script(tmp_path / "cc", 'exec clang "$@"')
    assert look().id == "clang"
    assert look().fingerprint != first.fingerprint


def test_the_recipe_overrides_the_environment_which_overrides_the_profile():
    flags = machine(CPPFLAGS="-DP", CXXFLAGS="-O2 '-DQ=a b'", LDFLAGS="-Lx", CFLAGS="-DC")
    compiler = find_compiler(flags, "cxx")
    command = compiler.compile_command(CompileSettings("release", 20, flags=["-O1"]), False)
    assert command[1:] == ["-O3", "-DNDEBUG", "-DP", "-O2", "-DQ=a b", "-std=c++20", "-O1"]
    assert compiler.link_command(LinkSettings(flags=["-s"]))[1:] == ["-O2", "-DQ=a b", "-Lx", "-s"]


@pytest.mark.parametrize(
    ("language", "env", "settings", "expected"),
    [
        ("c", {}, {}, []),
        ("c", {}, {"standard": 11}, ["-std=c11"]),
        ("c", {}, {"standard": 99, "extensions": True}, ["-std=gnu99"]),
        ("cxx", {}, {}, ["-std=c++17"]),
        ("cxx", {}, {"extensions": True}, ["-std=gnu++17"]),
        ("cxx", {}, {"standard": 3}, ["-std=c++03"]),
        ("cxx", {"CXXFLAGS": "-std=c++20"}, {}, ["-std=c++20"]),
    ],
)
def test_the_standard(language, env, settings, expected):
    compiler = find_compiler(machine(**env), language)
    assert compiler.compile_command(CompileSettings(**settings), False)[1:] == expected


@pytest.mark.parametrize("program", ["gcc", "clang"])
@pytest.mark.parametrize("language", ["c", "cxx"])
def test_standard_23_is_spelled_as_the_compiler_knows_it(tmp_path, program, language):
    compiler = find_compiler(machine(CC=program), language)
    macro = "__STDC_VERSION__" if language == "c" else "__cplusplus"
    code = f'#include <stdio.h>\nint main(void) {{ printf("%ld", {macro}); }}'
    printed = output_of(compiler, CompileSettings(standard=23), tmp_path / "a.txt", code, True)
    assert int(printed) > (201710 if language == "c" else 202002)


@pytest.mark.parametrize("profile", ["release", "debug", "relwithdebinfo", "coverage", "asan"])
def test_each_profile_compiles_and_links(tmp_path, profile):
    code = """#include <stdio.h>
    int main(void) {
    #ifdef NDEBUG
      puts("no asserts");
    #endif
    }"""
    compiler = find_compiler(machine(), "c")
    printed = output_of(compiler, CompileSettings(profile), tmp_path / "a.c", code)
    assert bool(printed) == profile.startswith("rel")
    assert (tmp_path / "main.gcda").exists() == (profile == "coverage")


def test_nvcc_passes_any_text_through(tmp_path):
    folder = tmp_path / "a b,$c"
    folder.mkdir()
    (folder / "far.h").write_text("#include <cstdio>\n")
    settings = CompileSettings(
        defines=[r'''TEXT="a,b $HOME `id` 'c' \\n"'''],
        includes=[str(folder)],
        flags=["-Wp,-DONE=1,-DTWO=2", "-Wall"],
    )
    code = '#include "far.h"\nint main() { printf("%s %d", TEXT, ONE + TWO); }'
    printed = output_of(find_compiler(machine(), "cuda"), settings, tmp_path / "a.cu", code)
    assert printed == r"a,b $HOME `id` 'c' \n 3"


def test_nvcc_uses_the_chosen_host_compiler(tmp_path):
    assert find_compiler(machine(CXX="clang++"), "cuda").host.id == "clang"
    assert find_compiler(machine(CXX="clang++", CUDAHOSTCXX="g++"), "cuda").host.id == "gcc"
    assert find_compiler(machine(NVCC_PREPEND_FLAGS="-ccbin=clang++"), "cuda").host.id == "clang"
    too_new = script(tmp_path / "g++", 'exec g++ -w -U__GNUC__ -D__GNUC__=99 "$@"')
    assert find_compiler(machine(CXX=too_new), "cuda").host.path == shutil.which("g++")
    missing = find_compiler(machine(CUDAHOSTCXX=too_new), "cuda")
    assert "unsupported GNU version" in "\n".join(missing.tried)


@pytest.mark.parametrize(
    "variables",
    [
        {"CUDAFLAGS": "-ccbin g++ --compiler-bindir=clang++"},
        {"CUDAHOSTCXX": "g++", "NVCC_APPEND_FLAGS": "-ccbin=clang++"},
        {"CUDAHOSTCXX": "clang++", "NVCC_PREPEND_FLAGS": "-ccbin=g++"},
        {"NVCC_PREPEND_FLAGS": "-ccbin=clang++"},
    ],
)
def test_the_host_compiler_that_links_is_the_one_that_nvcc_runs(variables):
    nvcc = find_compiler(machine(**variables), "cuda")
    command = [*nvcc.compile_command(CompileSettings(), True), "--dryrun", "-c", os.devnull]
    steps = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert nvcc.host.id == "clang"
    assert "clang++ " in steps.stderr
    if list(variables) == ["NVCC_PREPEND_FLAGS"]:  # As in conda. nvcc warns of a second choice.
        assert "nvcc warning" not in steps.stderr


def test_nvcc_cannot_be_its_own_host_compiler():
    assert "is nvcc too" in str(find_compiler(machine(CUDAHOSTCXX="nvcc"), "cuda").tried)


def test_flags_that_nvcc_reads_itself_rebuild():
    plain = find_compiler(machine(), "cuda").fingerprint
    assert find_compiler(machine(NVCC_APPEND_FLAGS="-G"), "cuda").fingerprint != plain


@pytest.mark.parametrize(
    ("arch", "ptx"), [(["sm_80", "sm_90a"], "80"), (["sm_90a", "sm_90"], "90"), (["sm_90a"], "90a")]
)
def test_the_added_ptx_is_one_that_later_gpus_can_load(arch, ptx):
    command = find_compiler(machine(), "cuda").compile_command(CompileSettings(arch=arch), True)
    assert [word for word in command if "code=compute" in word] == [
        f"-gencode=arch=compute_{ptx},code=compute_{ptx}"
    ]


def test_nvcc_takes_the_oldest_standard():
    command = find_compiler(machine(), "cuda").compile_command(CompileSettings(standard=98), True)
    assert subprocess.run([*command, "--dryrun", "-c", os.devnull]).returncode == 0


def test_nvcc_as_the_cxx_compiler(tmp_path):
    chosen = machine(CXX=tool("nvcc"), CXXFLAGS="-arch=sm_80")
    compiler = find_compiler(chosen, "cxx")
    assert compiler.id == "nvcc"
    assert find_compiler(chosen, "cuda").host.id == "gcc"
    settings = CompileSettings("release", 17, position_independent=True, flags=["-Wall"])
    code = """#include <cstdio>
    #include <cuda_runtime.h>
    int main() { puts(cudaGetErrorName(cudaSuccess)); }"""
    assert output_of(compiler, settings, tmp_path / "a.cpp", code) == "cudaSuccess\n"


def test_a_cxx_wrapper_that_compiles_all_as_cuda(tmp_path):
    # Its default architecture is one that the toolkit has dropped.
    arch = 'case "$*" in *-arch=*) ;; *) set -- -arch=sm_20 "$@";; esac'
    as_cuda = 'case "$*" in *.cpp*) set -- -x cu "$@";; esac'
    nvcc = f'exec {tool("nvcc")} --forward-unknown-to-host-compiler "$@"'
    path = script(tmp_path / "wrapper", f"{arch}\n{as_cuda}\n{nvcc}")
    chosen = machine(CXX=path, CXXFLAGS="-arch=sm_80")
    compiler = find_compiler(chosen, "cxx")
    assert (compiler.id, compiler.caching) == ("nvcc", Caching.UNSAFE)
    assert find_compiler(chosen, "cuda").host.id == "gcc"
    for_editor = compiler.editor_command(CompileSettings(), False)
    assert "-xcuda" in for_editor
    assert "-arch=sm_80" not in for_editor
    code = '__global__ void k() {}\nint main() { __builtin_printf("ran"); }'
    assert output_of(compiler, CompileSettings("release"), tmp_path / "a.cpp", code) == "ran"


def test_two_machines_in_one_process_keep_to_their_own_variables_and_folders(tmp_path):
    machines = {}
    for name in ("gcc", "clang"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "compiler").symlink_to(shutil.which(name))
        variables = {"CC": "./compiler", "CXX": "~/compiler", "CFLAGS": f"-D{name}"}
        inputs = Inputs(os.environ | variables | {"HOME": str(tmp_path / name)})
        machines[name] = Machine(inputs, None, str(tmp_path / name))
    for language in ("c", "cxx"):
        for name, each in machines.items():
            compiler = find_compiler(each, language)
            assert (compiler.id, compiler.path) == (name, str(tmp_path / name / "compiler"))
            command = compiler.compile_command(CompileSettings(), False)
            assert (f"-D{name}" in command) == (language == "c")
