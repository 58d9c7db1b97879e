"""Keep each file's tree, compiled form and index for as long as its text stays the same."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import cast

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, Source, Span
from recipe_build.base.files import decode, read_text
from recipe_build.base.inputs import Inputs, Present
from recipe_build.editor.file.index import Index, literal_text
from recipe_build.editor.file.recovery import Parsed, parse_tolerantly
from recipe_build.editor.file.rules import static_errors
from recipe_build.language.frames import Frame, Step
from recipe_build.language.schema import FILE_NAME
from recipe_build.language.statements import compile_block
from recipe_build.syntax import tree

_MUST_BE_USED = {"let", "template", "parameter", "option", "package", "program", "probe"}
_INCLUDES_IN_A_PART = 32  # An edit to one of their folders goes through them all.


@dataclass(eq=False, slots=True)
class Part:
    """Some statements of a file's top level: all `include("…")`, or none."""

    step: Step
    includes: Sequence[tree.Call] = ()


class RecipeFile:
    """All that follows from one text. `damage` is where it has syntax errors."""

    def __init__(self, path: str, text: str, previous: RecipeFile | None = None) -> None:
        self.path = path
        self.text = text
        # An editor may hand over the byte order mark, and counts it in its positions.
        source = Source(path, " " + text[1:] if text.startswith("\ufeff") else text)
        start = Span(source, 0, 0)
        try:
            _check_text(source)
            self._take(parse_tolerantly(source, previous.block if previous else None))
        except (RecipeError, RecursionError) as error:
            found = error if isinstance(error, RecipeError) else limits.too_deep()
            errors = found.at(start).diagnostics
            self._take(Parsed(tree.Block(Span(Source(path, ""), 0, 0), ()), errors, [(0, 0)]))

    def _take(self, parsed: Parsed) -> None:
        self.block, self.syntax_errors, self.damage = parsed
        self.parts = list(_parts(self.block))
        self.index = Index(self.block)
        self.included = [_included_text(call) for call, _ in self.index.includes]
        self.mentions = [use for use in self.index.uses if use.role in ("value", "template")]
        self.needing_a_use = [s for s in self.index.symbols if s.kind in _MUST_BE_USED]
        sound = (found for found in static_errors(self.index) if self.is_sound(found.span))
        self.static_errors = list(islice(sound, limits.ERRORS))

    def run(self, frame: Frame) -> None:
        for part in self.parts:
            part.step(frame)

    def is_sound(self, span: Span | None) -> bool:
        return span is None or not any(start <= span.start < end for start, end in self.damage)


def _parts(block: tree.Block) -> Iterator[Part]:
    for are_includes, group in groupby(block.statements, _is_plain_include):
        while some := tuple(islice(group, _INCLUDES_IN_A_PART if are_includes else None)):
            step = compile_block(tree.Block(block.span, some), 0)
            yield Part(step, cast("tuple[tree.Call, ...]", some) if are_includes else ())


def _is_plain_include(node: tree.Statement) -> bool:
    if type(node) is not tree.Call or node.name.text != "include" or len(node.arguments) != 1:
        return False
    return _included_text(node) is not None


def _included_text(include: tree.Call) -> str | None:
    return literal_text(include.arguments[0].value) if include.arguments else None


def _check_text(source: Source) -> None:
    if len(source.text) > limits.FILE_BYTES:
        raise limits.LimitError("this file is too large", limits.FILE_BYTES)
    if "\0" in source.text:
        decode(b"\0", source.path)


class _Inputs(Inputs):
    """One look at the disk for a folder and its recipe: if that is there, so is the folder."""

    def __init__(self, environment: Mapping[str, str], known_files: Container[str]) -> None:
        super().__init__(environment)
        self._known_files = known_files

    def kind(self, path: str) -> str:
        if (recipe := f"{path}/{FILE_NAME}") in self._known_files:
            self.watch(recipe)
            if self.stamps[recipe]:
                return self.kinds.setdefault(path, "folder")
        return super().kind(path)


class Store:
    """Gives files by path. `unsaved` holds the texts that take the place of those on disk."""

    def __init__(self, unsaved: Mapping[str, str] = {}) -> None:
        self.unsaved = unsaved
        self._files: dict[str, tuple[str | None, RecipeFile]] = {}

    def new_inputs(self, environment: Mapping[str, str]) -> Inputs:
        return _Inputs(environment, self._files)

    def get(self, path: str, inputs: Inputs) -> RecipeFile:
        """Raises a `RecipeError` if the file can't be read."""
        old_stamp, file = self._files.get(path, (None, None))
        text, stamp = self.unsaved.get(path), None
        inputs.watch(path)
        if text is None:
            stamp = inputs.stamps[path]
            if file and stamp == old_stamp and isinstance(stamp, Present):
                return file
            text = read_text(path, limits.FILE_BYTES, wait=False)
        if file is None or file.text != text:
            file = RecipeFile(path, text, file)
        self._files[path] = stamp, file
        return file

    def get_all(self, paths: Sequence[str], inputs: Inputs) -> list[RecipeFile] | None:
        """None unless each is on the disk, and can be read."""
        try:
            files = [self.get(path, inputs) for path in paths]
        except RecipeError:
            return None
        return files if all(map(inputs.stamps.get, paths)) else None

    def with_texts(self, texts: Mapping[str, str]) -> Store:
        """A store in which to try an edit."""
        trial = Store({**self.unsaved, **texts})
        trial._files = dict(self._files)
        return trial
