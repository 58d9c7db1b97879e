"""The steps in the files that CMake writes for Ninja."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping

from recipe_build.adopt.comparison.model import Step, real_file
from recipe_build.adopt.comparison.reading.shell import commands_of
from recipe_build.base.files import text_or_empty

_STATEMENT = re.compile(r"(?m)^([^\s#].*)((?:\n +\S.*)*)")
_BINDING = re.compile(r"([\w.-]+) *= *(.*)")
_ESCAPE = re.compile(r"\$(?:([$ :])|\{([\w.-]+)\}|([\w-]+))")
_PATH = re.compile(r"(?:\$.|[^$ :])+|:")
_COMPILER = re.compile(r"(\w+?)_(COMPILER|PREPROCESS_SCAN)__")
_MAKES_NO_FILE = re.compile(r": (HELP|CLEAN)\b")
_TARGET = re.compile(r"CMakeFiles/([^/]+)\.dir")


def ninja_steps(build_dir: str, file: str) -> Iterator[Step]:
    variables: dict[str, str] = {}
    rules: dict[str, dict[str, str]] = {"phony": {}}

    def read(name: str) -> Iterator[Step]:
        text = re.sub(r"\$(\$)|\$\n *", r"\1\1", text_or_empty(real_file(build_dir, name)))
        for head, body in _STATEMENT.findall(text):
            keyword, _, rest = head.partition(" ")
            if keyword == "rule":
                rules[rest] = dict(_BINDING.findall(body))
            elif keyword == "build" and not _MAKES_NO_FILE.search(rest):
                own = {key: _expanded(value, variables) for key, value in _BINDING.findall(body)}
                yield _step(build_dir, _PATH.findall(rest), ChainMap(own, variables), rules)
            elif keyword in ("include", "subninja"):
                yield from read(_expanded(rest, variables))
            elif binding := _BINDING.fullmatch(head):
                variables[binding[1]] = _expanded(binding[2], variables)

    return read(file)


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    return _ESCAPE.sub(lambda found: found[1] or variables.get(found[2] or found[3], ""), text)


def _step(
    build_dir: str,
    tokens: list[str],
    variables: ChainMap[str, str],
    rules: Mapping[str, Mapping[str, str]],
) -> Step:
    colon = tokens.index(":")
    name, rule = tokens[colon + 1], rules[tokens[colon + 1]]
    outputs, inputs = (
        [_expanded(token, variables) for token in part]
        for part in (tokens[:colon], tokens[colon + 2 :])
    )
    scope = variables.new_child({"in": _explicit(inputs), "out": _explicit(outputs)})
    scope["in_newline"] = scope["in"]
    line = _expanded(rule.get("command", ""), scope)
    if "rspfile" in rule:
        content = _expanded(rule["rspfile_content"], scope)
        file = re.escape(_expanded(rule["rspfile"], scope))
        line = re.sub(f"(@|--options-file ){file}", lambda _: content, line)

    def files(paths: list[str]) -> list[str]:
        return list(dict.fromkeys(real_file(build_dir, p) for p in paths if not p.startswith("|")))

    compiler = _COMPILER.match(name)
    target = _TARGET.search(variables.get("OBJECT_DIR", ""))
    return Step(
        files(outputs),
        files(inputs),
        commands_of(line, build_dir),
        target[1] if target else "",
        compiler[1] if compiler else "",
    )


def _explicit(paths: list[str]) -> str:
    """As `$in` and `$out` give them to the shell."""
    end = next((number for number, path in enumerate(paths) if path.startswith("|")), len(paths))
    return " ".join(re.sub(r"[\s\"'\\]", r"\\\g<0>", path) for path in paths[:end])
