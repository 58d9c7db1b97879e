"""The variables that a script starts with, and the programs that stand in for its launcher."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from recipe_build.run.executing import environment
from recipe_build.run.executing.attempt_files import AttemptFiles
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.launching.launcher import Launch, gpu_variables
from recipe_build.run.launching.mpiexec_line import NAME
from recipe_build.run.packing.pool import Seat
from recipe_build.state.manifest import Mpi, Test

_CLIENT = Path(__file__).with_name("client.py")
_USUAL_NAMES = ("mpiexec", "mpirun")
_PATH = re.compile(r"(?<![\w./+-])/[\w./+-]+")
_AT_ODDS_WITH_OPTIONS = "OMPI_MCA_rmaps_base_mapping_policy"  # Such as `-npernode`.


def script_launch(context: RunContext, test: Test, seats: Sequence[Seat], temporary: str) -> Launch:
    """On one machine it has the launcher's settings, in case it finds that by another way."""
    if seats[0].node.remote:
        return Launch(env={"TMPDIR": temporary})
    launch = context.launcher.launch(test._replace(ppn=test.ranks), seats, temporary)
    left_out = {*launch.not_for_ranks, _AT_ODDS_WITH_OPTIONS}
    env = {name: value for name, value in launch.env.items() if name not in left_out}
    return Launch(env=env | gpu_variables(seats[0], test.env))


def without_settings(
    env: Mapping[str, str], settings: Mapping[str, str], context: RunContext
) -> dict[str, str]:
    """For a line that runs as it is written, and may name other hosts than this one."""
    ours = {n for n in settings if env.get(n) == settings[n] and not n.endswith("VISIBLE_DEVICES")}
    kept = {name: value for name, value in env.items() if name not in ours}
    return kept | {name: context.inherited[name] for name in ours & context.inherited.keys()}


def with_stand_ins(
    test: Test, mpi: Mpi, files: AttemptFiles, address: str, under_ctest: bool
) -> Test:
    """They come first on its PATH, and replace the launcher's path where the test names that."""
    folder = f"{files.temporary}/.bin"
    # The temporary folder has a plain path, but may not allow programs to run.
    os.mkdir(f"{files.parts}/bin")
    os.symlink(f"{files.parts}/bin", folder)
    path = {**environment.in_preset(test, os.environ), **test.env}.get("PATH", os.defpath)
    launcher = mpi.launcher[0] if mpi.launcher else _USUAL_NAMES[0]
    client = shlex.join([sys.executable, "-I", "-S", str(_CLIENT), address])

    def is_launcher(program: str) -> bool:
        found = NAME.fullmatch(os.path.basename(program)) and shutil.which(program, path=path)
        return bool(found and os.path.realpath(found) == os.path.realpath(launcher))

    def stand_in(program: str, place: str) -> str:
        script = Path(place, os.path.basename(program))
        script.parent.mkdir(exist_ok=True)
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {client} "$@"\n'))
        script.chmod(0o755)
        return str(script)

    def replaced(text: str) -> str:
        aside = f"{folder}/by-path"
        return _PATH.sub(lambda m: stand_in(m[0], aside) if is_launcher(m[0]) else m[0], text)

    # A CTest suite means by `mpiexec` whatever its PATH has, which may be another library's.
    for name in (*_USUAL_NAMES, os.path.basename(launcher)):
        if is_launcher(name) or (name in _USUAL_NAMES and not under_ctest):
            stand_in(name, folder)
    env = {name: replaced(value) for name, value in test.env.items()}
    env |= {"PATH": f"{folder}:{path}"}
    env |= {} if under_ctest else {"RECIPE_MPIEXEC": f"{folder}/mpiexec"}
    return test._replace(command=[*map(replaced, test.command)], env=env)
