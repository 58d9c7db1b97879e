"""Start `recipe` by forking a Python that has imported it, which is most of a command's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support import RECIPE
from support import run_process as run_afresh

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["support.preloaded"])
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_")
_AT_START = dict(os.environ)


def run_process(command, cwd, env, input):
    changed = [name for name in env if env[name] != _AT_START.get(name)]
    if command[: len(RECIPE)] != RECIPE or any(n.startswith(_READ_AT_START) for n in changed):
        return run_afresh(command, cwd, env, input)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(input)
        process = _FORKS.Process(target=_become_recipe, args=(command, cwd, env, streams))
        process.start()
        process.join()
        output = [path.read_text(errors="replace") for path in streams[1:]]
    return subprocess.CompletedProcess(command, process.exitcode, *output)


def _become_recipe(command, cwd, env, streams):
    from recipe_build.cli.main import console_script

    for number, path in enumerate(streams):
        opened = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY)
        os.dup2(opened, number)
        os.close(opened)
    sys.stdin = os.fdopen(0)
    sys.argv = ["recipe", *command[len(RECIPE) :]]
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: os.fspath(value) for name, value in env.items()})
    sys.exit(console_script())
