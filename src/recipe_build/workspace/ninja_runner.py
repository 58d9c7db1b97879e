"""Find Ninja, and run it on chosen outputs."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Mapping, Sequence

from recipe_build.diagnostics import RecipeError
from recipe_build.files import write_if_changed
from recipe_build.workspace.location import PRIVATE

_GOAL = f"{PRIVATE}/goal"


def find_ninja(remembered: str | None, environment: Mapping[str, str]) -> str:
    """The one on the PATH comes before the bundled one, so that a plain `ninja` agrees with it."""
    chosen = environment.get("NINJA")
    if remembered and not chosen and os.access(remembered, os.X_OK):
        return remembered
    import shutil
    import subprocess

    from recipe_build.versions import satisfies

    found = shutil.which(chosen or "ninja", path=environment.get("PATH"))
    if found and (chosen or _is_native(found)):
        version = subprocess.run([found, "--version"], capture_output=True, text=True).stdout
        if satisfies(version, ">=1.10"):
            return os.path.abspath(found)
    if chosen:
        raise RecipeError(f"NINJA={chosen} is not Ninja 1.10 or later")
    try:
        import ninja
    except ImportError:
        raise RecipeError("Ninja 1.10 or later was not found", help="pip install ninja") from None
    return os.path.join(ninja.BIN_DIR, "ninja")


def _is_native(program: str) -> bool:
    """A wrapper script would add its start to every build."""
    with open(program, "rb") as file:
        return file.read(2) != b"#!"


class Ninja:
    def __init__(self, program: str, build_dir: str) -> None:
        self._program = program
        self._build_dir = build_dir

    def _command(self, outputs: Sequence[str] | None, flags: Sequence[str]) -> list[str]:
        """Ninja regenerates only the file that it is given, and recipe has done that already."""
        file, text, goal = f"{PRIVATE}/all.ninja", "include build.ninja\n", []
        if outputs is not None:
            from recipe_build.emit.ninja_text import paths

            file, goal = f"{_GOAL}.ninja", [_GOAL]
            text += f"build {_GOAL}: phony {paths(outputs)}\n"
        write_if_changed(f"{self._build_dir}/{file}", text)
        return [self._program, "-C", self._build_dir, "-f", file, *flags, *goal]

    def run(self, outputs: Sequence[str] | None, flags: Sequence[str], to_stderr: bool) -> bool:
        command = self._command(outputs, flags)
        sys.stdout.flush()
        process = os.posix_spawn(
            self._program,
            command,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)] if to_stderr else [],
            setsigdef=[signal.SIGPIPE],
        )
        received: list[int] = []

        def pass_on(number: int, frame: object) -> None:
            received.append(number)
            os.kill(process, number)

        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        handlers = [
            (n, signal.signal(n, pass_on)) for n in numbers if signal.getsignal(n) != signal.SIG_IGN
        ]
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
        finally:
            for number, handler in handlers:
                signal.signal(number, handler)
        if received:
            raise KeyboardInterrupt
        return status == 0

    def output_of(self, outputs: Sequence[str] | None, *flags: str) -> tuple[bool, str]:
        """Whether it succeeded, and all that it printed."""
        import subprocess

        command = self._command(outputs, flags)
        done = subprocess.run(
            command,
            env={**os.environ, "NINJA_STATUS": "> "},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return done.returncode == 0, os.fsdecode(done.stdout)

    def pending(self, outputs: Sequence[str] | None) -> list[str] | None:
        """The descriptions of the commands that a build would run. None if it couldn't start."""
        succeeded, text = self.output_of(outputs, "-n")
        lines = [line[2:] for line in text.splitlines() if line.startswith("> ")]
        return lines if succeeded else None

    def accept(self, output: str) -> None:
        """Tell Ninja that an output was made outside it."""
        import subprocess

        command = [self._program, "-C", self._build_dir, "-t", "restat", output]
        subprocess.run(command, capture_output=True)
