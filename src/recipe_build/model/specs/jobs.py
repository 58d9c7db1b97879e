"""A project's CI. Where a field is None, the service or a template of its own decides."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Annotated, Any

import attrs

from recipe_build.model import attribute_types as t
from recipe_build.model.specs.base import Attribute, Environment, Spec

A = Attribute
_Texts = Sequence[str]


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Pipeline(Spec):
    keyword = "pipeline"

    include: Annotated[Sequence[Any], A(t.PLAIN_LIST, "GitLab files to include")] = ()
    stages: Annotated[_Texts, A(t.TEXTS, "The stages, in order")] = ()
    env: Environment = MappingProxyType({})


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Job(Spec):
    keyword = "job"

    script: Annotated[_Texts, A(t.TEXTS, "Shell lines")] = ()
    image: Annotated[str | None, A(t.TEXT, "The container image")] = None
    tags: Annotated[_Texts, A(t.TEXTS, "Runner tags")] = ()
    env: Environment = MappingProxyType({})
    stage: Annotated[str | None, A(t.TEXT, "Its stage", '"test"')] = None
    needs: Annotated[_Texts | None, A(t.TEXTS, "Jobs that must finish first")] = None
    extends: Annotated[_Texts, A(t.TEXTS, "GitLab templates that it starts from")] = ()
    branches: Annotated[_Texts | None, A(t.TEXTS, "Run it only on these branches")] = None
    artifacts: Annotated[_Texts, A(t.TEXTS, "Paths to keep, also when it fails")] = ()
    junit: Annotated[str | None, A(t.TEXT, "A JUnit report to publish")] = None
    allow_failure: Annotated[
        bool | None, A(t.BOOLEAN, "Its failure doesn't fail the pipeline", "false")
    ] = None
    always: Annotated[
        bool | None,
        A(t.BOOLEAN, "Run it even if a job before it failed", "true if it ends in `recipe report`"),
    ] = None
    submodules: Annotated[
        bool | None, A(t.BOOLEAN, "Check out git's submodules too, at every depth", "false")
    ] = None
    interruptible: Annotated[
        bool | None, A(t.BOOLEAN, "A newer pipeline may cancel it", "false")
    ] = None
    timeout: Annotated[float | None, A(t.SECONDS, "Seconds until it is stopped")] = None
    shards: Annotated[
        int, A(t.whole_number(1, 200), "Split its `recipe test` over this many jobs")
    ] = 1
    extra: Annotated[
        Mapping[str, Any], A(t.PLAIN_RECORD, "Keys passed through to the CI service")
    ] = MappingProxyType({})
