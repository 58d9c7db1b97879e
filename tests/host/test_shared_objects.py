"""Compiles that are equal but for their macros run once, and each object is what its own gives."""

import os
import re
import shlex
import subprocess

import pytest

from support import tool

COUNTING = '#!/bin/sh\necho " $* " >>"$0.log"\nexec {} "$@"\n'


class Matrix:
    def __init__(self, project, compiler="gcc", variable="CC"):
        self.project = project
        self.compiler = project.root.parent / f"counting-{compiler}"
        self.compiler.write_text(COUNTING.format(tool(compiler)))
        self.compiler.chmod(0o755)
        project.env |= {variable: str(self.compiler)}

    def declare(self, sources, flags=(), more=""):
        for name, text in sources.items():
            self.project.write(name, text + "\n")
        listed = [name for name in sources if not name.endswith(".h")]
        self.project.recipe(f"""
            for n in [1, 2, 3] {{
              library "l{{n}}" {{
                sources = {listed}
                flags = {list(flags)}
                defines = ["N={{n}}", "VARIANT_{{n}}"]
                includes = ["in{{n}}", "."]
              }}
            }}
            {more}
        """)

    def build(self, *arguments, status=0):
        """How often each source was compiled."""
        self.project.run(
            "generate", *(a for a in arguments if not a.startswith(("--across", "-j")))
        )
        log = self.compiler.with_name(self.compiler.name + ".log")
        log.write_text("")
        self.done = self.project.run("build", "-j2", *arguments, status=status)
        lines = [line for line in log.read_text().splitlines() if "--dryrun" not in line]
        names = re.findall(r" -o obj/\S+ -c \S*?([\w.]+) ", "\n".join(lines))
        return {name: names.count(name) for name in names}

    def check_objects(self, folder=None, masked=rb"$^"):
        """Runs each compile by itself, in the same place."""
        folder = folder or self.project.build
        commands = self.project.launch(tool("ninja"), "-C", folder, "-t", "commands")
        compiles = re.findall(rf"({re.escape(str(self.compiler))} .* -c \S+) &&", commands)
        assert compiles
        for words in map(shlex.split, compiles):
            output = folder / words[words.index("-o") + 1]
            built = output.read_bytes()
            output.unlink()
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
            assert re.sub(masked, b"", built) == re.sub(masked, b"", output.read_bytes()), words


SOURCES = {
    "same.c": "#include <stdio.h>\nconst char* same(void) { return __FILE__; }",
    "value.c": "int value = N;",
    "branch.c": "#ifdef VARIANT_2\nint two;\n#endif\nint branch;",
    "hidden.c": "#include <which.h>\nint hidden = WHICH;",
    "which.h": "#define WHICH 0",
    "in3/which.h": "#define WHICH 3",
    "pragma.c": "#pragma pack(N)\nstruct { char c; long l; } packed = {1, 2};",
    "parallel.c": "void f(int* p) {\n#pragma omp simd safelen(N)\nfor (int i=0; i<9; i++) p[i]++;}",
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_distinct_unit_is_compiled_once(project, compiler):
    matrix = Matrix(project, compiler)
    matrix.declare(SOURCES, ["-w", "-fopenmp-simd"])
    counts = matrix.build("--profile", "relwithdebinfo")
    expected = {"same": 1, "value": 3, "branch": 2, "hidden": 2, "pragma": 3, "parallel": 3}
    assert counts == {f"{name}.c": count for name, count in expected.items()}
    assert matrix.build() == {}
    matrix.check_objects()


def test_an_object_that_tells_of_its_command_is_not_shared(project):
    flags = ["-g3", "--coverage", "-flto", "-fstack-usage", "-gsplit-dwarf", "-Wa,-L"]
    matrix = Matrix(project)
    project.write("same.c", "int same;")
    project.recipe(f"""
        for flag in {flags}, n in [1, 2] {{
          library "l{{n}}{{replace(flag, ',', '')}}" {{
            sources = ["same.c"]
            flags = [flag, "-DN={{n}}"]
          }}
        }}
    """)
    assert matrix.build() == {"same.c": 2 * len(flags)}


def test_nor_if_a_wrapper_adds_such_a_flag(project):
    matrix = Matrix(project)
    matrix.compiler.write_text(COUNTING.format("gcc -g3"))
    matrix.declare({"same.c": "int same;"})
    assert matrix.build() == {"same.c": 3}


def test_edits_warnings_and_errors_reach_every_variant(project):
    matrix = Matrix(project)
    cases = "int f(int n) { switch (n) { case 0: n++; %s\ncase 1: n++; } return n; }"
    sources = {"a.c": '#include "a b.h"\n' + cases % "/* fall through */", "a b.h": "static int u;"}
    matrix.declare(sources, ["-Wall", "-Werror=implicit-fallthrough"])
    assert matrix.build() == {"a.c": 1}
    assert matrix.done.stdout.count("defined but not used") == 3
    project.write("a b.h", "int used;\n")
    assert matrix.build() == {"a.c": 1}
    assert matrix.done.stdout.count("compile ../a.c") == 3
    store = project.build / ".recipe/objects"
    assert len(list(store.glob("*.object"))) == 1
    project.write("a.c", '#include "a b.h"\n' + cases % "" + "\n")  # The same, once preprocessed.
    assert matrix.build("-j1", status=1) == {"a.c": 1}
    project.run("clean")
    assert list(store.iterdir()) == []


def test_a_source_saved_during_its_compile_reaches_no_twin(project):
    matrix = Matrix(project)
    matrix.declare({"a.c": "int a = 1;"})
    source, flag = project.root / "a.c", project.root.parent / "save"
    flip = f'case $* in *obj/*) rm {flag} 2>&- && sed -i s/1/2/ {source} && undo=1; esac\ngcc "$@"'
    undo = f'status=$?; [ -z "$undo" ] || sed -i s/2/1/ {source}; exit $status'
    matrix.compiler.write_text(f"#!/bin/sh\n{flip}\n{undo}\n")
    project.run("generate")
    flag.touch()
    project.run("build", "-j1")
    assert not flag.exists()
    matrix.check_objects()


def test_presets_share_objects(project):
    matrix = Matrix(project)
    project.write("same.c", "int same;\n")
    project.write("value.c", "int value = N;\n")
    project.recipe("""
        option n { default = 1 }
        library l { sources = ["same.c", "value.c"], defines = ["N={n}"] }
    """)
    assert matrix.build("--across=n=1,2") == {"same.c": 1, "value.c": 2}
    for preset in ("n=1", "n=2"):
        matrix.check_objects(project.build / "presets" / preset)


def test_cuda_is_shared_only_if_every_pass_sees_the_same(project):
    matrix = Matrix(project, "nvcc", "CUDACXX")
    kernel = "__global__ void %s(int* p) {\n#if %s\n*p = 2;\n#endif\n}"
    project.write("same.cu", kernel % ("same", "1"))
    project.write("device.cu", kernel % ("device", "__CUDA_ARCH__ == 800 && N == 2"))
    project.recipe("""
        device cuda { arch = ["sm_75", "sm_80"] }
        for n in [1, 2] { library "l{n}" { sources = glob("*.cu"), defines = ["N={n}"] } }
    """)
    assert matrix.build() == {"same.cu": 1, "device.cu": 2}
    matrix.check_objects(masked=rb"tmpxft_[0-9a-f]{8}")  # nvcc puts its process's id there.


def test_sccache_gives_what_the_compiler_does(project, tmp_path, tmp_path_factory):
    sccache = tool("sccache")
    project.env = {
        "SCCACHE_DIR": str(tmp_path / "sccache"),
        "SCCACHE_SERVER_UDS": str(tmp_path_factory.mktemp("s") / "socket"),
        "PATH": os.pathsep.join([os.environ["PATH"], os.path.dirname(sccache)]),
    }
    project.write("spaced.c", "int spaced(int n) { return n + 1; }\n")
    project.write("hidden.c", "#include <which.h>\nint hidden = WHICH;\n")
    project.write("far/which.h", "#define WHICH 0\n")
    project.write("same.c", "int main(void) { return 0; }\n")
    project.recipe('executable e { sources = glob("*.c"), includes = ["near", "far"], test t }')

    def objects(cache):
        project.run("clean")
        project.run("test", "--profile", "debug", "-D", f"ccache={cache}")
        return {path.name: path.read_bytes() for path in project.build.glob("obj/**/*.o")}

    def ask(flag):
        environment = os.environ | project.env
        return subprocess.run([sccache, flag], env=environment, capture_output=True, text=True)

    try:
        old = objects("sccache")
        project.write("spaced.c", "int   spaced(int n) {   return n + 1; }\n")
        project.write("near/which.h", "#define WHICH 1\n")
        new = objects("sccache")
        assert re.search(r"^Cache hits +1$", ask("--show-stats").stdout, re.M)
    finally:
        ask("--stop-server")
    assert new == objects("off")
    assert [name for name in new if new[name] == old[name]] == ["same.c.o"]
