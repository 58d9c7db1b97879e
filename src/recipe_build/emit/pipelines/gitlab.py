"""Write a pipeline as .gitlab-ci.yml."""

import math
import re
from collections.abc import Mapping
from typing import Any

from recipe_build.emit.pipelines.model import DEFAULT_BRANCH, Job, Pipeline
from recipe_build.emit.pipelines.shell import shell_word
from recipe_build.emit.pipelines.variables import in_order, references
from recipe_build.emit.pipelines.yaml_text import merged, paragraphs
from recipe_build.model.log import DiagnosticLog
from recipe_build.model.project import Project

FILE_NAME = ".gitlab-ci.yml"
_KEYWORDS = "after_script before_script cache default image include services spec stages variables"
_RESERVED = frozenset(f"{_KEYWORDS} workflow pages:deploy".split())
_LONGEST_NAME = 255
_MOST_NEEDS = 50  # By default. Each shard of a needed job counts.
_MOST_TAGS = 49
_PREDEFINED = re.compile(r"CI|(CI|GITLAB)_.*")


def write(pipeline: Pipeline, project: Project) -> str:
    for job in pipeline.jobs.values():
        if problem := _name_problem(job):
            project.log.report(job.origin.error(problem, help="pick another name"))
        _check_limits(job, pipeline, project.log)
        if not job.script and (late := _for_the_shell(pipeline.variables_of(job))):
            message = f"GitLab expands no variable of the machine in `{next(iter(late))}`"
            advice = "give the job a `script`, which can export it"
            project.log.warn(job.origin.error(message, help=advice))
    project.log.raise_errors()
    variables = _declared(pipeline.env)
    settings = {"include": pipeline.include, "stages": pipeline.stages, "variables": variables}
    jobs = {name: _job(job, pipeline) for name, job in pipeline.jobs.items()}
    return paragraphs({key: value for key, value in settings.items() if value} | jobs)


def _name_problem(job: Job) -> str | None:
    if job.name in _RESERVED:
        return f"GitLab reserves the name `{job.name}`"
    if job.name.startswith("."):
        return "GitLab never runs a job whose name starts with a dot"
    suffix = f" {job.shards}/{job.shards}" if job.shards > 1 else ""
    if len(job.name + suffix) > _LONGEST_NAME:
        return f"GitLab takes names of at most {_LONGEST_NAME} characters"
    return None


def _check_limits(job: Job, pipeline: Pipeline, log: DiagnosticLog) -> None:
    if len(job.tags) > _MOST_TAGS:
        log.report(job.origin.error(f"GitLab takes at most {_MOST_TAGS} tags", "tags"))
    if not (count := _too_many_needs(job, pipeline)):
        return
    message = f"`{job.name}` needs {count} jobs and shards, and GitLab allows {_MOST_NEEDS}"
    raised = "if your GitLab allows more, list them as `extra = { gitlab = { needs = [...] } }`"
    stages, stage = pipeline.stage_order(), job.known_stage
    earlier = stages[: stages.index(stage)] if stage in stages else []
    needed = (pipeline.jobs.get(name) for name in job.needs or ())
    if all(need and need.known_stage in earlier for need in needed):
        message += ", so it waits for all earlier stages"
        log.warn(job.origin.error(message, "needs", help=raised))
    else:
        advice = f"give it a later `stage` than theirs; or, {raised}"
        log.report(job.origin.error(message, "needs", help=advice))


def _too_many_needs(job: Job, pipeline: Pipeline) -> int | None:
    """How many it has, if GitLab would refuse the pipeline for them."""
    count = sum(_copies(pipeline.jobs.get(name)) for name in job.needs or ())
    return count if count > _MOST_NEEDS and "needs" not in job.extra_for("gitlab") else None


def _copies(job: Job | None) -> int:
    parallel = job.extra_for("gitlab").get("parallel", job.shards) if job else 1
    if isinstance(parallel, dict):
        rows = [row for row in parallel.get("matrix") or () if isinstance(row, dict)]
        return sum(math.prod(len(v) for v in row.values() if isinstance(v, list)) for row in rows)
    return parallel if isinstance(parallel, int) else 1


def _job(job: Job, pipeline: Pipeline) -> dict[str, Any]:
    artifacts: dict[str, Any] = {"paths": job.artifacts} if job.artifacts else {}
    artifacts |= {"when": "always"} if job.artifacts or job.junit else {}
    artifacts |= {"reports": {"junit": job.junit}} if job.junit else {}
    when = "always" if job.runs_after_failure else None if job.always is None else "on_success"
    rules = [merged({}, {"if": _on_branch(branch), "when": when}) for branch in job.branches or ()]
    strategy = "recursive" if job.submodules else "none"
    checkout = {} if job.submodules is None else {"GIT_SUBMODULE_STRATEGY": strategy}
    needs = [_need(name, job, pipeline) for name in job.needs or ()]
    by_stage = _too_many_needs(job, pipeline)
    late = _for_the_shell(pipeline.variables_of(job))
    exports = [f"export {name}={shell_word(text)}" for name, text in late.items()]
    keys: dict[str, Any] = {
        "extends": job.extends or None,
        "stage": job.stage,
        "needs": None if job.needs is None or by_stage else needs,
        "dependencies": job.needs if by_stage else None,
        "rules": rules or None,
        "when": None if rules else when,
        "image": job.image,
        "tags": job.tags or None,
        "parallel": job.shards if job.shards > 1 else None,
        "timeout": job.timeout and _duration(math.ceil(job.timeout)),
        "allow_failure": job.allow_failure,
        "interruptible": job.interruptible,
        "variables": checkout | _declared(job.env) or None,
        "script": [*exports, *job.parallel_script()] if job.script else None,
        "artifacts": artifacts or None,
    }
    return merged(merged({}, keys), job.extra_for("gitlab"))


def _declared(variables: Mapping[str, str]) -> dict[str, str]:
    """Declaring `PATH = "bin:$PATH"` would hide the machine's value even from the script."""
    return {name: text for name, text in variables.items() if name not in references(text)}


def _for_the_shell(variables: Mapping[str, str]) -> dict[str, str]:
    """Those that may refer to a variable of the machine or image, which GitLab can't see."""
    late: dict[str, str] = {}
    for name, text in in_order(variables)[0].items():
        used = references(text)
        unknown = [n for n in used if n not in variables and not _PREDEFINED.fullmatch(n)]
        extends_itself = name in used and text not in (f"${name}", f"${{{name}}}")
        if unknown or extends_itself or late.keys() & used:
            late[name] = text
    return late


def _need(name: str, job: Job, pipeline: Pipeline) -> str | dict[str, Any]:
    """GitLab refuses a whole pipeline that lacks a needed job, unless the need is optional."""
    theirs = pipeline.jobs[name].branches if name in pipeline.jobs else ()
    always_there = not theirs or (job.branches and set(job.branches) <= set(theirs))
    return name if always_there else {"job": name, "optional": True}


def _on_branch(branch: str) -> str:
    if branch == DEFAULT_BRANCH:
        return f"$CI_COMMIT_BRANCH == {branch}"
    if branch.endswith("*"):
        prefix = re.escape(branch[:-1]).replace("/", r"\/")
        return f"$CI_COMMIT_BRANCH =~ /^{prefix}./"
    return f'$CI_COMMIT_BRANCH == "{branch}"'


def _duration(seconds: int) -> str:
    units = {"hour": 3600, "minute": 60, "second": 1}
    unit, size = next((unit, size) for unit, size in units.items() if not seconds % size)
    return f"{seconds // size} {unit}{'' if seconds == size else 's'}"
