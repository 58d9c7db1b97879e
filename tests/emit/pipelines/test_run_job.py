"""`recipe ci run`, with the jobs of recipes/pipeline and small ones of its own."""

import os
import signal
import subprocess
from xml.etree import ElementTree

import psutil
import pytest

from support import Project


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("pipeline")).copy_example("pipeline")
    project.run("generate", "-D", "cuda=off")  # test_gitlab.py builds it with CUDA.
    return project


def logs(project, test):
    return "".join(log.read_text() for log in project.build.glob(f"testing/**/{test}*.log"))


def test_the_fallback_runs_with_the_gpu_hidden(example):
    assert "2 passed" in example.run("ci", "run", "cuda:none").stdout
    assert "ran on the host" in logs(example, "scale_anywhere")


def test_each_pool_job_selects_its_allocator_and_the_last_merges_them(example):
    without_cuda = {"PATH": os.defpath}  # A preset has no remembered -D.
    for pool in ["none", "simple", "split"]:
        said = example.run("ci", "run", f"pool:{pool}", env=without_cuda).stderr
        assert "ignoring tags: nvidia" in said
        assert "ignoring extends: .toolchain" in said
        assert f"pool {pool}:" in logs(example, "pool_reuse")
        report = ElementTree.parse(example.root / "report.xml")
        assert f"pool_reuse [{pool}]" in [case.get("name") for case in report.iter("testcase")]
    assert "6 passed" in example.run("ci", "run", "report").stdout
    assert "pool_reuse" in (example.root / "report.html").read_text()


def test_pages_takes_what_documentation_made(example):
    assert "ignoring needs: documentation" in example.run("ci", "run", "pages", status=1).stderr
    example.run("ci", "run", "documentation")
    example.run("ci", "run", "pages")
    assert "<html" in (example.root / "public/index.html").read_text()


def test_the_benchmark_is_told_the_commit(example):
    given = {"CI_COMMIT_REF_NAME": "topic", "CI_COMMIT_SHA": "abc123"}
    assert "1 passed" in example.run("ci", "run", "benchmark", env=given).stdout
    assert "topic" in logs(example, "pool_speed")
    assert "abc123" in logs(example, "pool_speed")


def test_coverage(example):
    assert "pools.cpp" in example.run("ci", "run", "coverage").stdout


def test_one_shell_with_the_variables_in_the_projects_folder(project):
    project.recipe("""
        pipeline { env = { A = "pipeline", B = "$C-$A", GONE = "x", PATH = "/usr/bin:/bin" } }
        job "a b" {
          image = "debian"
          env = { C = "$CI_JOB_NAME", D = "$$A `x`", GONE = none }
          script = [
            'echo "$B|$D|$GONE|$CI_COMMIT_REF_SLUG|$CI_COMMIT_SHORT_SHA|$PWD"',
            "kept=yes; cd /",
            'echo "$kept $PWD"',
            "recipe --version",
          ]
        }
    """)
    git = ["git", "-C", project.root, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q", "-b", "Fix/It"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "First"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)[:8]
    done = project.run("ci", "run", "-C", project.root, "a b", cwd=project.root.parent)
    assert done.stdout.splitlines() == [
        f"a b-pipeline|$A `x`||fix-it|{commit}|{project.root}",
        "yes /",
        project.run("--version").stdout.strip(),
    ]
    assert "ignoring image: debian" in done.stderr
    assert not project.build.exists()


def test_a_jobs_choices_last_only_if_it_hands_on_its_build_folder(project):
    project.recipe("""
        option size { default = 1 }
        print("{size} {profile}")
        defaults job { script = ["recipe generate -D size=2 --profile debug"] }
        job alone
        job first { artifacts = ["build/"] }
    """)
    project.run("ci", "run", "alone")
    done = project.run("generate")
    assert "1 release" in done.stdout + done.stderr
    project.run("ci", "run", "first")
    assert "remembers -D size=2 --profile debug" in project.run("ci", "run", "alone").stderr


@pytest.mark.parametrize("line", ["false", "false && true", "false | cat", "! true", "exit 1"])
def test_it_stops_at_the_first_failing_line(project, line):
    project.recipe(f"job a {{ script = ['echo before', '{line}', 'echo after'] }}")
    done = project.run("ci", "run", "a", status=1)
    assert done.stdout == "before\n"
    assert done.stderr.endswith(f"$ {line}\n`a` failed: exit status 1\n")


def test_allowed_failures_timeouts_and_wrong_names(project):
    project.recipe("""
        job flaky { script = ["exit 3"], allow_failure = true }
        job slow { script = ["sleep 600"], timeout = 0.2 }
    """)
    assert "exit status 3; that is allowed" in project.run("ci", "run", "flaky").stderr
    assert "timeout of 0.2 s" in project.run("ci", "run", "slow", status=1).stderr
    assert "did you mean `slow`" in project.run("ci", "run", "slw", status=2).stderr
    assert "the jobs are flaky, slow" in project.run("ci", "run", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_all_that_the_job_started(project, number):
    project.recipe("job a { script = ['sleep 600 &', 'echo $!', 'wait'] }")
    command = project.command("ci", "run", "a")
    with subprocess.Popen(
        command,
        cwd=project.root,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        sleeper = int(process.stdout.readline())
        process.send_signal(number)
        assert process.wait() == 130
    assert not psutil.pid_exists(sleeper) or psutil.Process(sleeper).status() == "zombie"
