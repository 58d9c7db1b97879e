"""`configure TEMPLATE VALUES OUTPUT`: fill in a template as CMake's `configure_file` does."""

from __future__ import annotations

import codecs
import json
import os
import re
import sys
from collections.abc import Mapping

from recipe_build.diagnostics import Diagnostic, RecipeError, Source, Span, unknown_name
from recipe_build.files import decode, write_if_changed

Values = Mapping[str, str | bool | None]

_FALSE = ("", "0", "off", "no", "false", "n", "ignore", "notfound")
_DEFINE = r"#(?P<indent>[ \t]*)cmakedefine(?P<as_number>01)?[ \t]+(?P<macro>\w+)(?P<rest>[^\r\n]*)"
_VARIABLE = r"@(?P<name>[A-Za-z_]\w*)@"


def fill(template: Source, values: Values, warnings: list[Diagnostic]) -> str:
    def variable(match: re.Match[str], offset: int = 0) -> str:
        name = match["name"] or match["braced"]
        if name not in values:
            span = Span(template, offset + match.start(), offset + match.end())
            advice = f'give it in `values`; {name} = "" leaves it empty without this warning'
            error = unknown_name(f"`{name}` has no value", name, values, span, advice)
            warnings.append(error.diagnostics[0]._replace(severity="warning"))
        value = values.get(name)
        return str(int(value)) if isinstance(value, bool) else value or ""

    def replace(match: re.Match[str]) -> str:
        if match["name"]:
            return variable(match)
        macro, holds = match["macro"], _is_true(values.get(match["macro"]))
        if match["as_number"]:
            return f"#{match['indent']}define {macro} {int(holds)}"
        if not holds:
            return f"/* #undef {macro} */"
        # Elsewhere `${…}` is left alone, since it may be a script's own.
        either = re.compile(_VARIABLE + r"|\$\{(?P<braced>\w+)\}")
        rest = either.sub(lambda inner: variable(inner, match.start("rest")), match["rest"])
        return f"#{match['indent']}define {macro}{rest}"

    return re.sub(f"{_DEFINE}|{_VARIABLE}", replace, template.text)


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
