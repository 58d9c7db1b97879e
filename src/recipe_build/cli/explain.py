"""`recipe explain`."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator, Mapping, Sequence

from recipe_build.base.diagnostics import counted, unknown_name
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.explain.describe import describe_target, describe_test
from recipe_build.state import layout, ledger
from recipe_build.state.manifest import Test
from recipe_build.workspace import Workspace

_MOST_REASONS = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a target or a test")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    folder, name = build_folder(options), options.name
    given = folder.invocation
    with folder.locked():
        stages = folder.generate()
        project, plan = stages.project, stages.plan
        accounts = []
        if target := plan.targets.get(name):
            environment = stages.configuration.environment
            lines = describe_target(stages.planning, target, environment, given.preset_axes)
            accounts.append([*lines, *_rebuild(folder, target.goals)])
        if name in project.tests:
            test = next(Test(**entry) for entry in stages.tests if entry["name"] == name)
            stated = {name: text for name, text in given.preset_env.items() if text is not None}
            test = test._replace(
                axes={**given.preset_axes, **test.axes}, env={**stated, **test.env}
            )
            launcher = []
            if test.mpi and test.launch:
                start = plan.mpis[test.mpi].launcher or ["mpiexec"]
                ranks = test.programs[0]["ranks"] if test.programs else test.ranks
                launcher = [*start, "-n", str(ranks), *test.mpi_args]
            lines = describe_test(project.tests[name], test, launcher)
            accounts.append([*lines, *_rebuild(folder, test.builds)])
    if not accounts:
        advice = "`recipe targets` and `recipe test --list` list them"
        names = [*project.targets, *project.tests]
        raise unknown_name(f"no target or test is named `{name}`", name, names, None, advice)
    print("\n\n".join(map("\n".join, accounts)))
    return ExitCode.OK


def _rebuild(folder: Workspace, outputs: Sequence[str]) -> Iterator[str]:
    if not outputs:
        return
    yield ""
    possible, text = folder.ninja().dry_run(outputs, "-d", "explain")
    lines = text.splitlines()
    commands = sum(line.startswith("> ") for line in lines)
    # A dry run can't go past the step that orders Fortran modules, until that has really run.
    cut_short = bool(re.search(r"loading '.*\.dd'", text))
    if not possible and not cut_short:
        yield f"  can't be built: {lines[-1].removeprefix('ninja: error: ')}"
    elif not commands:
        yield "  up to date"
    else:
        least = "at least " if cut_short else ""
        yield f"  would rebuild, with {least}{counted(commands, 'command')}, because:"
        changed = ledger.load(folder.build_dir).causes
        said = [_in_plain_words(line.partition("ninja explain: ")[2], changed) for line in lines]
        causes = [s for s in dict.fromkeys(said) if s and not s.endswith(" is dirty")]
        yield from (f"    {cause}" for cause in causes[:_MOST_REASONS])
        if len(causes) > _MOST_REASONS:
            yield f"    and {len(causes) - _MOST_REASONS} more"


def _in_plain_words(cause: str, changed: Mapping[str, str]) -> str:
    if file := changed.get(cause.removeprefix("command line changed for ")):
        return f"{file} has changed"
    # An object's name holds a hash of its command, so a new command shows as a missing object.
    new = re.fullmatch(
        r"(?:deps for '|output )obj/\w+/(.*)\.o(?:' are missing| doesn't exist)", cause
    )
    newer = re.search(r"(\S+) older than most recent input (.*) \(", cause)
    if layout.TASK in cause:
        return "it is a task, which runs whenever it is named"
    if new:
        return f"{new[1]} isn't compiled with this command yet"
    return f"{newer[2]} is newer than {newer[1]}" if newer else cause
