"""`recipe ci`: write a pipeline for a CI service, or compare it. job.py runs one job."""

from __future__ import annotations

import argparse
import difflib
import os
import shlex
import sys
from pathlib import Path

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import is_within, read_text, write_if_changed
from recipe_build.base.inputs import Inputs
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.cli.ci.job import run_job
from recipe_build.emit.pipelines import github, gitlab
from recipe_build.emit.pipelines.checks import Included, check_pipeline
from recipe_build.emit.pipelines.model import Pipeline, read_pipeline
from recipe_build.generate.builtin_options import add_builtin_options, unknown_option
from recipe_build.generate.reading import read_project
from recipe_build.language.declarations import Evaluation
from recipe_build.language.frames import Request
from recipe_build.language.questions import UnknownHost
from recipe_build.model.configuration import Setting
from recipe_build.model.project import Project
from recipe_build.syntax.loader import Loader
from recipe_build.workspace import Workspace

EPILOG = """\
examples:
  recipe ci gitlab -o .gitlab-ci.yml
  recipe ci github -o .github/workflows/recipe.yml
  recipe ci gitlab --check     exit with 1, and show the difference, if the file is out of date
  recipe ci run unit           run the script of the job `unit` here

A pipeline is the same on every machine. So only the -D and --profile of this command count: those
that a build folder remembers are not read, and these are not remembered."""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=["gitlab", "github", "run"], help="the service to write for, or run")
    add("job", nargs="?", metavar="JOB", help="the job to run")
    add("-o", "--output", metavar="FILE", help="the file to write or check (default: stdout)")
    add(
        "--check",
        action="store_true",
        help="compare with FILE (default: .gitlab-ci.yml or .github/workflows/recipe.yml)",
    )
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    if options.action == "run" and (options.check or options.output is not None):
        raise RecipeError("`recipe ci run` takes neither -o nor --check")
    if options.action != "run" and options.job is not None:
        advice = f"name the file with `-o {options.job}`"
        raise RecipeError(f"`recipe ci {options.action}` takes no `{options.job}`", help=advice)
    if options.output == "":
        raise RecipeError("-o needs a file's name")
    if options.preset:
        advice = "loop over `presets` in the recipe, and give each job's script its own"
        raise RecipeError("--preset doesn't go with `recipe ci`", help=advice)
    folder = build_folder(options)
    project, pipeline = _load(folder, options)
    if options.action == "run":
        return run_job(folder.source_dir, pipeline, options)

    service = gitlab if options.action == "gitlab" else github
    command = ["recipe", "ci", options.action, *_settings(options)]
    shown = "".join(c if c.isprintable() else "?" for c in shlex.join(command))
    earlier = len(project.log.warnings)
    text = f"# Written by `{shown}` from build.recipe. Edit that, not this file.\n\n"
    text += service.write(pipeline, project)
    for warning in project.log.warnings[earlier:]:
        print(warning, end="\n\n", file=sys.stderr)
    if options.check:
        path = options.output or f"{project.root}/{service.FILE_NAME}"
        elsewhere = [] if is_within(os.getcwd(), project.root) else ["-C", project.root]
        return _compare(text, path, [*command, *elsewhere])
    if options.output in (None, "-"):
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    else:
        _save(text, options.output, project, pipeline)
    return ExitCode.OK


def _settings(options: argparse.Namespace) -> list[str]:
    defines = [("-D", f"{name}={text}") for name, text in sorted(dict(options.define).items())]
    profile = [("--profile", options.profile)] if options.profile else []
    return [word for pair in defines + profile for word in pair]


def _load(folder: Workspace, options: argparse.Namespace) -> tuple[Project, Pipeline]:
    settings = {name: Setting(text, os.getcwd()) for name, text in folder.define.items()}
    request = Request(
        UnknownHost(),
        Inputs({}),
        Loader(),
        settings,
        options.profile,
        folder.build_dir,
        checkout=_checkout(folder.source_dir),
    )
    project = read_project(Evaluation(folder.source_dir), request).project
    pipeline = read_pipeline(project, " ".join(folder.define.values()))
    if settings.keys() - project.options.keys():
        add_builtin_options(project, {}, {})
        for name in sorted(settings.keys() - project.options.keys()):
            raise unknown_option("-D", name, project)
    check_pipeline(pipeline, project)
    return project, pipeline


def _checkout(root: str) -> str:
    """The repository that holds the project, or else the project."""
    upwards = [root, *map(str, Path(root).parents)]
    return next((folder for folder in upwards if os.path.exists(f"{folder}/.git")), root)


def _compare(text: str, path: str, command: list[str]) -> ExitCode:
    shown, present = shown_path(path), os.path.lexists(path)
    old = read_text(path).replace("\r\n", "\n") if present else ""
    if old == text:
        print(f"{shown} is up to date")
        return ExitCode.OK
    before, after = old.splitlines(keepends=True), text.splitlines(keepends=True)
    for line in difflib.unified_diff(before, after, shown, f"{shown} (from the recipe)"):
        print(line, end="" if line.endswith("\n") else "\n\\ No newline at end of file\n")
    state = "is out of date" if present else "is missing"
    sys.stdout.flush()
    print(f"{shown} {state}; run `{shlex.join([*command, '-o', shown])}`", file=sys.stderr)
    return ExitCode.FAILED


def _save(text: str, path: str, project: Project, pipeline: Pipeline) -> None:
    real = os.path.realpath(path)
    if real in {
        *map(os.path.realpath, project.sources),
        *Included(project.root, pipeline.include).files,
    }:
        raise RecipeError(f"{path} is one of the pipeline's own sources", help="name another file")
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or device is not replaced.
        with open(path, "w", encoding="utf-8", errors="surrogateescape") as stream:
            stream.write(text)
    else:
        print(f"wrote {path}" if write_if_changed(real, text) else f"{path} is up to date")
