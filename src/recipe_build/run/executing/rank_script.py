"""The shell script that a launcher starts for each rank.

It runs the test with its output in a file for that rank, and then notes how it ended, in the same
way under every launcher. Arguments so reach the test untouched by the launcher's parser.
"""

import os
import shlex
from collections.abc import Mapping, Sequence

from recipe_build.run.launching.launcher import Launch
from recipe_build.state.manifest import Test

RANK = "_RECIPE_RANK"  # A variable that every process of a rank has.
RANK_MARK = "\0rank\0"  # Stands for the rank in an argument or a variable.
_RANK_SOURCES = (
    *("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE"),
    *("FLUX_TASK_RANK", "JSM_NAMESPACE_RANK", "SLURM_PROCID"),
)
_FIRST_SET = "".join(f"${{{name}:-" for name in _RANK_SOURCES) + "0" + "}" * len(_RANK_SOURCES)


def write_rank_script(
    folder: str,
    test: Test,
    launch: Launch,
    command: Sequence[str],
    env: Mapping[str, str],
    cwd: str,
) -> list[str]:
    """Returns the command for the launcher to start. `RankFiles` reads what that leaves."""
    errors = '2>>"$files.err"' if test.expected_output else "2>&1"
    plain = {name: text for name, text in env.items() if name.isidentifier() and name.isascii()}
    others = [f"{name}={text}" for name, text in env.items() if name not in plain]
    words = ["env", "--", *others, *command] if others else command
    lines = [
        f"rank={_FIRST_SET if test.ranks else 0}",
        f'files={shlex.quote(folder)}/"$rank"',
        "(",
        f'exec </dev/null >>"$files.out" {errors}',
        f"cd {shlex.quote(cwd)} || exit",
        *(f"unset {name}" for name in launch.not_for_ranks),
        *_exports_by_node(launch.rank_env, test.ppn or test.ranks or 1),
        *_exports(plain | {RANK: RANK_MARK}),
        f"exec {' '.join(map(_quoted, words))}",
        ")",
        "status=$?",
        'echo $status >"$files.exit"',
        "exit $status\n",
    ]
    path = os.path.join(folder, "rank.sh")
    with open(path, "wb") as file:
        file.write(os.fsencode("\n".join(lines)))
    return ["/bin/sh", path]


def _exports_by_node(envs: Sequence[Mapping[str, str]], ppn: int) -> list[str]:
    if len(envs) == 1:
        return _exports(envs[0])
    cases = [f"{node}) {'; '.join(_exports(env))} ;;" for node, env in enumerate(envs) if env]
    return [f"case $((rank / {ppn})) in", *cases, "esac"] if cases else []


def _exports(env: Mapping[str, str]) -> list[str]:
    return [f"export {name}={_quoted(value)}" for name, value in env.items()]


def _quoted(text: str) -> str:
    pieces = text.split(RANK_MARK)
    if any("\0" in piece for piece in pieces):
        raise ValueError("an argument or a variable holds a null byte")
    return '"$rank"'.join(map(shlex.quote, pieces))
