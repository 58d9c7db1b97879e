"""Warnings about what is valid, but does nothing, or not what it seems to."""

from __future__ import annotations

import os

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within
from recipe_build.model import specs
from recipe_build.model.log import DiagnosticLog
from recipe_build.model.values import Declared, Path
from recipe_build.syntax import tree

_SHELL_WORDS = ("|", "||", "&&", "<", ">", ">>", "2>", "2>&1")


class SuspiciousSettings:
    """The planner asks, since it knows what is enabled, and what has sources."""

    def __init__(self, log: DiagnosticLog, build_dir: str) -> None:
        self._log = log
        self._build_dir = build_dir
        self._seen_includes: set[Path] = set()
        self._seen_tests: set[int] = set()  # The first cell of a matrix stands for the others.

    def check_includes(self, includes: specs.Items[specs.File]) -> None:
        for folder in includes:
            if not isinstance(folder, Path) or folder in self._seen_includes:
                continue
            self._seen_includes.add(folder)
            if not os.path.isdir(path := folder.absolute) and not is_within(path, self._build_dir):
                problem = "is not a folder" if os.path.exists(path) else "doesn't exist"
                message = f"the include folder {shown_path(path)} {problem}"
                self._log.warn(includes.place.error(message, folder))

    def check_header_only(self, library: specs.Library) -> None:
        origin, warn = library.origin, self._log.warn
        for key in ("includes", "defines"):
            if origin.sets_itself(key):
                message = f"`{library}` has no sources, so its private `{key}` do nothing"
                warn(origin.error(message, key, help="put them in `public { … }`"))
        if origin.sets_itself("sources"):
            if any(v == [] and "glob(" in n.span.text for n, v in origin.assignments("sources")):
                warn(origin.error("this matches no file", "sources"))
        elif library.linkage in ("shared", "module") and origin.sets_itself("linkage"):
            message = f"`{library}` has no sources, so no {library.linkage} library is made"
            advice = 'to make one from other libraries, give those `linkage = "object"`'
            warn(origin.error(message, "linkage", help=advice))

    def check_static(self, library: specs.Library) -> None:
        """One that states its linkage may be shared under another option."""
        has_flags = library.link.link_flags and library.origin.sets_itself("link_flags")
        if has_flags and not library.states_linkage:
            message = (
                f"`{library}` is static and not linked, so its private `link_flags` do nothing"
            )
            self._log.warn(library.error(message, "link_flags", help="put them in `public { … }`"))

    def check_command(self, command: specs.Command) -> None:
        written = {os.path.normpath(name) for name in (*command.outputs, command.depfile or ".")}
        for argument in command.run[1:]:
            if isinstance(argument, str) and os.path.normpath(argument) not in written:
                self._check_file_name(command, argument)
        self._check_shell_words(command)
        for folder in command.inputs:
            if isinstance(folder, Path) and os.path.isdir(folder.absolute):
                message = "an edit to a file in this folder won't run the command again"
                relative = os.path.relpath(folder.absolute, command.origin.folder)
                advice = f'list its files: glob("{relative}/**")'
                self._log.warn(command.error(message, "inputs", folder, advice))

    def check_test(self, test: specs.Test) -> None:
        """Only a script is sure to be read: other arguments may name what the test writes."""
        block = test.block
        if len(block.run) < 2 or id(test.origin.node) in self._seen_tests:
            return
        self._seen_tests.add(id(test.origin.node))
        is_program = isinstance(block.run[0], Declared) and block.run[0].kind == "program"
        if is_program and not (block.cwd or block.data):
            self._check_file_name(test, block.run[1])
        self._check_shell_words(test)
        for item in _written_items(test)[1:] if test.executable else ():
            if type(item) is tree.Name and item.text == "self":
                advice = "for the executable, write its name, or `let exe = self` outside the test"
                message = "`self` is the test here, so this is only its name"
                self._log.warn(test.origin.locate(RecipeError(message, item.span, help=advice)))

    def _check_file_name(self, owner: specs.Spec, argument: specs.Argument) -> None:
        if not isinstance(argument, str) or "." not in argument or argument.startswith(("/", "-")):
            return
        if os.path.isfile(os.path.join(owner.origin.folder, argument)):
            message = f"the {owner.keyword} runs in a folder of its own, where {argument} isn't"
            self._log.warn(owner.error(message, "run", argument, f'write path("{argument}")'))

    def _check_shell_words(self, owner: specs.Spec) -> None:
        for item in _written_items(owner):
            if type(item) is tree.Literal and item.value in _SHELL_WORDS:
                message = f"no shell reads this, so `{item.value}` is passed as an argument"
                advice = 'for a shell, declare `program sh` and run [sh, "-c", "…"]'
                if item.value == ">" and isinstance(owner, specs.Command):
                    advice = "`capture = true` writes stdout to the first output"
                self._log.warn(owner.origin.locate(RecipeError(message, item.span, help=advice)))


def _written_items(owner: specs.Spec) -> list[tree.Expression]:
    lists = [node.value for node, _ in owner.origin.assignments("run")][::-1]
    return [item for each in lists if type(each) is tree.List for item in each.items]
