"""Pick the subcommand, and turn every failure into a message and an exit status."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import os
import shlex
import sys
import warnings

from recipe_build.base import release
from recipe_build.base.diagnostics import RecipeError, shown_path, unknown_name
from recipe_build.base.exit_codes import ExitCode

COMMANDS = {
    "build": "build the default targets, or the named ones",
    "test": "build what the selected tests need, and run them",
    "run": "build a test or an executable, and run it in the foreground",
    "debug": "run a test or an executable with one rank in a debugger",
    "report": "merge the results of several machines, shards and presets",
    "archive": "build the selected tests, and pack them to run elsewhere",
    "generate": "only write build.ninja, tests.json and compile_commands.json",
    "fetch": "download the sources of all packages, to work offline",
    "targets": "list the targets that the recipe expands to",
    "options": "list the options and switches, with their values",
    "presets": "list the whole builds that --preset chooses from",
    "doctor": "show the compilers, MPI, devices and packages found",
    "explain": "show where a target's or test's flags come from",
    "graph": "draw the targets and what they use",
    "install": "build and install",
    "clean": "delete what was built",
    "check": "report mistakes in the recipe, without running any program",
    "fmt": "lay out recipes in the canonical way",
    "lsp": "serve an editor over standard input and output",
    "ci": "write a CI pipeline, or run one of its jobs here",
    "init": "start a project",
    "import": "write a recipe for a configured CMake project",
    "completion": "print the completion script for a shell",
}
_PASS_ON_ARGUMENTS = ("test", "run", "debug")  # Those after `--`.


def command_parser(name: str) -> argparse.ArgumentParser:
    """A subcommand's parser. Only its own module is imported, which keeps the start quick."""
    module = importlib.import_module(f"recipe_build.cli.{name.replace('import', 'import_')}")
    parser = argparse.ArgumentParser(
        prog=f"recipe {name}",
        description=f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.",
        epilog=getattr(module, "EPILOG", None),
        formatter_class=_formatter,
        allow_abbrev=False,  # A new flag must never change what an old script means.
    )
    module.configure(parser)
    parser.set_defaults(run=module.run)
    return parser


def _formatter(prog: str) -> argparse.HelpFormatter:
    # With no width, argparse imports shutil to find one, on every start.
    return argparse.RawDescriptionHelpFormatter(prog, max_help_position=30, width=100)


def _overview() -> str:
    rows = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: recipe COMMAND [options]\n\n"
        "Build and test MPI and GPU libraries from one declared matrix.\n\n"
        f"commands:\n{rows}\n\n"
        "`recipe COMMAND --help` lists a command's options; `recipe --version` prints the version."
    )


def _dispatch(arguments: list[str]) -> int:
    name, *rest = arguments or ["help"]
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("-h", "--help", "help"):
        print(_overview(), file=sys.stdout if arguments else sys.stderr)
        return ExitCode.OK if arguments else ExitCode.MISTAKE
    if name == "--version":
        print(f"recipe {release.VERSION}")
        return ExitCode.OK
    if name.startswith("-"):
        command = next((word for word in rest if word in COMMANDS), "build")
        line = shlex.join([command, *(word for word in arguments if word != command)])
        raise RecipeError(f"`{name}` goes after the command", help=f"as in `recipe {line}`")
    if name not in COMMANDS:
        raise unknown_name(f"unknown command `{name}`", name, COMMANDS, None, "see `recipe --help`")
    if sys.platform == "win32":  # All rests on a POSIX shell, signals and file locks.
        raise RecipeError(f"`recipe {name}` doesn't run on Windows", help="use WSL")
    options = _parse(name, rest)
    status: int = options.run(options)  # An ExitCode, or the status of a program.
    return status


def _parse(name: str, rest: list[str]) -> argparse.Namespace:
    parser = command_parser(name)
    if name in _PASS_ON_ARGUMENTS and "--" in rest:
        parser.set_defaults(arguments=rest[rest.index("--") + 1 :])
        rest = rest[: rest.index("--")]
    options, extra = parser.parse_known_args(rest)
    if extra and name in ("run", "debug") and not extra[0].startswith("-"):
        advice = "the program's arguments go after `--`"
        raise RecipeError(f"unexpected argument `{extra[0]}`", help=advice)
    if extra and not any(word.startswith("-") for word in extra):
        if name == "test":
            advice = f"select tests by name with `--filter {extra[0]}`"
            raise RecipeError(f"unexpected argument `{extra[0]}`", help=advice)
        options = parser.parse_intermixed_args(rest)
    elif extra:
        flag = next(word for word in extra if word.startswith("-")).partition("=")[0]
        known = (flag for action in parser._actions for flag in action.option_strings)
        raise unknown_name(
            f"unknown flag `{flag}`", flag, known, None, f"see `{parser.prog} --help`"
        )
    return options


def _restart_with_utf8() -> None:
    """Recipes are UTF-8 in any locale, so the names of their files and their arguments are too."""
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])


def _fill_closed_streams() -> None:
    """Else the next file to be opened would take the number of one."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, stream := open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:
        _restart_with_utf8()
        warnings.simplefilter("ignore", FutureWarning)  # `re` gives them for users' patterns.
    _fill_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
        return status
    except RecipeError as error:
        print(error, file=sys.stderr)
        return ExitCode.MISTAKE
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return ExitCode.INTERRUPTED
    except BrokenPipeError:
        return ExitCode.BROKEN_PIPE
    except OSError as error:
        subject = f"{shown_path(str(error.filename))}: " if error.filename else ""
        print(f"error: {subject}{error.strerror or error}", file=sys.stderr)
        return ExitCode.MISTAKE
    except (MemoryError, RecursionError) as error:
        problem = (
            "out of memory" if isinstance(error, MemoryError) else "the input nests too deeply"
        )
    print(f"error: {problem}", file=sys.stderr)  # Only here is the memory free again.
    return ExitCode.MISTAKE


def console_script() -> int:
    gc.set_threshold(500_000)  # Commands are short, and make little garbage.
    status: int = ExitCode.MISTAKE
    try:
        status = main()
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:  # The output is closed or full. Python flushes at exit, and would complain.
        for number in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), number)
    gc.freeze()  # Spares a last collection, which costs more than an idle build's own work.
    return status
