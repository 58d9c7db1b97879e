"""`--ctest`: MPI jobs behind other programs, resources and GPUs."""

import os
import re

import pytest
from run.harness import HERE, compiled, log_of

from support import MAIN, MPIS, mpi_program, tool
from support.cmake import CMakeProject

SCRIPTS = {
    "run.cmake": 'message(STATUS "mpiexec -n 64")\nset(N 3)\n'
    "execute_process(COMMAND ${RUN} ${FLAG} ${N}\n ${PROGRAM} COMMAND_ERROR_IS_FATAL ANY)\n",
    "run.py": "import subprocess, sys\n"
    'sys.exit(subprocess.call(["mpirun", "-np", "5", *sys.argv[1:]]))\n',
    "run.sh": "# mpiexec -n 64\r\n${RUN:-mpiexec} \\\r\n -n $1 $2\r\n",
    "suite.sh": "",
    "suite.jobs": "mpirun -np 2 ./a\nmpirun -np 6 ./b\n",
    "serial.sh": 'echo "try mpiexec -n 4"\n[ -z "$NP" ] || mpiexec -n $NP x\n',
}
# The command, and its ranks with its ranks per node.
WRAPPED = {
    'sh -c "cd . && mpiexec -n 4 -ppn 2 ./a | tee out"': (4, 2),
    'python3 driver "--launch=/usr/bin/mpiexec --oversubscribe -n 8" ./a': (8, 8),
    'cmake "-DEMULATOR=mpiexec\\\\;-n\\\\;6" -P none.cmake': (6, 6),
    "cmake -DRUN=mpiexec -DFLAG=-n -P ${S}/run.cmake": (3, 3),
    "python3 ${S}/run.py ./a": (5, 5),
    "sh ${S}/run.sh 7 ./a": (7, 7),
    'sh driver -mpi "mpiexec -n" ${S}/suite.sh': (6, 6),
    "python3 driver --mpiexec mpiexec --nprocs 3": (3, 3),
    "env -u HOME timeout 60 mpirun -np 2 ./a": (2, 2),
    "cmake -E chdir / mpiexec -n 1 ./a : -n 2 ./b": (3, 3),
    "srun --mpi=pmix -N2 -n4 ./a": (4, 2),
    "srun --gpus-per-task 1 --ntasks=3 ./a": (3, 3),
    'sh -c "srun -N 2 --ntasks-per-node=3 ./a"': (6, 3),
    "sh ${S}/serial.sh": (None, None),
}
HOLD = 'mkdir "held-$id" && sleep 0.2 && rmdir "held-$id"'
# It ends only once a test on another device has started too.
MEET = 'touch "seen-$id"; until [ "$(ls seen-* | wc -l)" = 2 ]; do sleep 0.1; done'


def configured(tmp_path, text, *arguments):
    project = CMakeProject(tmp_path)
    for name, script in SCRIPTS.items():
        project.write(name, script)
    return project.configure("set(S ${CMAKE_SOURCE_DIR})\n" + text, *arguments, languages="NONE")


def test_the_ranks_behind_a_wrapper_are_known(tmp_path):
    text = "".join(f"add_test(NAME t{n} COMMAND {line})\n" for n, line in enumerate(WRAPPED))
    listed = configured(tmp_path, text).results("--ctest", "cmake-build", "--list").values()
    found = [(test["ranks"], test["ppn"]) for test in listed]
    assert dict(zip(WRAPPED, found, strict=True)) == WRAPPED


@pytest.mark.parametrize("flavor", MPIS)
def test_their_jobs_get_recipes_settings_and_ctests_verdicts(tmp_path, flavor):
    actor = compiled(tmp_path, mpi_program("mpicc", flavor), HERE / "actor.c")
    launcher = tool(mpi_program("mpiexec", flavor))
    text = f"""
        add_test(NAME spread COMMAND sh -c "{launcher} -n 3 -ppn 2 {actor} | sort")
        add_test(NAME by_cmake COMMAND ${{CMAKE_COMMAND}} -DRUN={launcher} -DFLAG=-n
          -DPROGRAM={actor} -P ${{S}}/run.cmake)
        add_test(NAME fails COMMAND sh -c "{launcher} -n 2 {actor} fail 1")
        add_test(NAME forgiven COMMAND sh -c "{launcher} -n 2 {actor} abort 0 0; true")
    """
    results = configured(tmp_path, text).results("--ctest", "cmake-build", status=1)
    assert [r["status"] for r in results.values()] == ["passed", "passed", "failed", "passed"]
    assert re.findall(r"check \d 3 (\d)", log_of(results["spread"])) == ["2", "2", "1"]
    assert "recipe-mpi-check 2 3 3" in log_of(results["by_cmake"])


def sharing(tmp_path, id, *arguments):
    script = tmp_path / "hold.sh"
    script.write_text(f"id={id}\n{MEET}\n{HOLD}\n")
    text = f"""
        foreach(n 1 2 3 4 5)
          add_test(NAME t${{n}} COMMAND sh {script})
          set_tests_properties(t${{n}} PROPERTIES RESOURCE_GROUPS gpus:2 TIMEOUT 120)
        endforeach()
    """
    return configured(tmp_path, text, *arguments)


def test_tests_run_side_by_side_within_a_specification(tmp_path):
    (tmp_path / "spec.json").write_text("""{"version": {"major": 1, "minor": 0},
        "local": [{"gpus": [{"id": "a", "slots": 2}, {"id": "b", "slots": 3}]}]}""")
    setting = f"-DCTEST_RESOURCE_SPEC_FILE={tmp_path}/spec.json"
    project = sharing(tmp_path, "$CTEST_RESOURCE_GROUP_0_GPUS", setting)
    assert len(project.results("--ctest", "cmake-build", "-j", 5, "--no-skips")) == 5


def test_gpus_are_booked_without_a_specification(tmp_path, monkeypatch):
    project = sharing(tmp_path, "$CUDA_VISIBLE_DEVICES")
    project.write("bin/nvidia-smi", "#!/bin/sh\necho 'GPU 0: A'; echo 'GPU 1: B'").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    source = project.write("opens.c", f'const char *driver = "libcuda.so.1";\n{MAIN}')
    program = compiled(project.cmake_build, "cc", source)
    with open(project.cmake_build / "CTestTestfile.cmake", "a") as tests:
        tests.write(f'add_test(unsaid sh -c "{program} --quick")\nadd_test(plain true)\n')
    results = project.results("--ctest", "cmake-build", "-j", 5, "--no-skips")
    assert {tuple(results[f"t{n}"]["gpus"]) for n in range(1, 6)} == {("0",), ("1",)}
    assert (results["unsaid"]["gpus"], results["plain"]["gpus"]) == (["0", "1"], [])
    without = {"CUDA_VISIBLE_DEVICES": ""}
    project.run("test", "--ctest", "cmake-build", "--filter", "unsaid", "--no-skips", env=without)
