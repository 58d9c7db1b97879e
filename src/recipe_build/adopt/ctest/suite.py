"""A CTest suite in the form that `recipe test` runs."""

import contextlib
import os
import re
from collections.abc import Sequence

from recipe_build.adopt.axes import infer_axes, phrases_of
from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.adopt.ctest import resources, start
from recipe_build.adopt.ctest.command import SEVERAL_PROGRAMS, Command, command_of
from recipe_build.adopt.ctest.gpus import GpuBooking
from recipe_build.adopt.ctest.hooks import hooks_run
from recipe_build.adopt.ctest.listing import Fixtures, ListedTest, list_tests
from recipe_build.adopt.ctest.verdict import has_match, verdict_of
from recipe_build.adopt.ctest.wrappers import wrapped_job
from recipe_build.adopt.lists import first_few
from recipe_build.base.diagnostics import shown_path, warn
from recipe_build.base.files import is_within, text_or_empty
from recipe_build.run.judging.verdict import Outcome, Verdict
from recipe_build.run.launching import hardware
from recipe_build.run.launching.mpiexec import identify
from recipe_build.state.manifest import Manifest, Mpi, Test

STATE_FOLDER = "recipe-ctest"
_DISABLED = "it has the DISABLED property"
_GENERATED = "GENERATED_RESOURCE_SPEC_FILE"
_UNDER_CTEST = {"CTEST_INTERACTIVE_DEBUG_MODE": "1"}  # By this, tests tell that ctest runs them.
# What has no effect on a verdict, such as COST and the dashboard's properties, isn't here.
NOT_HONOURED = {
    "TIMEOUT_SIGNAL_NAME": "a test that runs too long gets SIGTERM, then SIGKILL",
    "TIMEOUT_SIGNAL_GRACE_PERIOD": "a test that runs too long gets SIGTERM, then SIGKILL",
    "PROCESSOR_AFFINITY": "tests are not pinned to cores",
}


class CTestSuite:
    """It builds nothing, and writes only in its own folder."""

    def __init__(self, build_dir: str, config: str | None = None, place: str = "local") -> None:
        """`place` is the name of the launcher that will run it."""
        self._folder = CMakeFolder(build_dir, "CTestTestfile.cmake", config)
        self.source_dir = self._folder.source_dir
        self.private_dir = os.path.join(self._folder.path, STATE_FOLDER)
        self.arguments = ["--ctest", shown_path(self._folder.path)]
        self.arguments += ["--ctest-config", config] if config else []
        self._listed = {test.name: test for test in list_tests(self._folder)}
        self._commands = {
            name: command_of(test, os.environ, keep_srun=place != "slurm")
            for name, test in self._listed.items()
        }
        self._wrapped = {
            name: job
            for name, command in self._commands.items()
            if not command.launcher and (job := wrapped_job(self._listed[name], command))
        }
        self._gpus = GpuBooking(self._folder.top, runs_here=place == "local")
        self._stated_specification = resources.setting(
            self._folder.path, "CTEST_RESOURCE_SPEC_FILE"
        )
        generated = (test.properties.get(_GENERATED) for test in self._listed.values())
        self._generated_specification = next(filter(None, generated), None)
        stated = self._stated_specification
        available = stated and resources.read_resources(os.path.join(self._folder.path, stated))
        self._shares = resources.share_out(self._listed.values(), available) if available else {}
        self._warn()

    def manifest(self, wanted: object = None) -> Manifest:
        folder, listed = self._folder, list(self._listed.values())
        jobs = {name: self._job(name) for name in self._commands}
        axes = infer_axes({name: _clues(job) for name, job in jobs.items()})
        fixtures = Fixtures(listed)
        timeout, libraries = _default_timeout(folder.top), _shared_libraries(folder.top)
        tests = []
        for test in listed:
            command, get = jobs[test.name], test.properties.get
            env = {**_UNDER_CTEST, **command.env}
            threads = _whole(command.env.get("OMP_NUM_THREADS"))
            files = [os.path.join(test.folder, file) for file in test.items("REQUIRED_FILES")]
            # All that is built lies among the tests of a build folder, so that is no input.
            files += [] if is_within(test.folder, folder.top) else [test.folder]
            shared = resources.types_of(test) if self._specification(test) else []
            # Of a specification that a test has yet to write, each takes its types whole.
            share = self._shares.get(test.name)
            held = share.locks if share else [f"resource {type}" for type in shared]
            # ctest fails even a disabled test that lacks its resources or its folder.
            settled = not shared and os.path.isdir(test.folder)
            tests.append(
                Test(
                    test.name,
                    command.words,
                    axes=axes.get(test.name, {}),
                    disabled=_DISABLED if get("DISABLED") and settled else None,
                    inputs=[*files, *libraries],
                    env={name: text for name, text in env.items() if text is not None},
                    ranks=command.ranks if command.launcher else None,
                    ppn=(command.ppn or command.ranks) if command.launcher else None,
                    mpi=command.launcher,
                    mpi_args=[*command.mpi_args, *command.srun_args],
                    launch=not command.launcher or test.name not in self._wrapped,
                    cores=max(get("PROCESSORS", 1), (command.ranks or 1) * threads),
                    timeout=get("TIMEOUT", 0) if get("TIMEOUT", -1) >= 0 else timeout,
                    labels=test.items("LABELS"),
                    cwd=test.folder,
                    after=fixtures.setups(test),
                    follows=fixtures.predecessors(test),
                    cleanup=fixtures.cleanups(test),
                    locks=[*test.items("RESOURCE_LOCK"), *held],
                    exclusive=bool(get("RUN_SERIAL")),
                    may_skip=True,
                )
            )
            if not self._specification(test):
                tests[-1] = self._gpus.booked(tests[-1], test, command)
        launchers = {job.launcher for job in jobs.values()}
        mpis = {launcher: _mpi(launcher) for launcher in launchers if launcher}
        return Manifest(folder.project, folder.source_dir, self.private_dir, "ctest", tests, mpis)

    def _job(self, name: str) -> Command:
        """Its command, with the launcher and the ranks of the job that it starts by itself."""
        command, job = self._commands[name], self._wrapped.get(name)
        if not (job and job.ranks):
            return command
        launcher = None if job.picks_hosts else job.launcher
        return command._replace(launcher=launcher, ranks=job.ranks, ppn=job.ppn)

    def prefix(self, test: Test) -> Sequence[str] | Verdict:
        listed, command = self._listed[test.name], self._commands[test.name]
        # Tests may pass files to each other in TMPDIR, so they share the caller's.
        usual = {"TMPDIR": os.environ.get("TMPDIR"), resources.GROUP_COUNT: None}
        env = {name: text for name, text in usual.items() if name not in command.env}
        env |= {name: text for name, text in command.env.items() if text is None}
        if path := self._specification(listed):
            if (available := resources.read_resources(path)) is None:
                return Verdict("failed", f"{shown_path(path)} is no resource specification")
            share = self._shares.get(test.name)
            given = share.grants if share else resources.allocation(listed, available)
            if given is None:
                action = resources.setting(self._folder.path, "CTEST_RESOURCE_ERROR_ACTION")
                skips = listed.properties.get("RESOURCE_ERROR_ACTION", action) == "SKIP"
                reason = f"{shown_path(path)} has too little for its RESOURCE_GROUPS"
                return Verdict("skipped" if skips else "failed", reason)
            env |= resources.variables(listed, given)
        if listed.properties.get("DISABLED") and os.path.isdir(listed.folder):
            return Verdict("skipped", _DISABLED)
        if refusal := start.why_not_started(listed, command):
            return Verdict("failed", refusal)
        return start.with_environment(env, command.words[0]) if command.words else ()

    def awaits_match(self, test: Test) -> bool:
        return "TIMEOUT_AFTER_MATCH" in self._listed[test.name].properties

    def timeout_after_match(self, test: Test, outputs: Sequence[str]) -> float | None:
        rule = self._listed[test.name].properties["TIMEOUT_AFTER_MATCH"]
        return float(rule["timeout"]) if has_match(rule["regex"], outputs) else None

    def judge(self, test: Test, outcome: Outcome) -> Verdict:
        listed = self._listed[test.name]
        made = listed.properties.get(_GENERATED)
        if made and resources.read_resources(os.path.join(self._folder.path, made)) is None:
            return Verdict("failed", f"it left no resource specification in {shown_path(made)}")
        return verdict_of(listed, outcome, launched=bool(test.ranks and test.launch))

    def _specification(self, test: ListedTest) -> str | None:
        """The file that lists the resources. A test that asks for some waits for its making."""
        generated = self._generated_specification if resources.types_of(test) else None
        path = self._stated_specification or generated
        return path and os.path.join(self._folder.path, path)

    def build(self, outputs: Sequence[str], **settings: object) -> bool:
        return not outputs

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        return set(outputs)

    def current(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def in_use(self) -> contextlib.AbstractContextManager[None]:
        return hooks_run(self._folder)

    def _warn(self) -> None:
        problems: dict[str, list[str]] = {}
        for name, test in self._listed.items():
            for key in NOT_HONOURED.keys() & test.properties.keys():
                problems.setdefault(f"{key} is not honoured; {NOT_HONOURED[key]}", []).append(name)
            obstacle, job = self._commands[name].obstacle, self._wrapped.get(name)
            if job and not job.ranks:
                text = "an MPI test that doesn't show its ranks is booked one core; set PROCESSORS"
                problems.setdefault(text, []).append(name)
            elif obstacle and obstacle != SEVERAL_PROGRAMS:
                text = f"an MPI command that {obstacle} runs as it is written"
                problems.setdefault(text, []).append(name)
        for text, names in sorted(problems.items()):
            warn(f"{text} ({first_few(names, 1, 'other test')})")


def _clues(command: Command) -> list[str]:
    clues = [f"ranks={command.ranks}", f"ppn={command.ppn}"]
    clues += [f"{name}={text}" for name, text in command.env.items()]
    return clues + phrases_of(command.words[1:])


def _whole(text: str | None) -> int:
    return int(text) if text and re.fullmatch(r"[1-9][0-9]{0,5}", text) else 1


def _mpi(launcher: str) -> Mpi:
    identity = identify(hardware.output_of([launcher, "--version"]) or "")
    return Mpi(identity.flavor, identity.version, [launcher])


def _default_timeout(build_dir: str) -> float:
    """`include(CTest)` sets one. Without it there is none."""
    found = re.search(r"(?m)^TimeOut: *(\d+)", text_or_empty(f"{build_dir}/DartConfiguration.tcl"))
    return float(found[1]) if found else 0.0


def _shared_libraries(build_dir: str) -> list[str]:
    """Which of them a test loads isn't known, so for `--changed` it depends on them all."""
    found = []
    for folder, subfolders, names in os.walk(build_dir):
        subfolders[:] = sorted(set(subfolders) - {"CMakeFiles", ".git", STATE_FOLDER})
        found += [f"{folder}/{name}" for name in sorted(names) if name.endswith(".so")]
    return found
