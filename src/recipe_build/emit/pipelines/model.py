"""A project's pipeline, as plain values that hold nothing of this machine."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from recipe_build.base.diagnostics import RecipeError
from recipe_build.emit.pipelines.portable import Portable
from recipe_build.emit.pipelines.shell import ends_in_report, sharded
from recipe_build.emit.pipelines.variables import with_value
from recipe_build.model import specs
from recipe_build.model.origin import Origin
from recipe_build.model.project import Project
from recipe_build.syntax import tree
from recipe_build.syntax.loader import Loader

SERVICES = ("gitlab", "github")
DEFAULT_STAGES = ("build", "test", "deploy")
DEFAULT_BRANCH = "$CI_DEFAULT_BRANCH"
_SHARED_ONLY = (
    "a pipeline is the same on all machines, so it can't use look-ups, `host`, getenv() or files "
    "outside the checkout; use an option, or decide in the script"
)


@attrs.frozen(eq=False, kw_only=True)
class Job(specs.Job):
    """Without `needs`, it waits for the earlier stages."""

    env: Mapping[str, str] = attrs.Factory(dict)

    @property
    def runs_after_failure(self) -> bool:
        """A merged report is wanted most when a job has failed."""
        return ends_in_report(self.script) if self.always is None else self.always

    @property
    def known_stage(self) -> str | None:
        """None if a template may set it."""
        return self.stage if self.stage is not None or self.extends else "test"

    def parallel_script(self) -> list[str]:
        """The script of one of its shards."""
        if self.shards == 1:
            return list(self.script)
        lines = []
        for line in self.script:
            try:
                lines.append(sharded(line))
            except RecipeError as error:
                raise self.origin.locate(error, "script", line) from None
        if not any(lines):
            message = "`shards` splits `recipe test`, but the script has no such command"
            advice = "to split other work, set `extra = { parallel = N }` and read $CI_NODE_INDEX"
            raise self.origin.error(message, "shards", help=advice)
        return [new or old for new, old in zip(lines, self.script, strict=True)]

    def extra_for(self, service: str) -> dict[str, Any]:
        """`extra`, in which a record that is named after a service is for that one alone."""
        shared = {key: value for key, value in self.extra.items() if key not in SERVICES}
        return {**shared, **(self.extra.get(service) or {})}


@attrs.frozen(eq=False, kw_only=True)
class Pipeline(specs.Pipeline):
    jobs: Mapping[str, Job]
    env: Mapping[str, str] = attrs.Factory(dict)

    def stage_order(self) -> list[str]:
        named = [stage for stage in self.stages or DEFAULT_STAGES if stage not in (".pre", ".post")]
        return [".pre", *named, ".post"]

    def variables_of(self, job: Job) -> dict[str, str]:
        return {**self.env, **job.env}


def read_pipeline(project: Project, given: str) -> Pipeline:
    """`given` is the text of the command line's `-D` values."""
    project.log.raise_errors()
    unstated = specs.Pipeline(name="pipeline", origin=Origin("pipeline", "pipeline"))
    header, jobs = project.named(specs.Pipeline).get("pipeline", unstated), project.named(specs.Job)
    _refuse_unknowns(project, [header, *jobs.values()])
    if not jobs:
        advice = 'declare one: job unit { script = ["recipe test"] }'
        span = header.origin.span or project.header.origin.span
        raise RecipeError("the recipe has no job", span, help=advice)
    portable = Portable(project, given)
    settings = _fields(header, portable, project, {})
    portable_jobs = {
        name: Job(**_fields(job, portable, project, settings.get("env", {})))
        for name, job in jobs.items()
    }
    project.log.raise_errors()
    return Pipeline(jobs=portable_jobs, **settings)


def _refuse_unknowns(project: Project, declared: Sequence[specs.Spec]) -> None:
    for origin in (spec.origin for spec in declared if spec.origin.unsure):
        message = f"a {origin.kind} can't depend on what this machine has"
        project.log.report(origin.locate(RecipeError(message, origin.unsure, help=_SHARED_ONLY)))
    if project.partial and not project.log.errors:
        message = "the file to include depends on this machine, and it may hold jobs"
        raise RecipeError(message, _computed_include(project).span, help=_SHARED_ONLY)
    project.log.raise_errors()


def _computed_include(project: Project) -> tree.Call | Origin:
    load = Loader()
    nodes = (node for path in project.sources for node in tree.walk(load(path)))
    for call in (node for node in nodes if isinstance(node, tree.Call)):
        computed = any(type(argument.value) is not tree.Literal for argument in call.arguments)
        if call.name.text == "include" and computed:
            return call
    return project.header.origin


def _fields(
    spec: specs.Spec, portable: Portable, project: Project, inherited: Mapping[str, str]
) -> dict[str, Any]:
    """Those that the recipe states, with nothing of this machine in them."""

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
    stated = attrs.asdict(spec, recurse=False)
    values: dict[str, Any] = {"name": spec.name, "origin": spec.origin}
    for key in spec.origin.stated:
        try:
            values[key] = converters.get(key, portable.data)(stated[key])
        except RecipeError as error:
            project.log.report(spec.origin.locate(error, key))
        if key in values and key in ("tags", "needs", "branches", "artifacts", "stages", "extends"):
            values[key] = list(dict.fromkeys(values[key]))
    return values
