"""Put a recipe's text together, and check that its loops give back what was folded into them."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.importer.writing import defaults
from recipe_build.adopt.importer.writing.clauses import UNORDERED
from recipe_build.adopt.importer.writing.folding import Chunk, Writer
from recipe_build.adopt.importer.writing.loops import RAW_STRING, STRING
from recipe_build.adopt.quoting import BUILT_IN, comment, free_name, is_bare, quoted
from recipe_build.base.diagnostics import Diagnostic, Source, counted
from recipe_build.base.inputs import Inputs
from recipe_build.generate.reading import read_project
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.language.frames import Request
from recipe_build.language.questions import UnknownHost
from recipe_build.model.attribute_types import Converted
from recipe_build.syntax.format import format_source
from recipe_build.syntax.loader import Loader

_MENTION = re.compile(rf"@({STRING})|target\(({STRING})\)|{STRING}|{RAW_STRING}")
_LONG_LIST = re.compile(r'(?m)^(\w*flags|sources)( \+?= )(\[(?:"[^"{\\]*"(?:, )?){4,}\])$')
_TARGETS = ("executable", "library", "command", "configure")

Meaning = dict[tuple[str, str], object]


class Written(NamedTuple):
    text: str
    loops: int
    mistakes: Sequence[Diagnostic]  # What a recipe can't hold, and so is left for the user.


def write(recipe: RecipeDraft, project: Draft, remarks: Sequence[str]) -> Written:
    compiled = [d for d in recipe.targets.values() if d.kind in ("executable", "library")]
    tests = [*(b for d in compiled for b in d.blocks if b.kind == "test"), *recipe.tests]
    for_targets, for_tests = defaults.target_defaults(compiled), defaults.test_defaults(tests)
    starts = {"executable": for_targets, "library": for_targets, "test": for_tests}
    wanted, mistakes = _meaning(_text(recipe, project, {}, lambda draft: False))
    unfolded: set[str] = set()
    for _ in range(0 if mistakes else 4):
        text = _text(recipe, project, starts, lambda draft: draft.name not in unfolded)
        found, errors = _meaning(text)
        wrong = {
            key[1] for key in wanted.keys() | found.keys() if wanted.get(key) != found.get(key)
        }
        if not wrong and not errors:
            break
        if wrong <= unfolded:  # Then the loops are not to blame.
            starts = {}
        unfolded.update(wrong, (d.name for d in compiled if any(b.name in wrong for b in d.blocks)))
    else:
        text = _text(recipe, project, {}, lambda draft: False)
    heading = "".join(comment(remark) for remark in remarks)
    loops = len(re.findall(r"(?m)^for ", text))
    return Written(format_source(Source("build.recipe", heading + text)), loops, mistakes)


def loss_line(what: str, subjects: Sequence[str]) -> str:
    shown = ", ".join(subjects[:3]) + (
        f" and {counted(len(subjects) - 3, 'other')}" if subjects[3:] else ""
    )
    return f"{shown}: {what}" if subjects else what


def _text(
    recipe: RecipeDraft, project: Draft, starts: Mapping[str, Draft], folds: Callable[[Draft], bool]
) -> str:
    externals = list(recipe.externals.values())
    devices = {
        d.name: str(d.settings.get("kind", d.name)).strip('"')
        for d in externals
        if d.kind == "device"
    }
    writer = Writer(starts, devices, {*recipe.externals, *recipe.targets}, folds)
    bare = Writer({}, {}, (), lambda draft: False)
    common = [d for d in dict.fromkeys(starts.values()) if d.settings]
    paragraphs = [[bare.plain(project)]]
    for kind in ("package", "program", "device"):
        paragraphs.append([bare.plain(draft) for draft in externals if draft.kind == kind])
    chunks = [*map(bare.plain, common), *writer.chunks(list(recipe.targets.values()))]
    chunks += [*writer.chunks(recipe.tests), *map(bare.plain, recipe.installs)]
    paragraphs += [[chunk] for chunk in chunks]
    first_target = len(paragraphs) - len(chunks) + len(common)
    bound: dict[str, str] = {}
    losses = {what: list(subjects) for what, subjects in recipe.losses.items()}
    texts = [
        "\n".join(_losses_of(chunk, losses) + _named(chunk, bound, recipe) for chunk in paragraph)
        for paragraph in paragraphs
    ]
    texts[first_target:] = _with_lets(texts[first_target:], {*recipe.externals, *recipe.targets})
    texts.insert(
        1, "".join(comment(f"Not imported: {loss_line(*loss)}") for loss in losses.items())
    )
    return "\n\n".join(text.rstrip("\n") for text in texts if text) + "\n"


def _named(chunk: Chunk, bound: dict[str, str], recipe: RecipeDraft) -> str:
    """A chunk's text, with bare names wherever they mean the same."""

    def spelt(found: re.Match[str]) -> str:
        return bound.get(found[1] or found[2]) or found[1] or found[0]

    text, first = _MENTION.sub(spelt, chunk.text), chunk.members[0]
    head = f"{first.kind} {quoted(first.name)}"
    if not text.startswith(head):
        return text
    text = text.replace('\ntest "{self.name}"', f"\ntest {quoted(first.name)}")
    text = re.sub(r'(?m)^test "(\w+)"', _bare_test, text) if first.blocks else text
    if not is_bare(first.name):
        return text
    if first.kind in _TARGETS:
        if first.name in recipe.externals or first.name in BUILT_IN:
            return text
        bound[quoted(first.name)] = first.name
    return f"{first.kind} {first.name}{text.removeprefix(head)}"


def _with_lets(texts: Sequence[str], taken: Collection[str]) -> list[str]:
    """Give a name to each long list of flags or sources that is written several times."""
    counts = Counter(found.group(1, 3) for text in texts for found in _LONG_LIST.finditer(text))
    names: dict[str, str] = {}
    for (key, items), count in counts.items():
        if len(items) * (count - 1) > 90 and items not in names:
            wish = "warnings" if items.count('"-W') * 2 > items.count(", ") else f"common_{key}"
            names[items] = free_name(wish, {*taken, *names.values()})

    def spelt(found: re.Match[str]) -> str:
        return found[1] + found[2] + names.get(found[3], found[3])

    lets = "\n".join(f"let {name} = {items}" for items, name in names.items())
    return [lets, *(_LONG_LIST.sub(spelt, text) for text in texts)]


def _bare_test(found: re.Match[str]) -> str:
    return f"test {found[1]}" if is_bare(found[1]) else found[0]


def _losses_of(chunk: Chunk, losses: dict[str, list[str]]) -> str:
    """The comments for a chunk. What they say is taken out of `losses`."""
    members = [d for d in chunk.members if d.kind in (*_TARGETS, "test")]
    names = {each.name for draft in members for each in [draft, *draft.blocks]}
    comments = ""
    for what, subjects in list(losses.items()):
        if here := [subject for subject in subjects if subject in names]:
            comments += comment(f"Not imported: {loss_line(what, here)}")
            losses[what] = [subject for subject in subjects if subject not in names]
            if not losses[what]:
                del losses[what]
    return comments


def _meaning(text: str) -> tuple[Meaning, list[Diagnostic]]:
    """What a recipe declares, in a form that can be compared; and its mistakes."""
    with tempfile.TemporaryDirectory(prefix="recipe-") as root:
        with open(f"{root}/build.recipe", "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
        evaluation = Evaluation(root)
        read_project(evaluation, Request(UnknownHost(), Inputs(os.environ), Loader()))

    def plain(value: Converted) -> object:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return [*map(plain, value)]
        return str(value).replace(root, "")

    def described(declaration: Declaration | None) -> object:
        if declaration is None:
            return None
        attributes = {
            key: {str(plain(item)) for item in value} if key in UNORDERED else plain(value)
            for key, value in declaration.attributes.items()
        }
        blocks = {block.name: described(block) for block in declaration.source_blocks}
        return (
            declaration.kind,
            str(declaration.parent),
            attributes,
            described(declaration.public),
            blocks,
        )

    groups = [(group, evaluation.named(group)) for group in ("target", "test")]
    return {
        (g, name): described(d) for g, named in groups for name, d in named.items()
    }, evaluation.project.log.errors
