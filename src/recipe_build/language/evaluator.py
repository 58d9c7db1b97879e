"""Evaluate a project's recipe, from its first file to its last check."""

from __future__ import annotations

import re

from recipe_build import __version__
from recipe_build.base import limits
from recipe_build.base.diagnostics import Cause, RecipeError, Source, Span, unknown_name
from recipe_build.base.versions import satisfies
from recipe_build.base.watchdog import watchdog
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.language.expressions.functions import FUNCTIONS
from recipe_build.language.frames import Frame, Request, Session, Stop
from recipe_build.language.schema import FILE_NAME
from recipe_build.language.statements import run_file
from recipe_build.lint.checks import check_project
from recipe_build.model.values import Lazy, Value
from recipe_build.syntax import tree

_NEEDED_VERSION = re.compile(
    r"""\s*project\b[^{}]*\{[^{}]*?\brecipe\s*=\s*(?P<quote>["'])(?P<requirement>[^"'\n]*)(?P=quote)"""
)


def evaluate(project: Evaluation, request: Request) -> Evaluation:
    """Fill in an empty project. Mistakes go to its `diagnostics`, and are not raised."""
    session = Session(project, request)
    for name in schema.PROFILES:
        project.profiles[name] = Declaration("profile", name)
    chosen = request.profile or schema.DEFAULT_PROFILE
    project.profile = project.profiles.get(chosen) or Declaration("profile", chosen)
    session.globals |= _predefined(session)
    path = f"{project.root}/{FILE_NAME}"
    try:
        request.inputs.watch(path)
        _check_first_declaration(_load_root(path, request))
        slow = limits.LimitError("`matches` takes too many seconds", limits.REGEX_SECONDS)
        with watchdog(FUNCTIONS["matches"].call, limits.REGEX_SECONDS, slow):
            run_file(path, Frame(session))
        _check_requirement(
            project.header.attributes.get("recipe"), project.header.span_of("recipe")
        )
        if chosen not in project.profiles and not project.errors:
            known = f"the profiles are {', '.join(project.profiles)}"
            raise unknown_name(f"unknown profile `{chosen}`", chosen, project.profiles, None, known)
        check_project(project)
    except RecipeError as error:
        project.report(error)
        project.partial = True
    except Stop:
        project.partial = True
    return project


def _predefined(session: Session) -> dict[str, Value]:
    project, host = session.project, session.host

    def compiler(language: str) -> Lazy:
        fields = tuple(schema.COMPILER_FIELDS)
        return Lazy(f"compiler.{language}", fields, lambda field: host.compiler(language, field))

    return {
        **project.profiles,
        "project": project.header,
        "devices": [],
        "profile": project.profile,
        "compiler": Lazy("compiler", schema.LANGUAGES, compiler),
        "host": Lazy("host", tuple(schema.HOST_FIELDS), host.platform),
    }


def _load_root(path: str, request: Request) -> tree.Block:
    try:
        file = request.load(path)
    except RecipeError as error:
        if span := error.diagnostics[0].span:
            _check_tool_version(span.source)
        raise
    _check_tool_version(file.span.source)
    return file


def _check_tool_version(source: Source) -> None:
    """Read `recipe = "…"` without the parser: a newer recipe may have newer syntax."""
    without_comments = re.sub(r"#.*", lambda comment: " " * len(comment[0]), source.text[:20_000])
    if match := _NEEDED_VERSION.match(without_comments):
        span = Span(source, match.start("quote"), match.end())
        _check_requirement(match["requirement"], span)


def _check_requirement(requirement: str | None, span: Span | None) -> None:
    try:
        if requirement is not None and not satisfies(__version__, requirement):
            message = f"this project needs recipe {requirement}, but this is {__version__}"
            raise RecipeError(
                message, help="install a version that fits", cause=Cause.WRONG_RECIPE_VERSION
            )
    except RecipeError as error:
        raise error.at(span) from None


def _check_first_declaration(file: tree.Block) -> None:
    first = next((node for node in tree.walk(file) if isinstance(node, tree.Declare)), None)
    if first is None or first.kind.text != "project" or first not in file.statements:
        span = first.kind.span if first else Span(file.span.source, 0, 0)
        raise RecipeError(
            "the first declaration must be `project`", span, help="start with `project NAME`"
        )
