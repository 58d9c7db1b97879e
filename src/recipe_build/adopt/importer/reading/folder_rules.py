"""Which of a folder's files `install(DIRECTORY)` takes. The reply leaves that out."""

import fnmatch
import os
import re
from typing import NamedTuple

from recipe_build.adopt.ctest.patterns import python_pattern
from recipe_build.adopt.importer.reading.file_api import CMakeModel

_KEYWORDS = ("DIRECTORY", "DESTINATION", "TYPE", "FILES_MATCHING", "PATTERN", "REGEX", "EXCLUDE")


class _Rule(NamedTuple):
    kind: str
    text: str
    excludes: bool

    def matches(self, path: str) -> bool:
        if self.kind == "REGEX":
            return bool(re.search(python_pattern(self.text), path))
        tail = "/".join(path.split("/")[-1 - self.text.count("/") :])
        return fnmatch.fnmatchcase(tail, self.text)


class FolderRules(NamedTuple):
    rules: list[_Rule]
    only_matching: bool

    @property
    def patterns(self) -> list[str]:
        """Those for a glob, if one can say it all."""
        plain = all(rule.kind == "PATTERN" and not rule.excludes for rule in self.rules)
        return [rule.text for rule in self.rules] if plain and self.only_matching else []

    def allow(self, file: str, top: str) -> bool:
        if self.only_matching and not any(rule.matches(file) for rule in self.rules):
            return False
        while len(file) > len(top):
            if any(rule.excludes and rule.matches(file) for rule in self.rules):
                return False
            file = os.path.dirname(file)
        return True


def folder_rules(model: CMakeModel, folder: str, to: str) -> list[FolderRules]:
    """Those of each call that installs it there."""
    found, prefix = [], model.folder.install_prefix
    for call in model.calls_of("install"):
        sections = call.sections(_KEYWORDS)
        given = dict(sections)
        if folder in map(call.in_source, given.get("DIRECTORY", ())):
            followers = [key for key, _ in sections[1:]] + [""]
            rules = [
                _Rule(key, words[0], follower == "EXCLUDE")
                for (key, words), follower in zip(sections, followers, strict=True)
                if key in ("PATTERN", "REGEX") and words
            ]
            start = os.path.join(prefix, *given.get("DESTINATION", ())[:1])
            places = (os.path.normpath(f"{start}/{end}") for end in ("", os.path.basename(folder)))
            is_other = os.path.normpath(f"{prefix}/{to}") not in places
            found.append((is_other, FolderRules(rules, "FILES_MATCHING" in given)))
    fitting = [rules for is_other, rules in found if not is_other]
    return fitting or [rules for _, rules in found] or [FolderRules([], False)]
