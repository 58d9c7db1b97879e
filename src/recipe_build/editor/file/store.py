"""Keep each file's tree, compiled form and index for as long as its text stays the same."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, Source, Span
from recipe_build.base.files import decode, read_text
from recipe_build.base.inputs import Inputs, Present
from recipe_build.editor.file.index import Index
from recipe_build.editor.file.recovery import Parsed, parse_tolerantly
from recipe_build.editor.file.static_checks import static_errors
from recipe_build.language.statements import compile_block
from recipe_build.syntax import tree


class RecipeFile:
    """All that follows from one text. `damage` is where it has syntax errors."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        # An editor may hand over the byte order mark, and counts it in its positions.
        source = Source(path, " " + text[1:] if text.startswith("\ufeff") else text)
        start = Span(source, 0, 0)
        try:
            _check_text(source)
            self._take(parse_tolerantly(source))
        except (RecipeError, RecursionError) as error:
            found = error if isinstance(error, RecipeError) else limits.too_deep()
            errors = found.at(start).diagnostics
            self._take(Parsed(tree.Block(Span(Source(path, ""), 0, 0), ()), errors, [(0, 0)]))

    def _take(self, parsed: Parsed) -> None:
        self.block, self.syntax_errors, self.damage = parsed
        self.run = compile_block(self.block, 0)
        self.index = Index(self.block)
        sound = (found for found in static_errors(self.index) if self.is_sound(found.span))
        self.static_errors = list(islice(sound, limits.ERRORS))

    def is_sound(self, span: Span | None) -> bool:
        return span is None or not any(start <= span.start < end for start, end in self.damage)


def _check_text(source: Source) -> None:
    if len(source.text) > limits.FILE_BYTES:
        raise limits.LimitError("this file is too large", limits.FILE_BYTES)
    if "\0" in source.text:
        decode(b"\0", source.path)


class Store:
    """Gives files by path. `unsaved` holds the texts that take the place of those on disk."""

    def __init__(self, unsaved: Mapping[str, str] = {}) -> None:
        self.unsaved = unsaved
        self._files: dict[str, tuple[str | None, RecipeFile]] = {}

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
            file = RecipeFile(path, text)
        self._files[path] = stamp, file
        return file

    def with_texts(self, texts: Mapping[str, str]) -> Store:
        """A store in which to try an edit."""
        trial = Store({**self.unsaved, **texts})
        trial._files = dict(self._files)
        return trial
