"""The shell scripts that a launcher starts for each rank.

The outer one runs the inner one under the monitor, and then notes how it ended, in the same way
under every launcher. Arguments so reach the test untouched by the launcher's parser.
"""

import itertools
import os
import shlex
from collections.abc import Mapping, Sequence

from recipe_build.run.judging.verdict import SKIP_CODE
from recipe_build.run.launching.launcher import Launch
from recipe_build.state.manifest import Test

RANK = "_RECIPE_RANK"  # A variable that every process of a rank has.
RANK_MARK = "\0rank\0"  # Stands for the rank in an argument or a variable.
_RANK_SOURCES = (
    *("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE"),
    *("FLUX_TASK_RANK", "JSM_NAMESPACE_RANK", "SLURM_PROCID"),
)
_FIRST_SET = "".join(f"${{{name}:-" for name in _RANK_SOURCES) + "0" + "}" * len(_RANK_SOURCES)
# After the test's own, so that a profiling tool among them still comes before the library.
_PRELOAD_HOOKS = """\
[ -z "$_RECIPE_MPI_HOOKS" ] || export LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}$_RECIPE_MPI_HOOKS"\
"""
_END = """\
status=$?
echo $status >"$files.exit"
"""
_QUIT = """\
[ $status = 0 ] || : >"$files.quit"
exit $status
"""
# A launcher kills the other ranks when one fails, and with them what they were about to find. So
# it isn't told of a rank that has finalized. One that hasn't must end the job, but if its code is
# no failure, or may be a sanitizer's, it first gives the others some tenths of a second to end.
_SPARE_THE_OTHERS = """\
: >"$files.ended"
state=none
[ ! -e "$files.mpi" ] || while read -r event rest; do
  case $event in init | finalize | abort) state=$event ;; esac
done <"$files.mpi"
case $state:$status in
  finalize:* | none:0) exit 0 ;;
  abort:0 | init:0) status=1 tenths=0 ;;
  abort:*) tenths=0 ;;
  *:{expected}) tenths=10 ;;
  *:{skip}) tenths=100 ;;
  *) tenths={patience} ;;
esac
while [ $tenths -gt 0 ] && set -- "$folder"/*.ended && [ $# -lt {ranks} ]; do
  sleep 0.1
  set -- "$folder"/*.mpi
  [ ! -e "$1" ] || tenths=$((tenths - 1))
done
"""


def write_start_script(
    folder: str,
    test: Test,
    launch: Launch,
    commands: Sequence[Sequence[str]],
    env: Mapping[str, str],
    cwd: str,
) -> None:
    """The inner script, which becomes the test. Its argument is the rank.

    There is one command, or one for each of the test's `programs`.
    """
    plain = {name: text for name, text in env.items() if name.isidentifier() and name.isascii()}
    others = [f"{name}={text}" for name, text in env.items() if name not in plain]
    start = ["env", "--", *others] if others else []
    *earlier, last = (f"exec {' '.join(map(_quoted, [*start, *each]))}" for each in commands)
    ends = itertools.accumulate(program["ranks"] for program in test.programs)
    lines = [
        "rank=$1",
        f"cd {shlex.quote(cwd)} || exit",
        *([f'[ "$rank" != 0 ] || exec <{shlex.quote(test.stdin)}'] if test.stdin else []),
        *(f"unset {name}" for name in launch.not_for_ranks),
        *_exports_by_node(launch.rank_env, test.ppn or test.ranks or 1),
        *launch.rank_lines,
        *_exports(plain | {RANK: RANK_MARK}),
        *(["export _RECIPE_MPI_PARENT=$PPID"] if test.lone_rank else []),
        *_additions(launch),
        _PRELOAD_HOOKS,
        *(f'[ "$rank" -ge {end} ] || {line}' for line, end in zip(earlier, ends, strict=False)),
        f"{last}\n",
    ]
    _write(folder, "start.sh", "\n".join(lines))


def write_rank_script(
    folder: str, test: Test, monitor: Sequence[str], watch_mpi: bool, saves_output: bool
) -> list[str]:
    """Returns the command for the launcher to start. `RankFiles` reads what that leaves.

    `monitor` is that program with its options, or is empty.
    """
    start = '/bin/sh "$folder/start.sh" "$rank" </dev/null'
    errors = '2>>"$files.err"' if test.compares_stdout else "2>&1"
    text = (
        f"rank={_FIRST_SET if test.ranks else 0}\n"
        f'folder={shlex.quote(folder)}\nfiles="$folder/$rank"\n'
    )
    if monitor:
        patience = 20 if test.sanitizers or test.profile == "asan" else 0
        spare = _SPARE_THE_OTHERS.format(
            expected=test.exit_code, skip=SKIP_CODE, ranks=test.ranks or 1, patience=patience
        )
        text += (
            f"if {shlex.quote(monitor[0])}; then\n"
            f'{shlex.join(monitor)} "$files" {start}\n{_END}{spare * watch_mpi}{_QUIT}fi\n'
            'echo "recipe: this node cannot run the monitor, so fewer faults are seen" >&2\n'
        )
    text += start + f' >>"$files.out" {errors}' * saves_output + f"\n{_END}{_QUIT}"
    return ["/bin/sh", _write(folder, "rank.sh", text)]


def _write(folder: str, name: str, text: str) -> str:
    path = os.path.join(folder, name)
    with open(path, "wb") as file:
        file.write(os.fsencode(text))
    return path


def _additions(launch: Launch) -> list[str]:
    """These come last, since the launcher's own flags can set variables too."""
    lines = [
        f'[ -n "${{{n}+set}}" ] || export {n}={_quoted(v)}' for n, v in launch.defaults.items()
    ]
    if launch.preload:
        lines.append(f'export LD_PRELOAD="${{LD_PRELOAD:+$LD_PRELOAD:}}"{_quoted(launch.preload)}')
    return lines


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
