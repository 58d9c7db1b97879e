"""Evaluate a project's recipe, from its first statement to its last."""

from __future__ import annotations

import re

from recipe_build.base import limits, release
from recipe_build.base.diagnostics import Cause, RecipeError, Source, Span, unknown_name
from recipe_build.base.versions import satisfies
from recipe_build.base.watchdog import watchdog
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.language.expressions.functions import FUNCTIONS
from recipe_build.language.frames import Frame, Request, Session, Stop
from recipe_build.language.schema import FILE_NAME
from recipe_build.language.statements import run_file
from recipe_build.language.statements.kinds import enter
from recipe_build.model.values import UNKNOWN, Lazy, Value
from recipe_build.syntax import tree

_NEEDED_VERSION = re.compile(
    r"""\s*project\b[^{}]*\{[^{}]*?\brecipe\s*=\s*(?P<quote>["'])(?P<requirement>[^"'\n]*)(?P=quote)"""
)


def evaluate(evaluation: Evaluation, request: Request) -> Evaluation:
    """Fill in an empty evaluation. Mistakes go to its project's log, and are not raised."""
    session, project = Session(evaluation, request), evaluation.project
    chosen = request.profile or schema.DEFAULT_PROFILE
    evaluation.profile = Declaration("profile", chosen)
    for name in dict.fromkeys([*schema.PROFILES, *[chosen] * evaluation.inherits_profile]):
        enter(evaluation.profile if name == chosen else Declaration("profile", name), evaluation)
    session.globals |= _predefined(session)
    path = f"{project.root}/{FILE_NAME}"
    try:
        request.inputs.watch(path)
        _check_first_declaration(_load_root(path, request))
        slow = limits.LimitError("`matches` takes too many seconds", limits.REGEX_SECONDS)
        with watchdog(FUNCTIONS["matches"].call, limits.REGEX_SECONDS, slow):
            run_file(path, Frame(session))
        _check_requirement(project.header.recipe, project.header.origin.span_of("recipe"))
        if chosen not in (profiles := evaluation.profiles) and not project.log.errors:
            known = f"the profiles are {', '.join(profiles)}"
            raise unknown_name(f"unknown profile `{chosen}`", chosen, profiles, None, known)
        evaluation.finished = True
    except RecipeError as error:
        project.log.report(error)
        project.partial = True
    except Stop:
        project.partial = True
    return evaluation


def _predefined(session: Session) -> dict[str, Value]:
    evaluation, host = session.evaluation, session.host

    def compiler(language: str) -> Lazy:
        fields = tuple(schema.COMPILER_FIELDS)
        return Lazy(f"compiler.{language}", fields, lambda field: host.compiler(language, field))

    return {
        **evaluation.profiles,
        "project": evaluation.header,
        "devices": [],
        "presets": [],
        "profile": UNKNOWN if session.request.for_presets else evaluation.profile,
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
        if requirement is not None and not satisfies(release.VERSION, requirement):
            message = f"this project needs recipe {requirement}, but this is {release.VERSION}"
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
