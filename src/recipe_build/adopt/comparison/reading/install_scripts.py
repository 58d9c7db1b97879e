"""What `cmake --install` would put in the prefix. Its scripts are read, since they may run code."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from recipe_build.adopt.comparison.model import Build, Installed, real_file
from recipe_build.adopt.ctest.patterns import python_pattern
from recipe_build.base.files import text_or_empty

_STRING = r'"(?:\\.|[^"\\])*"'
_CALL = re.compile(rf'(?m)^ *(\w+) *\(((?:{_STRING}|[^"()])*)\)')
_PREFIX = "${CMAKE_INSTALL_PREFIX}"
# What CMake itself writes around a rule, to strip a file or change its run path.
_HOUSEKEEPING = re.compile(
    r'EXISTS "(\$ENV\{DESTDIR|\$\{file).*|CMAKE_\w+_INSTALL_DESTINATION', re.DOTALL
)
_CHANGES_NOTHING = ("else", "endif", "foreach", "endforeach", "list", "message", "set")


class InstallScripts:
    def __init__(self, build: Build, config: str, prefix: str) -> None:
        self._build = build
        self._config = config
        self._prefix = prefix
        self.files: dict[str, Installed] = {}
        self.with_code: list[str] = []  # The folders whose scripts run code of the project's.
        self._read(f"{build.build_dir}/cmake_install.cmake")

    def _read(self, path: str) -> None:
        conditions: list[bool] = []
        in_rule = False
        for name, text in _CALL.findall(text_or_empty(path)):
            words = [
                re.sub(r"\\(.)", r"\1", w.strip('"')) for w in re.findall(rf"{_STRING}|\S+", text)
            ]
            if name in ("elseif", "endif"):
                del conditions[-1:]
            if name in ("if", "elseif"):
                in_rule = in_rule if conditions else "STREQUAL" in words
                conditions.append(self._holds(words) and not _HOUSEKEEPING.fullmatch(text))
            elif not all(conditions):
                continue
            elif name == "include" and text.endswith('/cmake_install.cmake"'):
                self._read(words[0])
            elif name == "file" and words[:2] == ["INSTALL", "DESTINATION"] and "TYPE" in words:
                self._install(words)
            elif in_rule and conditions and name not in _CHANGES_NOTHING:
                is_own = "install-cxx-module-bmi" in text or text.startswith("RPATH_")
                self.with_code += [] if is_own else [os.path.dirname(path)]

    def _holds(self, words: Sequence[str]) -> bool:
        subject = "".join(words[:1])
        if "CMAKE_INSTALL_CONFIG_NAME" in subject and words[1:2] == ["MATCHES"]:
            return re.search(words[2], self._config) is not None
        return "CMAKE_INSTALL_COMPONENT" not in subject or "STREQUAL" not in words or "OR" in words

    def _install(self, words: Sequence[str]) -> None:
        def after(keyword: str) -> str:
            return words[words.index(keyword) + 1] if keyword in words else ""

        to = after("DESTINATION").replace(_PREFIX, self._prefix)
        paths = [word for word in words[words.index("FILES") + 1 :] if word.startswith("/")]
        patterns = [words[n + 1] for n, word in enumerate(words) if word == "REGEX"]
        for path in (path for path in paths if path not in patterns):
            source = real_file("/", path)
            destination = f"{to}/{after('RENAME') or os.path.basename(path)}"
            if "OPTIONAL" in words and not self._is_there_after_a_build(source):
                continue
            if after("TYPE") != "DIRECTORY":
                self._add(destination, Installed(source, after("TYPE") == "PROGRAM"))
                continue
            found = list(_contents(source, words))
            for file in found:
                self._add(f"{destination}/{os.path.relpath(file, source)}", Installed(file))
            if self._build.is_built(source) and not found:
                self._add(destination, Installed(source, is_unknown_folder=True))

    def _is_there_after_a_build(self, path: str) -> bool:
        binary = self._build.binary_at.get(path)
        return binary.by_default if binary else self._build.has(path)

    def _add(self, destination: str, installed: Installed) -> None:
        path = os.path.normpath(destination)
        place = "." if path == self._prefix else path.removeprefix(f"{self._prefix}/")
        self.files[place] = installed


def _contents(top: str, words: Sequence[str]) -> Iterator[str]:
    rules = []
    for number in (n for n, word in enumerate(words) if word == "REGEX"):
        with contextlib.suppress(re.error):
            excludes = words[number + 2 : number + 3] == ["EXCLUDE"]
            rules.append((re.compile(python_pattern(words[number + 1])), excludes))

    def matches(path: str) -> list[bool]:
        return [excludes for pattern, excludes in rules if pattern.search(path)]

    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [
            name for name in sorted(subfolders) if not any(matches(f"{folder}/{name}"))
        ]
        links = [name for name in subfolders if os.path.islink(f"{folder}/{name}")]
        for path in (f"{folder}/{name}" for name in sorted([*names, *links])):
            if not any(found := matches(path)) and (found or "FILES_MATCHING" not in words):
                yield path
