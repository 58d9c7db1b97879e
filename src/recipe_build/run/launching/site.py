"""Site settings: how tests are launched here, from the site's TOML file and then the user's."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import Factory, evolve, fields_dict, frozen

from recipe_build.base import files
from recipe_build.base.diagnostics import (
    RecipeError,
    Source,
    Span,
    character_name,
    shown_path,
    unknown_name,
)

LAUNCHERS = ("local", "slurm", "pals", "flux", "template")
PLACEHOLDERS = ("ranks", "ppn", "nodes", "threads", "cores", "gpus", "hosts", "hostfile")
MOST_ON_A_GPU = 1000
SITE_FILE = "/etc/recipe/site.toml"
TIME = re.compile(r"([0-9]+-)?[0-9]+(:[0-9]+){0,2}|UNLIMITED|INFINITE")
TIME_FORMS = "MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS"
_ON_SLINGSHOT = 3  # Launches that can use a node's network cards at once.
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


@frozen
class Local:
    args: Sequence[str] = ()


@frozen
class Slurm:
    partition: str | None = None
    account: str | None = None
    time: str | None = None
    nodes: int | None = None
    cores_per_node: int | None = None
    gpus_per_node: int | None = None
    gpu_kind: str | None = None
    mpi: str | None = None
    salloc_args: Sequence[str] = ()
    srun_args: Sequence[str] = ()
    max_steps: int = 100  # Each is an srun process, and more can overload the controller.
    network_tests_per_node: int = _ON_SLINGSHOT


@frozen
class Pals:
    args: Sequence[str] = ()
    cores_per_node: int | None = None
    network_tests_per_node: int = _ON_SLINGSHOT


@frozen
class Flux:
    args: Sequence[str] = ()


@frozen
class Template:
    command: Sequence[str] = ()
    gpu_args: Sequence[str] = ()
    nodes: int | None = None
    cores_per_node: int | None = None
    gpus_per_node: int = 0
    gpu_kind: str = "cuda"


@frozen
class Preset:
    file: str
    profile: str | None = None
    options: Mapping[str, str] = Factory(dict)
    env: Mapping[str, str] = Factory(dict)
    modules: Sequence[str] = ()


@frozen
class Site:
    launcher: str | None = None
    local: Local = Local()
    slurm: Slurm = Slurm()
    template: Template = Template()
    presets: Mapping[str, Preset] = Factory(dict)
    share_gpus: int = 1
    pals: Pals = Pals()
    flux: Flux = Flux()


@frozen
class _SettingType:
    description: str
    accepts: Callable[[Any], object]
    choices: Sequence[str] = ()


def _is_word(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_table(value: object, may_hold_lists: bool) -> bool:
    if not isinstance(value, dict) or not all(_is_word(n) and n and "=" not in n for n in value):
        return False
    lists = (v if may_hold_lists and isinstance(v, list) else [v] for v in value.values())
    return all(_is_word(item) or isinstance(item, int | float) for each in lists for item in each)


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _number_from(least: int, most: int = 100_000) -> _SettingType:
    return _SettingType(
        f"a whole number from {least} to {most}", lambda n: type(n) is int and least <= n <= most
    )


def _one_of(*choices: str) -> _SettingType:
    return _SettingType(" or ".join(f'"{c}"' for c in choices), choices.__contains__, choices)


_NAME = _SettingType("a name in quotes", lambda value: _is_word(value) and value)
_WORDS = _SettingType(
    "a list of strings, one for each argument",
    lambda value: isinstance(value, list) and all(map(_is_word, value)),
)
_TYPES = {
    "launcher": _one_of(*LAUNCHERS),
    "gpu_kind": _one_of("cuda", "hip", "intel"),
    "time": _SettingType(TIME_FORMS, lambda value: TIME.fullmatch(str(value))),
    "gpus_per_node": _number_from(0),
    "share_gpus": _number_from(1, MOST_ON_A_GPU),
    **dict.fromkeys(["partition", "account", "mpi"], _NAME),
    **dict.fromkeys(["nodes", "cores_per_node", "max_steps"], _number_from(1)),
    "network_tests_per_node": _number_from(1),
    **dict.fromkeys(["args", "salloc_args", "srun_args", "command", "gpu_args"], _WORDS),
}
_PRESET_TYPES = {
    "profile": _NAME,
    "options": _SettingType("a table of values for -D", lambda value: _is_table(value, True)),
    "env": _SettingType("a table of variables", lambda value: _is_table(value, False)),
    "modules": _SettingType("a list of names", _WORDS.accepts),
}
_AT_THE_TOP = ("launcher", "share_gpus")
_TABLES = {
    table.__name__.lower(): list(fields_dict(table))
    for table in (Local, Slurm, Pals, Flux, Template)
}


def user_file(environment: Mapping[str, str]) -> str:
    base = environment.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(base, "recipe", "site.toml")


def load(environment: Mapping[str, str]) -> Site:
    """Each setting in the user's file replaces the site's. A file that is named must exist."""
    named = environment.get("RECIPE_SITE")
    usual = [SITE_FILE] * (named is None) + [user_file(environment)]
    site = Site()
    for path in filter(None, [named, *filter(os.path.exists, usual)]):
        site = _SiteFile(path).laid_over(site)
    return site


def fill(word: str, values: Mapping[str, object]) -> str:
    """A word of a template, with its placeholders replaced."""
    return _PLACEHOLDER.sub(lambda m: str(values[m[1]]) if m[1] else m[0][0], word)


def verbatim(word: str) -> str:
    """As a word of a template that has no placeholder."""
    return word.replace("{", "{{").replace("}", "}}")


def placeholders(words: Sequence[str]) -> set[str]:
    return {name for word in words for name in _PLACEHOLDER.findall(word) if name}


class _SiteFile:
    def __init__(self, path: str) -> None:
        self._source = Source(os.path.abspath(path), files.read_text(path, 1 << 20, wait=False))

    def laid_over(self, site: Site) -> Site:
        for key, value in self._parse().items():
            if key in _AT_THE_TOP:
                site = evolve(site, **{key: self._checked(None, key, value)})
            elif key == "presets" and isinstance(value, dict):
                presets = {name: self._preset(name, table) for name, table in value.items()}
                site = evolve(site, presets={**site.presets, **presets})
            elif key not in (*_TABLES, "presets"):
                raise self._unknown(None, key, list(fields_dict(Site)))
            elif not isinstance(value, dict):
                raise RecipeError(f"`{key}` is a table: write `[{key}]`", self._find(None, key))
            else:
                given = {name: self._checked(key, name, item) for name, item in value.items()}
                site = evolve(site, **{key: evolve(getattr(site, key), **given)})
        return site

    def _preset(self, name: str, table: object) -> Preset:
        if not isinstance(table, dict):
            advice = "write `[presets.NAME]`, and its settings below that"
            raise RecipeError("a preset is a table", self._find("presets", name), help=advice)
        if name == "all" or not name or not name.isprintable():
            raise RecipeError(f"a preset can't be called {name!r}", self._find("presets", name))
        for key, value in table.items():
            span = self._find(name, key)
            if key not in _PRESET_TYPES:
                known = f"there are {', '.join(_PRESET_TYPES)}"
                raise unknown_name(
                    f"a preset has no setting `{key}`", key, _PRESET_TYPES, span, known
                )
            if not _PRESET_TYPES[key].accepts(value):
                raise RecipeError(f"`{key}` must be {_PRESET_TYPES[key].description}", span)
        options, env = (
            {each: _as_typed(value) for each, value in table.get(key, {}).items()}
            for key in ("options", "env")
        )
        return Preset(
            self._source.path, table.get("profile"), options, env, table.get("modules", ())
        )

    def _parse(self) -> dict[str, Any]:
        text = self._source.text
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            message, _, place = str(error).partition(" (at ")
            start = len(text.rstrip())
            if match := re.match(r"line (\d+), column (\d+)", place):
                before = text.split("\n")[: int(match[1]) - 1]
                start = sum(len(line) + 1 for line in before) + int(match[2]) - 1
            advice = "text goes in double quotes" if message == "Invalid value" else None
            if not (culprit := text[start : start + 1]).isascii() and not culprit.isalnum():
                advice = f"replace {character_name(culprit)} with its plain form"
            raise RecipeError(
                f"this is not TOML: {message[:1].lower()}{message[1:]}",
                Span(self._source, start, start + 1),
                help=advice,
            ) from None

    def _checked(self, table: str | None, key: str, value: Any) -> Any:
        if table and key not in _TABLES[table]:
            raise self._unknown(table, key, _TABLES[table])
        kind = _TYPES[key]
        if not kind.accepts(value):
            message = f"`{key}` must be {kind.description}"
            if kind.choices and isinstance(value, str):
                raise unknown_name(message, value, kind.choices, self._find(table, key, value))
            raise RecipeError(message, self._find(table, key))
        if key in ("command", "gpu_args"):
            self._check_placeholders(key, value)
        return str(value) if key == "time" else value

    def _check_placeholders(self, key: str, words: Sequence[str]) -> None:
        known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
        for match in (match for word in words for match in _PLACEHOLDER.finditer(word)):
            if match[0] not in ("{{", "}}") and match[1] not in PLACEHOLDERS:
                raise unknown_name(
                    f"`{match[0]}` is not a placeholder",
                    match[1] or "",
                    PLACEHOLDERS,
                    self._find("template", key, match[0]),
                    f"there are {known}; `{{{{` and `}}}}` give braces",
                )

    def _unknown(self, table: str | None, key: str, known: Sequence[str]) -> RecipeError:
        message = f"unknown setting `{key}`" + (f" in [{table}]" if table else "")
        span = self._find(table, key)
        homes = [f"[{name}]" for name, keys in _TABLES.items() if key in keys]
        if key in _AT_THE_TOP:
            return RecipeError(message, span, help="it goes at the top, before any table")
        if homes:
            return RecipeError(message, span, help=f"it belongs under {' or '.join(homes)}")
        return unknown_name(message, key, known, span, f"there are {', '.join(known)}")

    def _find(self, table: str | None, key: str, part: str = "") -> Span:
        """Where a key is, or a part of its value: tomllib keeps no positions."""
        text = self._source.text
        start = end = 0
        for name in filter(None, [table, key]):
            pattern = rf"""^[^#\n]*?(?<![\w-])({re.escape(name)})["']?[ \t]*[=.\]]"""
            opening = text.rfind("\n", 0, start) + 1
            if match := re.compile(pattern, re.MULTILINE).search(text, opening):
                start, end = match.span(1)
        if part and (found := text.find(part, end)) >= 0:
            start, end = found, found + len(part)
        return Span(self._source, start, end)


def where_to_set(environment: Mapping[str, str]) -> str:
    return f"{shown_path(user_file(environment))} or the file that RECIPE_SITE names"
