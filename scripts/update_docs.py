"""Write the reference pages from the schema table and the command-line parsers."""

import argparse
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from recipe_build.cli.arguments import add_project_arguments
from recipe_build.cli.main import COMMANDS, command_parser
from recipe_build.language import schema
from recipe_build.language.expressions.functions import FUNCTIONS

NOTICE = "<!-- Written by scripts/update_docs.py. -->\n"


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def attribute_list(attributes: Mapping[str, schema.Attribute]) -> Iterator[str]:
    """Those that differ only in the language that they are for share a line."""
    lines: dict[str, list[str]] = {}
    for key, attribute in attributes.items():
        text = re.sub(r"^Flags for [A-Z][\w+]*$", "Flags for that language", attribute.help)
        if attribute.required:
            text += " (required)"
        elif attribute.default and attribute.default != "false":
            text += f" (default: {attribute.default})"
        type_name = re.sub(r"^an? ", "", attribute.type.name)
        lines.setdefault(f"({type_name}): {text}", []).append(key)
    yield from (f"- {listed(keys)} {text}" for text, keys in lines.items())
    yield ""


def name_list(title: str, names: Mapping[str, str], prefix: str = "") -> Iterator[str]:
    if title:
        yield f"{title}:\n"
    yield from (f"- `{prefix}{name}`: {text}" for name, text in names.items())
    yield ""


def attribute_groups() -> dict[str, Mapping[str, schema.Attribute]]:
    """Those that several kinds take, and that are listed once."""
    library = schema.KINDS["library"].attributes
    target = {
        key: attribute
        for key, attribute in schema.KINDS["executable"].attributes.items()
        if library.get(key) == attribute and key not in (*schema.COMPILE, *schema.LINK)
    }
    program = schema.KINDS["program"].attributes
    search = {
        key: attribute
        for key, attribute in schema.KINDS["package"].attributes.items()
        if program.get(key) == attribute
    }
    return {"target": target, "compile": schema.COMPILE, "link": schema.LINK, "search": search}


def reference() -> Iterator[str]:
    yield f"# Language reference\n\n{NOTICE}"
    yield "Every kind, attribute, field and function. [The language](language.md) has the rules."
    yield "A boolean with no stated default is false.\n"
    for name, kind in schema.KINDS.items():
        yield f"## `{name}`\n\n{kind.help}.\n"
        own, shared = dict(kind.attributes), []
        for title, group in attribute_groups().items():
            if all(own.get(key) == attribute for key, attribute in group.items()):
                own = {key: attribute for key, attribute in own.items() if key not in group}
                shared.append(f"[{title}](#{title}-attributes)")
        if own:
            yield from attribute_list(own)
        if shared:
            yield f"It {'also ' if own else ''}takes the {', '.join(shared)} attributes.\n"
        if kind.fields:
            yield from name_list("Fields", kind.fields, ".")
    for title, group in attribute_groups().items():
        yield f"## {title.capitalize()} attributes\n"
        yield from attribute_list(group)
    yield "## Functions\n"
    yield from name_list("", {f.signature(n): f.help for n, f in FUNCTIONS.items()})
    calls = {f"{name}({argument})": text for name, (argument, text) in schema.STATEMENTS.items()}
    yield from name_list("Statements", calls)
    yield "## Predefined names\n"
    profiles = schema.PROFILES
    others = {name: text for name, text in schema.PREDEFINED.items() if name not in profiles}
    yield from name_list("", others)
    yield f"The built-in [profiles](toolchains.md#profiles) are names too: {listed(profiles)}.\n"
    yield "## Fields of values\n\nEvery declaration has `.name`.\n"
    yield from name_list("Of a path", schema.PATH_FIELDS, ".")
    yield from name_list("Of a process map", schema.PROC_MAP_FIELDS, ".")
    yield from name_list("Of a compiler", schema.COMPILER_FIELDS, ".")


def argument_rows(parser: argparse.ArgumentParser) -> dict[str, str]:
    rows = {}
    for action in parser._actions:
        choices = action.choices and "|".join(action.choices)
        value = "" if action.nargs == 0 else str(action.metavar or choices or action.dest.upper())
        value += "…" if action.nargs in ("*", "+") else ""
        if action.dest != "help" and action.help != argparse.SUPPRESS:
            text = (action.help or "").replace("%%", "%")
            rows[f"{', '.join(action.option_strings)} {value}".strip()] = text
    return rows


def flag_list(own: dict[str, str], earlier: Mapping[str, dict[str, str]]) -> Iterator[str]:
    """Several flags that an earlier command has too are only named."""
    in_both = {name: [f for f in own if rows.get(f) == own[f]] for name, rows in earlier.items()}
    model = max(in_both, key=lambda name: len(in_both[name]), default="")
    same = in_both[model] if len(in_both.get(model, ())) > 2 else []
    if rest := {flag: text for flag, text in own.items() if flag not in same}:
        yield from name_list("", rest)
    if same:
        names = listed(flag.split(", ")[-1].split()[0] for flag in same)
        yield f"As for [`recipe {model}`](#recipe-{model}): {names}.\n"


def commands() -> Iterator[str]:
    yield f"# Commands\n\n{NOTICE}"
    yield "Each command updates the build folder as far as it needs. `--help` adds examples.\n"
    statuses = {
        "0": "Success",
        "1": "A build or a test failed, or `--check` found a difference",
        "2": "A mistake in the recipe or the command line",
        "4": "No test matched, or all were skipped",
        "130": "Interrupted",
        "141": "Standard output was closed",
    }
    yield from name_list("Exit statuses", statuses)
    common = argparse.ArgumentParser()
    add_project_arguments(common)
    shared = argument_rows(common)
    parsers = {name: command_parser(name) for name in COMMANDS}
    rows = {name: argument_rows(parser) for name, parser in parsers.items()}
    without = [name for name in parsers if not shared.keys() <= rows[name].keys()]
    yield "## Project flags\n"
    yield f"They follow the name of any command but {listed(without)}.\n"
    yield from name_list("", shared)
    earlier: dict[str, dict[str, str]] = {}
    for name, parser in parsers.items():
        yield f"## `recipe {name}`\n\n{parser.description}\n"
        repeated = {} if name in without else shared
        own = {flag: text for flag, text in rows[name].items() if repeated.get(flag) != text}
        yield from flag_list(own, earlier)
        earlier[name] = own
        # Examples and exit statuses are for `--help`, which has no other page beside it.
        for paragraph in (parser.epilog or "").split("\n\n"):
            if paragraph and not paragraph.startswith(("example", "exit status")):
                is_laid_out = "\n  " in paragraph
                yield f"```text\n{paragraph}\n```\n" if is_laid_out else f"{paragraph}\n"


def pages() -> dict[str, str]:
    return {"reference.md": "\n".join(reference()), "commands.md": "\n".join(commands())}


if __name__ == "__main__":
    for file, text in pages().items():
        (Path(__file__).parents[1] / "docs" / file).write_text(text, encoding="utf-8")
