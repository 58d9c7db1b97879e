"""Declare what writes a file that CMake filled in or wrote while it was configuring."""

import difflib
import os
import re

from recipe_build.adopt.importer.draft import Draft, RecipeDraft, file_of
from recipe_build.adopt.importer.drafting.paths import Speller
from recipe_build.adopt.importer.drafting.programs import need_program
from recipe_build.adopt.importer.reading.templates import Filling
from recipe_build.adopt.quoting import literal, quoted

_LONGEST_TEXT = 60_000  # A command line must hold it.
_LINE = re.compile(r".*\n|.+")
_PATCH = r'p=$1; tr -d "\r" <"$2" >"$0" && shift 2 && printf "%s\n" "$@" | "$p" -sf -F0 "$0"'


def fill_in(
    draft: Draft, recipe: RecipeDraft, template: str, filling: Filling, output: str
) -> None:
    """All but the values of a `configure`."""
    source = recipe.file(template)
    if filling.respelt:
        first = recipe.add_generator("command", f"{draft.name}_in")
        edits = [
            word
            for written, variable in filling.respelt.items()
            for word in ('"-e"', literal(f"s|{_for_sed(written)}|{variable}|g"))
        ]
        name = os.path.basename(output) + ".in"
        _captures(first, recipe, "sed", [*edits, f"path({source})"], name, template)
        template, source = name, file_of(first.name)
    draft.set("input", source)
    if output != os.path.basename(template).removesuffix(".in"):
        draft.set("output", quoted(output))


def set_values(draft: Draft, filling: Filling, speller: Speller, version: str) -> None:
    def written(key: str, value: str | bool) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        is_version = "VERSION" in key and value and value == version
        return "project.version" if is_version else speller.text(value)

    draft.set("values", {key: written(key, value) for key, value in filling.values.items()})


def can_be_printed(text: str) -> bool:
    return len(text) <= _LONGEST_TEXT and re.sub(r"\s", "", text).isprintable()


def print_text(draft: Draft, recipe: RecipeDraft, lines: list[str], output: str, like: str) -> None:
    form = [r"'%s\n'", *lines] if lines else ['""']
    _captures(draft, recipe, "printf", form, output, like)


def enclose(draft: Draft, recipe: RecipeDraft, around: list[str], file: str, output: str) -> None:
    """Write a file of the project between two texts."""
    script = """'printf %s "$1" && cat "$2" && printf %s "$3"'"""
    before, after = around
    words = [before, f"path({recipe.file(file)})", after]
    draft.set("run", [need_program(recipe, "sh"), '"-c"', script, '"sh"', *words])
    draft.settings |= {"outputs": [quoted(output)], "capture": "true"}


def changes(original: str, text: str) -> list[str] | None:
    """The lines of a patch from one to the other, if that is much shorter than the text."""
    before, after = _LINE.findall(original), _LINE.findall(text)
    if len(set(after) - set(before)) * 2 > len(set(after)):  # Spares a slow comparison.
        return None
    patch = "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in difflib.unified_diff(before, after, "before", "after", n=1)
    )
    is_short = patch and len(patch) * 2 < len(text) and can_be_printed(patch)
    return patch.split("\n")[:-1] if is_short else None


def apply_changes(
    draft: Draft, recipe: RecipeDraft, lines: list[str], file: str, output: str
) -> None:
    """Write a file of the project with a patch applied, which fails once it no longer fits."""
    words = [quoted(output), need_program(recipe, "patch"), f"path({recipe.file(file)})", *lines]
    draft.set("run", [need_program(recipe, "sh"), '"-c"', literal(_PATCH), *words])
    draft.set("outputs", [quoted(output)])


def _captures(
    draft: Draft, recipe: RecipeDraft, program: str, words: list[str], output: str, like: str
) -> None:
    """The output can be run if the file that it is `like` can."""
    if os.access(like, os.X_OK):
        script = literal(f'{program} "$@" && chmod +x "$0"')
        draft.set("run", [need_program(recipe, "sh"), '"-c"', script, quoted(output), *words])
    else:
        draft.set("run", [need_program(recipe, program), *words])
    draft.settings |= {"outputs": [quoted(output)], "capture": "true"}


def _for_sed(text: str) -> str:
    return re.sub(r"[\\^]", r"\\\g<0>", re.sub(r"[$.*\[|]", r"[\g<0>]", text))
