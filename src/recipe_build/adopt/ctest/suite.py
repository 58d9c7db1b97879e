"""A CTest suite in the form that `recipe test` runs."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from collections.abc import Sequence

from recipe_build.adopt.axes import infer_axes, phrases_of
from recipe_build.adopt.cmake_folder import CMakeFolder, text_of
from recipe_build.adopt.ctest.command import Command, bad_modifications, command_of
from recipe_build.adopt.ctest.listing import Fixtures, ListedTest, list_tests
from recipe_build.adopt.ctest.verdict import NOT_STARTED, verdict_of
from recipe_build.base.diagnostics import counted, shown_path, warn
from recipe_build.run.judging.verdict import Outcome, Verdict
from recipe_build.run.launching import hardware
from recipe_build.run.launching.mpiexec import identify
from recipe_build.state.manifest import Manifest, Mpi, Test

STATE_FOLDER = "recipe-ctest"
_UNDER_CTEST = {"CTEST_INTERACTIVE_DEBUG_MODE": "1"}  # By this, tests tell that ctest runs them.
# What has no effect on a verdict, such as COST and the dashboard's properties, isn't here.
NOT_HONOURED = {
    "TIMEOUT_AFTER_MATCH": "only TIMEOUT applies",
    "TIMEOUT_SIGNAL_NAME": "a test that runs too long gets SIGTERM, then SIGKILL",
    "TIMEOUT_SIGNAL_GRACE_PERIOD": "a test that runs too long gets SIGTERM, then SIGKILL",
    "RESOURCE_GROUPS": "no resources are given out, as under ctest with no resource file",
    "GENERATED_RESOURCE_SPEC_FILE": "no resources are given out",
    "PROCESSOR_AFFINITY": "tests are not pinned to cores",
}


class CTestSuite:
    """It builds nothing, and writes only in its own folder."""

    def __init__(self, build_dir: str, config: str | None = None) -> None:
        self._folder = CMakeFolder(build_dir, "CTestTestfile.cmake", config)
        self.source_dir = self._folder.source_dir
        self.private_dir = os.path.join(self._folder.path, STATE_FOLDER)
        self.arguments = ["--ctest", shown_path(self._folder.path)]
        self.arguments += ["--ctest-config", config] if config else []
        self._listed = {test.name: test for test in list_tests(self._folder)}
        self._commands = {name: command_of(t, os.environ) for name, t in self._listed.items()}
        self._warn()

    def manifest(self, wanted: object = None) -> Manifest:
        folder, listed = self._folder, list(self._listed.values())
        axes = infer_axes({name: _clues(command) for name, command in self._commands.items()})
        fixtures = Fixtures(listed)
        timeout, libraries = _default_timeout(folder.top), _shared_libraries(folder.top)
        tests = []
        for test in listed:
            command, get = self._commands[test.name], test.properties.get
            env = {**_UNDER_CTEST, **command.env}
            threads = _whole(command.env.get("OMP_NUM_THREADS"))
            files = [os.path.join(test.folder, word) for word in command.words]
            tests.append(
                Test(
                    test.name,
                    _guarded(test, command),
                    axes=axes.get(test.name, {}),
                    disabled="it has the DISABLED property" if get("DISABLED") else None,
                    inputs=[*filter(os.path.isfile, files), *libraries],
                    env={name: text for name, text in env.items() if text is not None},
                    ranks=command.ranks if command.launcher else None,
                    ppn=(command.ppn or command.ranks) if command.launcher else None,
                    mpi=command.launcher,
                    mpi_args=command.mpi_args,
                    cores=max(get("PROCESSORS", 1), (command.ranks or 1) * threads),
                    timeout=get("TIMEOUT", 0) if get("TIMEOUT", -1) >= 0 else timeout,
                    labels=test.items("LABELS"),
                    cwd=test.folder,
                    after=fixtures.setups(test),
                    follows=fixtures.predecessors(test),
                    cleanup=fixtures.cleanups(test),
                    locks=test.items("RESOURCE_LOCK"),
                    exclusive=bool(get("RUN_SERIAL")),
                    may_skip=True,
                )
            )
        launchers = {command.launcher for command in self._commands.values()}
        mpis = {launcher: _mpi(launcher) for launcher in launchers if launcher}
        return Manifest(folder.project, folder.source_dir, self.private_dir, "ctest", tests, mpis)

    def judge(self, test: Test, outcome: Outcome) -> Verdict:
        return verdict_of(self._listed[test.name], outcome, launched=bool(test.ranks))

    def build(self, outputs: Sequence[str], **settings: object) -> bool:
        return not outputs

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        return set(outputs)

    def in_use(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    current = in_use

    def _warn(self) -> None:
        problems: dict[str, list[str]] = {}
        for name, test in self._listed.items():
            for key in NOT_HONOURED.keys() & test.properties.keys():
                problems.setdefault(f"{key} is not honoured; {NOT_HONOURED[key]}", []).append(name)
            if obstacle := self._commands[name].obstacle:
                text = f"an MPI command that {obstacle} runs as it is written, as one process"
                problems.setdefault(text, []).append(name)
        for text, names in sorted(problems.items()):
            others = f" and {counted(len(names) - 1, 'other test')}" if names[1:] else ""
            warn(f"{text} ({names[0]}{others})")
        custom = text_of(f"{self._folder.path}/CTestCustom.cmake")
        for hook in sorted(
            set(re.findall(r"(?mi)^\s*set\s*\(\s*(CTEST_CUSTOM_\w+_TEST)\b", custom))
        ):
            warn(f"{hook} in CTestCustom.cmake is not run")


def _guarded(test: ListedTest, command: Command) -> list[str]:
    """A shell does what must wait until the test starts: a fixture may make a required file."""

    def refusal(reason: str) -> str:
        return f"{{ printf '%s\\n' {shlex.quote(NOT_STARTED + reason)}; exit 1; }}"

    steps = [refusal(f"`{e}` is no ENVIRONMENT_MODIFICATION") for e in bad_modifications(test)]
    for file in test.items("REQUIRED_FILES"):
        missing = refusal(f"a required file is missing: {file}")
        steps.append(f"[ -e {shlex.quote(file)} ] || {missing}")
    steps += [f"unset {n}" for n, text in command.env.items() if text is None and n.isidentifier()]
    shell = ["/bin/sh", "-c", "; ".join([*steps, 'exec "$@"']), "sh"] if steps else []
    return [*shell, *command.words]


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
    found = re.search(r"(?m)^TimeOut: *(\d+)", text_of(f"{build_dir}/DartConfiguration.tcl"))
    return float(found[1]) if found else 0.0


def _shared_libraries(build_dir: str) -> list[str]:
    """Which of them a test loads isn't known, so for `--changed` it depends on them all."""
    found = []
    for folder, subfolders, names in os.walk(build_dir):
        subfolders[:] = sorted(set(subfolders) - {"CMakeFiles", ".git", STATE_FOLDER})
        found += [f"{folder}/{name}" for name in sorted(names) if name.endswith(".so")]
    return found
