"""Work out the values that `configure_file` had, from its template and what it wrote."""

import re

_DEFINE = re.compile(r"#([ \t]*)cmakedefine(01)?[ \t]+(\w+)")
_VARIABLE = re.compile(r"@([A-Za-z0-9_./+-]+)@")


def values_of(template: str, output: str) -> dict[str, str | bool] | None:
    """None if no values would make a recipe's `configure` write this, as with `${NAME}`."""
    switches: dict[str, bool] = {}
    texts: dict[str, str] = {}
    wanted, written = template.splitlines(), output.splitlines()
    if len(wanted) != len(written):
        return None
    for line, result in zip(wanted, written, strict=True):
        if define := _DEFINE.search(line):
            space, numeric, name = define.groups()
            if numeric:
                switches[name] = result.rstrip().endswith("1")
                continue
            switches[name] = not result.lstrip().startswith("/* #undef")
            if not switches[name]:
                continue
            line = line.replace(f"#{space}cmakedefine", f"#{space}define", 1)
        pieces = _VARIABLE.split(line)
        pattern = "".join(
            re.escape(piece)
            if not n % 2
            else f"({re.escape(texts[piece]) if piece in texts else '.*?'})"
            for n, piece in enumerate(pieces)
        )
        if not (match := re.fullmatch(pattern, result)):
            return None
        texts.update(zip(pieces[1::2], match.groups(), strict=True))
    return {**switches, **texts}
