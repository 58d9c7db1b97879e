"""`recipe ci run JOB`: one job's script, on this machine."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import psutil

from recipe_build.base.diagnostics import RecipeError, shown_path, unknown_name
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import is_within, working_folder
from recipe_build.base.programs import run_program
from recipe_build.emit.pipelines.model import Job, Pipeline
from recipe_build.emit.pipelines.shell import checked
from recipe_build.emit.pipelines.variables import expand, in_order
from recipe_build.state.choices import Invocation
from recipe_build.workspace import Workspace

_GRACE_SECONDS = 10


def run_job(root: str, pipeline: Pipeline, options: argparse.Namespace) -> ExitCode:
    name, listed = options.job, f"the jobs are {', '.join(pipeline.jobs)}"
    if name is None:
        raise RecipeError("name the job to run", help=listed)
    if name not in pipeline.jobs:
        raise unknown_name(f"no job is named `{name}`", name, pipeline.jobs, None, listed)
    job = pipeline.jobs[name]
    if not job.script:
        raise job.origin.error(f"`{name}` has no script of its own to run here")
    _say(f"running `{name}` in {shown_path(root)}")
    for ignored in _ignored(pipeline, job, options):
        _say(f"  ignoring {ignored}")
    with tempfile.TemporaryDirectory(prefix="recipe-ci-") as folder, _choices_kept(root, job):
        os.mkdir(f"{folder}/bin")
        with open(f"{folder}/bin/recipe", "w", errors="surrogateescape") as file:
            file.write(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m recipe_build "$@"\n')
        os.chmod(file.name, 0o755)
        with open(f"{folder}/script", "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(_script(job))
        environment = _environment(root, pipeline, job)
        environment["PATH"] = f"{folder}/bin{os.pathsep}{environment.get('PATH', os.defpath)}"
        shell = [bash, "-o", "pipefail"] if (bash := shutil.which("bash")) else ["/bin/sh"]
        failure = _supervise([*shell, "-e", file.name], root, environment, job.timeout)
    if failure is None:
        _say(f"`{name}` passed")
        return ExitCode.OK
    _say(f"`{name}` failed: {failure}{'; that is allowed' if job.allow_failure else ''}")
    return ExitCode.OK if job.allow_failure else ExitCode.FAILED


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def _choices_kept(root: str, job: Job) -> Iterator[None]:
    """On CI each job has its own build folder, so here its `--profile` must not outlast it."""
    folder = Workspace.locate(root, None, Invocation(os.environ, working_folder()))
    before = folder.remembered()
    settings = [f"-D {name}={kept['text']}" for name, kept in before.options.items()]
    settings += [f"--profile {before.profile}"] if before.profile else []
    if settings:
        _say(f"  unlike on CI, {shown_path(folder.build_dir)} remembers {' '.join(settings)}")
    try:
        yield
    finally:
        artifacts = (os.path.realpath(os.path.join(root, path)) for path in job.artifacts)
        handed_on = any(is_within(folder.private_dir, path) for path in artifacts)
        after = folder.remembered()
        restored = before._replace(source_dir=after.source_dir, ninja=after.ninja)
        if after.source_dir and restored != after and not handed_on:
            with folder.locked():
                folder.remember(restored)


def _ignored(pipeline: Pipeline, job: Job, options: argparse.Namespace) -> list[str]:
    settings = {
        "image": job.image,
        "tags": ", ".join(job.tags),
        "include": ", ".join(map(str, pipeline.include)),
        "extends": job.extends and f"{', '.join(job.extends)} (templates are not read)",
        "needs": job.needs and f"{', '.join(job.needs)} (run that first, if its files are needed)",
        "branches": ", ".join(job.branches or ()),
        "submodules": job.submodules and "the checkout is used as it is",
        "shards": job.shards > 1 and f"{job.shards} (all tests run, as one job)",
        "extra": ", ".join(job.extra),
        "-B": options.build_dir and "the script's own commands name their build folder",
        "-D and --profile in the script": (options.define or options.profile)
        and "as on CI, they shape only the job's own text",
    }
    return [f"{key}: {value}" for key, value in settings.items() if value]


def _script(job: Job) -> str:
    return "".join(
        f"printf '$ %s\\n' {shlex.quote(line.rstrip())} >&2\n{checked(line)}\n"
        for line in job.script
    )


def _environment(root: str, pipeline: Pipeline, job: Job) -> dict[str, str]:
    environment = _commit_variables(root) | dict(os.environ)
    environment |= {
        "CI": "true",
        "CI_JOB_NAME": job.name,
        "CI_JOB_STAGE": job.stage or "test",
        "CI_NODE_INDEX": "1",
        "CI_NODE_TOTAL": "1",
        "CI_PROJECT_DIR": root,
    }
    for name, text in in_order(pipeline.variables_of(job))[0].items():
        environment[name] = expand(text, lambda other: environment.get(other, ""))
    return environment


def _commit_variables(root: str) -> dict[str, str]:
    def git(variable: str, *arguments: str) -> str:
        if variable in os.environ:
            return os.environ[variable]
        done = run_program(["git", *arguments], cwd=root)
        return done.stdout.strip() if done.ok else ""

    commit = git("CI_COMMIT_SHA", "rev-parse", "--verify", "HEAD") or "0" * 40
    branch = git("CI_COMMIT_BRANCH", "symbolic-ref", "--short", "HEAD")
    reference = os.environ.get("CI_COMMIT_REF_NAME") or branch or "local"
    default = git("CI_DEFAULT_BRANCH", "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    return {
        "CI_COMMIT_SHA": commit,
        "CI_COMMIT_SHORT_SHA": commit[:8],
        "CI_COMMIT_BRANCH": branch or reference,
        "CI_COMMIT_REF_NAME": reference,
        "CI_COMMIT_REF_SLUG": re.sub("[^a-z0-9]", "-", reference.lower())[:63].strip("-"),
        "CI_DEFAULT_BRANCH": default.removeprefix("origin/") or "main",
        "CI_PROJECT_NAME": os.path.basename(root),
        "CI_PIPELINE_SOURCE": "local",
        "CI_PIPELINE_ID": "0",
        "CI_JOB_ID": "0",
    }


def _supervise(
    command: list[str], folder: str, environment: dict[str, str], timeout: float | None
) -> str | None:
    """Why the script failed, or None. All that it started ends with it."""
    stops = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    stops = [number for number in stops if signal.getsignal(number) is not signal.SIG_IGN]
    early = []  # An interrupt inside Popen would lose the shell that it has just started.
    for number in stops:
        signal.signal(number, lambda caught, frame: early.append(caught))
    shell = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        for number in stops:
            signal.signal(number, signal.default_int_handler)
        if early:
            raise KeyboardInterrupt
        status = shell.wait(timeout)
    except subprocess.TimeoutExpired:
        return f"it ran past its timeout of {timeout:g} s"
    finally:
        _end_group(shell)
    if status < 0:
        return f"its shell was ended by signal {-status}"
    return f"exit status {status}" if status else None


def _end_group(shell: subprocess.Popen[bytes]) -> None:
    """Ask first, since `recipe test` has ranks of its own to stop."""
    shell.terminate()  # First, so that it starts nothing more.
    members = []
    for process in psutil.process_iter():
        with contextlib.suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == shell.pid and process.status() != psutil.STATUS_ZOMBIE:
                process.terminate()
                members.append(process)
    try:
        members = psutil.wait_procs(members, _GRACE_SECONDS)[1]
    finally:
        for process in members:
            with contextlib.suppress(psutil.Error):
                process.kill()
        shell.wait()
