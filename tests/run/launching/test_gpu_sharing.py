"""`--share-gpus`. A script stands in for nvidia-smi, and lists one GPU."""

import io
import os

import pytest
from run.harness import log_of, shell, statuses

from recipe_build.report.terminal.summary import print_summary
from recipe_build.run.packing.pool import WHOLE_GPU, Demand, GpuDemand, Node, Pool
from recipe_build.run.packing.scheduler import Job, Scheduler
from recipe_build.run.results import Run
from support import tool

QUEUES = 'echo "${CUDA_DEVICE_MAX_CONNECTIONS-usual}"'
NEEDS_IT_WHOLE = 'test -z "$CUDA_DEVICE_MAX_CONNECTIONS"'
# Ends only once two have met, and fails if a third is there too.
MEET = (
    'touch "$SUITE/$$.came" "$SUITE/$$.here"; until [ $(ls "$SUITE"/*.came | wc -l) -ge 2 ]; '
    'do sleep 0.1; done; set -- "$SUITE"/*.here; rm "$SUITE/$$.here"; [ $# -le 2 ]'
)


@pytest.fixture(autouse=True)
def one_gpu(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: H100 (UUID: GPU-aa11)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def on_gpu(name, script, **fields):
    return shell(name, script, **{"devices": ["cuda"], "gpus": 1, "timeout": 100, **fields})


def test_no_more_than_the_given_number_share_and_they_get_the_setting(suite):
    suite.declare(
        *(on_gpu(name, f"{QUEUES}; {MEET}") for name in "abcd"),
        on_gpu("own", QUEUES, env={"CUDA_DEVICE_MAX_CONNECTIONS": "4"}, after=["a"]),
        on_gpu("exclusive", QUEUES, exclusive=True),
        on_gpu("half", QUEUES, gpus=0.5, after=["a"]),
    )
    results = suite.results("--share-gpus", 2, "-j8")
    assert set(statuses(results).values()) == {"passed"}
    said = [log_of(result).strip() for result in results.values()]
    assert said == ["1", "1", "1", "1", "4", "usual", "usual"]


def test_a_failure_while_sharing_is_tried_again_alone(suite):
    site = suite.write("site.toml", "share_gpus = 4")
    suite.declare(
        on_gpu("greedy", NEEDS_IT_WHOLE),
        on_gpu("broken", "exit 3", retries=1),
        shell("later", "true", after=["greedy"]),
    )
    results = suite.results("-j4", env={"RECIPE_SITE": str(site)}, status=1)
    assert {name: (r["status"], r["attempts"], r["reason"]) for name, r in results.items()} == {
        "greedy": ("flaky", 2, "passed on attempt 2; before that: exit code 1, on a shared GPU"),
        "broken": ("failed", 3, "exit code 3"),
        "later": ("passed", 1, None),
    }
    overridden = suite.results("--filter=greedy", "--share-gpus=1", env={"RECIPE_SITE": str(site)})
    assert statuses(overridden) == {"greedy": "passed"}
    assert "at most 1000" in suite.run("test", "--share-gpus", 1001, status=2).stderr


def test_a_failure_stands_if_the_run_stops_before_the_gpu_is_free(suite):
    suite.declare(
        on_gpu("holder", 'until [ -e "$SUITE/stopped" ]; do sleep 0.1; done; sleep 1'),
        on_gpu("first", 'touch "$SUITE/failed"; exit 3'),
        shell("stop", 'until [ -e "$SUITE/failed" ]; do sleep 0.1; done; >"$SUITE/stopped"; false'),
    )
    assert (
        suite.results("--share-gpus=2", "-j4", "--fail-fast", status=1)["first"]["exit_code"] == 3
    )


def test_a_ctest_suite_shares_what_it_locks(project):
    project.env["SUITE"] = str(project.root)
    project.write("meet.sh", MEET)
    project.write("greedy.sh", NEEDS_IT_WHOLE)
    project.write("cpu.sh", NEEDS_IT_WHOLE)
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.25)
        project(locks NONE)
        enable_testing()
        foreach(name a b c)
          add_test(NAME ${name} COMMAND sh ${PROJECT_SOURCE_DIR}/meet.sh)
          set_tests_properties(${name} PROPERTIES RESOURCE_LOCK GPU TIMEOUT 100)
        endforeach()
        foreach(name greedy cpu)
          add_test(NAME ${name} COMMAND sh ${PROJECT_SOURCE_DIR}/${name}.sh)
        endforeach()
        set_tests_properties(greedy PROPERTIES RESOURCE_LOCK gpu0)
        """,
    )
    project.launch(tool("cmake"), "-S.", "-Bcmake")
    results = project.results("--ctest", "cmake", "--share-gpus", 2, "-j8")
    assert statuses(results) == {**dict.fromkeys([*"abc", "cpu"], "passed"), "greedy": "flaky"}


@pytest.mark.parametrize(("cores", "share", "waited"), [(4, 1, 20), (1, 1, 0), (4, 0.6, 0)])
def test_only_a_wait_that_sharing_would_end_gets_the_hint(cores, share, waited):
    demand = Demand(gpus=(GpuDemand("cuda", 1, int(share * WHOLE_GPU)),))
    pool = Pool([Node("node", cores, {"cuda": ["0"]})])
    scheduler = Scheduler(pool, [Job(name, demand, 10) for name in "abc"])
    for now in (0, 10, 20):
        [(name, _)] = list(scheduler.start(now))
        scheduler.finish(name, True)
    assert scheduler.gpu_wait == waited
    for seconds, hints in [(30, bool(waited)), (100, False)]:
        print_summary(Run("demo", [], seconds, 0, gpu_wait=waited), stream := io.StringIO())
        assert stream.getvalue().count("--share-gpus") == hints
