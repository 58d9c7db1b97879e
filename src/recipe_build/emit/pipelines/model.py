"""A project's pipeline, as plain values that hold nothing of this machine."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from recipe_build.base.diagnostics import RecipeError
from recipe_build.emit.pipelines.portable import Portable
from recipe_build.emit.pipelines.shell import sharded
from recipe_build.emit.pipelines.variables import with_value
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.syntax import tree
from recipe_build.syntax.loader import Loader

SERVICES = ("gitlab", "github")
DEFAULT_STAGES = ("build", "test", "deploy")
DEFAULT_BRANCH = "$CI_DEFAULT_BRANCH"
_SHARED_ONLY = (
    "a pipeline is the same on all machines, so it can't use look-ups, `host`, getenv() or files "
    "outside the checkout; use an option, or decide in the script"
)


class Job(NamedTuple):
    declaration: Declaration
    script: Sequence[str] = ()
    image: str | None = None
    tags: Sequence[str] = ()
    env: Mapping[str, str] = {}
    stage: str | None = None
    needs: Sequence[str] | None = None  # Without it the job waits for the earlier stages.
    extends: Sequence[str] = ()
    branches: Sequence[str] = ()
    artifacts: Sequence[str] = ()
    junit: str | None = None
    allow_failure: bool | None = None
    interruptible: bool | None = None
    timeout: float | None = None
    shards: int = 1
    extra: Mapping[str, Any] = {}

    @property
    def name(self) -> str:
        return self.declaration.name

    def parallel_script(self) -> list[str]:
        """The script of one of its shards."""
        if self.shards == 1:
            return list(self.script)
        lines = []
        for line in self.script:
            try:
                lines.append(sharded(line))
            except RecipeError as error:
                raise self.declaration.locate(error, "script", line) from None
        if not any(lines):
            message = "`shards` splits `recipe test`, but the script has no such command"
            advice = "to split other work, set `extra = { parallel = N }` and read $CI_NODE_INDEX"
            raise self.declaration.error(message, "shards", help=advice)
        return [new or old for new, old in zip(lines, self.script, strict=True)]

    def extra_for(self, service: str) -> dict[str, Any]:
        """`extra`, in which a record that is named after a service is for that one alone."""
        shared = {key: value for key, value in self.extra.items() if key not in SERVICES}
        return {**shared, **(self.extra.get(service) or {})}


class Pipeline(NamedTuple):
    declaration: Declaration
    jobs: Mapping[str, Job]
    include: Sequence[Any] = ()
    stages: Sequence[str] = ()
    env: Mapping[str, str] = {}

    def stage_order(self) -> list[str]:
        named = [stage for stage in self.stages or DEFAULT_STAGES if stage not in (".pre", ".post")]
        return [".pre", *named, ".post"]

    def variables_of(self, job: Job) -> dict[str, str]:
        return {**self.env, **job.env}


def read_pipeline(project: Evaluation, given: str = "") -> Pipeline:
    """`given` is the text of the command line's `-D` values."""
    project.raise_errors()
    header = project.named("pipeline").get("pipeline") or Declaration("pipeline", "pipeline")
    _refuse_unknowns(project, header)
    if not project.named("job"):
        advice = 'declare one: job unit { script = ["recipe test"] }'
        raise RecipeError("the recipe has no job", header.span or project.header.span, help=advice)
    portable = Portable(project, given)
    settings = _values(header, portable, project, {})
    jobs = {
        name: Job(job, **_values(job, portable, project, settings.get("env", {})))
        for name, job in project.named("job").items()
    }
    project.raise_errors()
    return Pipeline(header, jobs, **settings)


def _refuse_unknowns(project: Evaluation, header: Declaration) -> None:
    for declaration in (header, *project.named("job").values()):
        if declaration.unsure:
            message = f"a {declaration.kind} can't depend on what this machine has"
            error = RecipeError(message, declaration.unsure, help=_SHARED_ONLY)
            project.report(declaration.locate(error))
    if project.partial and not project.errors:
        message = "the file to include depends on this machine, and it may hold jobs"
        raise RecipeError(message, _computed_include(project).span, help=_SHARED_ONLY)
    project.raise_errors()


def _computed_include(project: Evaluation) -> tree.Call | Declaration:
    load = Loader()
    nodes = (node for path in project.sources for node in tree.walk(load(path)))
    for call in (node for node in nodes if isinstance(node, tree.Call)):
        computed = any(type(argument.value) is not tree.Literal for argument in call.arguments)
        if call.name.text == "include" and computed:
            return call
    return project.header


def _values(
    declaration: Declaration, portable: Portable, project: Evaluation, inherited: Mapping[str, str]
) -> dict[str, Any]:
    def variables(env: dict[str, Any]) -> dict[str, str]:
        for name in env:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                advice = "use letters, digits and `_`, and no digit first"
                raise RecipeError(f'a shell has no variable "{name}"', help=advice)
        # No service can unset a variable for one job, so there `none` empties it.
        kept = {name: v for name, v in env.items() if v is not None or name in inherited}
        texts = {name: portable.variable(value or "") for name, value in kept.items()}
        for name in texts.keys() & inherited.keys():  # As in FLAGS = "$FLAGS -g".
            texts[name] = with_value(texts[name], name, inherited[name])
        return texts

    converters: dict[str, Callable[[Any], Any]] = {
        "env": variables,
        "script": lambda lines: [portable.line(line) for line in lines if line.strip()],
    }
    values = {}
    for key, value in declaration.attributes.items():
        try:
            values[key] = converters.get(key, portable.data)(value)
        except RecipeError as error:
            project.report(declaration.locate(error, key))
        if key in values and key in ("tags", "needs", "branches", "artifacts", "stages", "extends"):
            values[key] = list(dict.fromkeys(values[key]))
    return values
