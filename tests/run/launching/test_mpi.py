"""Process maps, verdicts by rank and clean-up, with MPICH and with Open MPI."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from run.endings import check_stacks
from run.harness import HERE, compiled, log_of, shell, statuses, wait_until

from recipe_build.run.launching.namespaces import SUBNET, WITH_HOST_NAME, WITH_NETWORK
from support import Project, mpi_program, tool

# These would hide GPUs from a test's own hwloc, and stop an MPICH that has the ch3 device.
HARMFUL = ["^HWLOC_(COMPONENTS|PLUGINS_PATH)=", "^MPIR_CVAR_.*NETWORK_IFACE="]


def ranks_on_each_node(result):
    return [int(n) for n in re.findall(r"recipe-mpi-check \d+ \d+ (\d+)", log_of(result))]


def test_mpi_itself_sees_the_nodes_of_even_and_uneven_maps(mpi):
    mpi.env["OMPI_MCA_plm"] = "isolated"  # As on hosts without ssh.
    maps = {"2:1": [1, 1], "4:4": [4] * 4, "4:2": [2] * 4, "5:2": [2, 2, 2, 2, 1], "2:8": [2, 2]}
    mpi.declare(*(mpi.test(name, name) for name in maps), mpi.test("one-sided", "3:2", "put"))
    results = mpi.results()
    assert {name: ranks_on_each_node(results[name]) for name in maps} == maps
    nodes = [results[name]["nodes"] for name in maps]
    assert nodes == ["simulated", None, "simulated", "simulated", None]
    assert mpi.leftovers() == []


def test_a_launcher_that_cannot_simulate_nodes_says_so(mpi):
    flags = "--allow-run-as-root --oversubscribe" if mpi.flavor == "openmpi" else ""
    site = mpi.write(
        "site-mpiexec",
        f'#!/bin/sh\n[ "$1" = --version ] || exec {mpi.launcher} {flags} "$@"\n',
    )
    site.chmod(0o755)
    mpi.mpis["mpi"] = mpi.mpis["mpi"]._replace(launcher=[str(site)])
    mpi.declare(mpi.test("apart", "2:1"))
    result = mpi.results()["apart"]
    assert (result["nodes"], ranks_on_each_node(result)) == ("unavailable", [2, 2])


def test_the_other_librarys_launcher_stops_the_run_and_both_are_named(mpi):
    other = "openmpi" if mpi.flavor == "mpich" else "mpich"
    mpi.mpis["mpi"] = mpi.mpis["mpi"]._replace(launcher=[tool(mpi_program("mpiexec", other))])
    mpi.declare(mpi.test("pair", 2), shell("serial", 'touch "$SUITE/ran"'))
    error = mpi.run("test", status=2).stderr
    assert "MPICH" in error and "Open MPI" in error and mpi_program("mpiexec", other) in error
    assert not (mpi.root / "ran").exists()


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_a_run_that_could_start_no_mpi_test_is_no_success(mpi):
    mpi.mpis["mpi"] = mpi.mpis["mpi"]._replace(launcher=[])
    mpi.declare(mpi.test("pair", 2), shell("serial", "true"))
    done = mpi.run("test", "--json", status=1)
    assert "no MPI test ran, for lack of a launcher" in done.stderr
    assert [test["status"] for test in json.loads(done.stdout)["tests"]] == ["skipped", "passed"]
    merged = Project(mpi.root).run("report", mpi.write("run.json", done.stdout), status=1)
    assert "no MPI test ran" in merged.stdout
    mpi.run("test", "--filter", "pair", status=4)
    mpi.run("test", "--filter", "serial")


def test_the_launcher_is_checked_once(mpi):
    mpi.declare(mpi.test("single", 1))
    mpi.run("test")
    (log,) = (mpi.build / "testing/logs").glob("mpi-check*")
    log.unlink()
    mpi.run("test")
    assert not log.exists()


def test_the_failing_rank_is_named_and_its_output_comes_first(mpi):
    mpi.declare(
        mpi.test("fail", 4, "fail", 2, 3),
        mpi.test("crash", "3:2", "crash", 2),
        mpi.test("abort", 2, "abort", 1, 5),
        mpi.test("leave", "2:1", "leave", 1, 6),
        mpi.test("expected", 2, "fail", 1, 3, exit_code=3),
        mpi.test("skip", 1, "fail", 0, 77),
    )
    results = mpi.results("--junit", "out.xml", "-j8", status=1)
    assert {name: (r["reason"], r["failed_ranks"]) for name, r in results.items()} == {
        "fail": ("rank 2 exited with code 3", [2]),
        "crash": ("rank 2 was killed by SIGSEGV (segmentation fault)", [2]),
        "abort": ("rank 1 aborted the job with code 5", [1]),
        "leave": ("rank 1 exited with code 6", [1]),
        "expected": (None, []),
        "skip": ("exit code 77: hello from 0", []),
    }
    assert re.findall(r"^\[(\d)\] hello from \1$", log_of(results["fail"]), re.M) == list("2013")
    # Open MPI's launcher crashes if it is sent SIGTERM while it ends a job.
    assert {name for name in results if "Segmentation" in log_of(results[name])} <= {"crash"}
    failure = ElementTree.parse(mpi.root / "out.xml").find(".//testcase[@name='fail']/failure")
    assert "rank 2" in failure.get("message")
    assert mpi.leftovers() == []


def test_a_job_that_did_not_run_in_full_fails_whatever_the_launcher_returns(mpi):
    mpi.declare(
        mpi.test("early", 2, "leave", 1, 0),
        *(mpi.test(f"flag{n}", 2, mpi_args=["--no-such-flag"], exit_code=n) for n in (1, 255)),
    )
    early, *flags = mpi.results("-j6", status=1).values()
    assert (early["status"], early["failed_ranks"]) == ("failed", [1])
    assert all(result["reason"].startswith("the launcher failed with code") for result in flags)


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_a_job_that_runs_on_after_a_rank_has_failed_is_ended(mpi):
    script = '[ "$PMI_RANK" = 1 ] && exit 3; sleep 1000'
    command = ["/bin/sh", "-c", script]
    mpi.declare(mpi.test("stuck", 2, command=command, mpi_args=["-disable-auto-cleanup"]))
    result = mpi.results(status=1)["stuck"]
    assert (result["status"], result["reason"]) == ("failed", "rank 1 exited with code 3")
    assert "the job ran on" in log_of(result)
    assert mpi.leftovers() == []


def test_ranks_get_their_arguments_and_variables_exactly_and_are_not_pinned(mpi):
    words = [":", "-n", "a b", "$HOME", "'\"", "", "é\n"]
    script = 'printf "<%s>" "$@" "$V" "$OMP_NUM_THREADS"; echo; cat; echo noise >&2'
    expected = mpi.root / "expected"
    expected.write_text(("".join(f"<{word}>" for word in [*words, "x y=$z", "2"]) + "\n") * 2)
    mpi.declare(
        mpi.test(
            "words",
            "2:1",
            command=["/bin/sh", "-c", script, "sh", *words],
            env={"V": "x y=$z"},
            threads=2,
            expected_output=str(expected),
        ),
        mpi.test("odd-name", 1, command=[tool("env")], env={"a.b": "1"}, pass_regex=[r"^a\.b=1$"]),
        mpi.test("harmless", "2:1", command=[tool("env")], fail_regex=HARMFUL),
        mpi.test("cpus", 1, "cpus", pass_regex=[f"^cpus {len(os.sched_getaffinity(0))}$"]),
    )
    assert set(statuses(mpi.results()).values()) == {"passed"}


def line_of(comment):
    lines = (HERE / "actor.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if comment in line)


def test_a_timeout_shows_where_each_rank_is_and_leaves_nothing(mpi):
    mpi.declare(mpi.test("hang", "3:2", "hang", 1))
    for timeout in (2, 8, 40):  # A busy machine may take long to reach the hang.
        result = mpi.results("--timeout", timeout, status=1)["hang"]
        if log_of(result).count("] pid ") == 3 and len(result["stacks"]) == 2:
            break
    assert result["status"] == "timeout"
    assert result["stacks"] == [
        f"ranks 0, 2 in MPI_Barrier at actor.c:{line_of('the others')}",
        f"rank 1 in sleep at actor.c:{line_of('the sleeper')}",
    ]
    assert "[1] hello from 1" in log_of(result)
    assert mpi.leftovers() == []


def start_hanging(mpi, *arguments):
    mpi.declare(mpi.test("hang", "2:1", "hang", 1), mpi.test("later", 2, after=["hang"]))
    runner = mpi.start(*arguments)
    wait_until(lambda: len(list(mpi.build.glob("testing/work/hang/waiting-*"))) == 2)
    return runner


def test_an_interrupt_keeps_the_log_writes_the_reports_and_leaves_nothing(mpi):
    runner = start_hanging(mpi, "--json", "--junit", "out.xml")
    runner.send_signal(signal.SIGINT if mpi.flavor == "openmpi" else signal.SIGTERM)
    hang, later = json.loads(runner.communicate()[0])["tests"]
    assert (runner.returncode, hang["status"], later["status"]) == (130, "not_run", "not_run")
    assert "[1] hello from 1" in log_of(hang)
    assert len(ElementTree.parse(mpi.root / "out.xml").findall(".//testcase")) == 2
    assert mpi.leftovers() == []
    assert mpi.listed("--failed") == ["hang", "later"]


def test_ranks_die_with_a_runner_that_is_killed(mpi):
    runner = start_hanging(mpi)
    runner.kill()
    runner.communicate()
    wait_until(lambda: mpi.leftovers() == [])


def test_a_job_that_was_ended_from_outside_never_passes(mpi):
    runner = start_hanging(mpi, "--json")
    (launcher,) = [c for c in psutil.Process(runner.pid).children() if "-n" in c.cmdline()]
    launcher.terminate()
    assert json.loads(runner.communicate()[0])["tests"][0]["status"] == "failed"
    assert mpi.leftovers() == []


def test_many_short_tests_at_once_from_a_deep_folder(mpi):
    mpi.build = mpi.root.joinpath(*["a-rather-long-folder-name"] * 12)
    mpi.build.mkdir(parents=True)
    mpi.env["TMPDIR"] = str(mpi.build)
    mpi.declare(*(mpi.test(f"t{n}", 1 + (n % 10 == 0)) for n in range(50)))
    assert set(statuses(mpi.results("-j12")).values()) == {"passed"}


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_a_node_that_finishes_before_the_next_has_started_is_no_failure(mpi):
    mpi.declare(mpi.test("instant", "4:1", command=["true"]))
    assert "200 passed" in mpi.run("test", "--repeat", 200).stdout


def test_a_host_file_gives_real_nodes(mpi):
    # ssh is replaced by a script that stays on this machine.
    mpi.env |= {"HYDRA_LAUNCHER": "fork", "HYDRA_IFACE": "lo"}
    agent = mpi.temporary / "agent"
    shell_on_host, network = "sh", "lo"
    if "(Open MPI) 5" in subprocess.check_output([mpi.launcher, "--version"], text=True):
        shell_on_host, network = f"{shlex.join(WITH_HOST_NAME)} $host sh", SUBNET
        mpi.mpis["mpi"] = mpi.mpis["mpi"]._replace(launcher=[*WITH_NETWORK, mpi.launcher])
        mpi.env |= {"PRTE_MCA_plm_ssh_agent": str(agent), "PRTE_MCA_plm_ssh_no_tree_spawn": "1"}
    agent.write_text(
        f"#!/bin/sh\nhost=$1; shift; export TMPDIR={mpi.temporary}/$host; mkdir -p $TMPDIR\n"
        f'exec {shell_on_host} -c "$*"\n'
    )
    agent.chmod(0o755)
    settings = {"plm_rsh_agent": agent, "plm_rsh_no_tree_spawn": 1, "pml": "ob1", "btl": "self,tcp"}
    settings |= {"oob_tcp_if_include": network, "btl_tcp_if_include": network}
    mpi.env |= {f"OMPI_MCA_{name}": str(value) for name, value in settings.items()}
    mpi.write("hosts", "127.0.0.2:2 gpus=1  # first\n\n127.0.0.3 slots=2 gpus=1\n")
    gpu = ["/bin/sh", "-c", "echo gpu=$CUDA_VISIBLE_DEVICES"]
    mpi.declare(
        mpi.test("uneven", "3:2"),
        mpi.test("wide", "3:1"),
        mpi.test("gpu", "2:1", command=gpu, devices=["cuda"], gpus=2),
        shell("serial", "true"),
    )
    results = mpi.results("--hostfile", "hosts")
    assert (results["uneven"]["nodes"], ranks_on_each_node(results["uneven"])) == (
        "real",
        [2, 2, 1],
    )
    assert results["wide"]["reason"] == "needs 3 nodes; only 2 to be had"
    # A launcher's own warnings may follow.
    assert log_of(results["gpu"]).startswith("[0] gpu=0\n[1] gpu=0\n")
    assert results["serial"]["status"] == "passed"
    check_stacks(mpi, "--hostfile", "hosts")


def test_asan_finds_the_tests_faults_and_not_the_librarys_leaks(mpi):
    compiler = mpi_program("mpicc", mpi.flavor)
    mpi.actor = compiled(mpi.programs, compiler, "actor.c", "-fsanitize=address")
    tests = [mpi.test("overflow", 1, "overflow", 0), mpi.test("leak", 2, "leak", 1)]
    mpi.declare(*tests, profile="asan")
    results = mpi.results(status=1)
    assert [result["failed_ranks"] for result in results.values()] == [[0], [1]]
    assert "heap-buffer-overflow" in log_of(results["overflow"])
    assert "detected memory leaks" in log_of(results["leak"])


@pytest.mark.parametrize("mpi", ["mpich"], indirect=True)
def test_each_rank_runs_under_the_wrapper(mpi):
    # A program without MPI calls starts quickly under valgrind.
    mpi.declare(mpi.test("overflow", 2, command=[compiled(mpi.programs, "gcc", "overflow.c")]))
    result = mpi.results("--wrap", f"{tool('valgrind')} -q --error-exitcode=9", status=1)[
        "overflow"
    ]
    assert result["reason"] == "rank 1 exited with code 9"
    assert re.search(r"^\[1\] .*Invalid write", log_of(result), re.M)
    assert "--wrap" in result["rerun"]


def test_gtest_reports_are_merged_over_the_ranks(mpi):
    program = compiled(mpi.programs, mpi_program("mpicxx", mpi.flavor), "cases.cpp", "-lgtest")

    def cases(name, pattern):
        command = [program, f"--gtest_filter={pattern}", "--gtest_shuffle"]
        return mpi.test(name, 2, command=command, framework="gtest")

    mpi.declare(cases("all", "Ranks.*"), cases("skips", "*Skips"), cases("early", "Early.*"))
    results = mpi.results(status=1)
    merged = {
        case["name"]: (case["status"], case["failed_ranks"]) for case in results["all"]["cases"]
    }
    assert merged == {
        "Passes": ("passed", []),
        "FailsOnOne": ("failed", [1]),
        "Skips": ("skipped", []),
    }
    assert results["all"]["reason"] == "Ranks.FailsOnOne failed on rank 1"
    assert results["skips"]["status"] == "skipped"
    assert results["early"]["reason"] == "ranks 0, 1 exited in the middle of a case"
    assert Path(results["all"]["log"]).read_text().startswith("[1] ")
