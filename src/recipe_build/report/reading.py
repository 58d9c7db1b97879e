"""Reading back what `--json` printed: a run, a listing or a merged report, of any release."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any, NewType, cast, get_args, get_origin

import attrs
import cattrs
from attrs import Factory, frozen
from cattrs.cols import list_structure_factory, mapping_structure_factory
from cattrs.gen import make_dict_structure_fn

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import read_bytes
from recipe_build.report.as_json import VERSION
from recipe_build.report.text import in_words, one_line
from recipe_build.run.results import (
    Case,
    Location,
    Measurement,
    NodeKind,
    Result,
    Run,
    SanitizerReport,
    Source,
    Status,
)
from recipe_build.state.manifest import Test

_OPENING = '{"version":'
_MOST_SECONDS = 1e11  # Any date up to this can be printed.
_EXPECTED = "give files that `recipe test --json` or `recipe report --json` printed"
_Variables = NewType("_Variables", dict[str, str])
_Number = NewType("_Number", float)


@frozen
class _Metric:
    value: _Number | None
    unit: str | None = None


@frozen
class _Entry:
    """One of a document's `tests`. Fields that a later release adds are ignored."""

    name: str
    preset: str | None = None
    whole_preset: bool = False
    target: str | None = None
    axes: _Variables = Factory(lambda: _Variables({}))
    ranks: int | None = None
    ppn: int | None = None
    labels: list[str] = Factory(list)
    env: _Variables = Factory(lambda: _Variables({}))
    reason: str | None = None
    status: Status | None = None  # A listing has none, nor any field below.
    unbuilt: bool | None = None
    no_launcher: bool = False
    seconds: float = 0.0
    started: float = 0.0
    log: str | None = None
    log_excerpt: str | None = None
    exit_code: int | None = None
    attempts: int = 1
    allow_failure: bool = False
    nodes: NodeKind | None = None
    gpus: list[str] = Factory(list)
    failed_ranks: list[int] = Factory(list)
    stacks: list[str] = Factory(list)
    cases: list[Case] = Factory(list)
    waits: list[str] = Factory(list)
    sanitizer_reports: list[SanitizerReport] = Factory(list)
    locations: list[Location] = Factory(list)
    rerun: str | None = None
    debug: str | None = None
    sources: list[Source] | None = None
    metrics: dict[str, _Metric] = Factory(dict)
    better: _Variables = Factory(lambda: _Variables({}))
    baseline: dict[str, _Number | None] = Factory(dict)
    compared: bool | None = None
    updated: list[str] = Factory(list)


_SHARED_FIELDS = attrs.fields_dict(_Entry).keys() & attrs.fields_dict(Result).keys()


@frozen
class _Document:
    tests: list[_Entry]
    project: str | None = None  # A listing has none, nor any field below.
    seconds: float = 0.0
    started_at: float | None = None
    interrupted: bool = False
    lost: str | None = None


@frozen
class ResultFile:
    path: str
    run: Run  # A listing's tests are in it as skipped, with no sources.
    is_listing: bool


def read_results(path: str) -> ResultFile:
    document = _structured(_parsed(path), path)
    without_status = [entry.name for entry in document.tests if entry.status is None]
    is_listing = document.project is None and len(without_status) == len(document.tests)
    if without_status and not is_listing:
        name = one_line(without_status[0])
        raise RecipeError(f"{path}: the test `{name}` has no `status`", help=_EXPECTED)
    run = Run(
        document.project or "",
        [_result(entry, path) for entry in document.tests],
        document.seconds,
        document.started_at,
        document.interrupted,
        document.lost,
    )
    return ResultFile(path, run, is_listing)


def _parsed(path: str) -> object:
    data = read_bytes(path, limits.RESULT_BYTES)
    try:
        return json.loads(data)  # Given bytes, it also reads UTF-16 and a BOM.
    except json.JSONDecodeError as error:
        raise _not_json(path, error) from None
    except UnicodeDecodeError:
        raise RecipeError(f"{path} is not JSON: it is not Unicode text", help=_EXPECTED) from None
    except (ValueError, RecursionError):  # Endless digits, or endless brackets.
        raise RecipeError(f"{path} holds no test results", help=_EXPECTED) from None


def _not_json(path: str, error: json.JSONDecodeError) -> RecipeError:
    text = error.doc.strip()
    mixed = "save standard output alone: `> FILE`, without `2>&1` or `>>`"
    if not text:
        advice = "its command may have ended before it had results, or `>` has just emptied it"
        return RecipeError(f"{path} is empty", help=advice)
    if text.find(_OPENING) > 0:
        return RecipeError(f"{path} has other output before its JSON", help=mixed)
    if not text.startswith("{"):
        return RecipeError(f"{path} is not JSON", help=_EXPECTED)
    place = f"line {error.lineno}, column {error.colno}"
    if _is_json(error.doc[: error.pos]):
        return RecipeError(f"{path} has more text after its JSON, from {place}", help=mixed)
    if "\n" not in error.doc[error.pos :].rstrip():
        advice = "the command that wrote it may have been killed, or its disk was full"
        return RecipeError(f"{path} is cut off, or damaged at {place}", help=advice)
    return RecipeError(f"{path} is not valid JSON at {place}: {error.msg.lower()}")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _structured(data: object, path: str) -> _Document:
    if not isinstance(data, dict) or "tests" not in data or type(data.get("version")) is not int:
        raise RecipeError(f"{path} holds no test results", help=_EXPECTED)
    if data["version"] != VERSION:
        raise RecipeError(
            f"{path} has format {data['version']}, and this recipe reads format {VERSION}",
            help="upgrade recipe" if data["version"] > VERSION else _EXPECTED,
        )
    if "build_dir" in data:
        raise RecipeError(f"{path} is a build folder's manifest, not results", help=_EXPECTED)
    try:
        return _converter().structure(data, _Document)
    except cattrs.BaseValidationError as error:
        fault = cattrs.transform_error(error, "", _fault)[0]
        problem, _, place = fault.rpartition(" @ .")
        raise RecipeError(f"{path}: `{place}` {problem}", help=_EXPECTED) from None


def _fault(error: BaseException, wanted: type | None) -> str:
    if isinstance(error, _WrongType):
        return f"should be {error}"
    if isinstance(error, KeyError):
        return "is missing"
    words = [word for part in get_args(wanted) for word in get_args(part) or [part]]
    return f"should be {in_words([word for word in words if isinstance(word, str)], 'or')}"


class _WrongType(Exception):
    """Says what the value should be."""


def _converter() -> cattrs.Converter:
    """One that converts nothing: left alone, cattrs would take "false" for true."""
    converter = cattrs.Converter()

    def checked(
        what: str,
        fits: Callable[[object], bool],
        structure: Callable[..., object] = lambda value, _: value,
    ) -> Callable[[object, type], object]:
        def hook(value: object, wanted: type) -> object:
            if not fits(value):
                raise _WrongType(what)
            return structure(value, wanted)

        return hook

    def of_type(wanted: type) -> Callable[[object], bool]:
        return lambda value: type(value) is wanted

    def container(
        is_annotation: Callable[[type], bool], what: str, kind: type, factory: Callable[..., Any]
    ) -> None:
        converter.register_structure_hook_factory(
            is_annotation, lambda wanted: checked(what, of_type(kind), factory(wanted, converter))
        )

    for wanted, what in {str: "a string", int: "a whole number", bool: "true or false"}.items():
        converter.register_structure_hook(wanted, checked(what, of_type(wanted)))
    converter.register_structure_hook(float, checked("a number of seconds", _is_seconds))
    converter.register_structure_hook(_Number, checked("a number", _is_number))
    converter.register_structure_hook(_Variables, checked("an object of strings", _is_variables))
    container(_is_list, "a list", list, list_structure_factory)
    container(_is_object, "an object", dict, mapping_structure_factory)
    container(attrs.has, "an object", dict, make_dict_structure_fn)
    return converter


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) in (list, Sequence)


def _is_object(annotation: object) -> bool:
    return get_origin(annotation) is dict


def _is_number(value: object) -> bool:
    return type(value) in (int, float) and abs(cast(float, value)) <= sys.float_info.max


def _is_seconds(value: object) -> bool:
    return _is_number(value) and 0 <= cast(float, value) < _MOST_SECONDS


def _is_variables(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())


def _result(entry: _Entry, path: str) -> Result:
    is_plain = not entry.preset or entry.whole_preset
    test = Test(
        entry.name if is_plain else f"{entry.name} [{entry.preset}]",
        target=entry.target,
        axes=entry.axes,
        env=entry.env,
        ranks=entry.ranks,
        ppn=entry.ppn,
        labels=entry.labels,
        allow_failure=entry.allow_failure,
        preset=entry.preset or None,
        whole_preset=entry.whole_preset,
    )
    if entry.status is None:
        reason = entry.reason or "listed, and in none of the results"
        return Result(test, "skipped", reason, attempts=0, sources=())
    fields = {name: getattr(entry, name) for name in _SHARED_FIELDS}
    if entry.unbuilt is None:  # Before it was a field, the format said it with the reason's start.
        reason = entry.reason or ""
        fields["unbuilt"] = entry.status == "not_run" and reason.startswith("not built")
    if entry.sources is None:
        # Under --no-skips, a test fails without having been started.
        started = entry.status != "failed" or entry.attempts > 0
        ran = started and entry.status not in ("skipped", "not_run") and not entry.whole_preset
        fields["sources"] = [Source(path, entry.status, ran)]
    fields["metrics"] = {
        name: Measurement(each.value, each.unit, entry.better.get(name))
        for name, each in entry.metrics.items()
    }
    return Result(test, **fields)
