"""Warnings about what is valid, but does nothing, or not what it seems to."""

from __future__ import annotations

import os

from recipe_build.base.diagnostics import shown_path
from recipe_build.base.files import is_within
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.model.values import Path, Value
from recipe_build.plan.context import Context
from recipe_build.syntax import tree

_SHELL_WORDS = ("|", "||", "&&", "<", ">", ">>", "2>", "2>&1")


def check_includes(context: Context, block: Declaration) -> None:
    for folder in block.attributes.get("includes", ()):
        if type(folder) is not Path or folder.absolute in context.seen_includes:
            continue
        context.seen_includes.add(path := folder.absolute)
        if not os.path.isdir(path) and not is_within(path, context.graph.build_dir):
            problem = "is not a folder" if os.path.exists(path) else "doesn't exist"
            message = f"the include folder {shown_path(path)} {problem}"
            context.project.warn(block.error(message, "includes", folder))


def check_header_only(project: Evaluation, library: Declaration) -> None:
    for key in ("includes", "defines"):
        if library.sets_itself(key):
            message = f"`{library}` has no sources, so its private `{key}` do nothing"
            project.warn(library.error(message, key, help="put them in `public { … }`"))
    if library.sets_itself("sources"):
        if any(v == [] and "glob(" in n.span.text for n, v in library.assignments("sources")):
            project.warn(library.error("this matches no file", "sources"))
    elif library.attributes.get("linkage") == "shared" and library.sets_itself("linkage"):
        message = f"`{library}` has no sources, so no shared library is made"
        advice = 'to make one from other libraries, give those `linkage = "object"`'
        project.warn(library.error(message, "linkage", help=advice))


def check_static(project: Evaluation, library: Declaration) -> None:
    """One that states its linkage may be shared under another option."""
    if "linkage" not in library.attributes and library.sets_itself("link_flags"):
        message = f"`{library}` is static and not linked, so its private `link_flags` do nothing"
        project.warn(library.error(message, "link_flags", help="put them in `public { … }`"))


def check_command(project: Evaluation, command: Declaration) -> None:
    get = command.attributes.get
    written = {os.path.normpath(name) for name in (*get("outputs", ()), get("depfile", "."))}
    for argument in get("run", ())[1:]:
        if type(argument) is str and os.path.normpath(argument) not in written:
            _check_file_name(project, command, argument)
    _check_shell_words(project, command)
    for folder in get("inputs", ()):
        if type(folder) is Path and os.path.isdir(folder.absolute):
            message = "an edit to a file in this folder won't run the command again"
            advice = (
                f'list its files: glob("{os.path.relpath(folder.absolute, command.folder)}/**")'
            )
            project.warn(command.error(message, "inputs", folder, advice))


def check_run(project: Evaluation, test: Declaration) -> None:
    """Of a test's arguments only a script is sure to be read: others may name what it writes."""
    start, *arguments = test.attributes["run"]
    is_program = type(start) is Declaration and start.kind == "program"
    if is_program and arguments and test.attributes.keys().isdisjoint(("cwd", "data")):
        _check_file_name(project, test, arguments[0])
    _check_shell_words(project, test)
    if test.parent and test.parent.kind == "executable":
        for item in _written_items(test)[1:]:
            if type(item) is tree.Name and item.text == "self":
                advice = "for the executable, write its name, or `let exe = self` outside the test"
                error = test.error("`self` is the test here, so this is only its name", help=advice)
                project.report(error.diagnostics[0]._replace(span=item.span, severity="warning"))


def _check_file_name(project: Evaluation, owner: Declaration, argument: Value) -> None:
    if type(argument) is not str or "." not in argument or argument.startswith(("/", "-")):
        return
    if os.path.isfile(os.path.join(owner.folder, argument)):
        message = f"the {owner.kind} runs in a folder of its own, where {argument} isn't"
        project.warn(owner.error(message, "run", argument, f'write path("{argument}")'))


def _check_shell_words(project: Evaluation, owner: Declaration) -> None:
    for item in _written_items(owner):
        if type(item) is tree.Literal and item.value in _SHELL_WORDS:
            message = f"no shell reads this, so `{item.value}` is passed as an argument"
            advice = 'for a shell, declare `program sh` and run [sh, "-c", "…"]'
            if item.value == ">" and owner.kind == "command":
                advice = "`capture = true` writes stdout to the first output"
            owner_error = owner.error(message, help=advice).diagnostics[0]
            project.report(owner_error._replace(span=item.span, severity="warning"))


def _written_items(owner: Declaration) -> list[tree.Expression]:
    lists = [node.value for node, _ in owner.assignments("run")][::-1]
    return [item for each in lists if type(each) is tree.List for item in each.items]
