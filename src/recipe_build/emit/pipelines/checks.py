"""Mistakes in a pipeline that a CI service would report only after a push, or never."""

import os
import re
from collections.abc import Iterator
from typing import Any

import yaml
from attrs import evolve

from recipe_build.base.diagnostics import Note, RecipeError, unknown_name
from recipe_build.base.files import read_text
from recipe_build.emit.pipelines.model import DEFAULT_BRANCH, SERVICES, Job, Pipeline
from recipe_build.emit.pipelines.variables import in_order
from recipe_build.graph.ordering import first_circle, graph_of
from recipe_build.model.project import Project


class Included:
    """What the included files declare. `complete` is false if some are not in the project."""

    def __init__(self, root: str, entries: Any) -> None:
        self.files: set[str] = set()
        self.names: set[str] = set()
        self.stages: list[str] = []
        self.complete = True
        self.missing = False  # One of the project's own isn't written yet.
        self._root = root
        self._read_all(entries)

    def _read_all(self, entries: Any) -> None:
        for entry in entries if isinstance(entries, list | tuple) else [entries]:
            file = entry.get("local") if isinstance(entry, dict) else entry
            if not isinstance(file, str) or re.search(r"://|[*$]", file):
                self.complete = False
                continue
            path = os.path.realpath(f"{self._root}/{file}")
            if not os.path.isfile(path):
                self.missing = True
            elif path not in self.files:
                self.files.add(path)
                self._read(path)

    def _read(self, path: str) -> None:
        try:
            # The base loader takes GitLab's own tags, such as !reference, as plain data.
            documents = list(yaml.load_all(read_text(path), yaml.BaseLoader))
        except (RecipeError, yaml.YAMLError, RecursionError):
            documents, self.complete = [], False
        for document in (each for each in documents if isinstance(each, dict)):
            self.names.update(document)
            if isinstance(document.get("stages"), list):
                self.stages = list(map(str, document["stages"]))
            self._read_all(document.get("include", []))


def check_pipeline(pipeline: Pipeline, project: Project) -> None:
    included = Included(project.root, pipeline.include)
    stages_known = bool(pipeline.stages) or included.complete
    stages = evolve(pipeline, stages=pipeline.stages or included.stages).stage_order()
    for job in pipeline.jobs.values():
        for error in (
            *_own_mistakes(job, pipeline, included),
            *(_stage_mistakes(job, pipeline, stages) if stages_known else ()),
            *_unknown_jobs(job, pipeline, included),
        ):
            project.log.report(error)

    needs = graph_of({name: job.needs or () for name, job in pipeline.jobs.items()})
    if circle := first_circle(needs, pipeline.jobs):
        path = [*circle, circle[0]]
        first = pipeline.jobs[circle[0]].origin
        message = f"these jobs need each other: {' -> '.join(path)}"
        project.log.report(first.error(message, "needs", path[1]))
    project.log.raise_errors()


def _own_mistakes(job: Job, pipeline: Pipeline, included: Included) -> Iterator[RecipeError]:
    error = job.origin.error
    for service in SERVICES:
        if not isinstance(job.extra.get(service) or {}, dict):
            yield error(f"`{service}` in `extra` must be a record", "extra")
            return
    supplied = {"script", "trigger", "run"} & job.extra_for("gitlab").keys()
    if not (job.script or job.extends or supplied or job.name in included.names):
        yield error(f"`{job.name}` has no script", help='give it `script = ["recipe test"]`')
    try:
        job.parallel_script()
    except RecipeError as problem:
        yield problem
    if circle := in_order(pipeline.variables_of(job))[1]:
        owner = job.origin if job.env.keys() & circle else pipeline.origin
        path = " -> ".join([*circle, circle[0]])
        yield owner.error(f"these variables refer to each other: {path}", "env")
    for branch in job.branches or ():
        if branch != DEFAULT_BRANCH and not re.fullmatch(r'(?=.)[^\s~^:?*[\\"$]*\*?', branch):
            advice = f'write a name, a prefix such as "release/*", or "{DEFAULT_BRANCH}"'
            yield error(f'"{branch}" is not a branch', "branches", branch, advice)
    if job.branches == []:
        yield error("with no branch, the job would never run", "branches", help="`none` means all")
    texts = {"image": job.image, "junit": job.junit, "tags": job.tags, "artifacts": job.artifacts}
    for key, value in texts.items():
        for text in [value] if isinstance(value, str) else value or ():
            if not text.strip() or not text.isprintable():
                yield error(f"`{key}` can't hold empty text or a control character", key, text)


def _stage_mistakes(job: Job, pipeline: Pipeline, stages: list[str]) -> Iterator[RecipeError]:
    stage, origin = job.known_stage, job.origin
    if stage is None:
        return
    if stage not in stages:
        known = f"the stages are {', '.join(stages[1:-1])}; `stages` in `pipeline` sets them"
        if job.stage is None:
            message = f"`{job.name}` needs a `stage`, since there is none named `test`"
            yield origin.error(message, help=known)
        else:
            span = origin.span_of("stage")
            message = f"unknown stage `{stage}`"
            yield origin.locate(unknown_name(message, stage, stages, span, known))
        return
    for need in (pipeline.jobs[name] for name in job.needs or () if name in pipeline.jobs):
        if (later := need.known_stage) in stages[stages.index(stage) + 1 :]:
            message = f"`{job.name}` is in stage `{stage}`, and can't need a job of a later one"
            note = Note(f"`{need.name}` is in `{later}`", need.origin.span_of("stage"))
            yield origin.locate(RecipeError(message, notes=[note]), "needs", need.name)


def _unknown_jobs(job: Job, pipeline: Pipeline, included: Included) -> Iterator[RecipeError]:
    known = [*pipeline.jobs, *included.names]
    for key, names, certain in (
        ("needs", job.needs or (), included.complete),
        ("extends", job.extends, included.complete and not included.missing),
    ):
        for name in names:
            if certain and name not in known:
                span = job.origin.span_of(key, name)
                advice = "name its file in the pipeline's `include`" if key == "extends" else None
                message = f"no {'job' if key == 'needs' else 'template'} is named `{name}`"
                yield job.origin.locate(unknown_name(message, name, known, span, advice))
