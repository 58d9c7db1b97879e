"""Running the checkup's project with `recipe test`, and what each of its tests came to."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from recipe_build.base.files import text_or_empty


class Finding(NamedTuple):
    status: str  # passed, failed or skipped
    detail: str = ""


class Trials:
    """One build folder of the project. It runs as any other would, in a process of its own."""

    def __init__(
        self, folder: str, name: str, settings: Sequence[str], environment: Mapping[str, str]
    ) -> None:
        self._project = ["-C", folder, "-B", os.path.join(folder, name), *settings]
        self._environment = environment

    def run(self, names: Sequence[str], launcher_flags: Sequence[str]) -> dict[str, Finding]:
        """A launcher that fails its check stops a run, so the other tests then get their own."""
        only = f"--filter=^({'|'.join(names)})$"
        output, errors = self._recipe("test", "--json", only, *launcher_flags)
        try:
            return {test["name"]: self._finding(test) for test in json.loads(output)["tests"]}
        except ValueError:  # What stopped it comes after any errors of the build.
            stopped = dict.fromkeys(names, Finding("failed", _errors(errors)[-1]))
        serial = [name for name in names if not name.startswith("mpi_")]
        return stopped | (self.run(serial, launcher_flags) if 0 < len(serial) < len(names) else {})

    def _finding(self, test: Mapping[str, Any]) -> Finding:
        if test["status"] == "passed":
            nodes = test["nodes"] and f"{test['nodes']} nodes"
            gpus = "on a GPU" if test["gpus"] else ""
            if test["nodes"] == "unavailable":
                return Finding("skipped", "the launcher gives only one node")
            return Finding("passed", nodes or gpus)
        if test["unbuilt"]:
            said = "".join(self._recipe("build", test["target"]))
            return Finding("failed", f"not built: {_errors(said)[0]}")
        if test["status"] == "skipped" and not test.get("no_launcher"):
            return Finding("skipped", test["reason"])
        printed = text_or_empty(test["log"]).strip().splitlines() if test["log"] else []
        return Finding("failed", ": ".join([test["reason"], *printed[:1]]))

    def _recipe(self, command: str, *arguments: str) -> tuple[str, str]:
        process = subprocess.Popen(
            [sys.executable, "-Pm", "recipe_build", command, *self._project, *arguments],
            env={**self._environment, "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        try:
            return process.communicate()
        except BaseException:  # It must end its tests, and give back its allocation.
            process.terminate()
            process.communicate()
            raise


def _errors(output: str) -> list[str]:
    """Never none. Indented lines are only notes, or quotes of the source."""
    found = re.findall(r"(?im)^(?=\S).*\b(?:error:|undefined reference).*", output)
    return found or output.strip().splitlines()[-1:] or ["it printed nothing"]
