"""Write a pipeline as a workflow of GitHub Actions."""

import math
import re
import textwrap
from collections.abc import Iterable
from typing import Any

from recipe_build.base.diagnostics import RecipeError
from recipe_build.emit.pipelines.github_variables import SHARD, Variables, literal, shown_name
from recipe_build.emit.pipelines.model import DEFAULT_BRANCH, Job, Pipeline
from recipe_build.emit.pipelines.shell import checked, shell_word
from recipe_build.emit.pipelines.variables import expand, references
from recipe_build.emit.pipelines.yaml_text import merged, paragraphs
from recipe_build.graph.ordering import graph_of, needs_first
from recipe_build.model.project import Project

FILE_NAME = ".github/workflows/recipe.yml"
_CHECKOUT = "actions/checkout@v5"
_UPLOAD = "actions/upload-artifact@v7"
_DOWNLOAD = "actions/download-artifact@v8"
_JOB_KEYS = (
    *("cache-mode", "concurrency", "container", "continue-on-error", "defaults", "env"),
    *("environment", "if", "name", "needs", "outputs", "permissions", "runs-on", "services"),
    *("snapshot", "steps", "strategy", "timeout-minutes"),
)
_UNPACK = """\
shopt -s nullglob
for archive in "$RUNNER_TEMP"/received/*/*.tar; do tar -xf "$archive"; done
"""


def write(pipeline: Pipeline, project: Project) -> str:
    _refuse_gitlab_features(pipeline, project)
    workflow = _Workflow(pipeline, project)
    jobs = {}
    for job in pipeline.jobs.values():
        try:
            jobs[workflow.ids[job.name]] = workflow.job(job)
        except RecipeError as error:
            project.log.report(error)
    project.log.raise_errors()
    settings = {
        "name": literal(project.header.name),
        "on": ["push", "pull_request", "workflow_dispatch"],
        "permissions": {"contents": "read"},
        "defaults": {"run": {"shell": "bash"}},
        "env": workflow.env or None,
    }
    return f"{paragraphs(merged({}, settings))}\njobs:\n{textwrap.indent(paragraphs(jobs), '  ')}"


def _refuse_gitlab_features(pipeline: Pipeline, project: Project) -> None:
    if pipeline.include:
        advice = "it names files for GitLab; share settings with `template` or `defaults job`"
        project.log.report(pipeline.origin.error("GitHub has no `include`", "include", help=advice))
    for job in pipeline.jobs.values():
        error = job.origin.error
        if job.extends:
            advice = "share settings with `template` or `defaults job`"
            project.log.report(error("GitHub has no `extends`", "extends", help=advice))
        elif not job.script:
            project.log.report(error(f"on GitHub, `{job.name}` needs a `script`"))
        for key, value in job.extra_for("github").items():
            if key not in _JOB_KEYS:
                advice = f"keep it for GitLab: extra = {{ gitlab = {{ {key} = … }} }}"
                message = f"`extra` has `{key}`, which a GitHub job doesn't take"
                project.log.report(error(message, "extra", help=advice))
            elif key == "steps" and not isinstance(value, list):
                project.log.report(error("`steps` in `extra` must be a list", "extra"))
    project.log.raise_errors()


def _identifiers(names: Iterable[str]) -> dict[str, str]:
    """Valid ids, distinct whatever their case. A name that is one already keeps it."""
    stems = {name: re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-_")[:90] for name in names}
    ids, taken = {}, set()
    for name in sorted(stems, key=lambda name: stems[name] != name):
        stem = stems[name] if stems[name][:1].isalpha() else f"job-{stems[name]}".rstrip("-")
        ids[name], count = stem, 1
        while ids[name].lower() in taken:
            count += 1
            ids[name] = f"{stem}-{count}"
        taken.add(ids[name].lower())
    return ids


class _Workflow:
    def __init__(self, pipeline: Pipeline, project: Project) -> None:
        self.pipeline, self.project = pipeline, project
        self.ids = _identifiers(pipeline.jobs)
        plain = {name: text for name, text in pipeline.env.items() if not references(text)}
        self.env = {name: expand(text, str, literal) for name, text in plain.items()}
        position = {stage: index for index, stage in enumerate(pipeline.stage_order())}
        stage = {name: position[job.stage or "test"] for name, job in pipeline.jobs.items()}
        in_stages = sorted(stage, key=stage.__getitem__)
        # The jobs that each one waits for, and whose artifacts it gets.
        self.before = {
            name: [n for n in in_stages if stage[n] < stage[name]]
            if job.needs is None
            else job.needs
            for name, job in pipeline.jobs.items()
        }
        self.ancestors: dict[str, set[str]] = {}
        for name in needs_first(graph_of(self.before), self.before):
            direct = self.before[name]
            self.ancestors[name] = set(direct).union(*(self.ancestors[n] for n in direct))

    def job(self, job: Job) -> dict[str, Any]:
        variables, identifier = Variables(self.pipeline, job), self.ids[job.name]
        for name in variables.unmapped:
            line = next((line for line in job.script if name in line), None)
            message, advice = f"GitHub has no value for `${name}`", "set it in `env` or `extra`"
            key = "script" if line else "env"
            self.project.log.warn(job.origin.error(message, key, line, advice))
        needs = self.before[job.name]
        if job.needs is None:
            implied = set[str]().union(*(self.ancestors[name] for name in needs))
            needs = [name for name in needs if name not in implied]
        shard = SHARD if job.shards > 1 else ""
        suffix = shard and f".{shard}"
        group = f"${{{{ github.workflow }}}} ${{{{ github.ref }}}} {identifier}{suffix}"
        shards = {"fail-fast": False, "matrix": {"shard": list(range(1, job.shards + 1))}}
        extra = job.extra_for("github")
        script = [*variables.exports, *map(checked, job.parallel_script())]
        keys = {
            "name": shown_name(job),
            "needs": [self.ids[name] for name in needs] or None,
            "if": self._condition(job),
            "runs-on": [variables.required(t, job, "tags") for t in job.tags] or "ubuntu-latest",
            "container": job.image and variables.required(job.image, job, "image"),
            "strategy": shards if shard else None,
            "timeout-minutes": job.timeout and math.ceil(job.timeout / 60),
            "continue-on-error": job.allow_failure or None,
            "concurrency": {"group": group, "cancel-in-progress": True}
            if job.interruptible
            else None,
            "env": {n: v for n, v in variables.env.items() if self.env.get(n) != v} or None,
        }
        steps = [
            {"uses": _CHECKOUT} | ({"with": {"submodules": "recursive"}} if job.submodules else {}),
            *self._receive(job),
            *extra.pop("steps", ()),
            {"name": "Script", "run": literal("\n".join(script) + "\n")},
            *_keep(job, variables, f"{identifier}.files{suffix}"),
            *_publish(job, variables, f"{identifier}.junit{suffix}"),
        ]
        return merged(merged({}, keys), extra) | {"steps": steps}

    def _condition(self, job: Job) -> str | None:
        on_branch = " || ".join(map(_on_branch, job.branches or ()))
        if job.runs_after_failure:
            status = "!cancelled()"
        elif any(self.pipeline.jobs[name].branches for name in self.ancestors[job.name]):
            # GitHub would skip all that comes after a job that its own branches skip.
            status = "!failure() && !cancelled()"
        else:
            return f"${{{{ {on_branch} }}}}" if on_branch else None
        return f"${{{{ {status}{on_branch and f' && ({on_branch})'} }}}}"

    def _receive(self, job: Job) -> list[dict[str, Any]]:
        senders = [name for name in self.before[job.name] if self.pipeline.jobs[name].artifacts]
        steps: list[dict[str, Any]] = [
            {
                "name": f"Fetch the artifacts of {literal(name)}",
                "uses": _DOWNLOAD,
                # Unlike a name, a pattern takes in all shards, and may match nothing.
                "with": {
                    "pattern": f"{self.ids[name]}.files*",
                    "merge-multiple": True,
                    "path": f"${{{{ runner.temp }}}}/received/{index:03}",
                },
            }
            for index, name in enumerate(senders, 1)
        ]
        return steps and [*steps, {"name": "Unpack the artifacts", "run": _UNPACK}]


def _on_branch(branch: str) -> str:
    if branch == DEFAULT_BRANCH:
        return "github.ref == format('refs/heads/{0}', github.event.repository.default_branch)"
    quoted = "'refs/heads/" + branch.removesuffix("*").replace("'", "''") + "'"
    return f"startsWith(github.ref, {quoted})" if branch[-1] == "*" else f"github.ref == {quoted}"


def _keep(job: Job, variables: Variables, name: str) -> list[dict[str, Any]]:
    """An archive keeps the modes and the leading folders, both of which an upload drops."""
    if not job.artifacts:
        return []
    paths = [re.sub(r"^\$(CI_PROJECT_DIR|\{CI_PROJECT_DIR\})/", "", p) for p in job.artifacts]
    words = " ".join(shell_word(path, patterns=True) for path in paths)
    lines = [
        *(variables.exports if any(map(references, paths)) else ()),
        "shopt -s globstar dotglob",
        f"{{ ls -d -- {words} || true; }} |",
    ]
    script = literal("\n".join(lines)) + f'\n  tar -cf "$RUNNER_TEMP/{name}.tar" -T -\n'
    upload = {"name": name, "path": f"${{{{ runner.temp }}}}/{name}.tar", "overwrite": True}
    when = {"if": "${{ !cancelled() }}"}
    return [
        {"name": "Pack the artifacts", **when, "run": script},
        {"name": "Keep the artifacts", **when, "uses": _UPLOAD, "with": upload},
    ]


def _publish(job: Job, variables: Variables, name: str) -> list[dict[str, Any]]:
    if not job.junit:
        return []
    path = variables.required(job.junit, job, "junit")
    upload = {"name": name, "path": path, "overwrite": True}
    if re.search(r"(^|/)\.[^./]", job.junit):  # Even a file that is named would be left out.
        upload["include-hidden-files"] = True
    return [
        {"name": "Publish the report", "if": "${{ always() }}", "uses": _UPLOAD, "with": upload}
    ]
