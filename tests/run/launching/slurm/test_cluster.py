"""`recipe test` on a real Slurm: two nodes of 4 cores, n1 with two GPUs and n2 with one."""

import json
import re
import signal
from collections import Counter

import pytest
from run.coupled import check_results, write_project
from run.endings import check_endings, check_stacks
from run.harness import compiled, log_of, shell, statuses, wait_until
from run.launching.slurm.cluster import Cluster
from run.scripted_jobs import check_scripts

from support import MPIS, Project, mpi_environment, mpi_program

SLURM = ("--launcher", "slurm")
SAY_WHERE = 'echo "at $SLURM_JOB_ID $SLURM_STEP_ID $SLURMD_NODENAME gpus=$CUDA_VISIBLE_DEVICES"'
# Hangs until the suite's folder has a file `go`, and leaves a file to show where it is.
HANG = 'touch "$SUITE/on-$SLURMD_NODENAME"; [ -e "$SUITE/go" ] || exec sleep 1000'


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as started:
        yield started


class InCluster(Project):
    def __init__(self, root, cluster):
        super().__init__(root)
        self.cluster = cluster
        self.env = dict(cluster.env)

    def command(self, *arguments):
        return self.cluster.inside(*super().command(*arguments))


def places(result):
    """The job, step, node and GPUs of each rank of a test that ran SAY_WHERE."""
    return re.findall(r"at (\d+) (\d+) (\w+) gpus=(.*)", log_of(result))


def ranks(name, procs, script=SAY_WHERE, **fields):
    count, ppn = map(int, procs.split(":"))
    return shell(name, script, ranks=count, ppn=ppn, mpi="mpi", **fields)


def finished(started, status):
    out, err = started.communicate(timeout=300)
    assert started.returncode == status, out + err
    return {test["name"]: test for test in json.loads(out)["tests"]}, err


@pytest.mark.parametrize("flavor", MPIS)
def test_the_collectives_example_runs_on_real_nodes(cluster, tmp_path, flavor):
    project = InCluster(tmp_path, cluster).copy_example("collectives")
    project.env |= mpi_environment(flavor)
    results = project.results(*SLURM, "--profile", "debug", "--filter", r"^allreduce_ring_\d")
    assert statuses(results) == {"allreduce_ring_2_1": "passed", "allreduce_ring_2_2": "passed"}
    assert [result["nodes"] for result in results.values()] == ["real", None]
    assert all(result["cases"] for result in results.values())


@pytest.mark.parametrize("flavor", MPIS)
def test_maps_and_verdicts_are_those_of_one_machine(suite, programs, flavor):
    suite.use(flavor, programs).declare(
        *(suite.test(procs, procs, "check") for procs in ("2:1", "3:2", "4:3", "2:2")),
        suite.test("fails", "3:2", "fail", 2, 5),
        suite.test("crashes", "2:1", "crash", 1),
        suite.test("aborts", "2:1", "abort", 1, 7),
    )
    results = suite.results(*SLURM, status=1)
    for procs, on_node in [("2:1", "11"), ("3:2", "221"), ("4:3", "3331"), ("2:2", "22")]:
        expected = [f"[{r}] recipe-mpi-check {r} {procs[0]} {n}" for r, n in enumerate(on_node)]
        assert re.findall(".*recipe-mpi-check.*", log_of(results[procs])) == expected
    assert results["fails"]["reason"] == "rank 2 exited with code 5"
    assert log_of(results["fails"]).startswith("[2] hello from 2")
    assert results["crashes"]["reason"].startswith("rank 1 was killed by SIGSEGV")
    assert results["aborts"]["reason"] == "rank 1 aborted the job with code 7"


@pytest.mark.parametrize("flavor", MPIS)
def test_hangs_and_crashes_on_the_nodes_have_stacks(suite, programs, flavor):
    check_stacks(suite.use(flavor, programs), *SLURM)


@pytest.mark.parametrize("flavor", MPIS)
def test_each_ending_has_its_verdict(suite, programs, flavor):
    check_endings(suite.use(flavor, programs), *SLURM)


def test_a_fatal_error_of_open_mpi_names_its_rank_though_slurm_kills_them_all(suite, programs):
    suite.use("openmpi", programs)
    slow_to_exit = ["/bin/sh", "-c", '"$@"; exec sleep 1000', "sh", suite.actor, "fatal", "1"]
    suite.declare(suite.test("fatal", "2:1", command=slow_to_exit, timeout=100))
    result = suite.results(*SLURM, status=1)["fatal"]
    assert result["reason"] == "rank 1 had a fatal error inside MPI"
    assert result["failed_ranks"] == [1]


@pytest.mark.parametrize("flavor", MPIS)
def test_the_jobs_of_a_script_are_steps(suite, programs, flavor):
    results = check_scripts(suite.use(flavor, programs), *SLURM)
    assert results["faithful"]["nodes"] == "real"
    wait_until(lambda: not suite.survivors())


@pytest.mark.parametrize("flavor", MPIS)
def test_each_rank_gets_its_program_and_its_gpus(cluster, tmp_path, flavor):
    project = write_project(InCluster(tmp_path, cluster), flavor)
    check_results(project.results(*SLURM, "--profile", "debug", status=1))


def test_a_ctest_suite_may_start_its_ranks_with_srun(cluster, tmp_path, programs):
    project = InCluster(tmp_path, cluster)
    actor = compiled(programs, mpi_program("mpicc", "mpich"), "actor.c")
    project.write("CTestTestfile.cmake", f"add_test(spread srun --mpi=pmi2 -N2 -n3 {actor})")
    for launcher in ("local", "slurm"):
        result = project.results("--ctest", ".", "--launcher", launcher)["spread"]
        assert (result["ranks"], result["ppn"]) == (3, 2)
        assert "recipe-mpi-check 2 3 1" in log_of(result)
    assert result["nodes"] == "real"


def test_output_is_whole_and_only_a_server_outlives_its_test(suite):
    daemon = 'env -i SUITE="$SUITE" setsid sh -c \'echo $$ >"$SUITE/{}"; exec sleep 1000\' &'
    is_up = 'kill -0 "$(cat "$SUITE/{}")"'
    suite.declare(
        shell("reopens", "echo BAD; echo more >/dev/stderr", fail_regex=["BAD"]),
        shell("late", "(sleep 1; echo BAD) &", fail_regex=["BAD"]),
        shell("careless", daemon.format("stray")),
        shell("server", daemon.format("server")),
        shell("client", is_up.format("server"), after=["server"]),
    )
    results = suite.results(*SLURM, status=1)
    assert [name for name in results if results[name]["status"] != "passed"] == ["reopens", "late"]
    wait_until(lambda: not suite.survivors())


def test_a_test_with_no_ranks_is_judged_by_its_own_output(suite):
    expected = suite.write("expected.txt", "a b|$x\n")
    suite.declare(
        shell("quiet", "exit 3", exit_code=3, fail_regex=["srun"]),
        shell("skips", "echo no licence; exit 77"),
        shell("crashes", "kill -SEGV $$"),
        shell("exact", 'echo "$WORD"', env={"WORD": "a b|$x"}, expected_output=str(expected)),
        shell("private", 'touch "$TMPDIR/file"; echo "$WRAPPED $PWD"'),
        suite.test("bad_flag", 2, "check", mpi_args=["--no-such-flag"], exit_code=255),
    )
    results = suite.results(*SLURM, "--wrap", "env WRAPPED=yes", status=1)
    assert "did not start it" in results["bad_flag"]["reason"]
    assert "--no-such-flag" in results.pop("bad_flag")["reason"]
    assert {name: result["reason"] for name, result in results.items()} == {
        **dict.fromkeys(["quiet", "exact", "private"]),
        "skips": "exit code 77: no licence",
        "crashes": "killed by SIGSEGV (segmentation fault)",
    }
    assert log_of(results["private"]) == f"yes {suite.build}/testing/work/private\n"
    assert not list(suite.temporary.iterdir())


def test_numbers_are_compared_and_measured_across_nodes(suite):
    common = {"agree": ["n"], "agree_group": "g", "metrics": {"x": {"regex": "(.+)", "file": "x"}}}
    script = 'echo $$ >&2; [ "$_RECIPE_RANK" != 0 ] || echo {} | tee x'.format
    cells = {"one": ("1:1", 5), "two": ("2:1", 5), "odd": ("3:2", 6)}
    suite.declare(*(ranks(name, procs, script(x), **common) for name, (procs, x) in cells.items()))
    results = suite.results(*SLURM, status=1)
    assert statuses(results) == {"one": "passed", "two": "passed", "odd": "failed"}
    assert [result["metrics"]["x"]["value"] for result in results.values()] == [5, 5, 6]


def test_each_rank_has_its_own_report(suite, programs):
    cases = compiled(programs, "mpicxx.mpich", "cases.cpp", "-lgtest")
    command = [cases, "--gtest_filter=Ranks.*"]
    suite.declare(suite.test("cases", "2:1", framework="gtest") | {"command": command})
    result = suite.results(*SLURM, status=1)["cases"]
    assert result["failed_ranks"] == [1]
    assert [case["failed_ranks"] for case in result["cases"] if case["status"] == "failed"] == [[1]]


def test_no_more_steps_run_at_once_than_the_site_allows(suite, site_file):
    site_file.write_text("[slurm]\nmax_steps = 1")
    suite.declare(*(shell(f"t{n}", "mkdir ../one && sleep 0.3 && rmdir ../one") for n in range(4)))
    assert set(statuses(suite.results(*SLURM)).values()) == {"passed"}


def test_sixty_tests_are_steps_of_one_allocation(suite):
    script = f"{SAY_WHERE}; date +%s.%N; sleep 1; date +%s.%N"
    suite.declare(*(shell(f"t{n}", script) for n in range(60)))
    results = suite.results(*SLURM, "--nodes", 2, "--time", 10, "--partition", "main")
    jobs, steps, nodes, _ = zip(*(places(result)[0] for result in results.values()), strict=True)
    assert (len(set(jobs)), len(set(steps)), set(nodes)) == (1, 60, {"n1", "n2"})
    spans = [list(map(float, log_of(result).splitlines()[1:3])) for result in results.values()]
    load = [
        sum(a <= start < b and other == node for (a, b), other in zip(spans, nodes, strict=True))
        for (start, _), node in zip(spans, nodes, strict=True)
    ]
    assert 1 < max(load) <= 4
    assert "TimeLimit=00:10:00" in suite.cluster.ask("scontrol", "show", "job", jobs[0])


def test_gpus_are_those_of_the_nodes(suite):
    suite.env["CUDA_VISIBLE_DEVICES"] = "7"  # The login node's.
    suite.declare(
        *(shell(f"half{n}", SAY_WHERE, gpus=0.5, devices=["cuda"]) for n in range(6)),
        shell("pair", SAY_WHERE, gpus=2, exclusive=True),
        ranks("spread", "2:1", gpus=2, exclusive=True),
        shell("three", SAY_WHERE, gpus=3),
        shell("amd", SAY_WHERE, gpus=1, devices=["hip"]),
    )
    results = suite.results(*SLURM)
    halves = Counter(places(results[f"half{n}"])[0][2:] for n in range(6))
    assert halves == {("n1", "0"): 2, ("n1", "1"): 2, ("n2", "0"): 2}
    assert places(results["pair"])[0][2:] == ("n1", "0,1")
    assert [place[2:] for place in places(results["spread"])] == [("n1", "0"), ("n2", "0")]
    assert results["three"]["reason"] == "needs 3 GPUs on a node; the partition main has at most 2"
    assert results["amd"]["reason"] == "needs an AMD GPU; none found"


def test_the_allocation_is_no_larger_than_the_selection(suite):
    suite.declare(shell("gpu", SAY_WHERE, gpus=1), shell("cpu", SAY_WHERE, threads=2))
    done = suite.run("test", *SLURM, "--json")
    assert "asking Slurm for 1 node with 3 cores and 1 GPU in the partition main" in done.stderr
    gpu, cpu = (places(result)[0] for result in json.loads(done.stdout)["tests"])
    assert (gpu[3], cpu[3]) == ("0", "")


def test_what_can_never_fit_is_skipped_and_never_queued(suite):
    suite.declare(ranks("wide", "3:1"), ranks("deep", "6:6"), ranks("two", "2:1"))
    done = suite.run("test", "--partition", "single", "--json", status=4)
    assert "asking" not in done.stderr
    assert [test["reason"] for test in json.loads(done.stdout)["tests"]] == [
        "needs 3 nodes; the partition single allows 1",
        "needs 6 cores on a node; the partition single has at most 4",
        "needs 2 nodes; the partition single allows 1",
    ]


@pytest.mark.parametrize(
    ("flags", "settings", "message"),
    [
        (["--partition", "mian"], "", "no partition `mian`\n  help: did you mean `main`?"),
        (["--nodes", "3"], "", "3 nodes were asked for, and the partition main allows 2"),
        (["--time", "2:00:00"], "", "PartitionTimeLimit"),
        ([], 'salloc_args = ["--constraint=none"]', "no allocation: Job submit/allocate failed"),
        ([], 'srun_args = ["--no-such-flag"]', "cannot start a step in job"),
        ([], 'mpi = "none"', "--mpi=none gave two separate jobs of one rank"),
    ],
)
def test_a_request_that_cannot_work_is_an_error(suite, site_file, flags, settings, message):
    site_file.write_text(f'launcher = "slurm"\n[slurm]\n{settings}')
    suite.declare(suite.test("any", 2, "check"))
    assert message in suite.run("test", *flags, status=2).stderr


def test_inside_a_batch_job_its_shape_is_not_each_steps(suite):
    output = suite.root / "batch.json"
    shape = ["-N2", "--ntasks-per-node=1", "--cpus-per-task=2", "--mem=500", "--gpus=3"]
    script = suite.write("batch.sh", '#!/bin/sh\nexec "$@" >batch.json\n')
    suite.within = ["sbatch", "--wait", "--output=/dev/null", *shape, script]
    # These end only if they all run at once.
    meet = "touch ../$SLURM_STEP_ID.here; until [ $(ls ../*.here | wc -l) = 4 ]; do sleep 0.1; done"
    suite.declare(
        *(shell(f"meet{n}", meet, timeout=100) for n in range(4)),
        suite.test("map", "4:2", "check"),
        shell("gpu", SAY_WHERE, gpus=2, exclusive=True),
        ranks("spread", "2:1", gpus=2),
        ranks("deep", "3:3"),
    )
    job = suite.run("test", "--json").stdout.split()[-1]
    results = {test["name"]: test for test in json.loads(output.read_text())["tests"]}
    assert results.pop("deep")["reason"] == f"needs 3 cores on a node; job {job} has at most 2"
    assert set(statuses(results).values()) == {"passed"}
    assert [place[::3] for place in places(results["gpu"])] == [(job, "0,1")]


def test_inside_a_step_the_ranks_are_not_the_runners(suite):
    suite.within = ["srun", "--ntasks=1", "--cpus-per-task=2", "--mpi=pmi2"]
    suite.use("openmpi", suite.programs).declare(
        suite.test("two", 2, "check"), shell("gpu", "", gpus=1)
    )
    results = suite.results()
    assert "[1] recipe-mpi-check 1 2 2" in log_of(results["two"])
    assert re.fullmatch(r"needs 1 GPU on a node; job \d+ has none", results["gpu"]["reason"])


@pytest.mark.parametrize("flavor", MPIS)
def test_the_local_launcher_inside_a_step_keeps_to_its_own_ranks(suite, programs, flavor):
    suite.within = ["srun", "--ntasks=1", "--mpi=pmi2"]
    suite.use(flavor, programs).declare(suite.test("map", "3:2", "check"))
    result = suite.results("--launcher", "local")["map"]
    assert result["nodes"] == "simulated"
    assert "[1] recipe-mpi-check 1 3 2\n[2] recipe-mpi-check 2 3 1" in log_of(result)


def test_an_uneven_map_fits_a_job_of_just_its_size(suite):
    suite.within = ["salloc", "--nodes=2", "--ntasks=3"]
    suite.declare(suite.test("uneven", "3:2", "check"), suite.test("even", "4:2", "check"))
    results = suite.results()
    assert statuses(results) == {"uneven": "passed", "even": "skipped"}
    assert "[1] recipe-mpi-check 1 3 2\n[2] recipe-mpi-check 2 3 1" in log_of(results["uneven"])


def test_a_template_can_leave_the_placement_to_its_launcher(suite, site_file):
    srun = ["srun", "--mpi=pmi2", "--overlap", "-N{nodes}", "-n{ranks}", "-mplane={ppn}"]
    site_file.write_text(f"[template]\ncommand = {json.dumps(srun)}\ncores_per_node = 4")
    suite.within = ["salloc", "--nodes=2", "--ntasks=8"]
    suite.declare(suite.test("uneven", "4:3", "check"))
    result = suite.results("--launcher", "template", "--nodes", 2)["uneven"]
    assert "[2] recipe-mpi-check 2 4 3\n[3] recipe-mpi-check 3 4 1" in log_of(result)


def test_a_job_that_has_ended_is_not_used(suite):
    suite.declare(shell("any", "true"))
    said = suite.run("test", env={"SLURM_JOB_ID": "99999"}, status=2).stderr
    assert "SLURM_JOB_ID names job 99999, which is not running" in said


def test_a_timeout_cancels_its_step_and_the_run_goes_on(suite):
    listing = 'squeue --noheader --steps -j "$SLURM_JOB_ID" -o %j'
    suite.declare(
        suite.test("hangs", "2:1", "hang", 1, timeout=10),
        shell("later", f"while {listing} | grep hangs; do sleep 0.2; done", follows=["hangs"]),
    )
    results = suite.results(*SLURM, status=1)
    assert statuses(results) == {"hangs": "timeout", "later": "passed"}
    assert "[1] hello from 1" in log_of(results["hangs"])


def start_and_hang(suite):
    suite.declare(
        shell("first", "true"),
        ranks("hangs", "2:1", HANG, after=["first"], retries=2),
        shell("last", "true", follows=["hangs"]),
    )
    started = suite.start(*SLURM, "--json")
    suite.wait_for("on-n1", "on-n2")
    return started


def check_that_failed_takes_up_the_rest(suite, results):
    assert statuses(results) == {"first": "passed", "hangs": "not_run", "last": "not_run"}
    assert suite.listed("--failed") == ["first", "hangs", "last"]  # `hangs` comes after `first`.
    suite.write("go", "")
    assert set(statuses(suite.results(*SLURM, "--failed")).values()) == {"passed"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_allocation_ends_with_the_runner(suite, number):
    started = start_and_hang(suite)
    suite.send(started, number)
    if number == signal.SIGINT:
        results, _ = finished(started, 130)
        assert statuses(results) == {"first": "passed", "hangs": "not_run", "last": "not_run"}
    started.communicate()
    wait_until(lambda: not suite.cluster.jobs() and not suite.survivors())


def test_results_are_saved_before_the_runner_is_killed(suite):
    suite.declare(shell("slow", "sleep 10"), shell("hangs", HANG, follows=["slow"]))
    started = suite.start(*SLURM)
    wait_until(lambda: list(suite.root.glob("on-*")))
    suite.send(started, signal.SIGKILL)
    started.communicate()
    assert suite.listed("--failed") == ["hangs"]


def test_ctrl_c_in_someones_job_cancels_only_the_steps(suite):
    cluster = suite.cluster
    cluster.ask("salloc", "--no-shell", "-N2")
    [job] = cluster.jobs()
    suite.env["SLURM_JOB_ID"] = job
    started = start_and_hang(suite)
    suite.send(started, signal.SIGINT)
    finished(started, 130)
    wait_until(lambda: not cluster.ask("squeue", "--noheader", "--steps"))
    assert cluster.jobs() == [job]
    cluster.ask("scancel", job)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_request_in_the_queue_is_withdrawn(suite, site_file, number):
    site_file.write_text('[slurm]\nsalloc_args = ["--begin=now+1hour"]')
    suite.declare(shell("any", "true"))
    started = suite.start(*SLURM)
    assert "asking Slurm" in started.stderr.readline()
    assert "waits in the queue" in started.stderr.readline()
    suite.send(started, number)
    started.communicate()
    assert (started.returncode, suite.cluster.jobs()) == (130, [])


def test_a_cancelled_job_keeps_its_results(suite):
    started = start_and_hang(suite)
    [job] = suite.cluster.jobs()
    suite.cluster.ask("scancel", job)
    results, said = finished(started, 1)
    assert (
        results["hangs"]["reason"] == results["last"]["reason"] == f"Slurm job {job} was cancelled"
    )
    assert "`recipe test --failed` takes up" in said
    check_that_failed_takes_up_the_rest(suite, results)


def test_a_killed_node_is_no_failure_of_the_test(suite):
    started = start_and_hang(suite)
    suite.cluster.kill_node("n2")
    try:
        results, _ = finished(started, 1)
    finally:
        suite.cluster.revive_node("n2")
    assert re.fullmatch(r"the node n2 of Slurm job \d+ does not answer", results["hangs"]["reason"])
    check_that_failed_takes_up_the_rest(suite, results)


def test_presets_of_both_mpi_libraries_share_a_job_also_from_an_archive(suite):
    class OnCluster(Project):
        def command(self, *arguments):
            return suite.cluster.inside(*super().command(*arguments))

    project = OnCluster(suite.root / "project")
    project.env = suite.env | {"GONE": "set"}
    project.recipe("""
        package mpi
        for lib in ["mpich", "openmpi"] {
          preset "{lib}" { options = { mpi = lib }, env = { TEAM = lib, GONE = none } }
        }
        executable app { sources = ["main.c"], uses = [mpi], test apart { procs = "2:1" } }
    """)
    project.write(
        "main.c",
        """
        #include <mpi.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(int size, char** words) {
          MPI_Init(&size, &words);
          MPI_Comm_size(MPI_COMM_WORLD, &size);
          printf("%s in job %s\\n", getenv("TEAM"), getenv("SLURM_JOB_ID"));
          return MPI_Finalize() || size != 2 || getenv("GONE");
        }
        """,
    )
    project.run("archive", "-o", "t.tgz", "--preset", "all")
    for source in (["--preset", "all"], ["--archive", "t.tgz"]):
        tests = project.json("test", *SLURM, *source)["tests"]
        said = [re.findall(r"(\w+) in job (\d+)", log_of(test)) for test in tests]
        job = said[0][0][1]
        assert said == [[("mpich", job)] * 2, [("openmpi", job)] * 2]
