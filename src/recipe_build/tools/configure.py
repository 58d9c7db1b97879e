"""`configure TEMPLATE VALUES OUTPUT`: fill in a template as CMake's `configure_file` does."""

from __future__ import annotations

import codecs
import json
import os
import re
import sys
from collections.abc import Mapping

from recipe_build.base.diagnostics import Diagnostic, RecipeError, Source, Span, unknown_name
from recipe_build.base.files import decode, write_if_changed

Values = Mapping[str, str | bool | None]

_FALSE = ("", "0", "off", "no", "false", "n", "ignore", "notfound")
_DEFINE = re.compile(r"(#[ \t]*)cmakedefine(01)?[ \t]+(\w+)")


def fill(template: Source, values: Values, warnings: list[Diagnostic]) -> str:
    # Names such as `yaml-cpp_VERSION` count only if they have a value: e-mail addresses look alike.
    name = "|".join([r"[A-Za-z_]\w*", *map(re.escape, filter(None, values))])
    variables = re.compile(f"@({name})@")
    # Outside a definition `${…}` is left alone, since it may be a script's own.
    also_braced = re.compile(rf"@({name})@|\$\{{({name})\}}")

    def substituted(pattern: re.Pattern[str], start: int, end: int) -> str:
        return pattern.sub(lambda match: value_of(match, start), template.text[start:end])

    def value_of(match: re.Match[str], offset: int) -> str:
        name = match[1] or match[2]
        if name not in values:
            span = Span(template, offset + match.start(), offset + match.end())
            advice = f'give it in `values`; {name} = "" leaves it empty without this warning'
            error = unknown_name(f"`{name}` has no value", name, values, span, advice)
            warnings.append(error.diagnostics[0]._replace(severity="warning"))
        value = values.get(name)
        return str(int(value)) if isinstance(value, bool) else value or ""

    def filled(line: re.Match[str]) -> str:
        define = _DEFINE.search(template.text, *line.span())
        if define is None:
            return substituted(variables, *line.span())
        mark, as_number, macro = define.groups()
        holds = _is_true(values.get(macro))
        if not holds and not as_number:
            return f"/* #undef {macro} */"
        rest = f" {int(holds)}" if as_number else substituted(also_braced, define.end(), line.end())
        return f"{substituted(variables, line.start(), define.start())}{mark}define {macro}{rest}"

    return re.sub(r"[^\r\n]+", filled, template.text)


def _is_true(value: str | bool | None) -> bool:
    if isinstance(value, str):
        return value.lower() not in _FALSE and not value.endswith("-NOTFOUND")
    return bool(value)


def main(template: str, values_file: str, output: str) -> None:
    with open(template, "rb") as file:
        data = file.read()
    if b"\0" in data:
        decode(data, template)  # Raises, and names the encoding.
    # Bytes that aren't UTF-8, as in a Latin-1 comment, pass through as they are.
    text = data.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
    with open(values_file, "rb") as file:
        values = json.load(file)
    warnings: list[Diagnostic] = []
    write_if_changed(output, fill(Source(template, text), values, warnings))
    os.chmod(output, os.stat(template).st_mode & 0o777 | 0o200)
    for warning in warnings:
        print(warning, file=sys.stderr)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (RecipeError, OSError) as error:
        sys.exit(str(error))
