"""What a command may read, where no record of its last run can say."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

from recipe_build.base.files import is_within
from recipe_build.emit.declared_reads import INCLUDE_FLAG, flag_values
from recipe_build.plan.compiling.sources import LANGUAGE_OF
from recipe_build.plan.model import Action, BuildPlan
from recipe_build.tools.hidden_reads import DIRECTIVE, NAMED_FILE

ANY_FILE = "\0any"  # What `#include MACRO` may read, and a command that writes a depfile.
ANY_HEADER = "\0header"  # What a source may include that a command has yet to write.

_NAMED = re.compile(
    rb"""(?im)(?:(?:^|\A\xef\xbb\xbf)[ \t]*(?:\#[ \t]*)?"""
    rb"""(?:include(?:_next)?|import|embed)|__has_include\w*[ \t]*\()"""
    rb"""(?:[ \t]|\\\r?\n)*[<"']([^>"'\n]+)"""
)
_COMPUTED = re.compile(rb"(?m)(?:^|\A\xef\xbb\xbf)[ \t]*\#[ \t]*include(?:_next)?[ \t]+[\w@]")
_FORCED_FLAG = re.compile(r"(?:-include|-imacros|--include=|--pre-include=?)(.*)")


def may_be_included(path: str) -> bool:
    return os.path.isdir(path) or LANGUAGE_OF.get(os.path.splitext(path)[1]) == "header"


class IncludeScanner:
    """Follows every `include` line of a source, whatever its `#if`."""

    def __init__(self, plan: BuildPlan, unbuilt: Collection[str]) -> None:
        self._plan = plan
        self._unbuilt = set(map(plan.absolute, unbuilt))
        self._names: dict[str, list[str]] = {}
        self._templates = {
            plan.absolute(action.outputs[0]): plan.absolute(action.implicit[0])
            for action in plan.actions
            if action.rule.verb == "configure"
        }
        self._compilations = {
            output: compilation
            for target in plan.targets.values()
            for compilation in target.compilations
            for output in compilation.objects.values()
        }

    def headers(self, action: Action) -> Iterator[str]:
        """Also where a header could be and isn't, since the change may be its deletion."""
        if action.rule.verb in ("run", "package") and action.rule.depfile:
            yield ANY_FILE
        if not (compilation := self._compilations.get(action.outputs[0])):
            return
        plan, settings = self._plan, compilation.settings
        flags = [*settings.flags, *settings.language_flags]
        # The headers of packages are many, and don't include the project's.
        others = map(plan.absolute, [*settings.system_includes, *flag_values(INCLUDE_FLAG, flags)])
        folders = [*map(plan.absolute, settings.includes), *filter(self._is_own, others)]
        files = list(map(plan.absolute, action.inputs))
        for name in flag_values(_FORCED_FLAG, flags):
            files += _places(name, [plan.build_dir, *folders])
        seen = set(files)
        for file in files:
            yield file
            for name in self._included(file):
                if name in (ANY_FILE, ANY_HEADER):
                    yield name
                    continue
                places = _places(name, [os.path.dirname(file), *folders])
                found = [path for path in places if path not in seen]
                seen.update(found)
                files += found

    def _is_own(self, folder: str) -> bool:
        return is_within(folder, self._plan.project.root) or is_within(folder, self._plan.build_dir)

    def _included(self, file: str) -> list[str]:
        if file not in self._names:
            names = self._names[file] = []
            text = file
            if file in self._unbuilt:
                text = self._templates.get(file, file)
                names += [ANY_HEADER] if text in self._unbuilt else []
            if os.path.isfile(text):
                with open(text, "rb") as stream:
                    data = stream.read()
                names += map(os.fsdecode, _NAMED.findall(data))
                substituted = text != file and any("@" in name for name in names)
                names += [ANY_FILE] if substituted or _COMPUTED.search(data) else []
                names += self._assembled(os.fsdecode(data))
        return self._names[file]

    def _assembled(self, text: str) -> list[str]:
        """What `.include` and `.incbin` read. The assembler also looks in the working folder."""
        names = [name for _, name in NAMED_FILE.findall(text)]
        is_computed = len(DIRECTIVE.findall(text)) > len(names)
        return [*names, *map(self._plan.absolute, names), *([ANY_FILE] if is_computed else ())]


def _places(name: str, folders: Sequence[str]) -> list[str]:
    return [os.path.normpath(os.path.join(folder, name)) for folder in folders]
