"""What a recipe's text declares, in a form that can be compared."""

import os
from collections.abc import Mapping

from recipe_build.adopt.importer.writing.clauses import UNORDERED
from recipe_build.base.diagnostics import Diagnostic, Source
from recipe_build.base.inputs import Inputs
from recipe_build.generate.reading import read_project
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.language.frames import Request
from recipe_build.language.questions import UnknownHost
from recipe_build.model.attribute_types import Converted
from recipe_build.model.values import Spliced
from recipe_build.syntax import tree
from recipe_build.syntax.parser import parse

Meaning = dict[tuple[str, str], object]


def meaning(root: str, texts: Mapping[str, str]) -> tuple[Meaning, list[Diagnostic]]:
    """Also its mistakes. `texts` are those of its files, by their folders from the top."""

    def load(path: str) -> tree.Block:
        text = texts[os.path.dirname(path).removeprefix(root).strip("/")]
        return parse(Source(path, text.encode(errors="replace").decode()))

    evaluation = Evaluation(root)
    read_project(evaluation, Request(UnknownHost(), Inputs(os.environ), load))
    found: Meaning = {
        (group, name): _described(declaration)
        for group in ("target", "test", "install")
        for name, declaration in evaluation.named(group).items()
    }
    return found, evaluation.project.log.errors


def _described(declaration: Declaration | None) -> object:
    if declaration is None:
        return None
    attributes = {
        key: {str(_plain(item)) for item in value} if key in UNORDERED else _plain(value)
        for key, value in declaration.attributes.items()
    }
    sources = set(map(str, declaration.attributes.get("sources", ())))
    blocks = {_source(block, sources): _described(block) for block in declaration.source_blocks}
    public = _described(declaration.public)
    return declaration.kind, str(declaration.parent), attributes, public, blocks


def _source(block: Declaration, sources: set[str]) -> str:
    """That of a generated file is matched by its name."""
    path = os.path.normpath(os.path.join(block.folder, block.name))
    return path if path in sources else block.name


def _plain(value: Converted) -> object:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [*map(_plain, value)]
    return "".join(map(str, value.parts)) if isinstance(value, Spliced) else str(value)
