"""YAML that people can read, and in which every string is a string to every parser."""

import math
import re
from typing import Any

import yaml

from recipe_build.model.values import Decimal

# What YAML 1.1, YAML 1.2 or GitLab's parser may take for a number, date, symbol or constant.
_AMBIGUOUS = re.compile(
    r"[-+]?\.?[0-9].*|[-+]?\.[0-9_]*|[-+]?\.(inf|nan)|:.*|y|n|yes|no|on|off|true|false|null|nil|~|=|<<|",
    re.IGNORECASE,
)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _string(dumper: _Dumper, text: str) -> yaml.Node:
    style = None
    if not text.replace("\n", "").isprintable() or _AMBIGUOUS.fullmatch(text):
        style = '"'
    elif "\n" in text:
        # A block that keeps its last line breaks would take in the blank line between jobs.
        style = '"' if text.endswith("\n\n") or text == "\n" else "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _decimal(dumper: _Dumper, number: Decimal) -> yaml.Node:
    if re.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+", number.spelling):
        return dumper.represent_scalar("tag:yaml.org,2002:float", number.spelling)
    return dumper.represent_float(float(number))


_Dumper.add_representer(str, _string)
_Dumper.add_representer(Decimal, _decimal)


def paragraphs(document: dict[str, Any]) -> str:
    """A mapping, with a blank line between its entries."""
    return "\n".join(
        yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
        for key, value in document.items()
    )


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Records merge at every depth, `none` removes a key, and all else replaces."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = merged(base[key], value)
        else:
            result[key] = value
    return result
