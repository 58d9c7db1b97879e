"""Work out the values that CMake filled a template with, from the template and what it wrote."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recipe_build.adopt.importer.reading.expressions import outermost
from recipe_build.base.diagnostics import Source
from recipe_build.tools.configure import fill

Values = dict[str, str | bool]

_PRIVATE_USE = 0xF0000  # No text of a project has these characters.
_DEFINE = re.compile(r"#([ \t]*)cmakedefine(01)?[ \t]+(\w+)")
_VARIABLE = re.compile(r"@([A-Za-z0-9_./+-]+)@")
_BRACED = re.compile(r"\$\{([A-Za-z0-9_./+-]+)\}")


class Filling(NamedTuple):
    values: Values
    respelt: dict[str, str]  # Text that must become an `@NAME@` first, such as `${NAME}`.


def filling_of(template: str, output: str, folders: Iterable[str] = ()) -> Filling | None:
    """None if no values would make a recipe's `configure` write this.

    The path of each of the `folders` stays in one value, though `@A@/@B@` could part it.
    """
    longest_first = sorted(folders, key=len, reverse=True)
    marks = {chr(_PRIVATE_USE + number): folder for number, folder in enumerate(longest_first)}
    for mark, folder in marks.items():
        template, output = template.replace(folder, mark), output.replace(folder, mark)
    if (filling := _filling(template, output)) is None:
        return None
    back = str.maketrans(marks)
    values = {k: v if isinstance(v, bool) else v.translate(back) for k, v in filling.values.items()}
    return filling._replace(values=values)


def _filling(template: str, output: str) -> Filling | None:
    for respelt in ({}, _other_spellings(template)):
        text = template
        for written, variable in respelt.items():
            text = text.replace(written, variable)
        for values in (_by_lines(text, output), _in_sequence(text, output)):
            filled = values is not None and fill(Source("", text), values, [])
            if values is not None and filled and filled.splitlines() == output.splitlines():
                return Filling(values, respelt)
    return None


def _other_spellings(template: str) -> dict[str, str]:
    expressions = dict.fromkeys(template[start:end] for start, end in outermost(template))
    names = {text: re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") for text in expressions}
    names |= {found[0]: found[1] for found in _BRACED.finditer(template)}
    return {text: f"@{name}@" for text, name in names.items() if "\n" not in text}


def _lines_written(template: str, output: str, switches: dict[str, bool]) -> Iterator[str]:
    """The template's lines, with each `#cmakedefine` as it came out."""
    changed = "\n".join((Counter(output.splitlines()) - Counter(template.splitlines())).keys())
    undefined = set(re.findall(r"/\* #undef (\w+) \*/", changed))
    ones = set(re.findall(r"#[ \t]*define[ \t]+(\w+) 1\b", changed))
    for line in template.splitlines():
        if define := _DEFINE.search(line):
            space, numeric, name = define.groups()
            holds = switches[name] = name in ones if numeric else name not in undefined
            rest = f" {int(holds)}" if numeric else _BRACED.sub(r"@\1@", line[define.end() :])
            line = f"{line[: define.start()]}#{space}define {name}{rest}"
            line = line if holds or numeric else f"/* #undef {name} */"
        yield line


def _by_lines(template: str, output: str) -> Values | None:
    switches: dict[str, bool] = {}
    texts: dict[str, str] = {}
    wanted, written = [*_lines_written(template, output, switches)], output.splitlines()
    if len(wanted) != len(written):
        return None
    for line, result in zip(wanted, written, strict=True):
        pieces = _VARIABLE.split(line)
        parts = [*map(re.escape, pieces)]
        parts[1::2] = [f"({re.escape(texts[n])})" if n in texts else "(.*?)" for n in pieces[1::2]]
        if not (match := re.fullmatch("".join(parts), result)):
            return None
        texts.update(zip(pieces[1::2], match.groups(), strict=True))
    return {**switches, **texts}


def _in_sequence(template: str, output: str) -> Values:
    """For values of several lines: each reaches to where the template's next text is found."""
    switches: dict[str, bool] = {}
    texts: dict[str, str] = {}
    first, *pieces = _VARIABLE.split("\n".join(_lines_written(template, output, switches)))
    rest = "\n".join(output.splitlines())[len(first) :]
    for number, (name, after) in enumerate(zip(pieces[::2], pieces[1::2], strict=True), 1):
        is_last = number * 2 == len(pieces)
        value = texts.setdefault(name, rest[: rest.rfind(after) if is_last else rest.find(after)])
        rest = rest[len(value) + len(after) :]
    return {**switches, **texts}
