"""Make the actions that archive and link."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from recipe_build.configure.lookups import missing_error
from recipe_build.host.compilers import find_archiver
from recipe_build.host.model import Compiler, LinkSettings, Missing, Usage
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.plan.compiling.compiles import setting_blocks
from recipe_build.plan.compiling.settings import gathered, nearest, usages
from recipe_build.plan.context import Context
from recipe_build.plan.linking.contents import LinkNeeds
from recipe_build.plan.linking.device_code import (
    add_device_links,
    device_code,
    holds_relocatable_code,
    required_linker,
)
from recipe_build.plan.linking.flags import (
    carried_flags,
    own_flags,
    searched_libraries,
    stated_flags,
)
from recipe_build.plan.linking.outputs import claim_output
from recipe_build.plan.linking.packaged import refuse_two_mpis, with_packaged_code
from recipe_build.plan.model import INPUTS, OUTPUT, Action, Compilation, Rule, Shell, Target


class Links:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._rules: dict[object, Rule] = {}
        self.needs = LinkNeeds(context)
        self._links: dict[object, tuple[Action, Sequence[str]]] = {}

    def add(self, target: Target, output: str | None = None) -> None:
        declaration = target.declaration
        if target.linkage == "headers":
            return
        objects = self.needs.objects(target)
        self._context.budget.spend(len(objects))
        if target.linkage == "object":
            target.files = objects
            return
        output = output or claim_output(self._context.graph, target)
        target.files = (output,)
        if target.linkage == "static":
            action = Action(self._archive_rule(declaration), (output,), _only_objects(objects))
        else:
            action = self._shared_link(target, output, objects)
        self._context.graph.steps.append(action)

    def _archive_rule(self, library: Declaration) -> Rule:
        if "archive" not in self._rules:
            archiver = find_archiver(self._context.lookups.machine)
            if isinstance(archiver, Missing):
                raise library.locate(missing_error(archiver.reason, archiver))
            # A fresh archive drops old members; `q` keeps two members of one name.
            words = ("rm", "-f", OUTPUT, Shell("&&"), archiver, "qcs", OUTPUT, INPUTS)
            self._rules["archive"] = Rule("archive", words, takes_response_file=True)
        return self._rules["archive"]

    def _shared_link(self, target: Target, output: str, objects: list[str]) -> Action:
        """Executables that differ only in their objects are linked by the same command."""
        declaration = target.declaration
        if target.linkage or declaration.public or objects != target.objects:
            return self._link(target, output, objects)
        key = (
            *[(key, *value) for key, value in declaration.attributes.items() if key in schema.LINK],
            tuple(target.layers),
            tuple(map(id, target.compilations)),
            target.profile,
            output.rpartition("/")[0],
        )
        if key in self._links:
            like, libraries = self._links[key]
            self._context.budget.spend(len(libraries))
            return Action(
                like.rule, (output,), [*objects, *libraries], like.implicit, like.order_only
            )
        action = self._link(target, output, objects)
        # A device link puts an object of its own first.
        if action.inputs[: len(objects)] == objects:
            self._links[key] = (action, action.inputs[len(objects) :])
        return action

    def _link(self, target: Target, output: str, objects: list[str]) -> Action:
        context = self._context
        order = self.needs.order(target)
        context.budget.spend(4 * len(order))
        libraries = [context.target(each) for each in order if each.kind == "library"]
        # Most libraries bring only their file.
        order = [e for e in order if e.kind != "library" or e.public or "libs" in e.attributes]
        inside = self.needs.inside(target, libraries)
        compilations = list({way.folder: way for e in inside for way in e.compilations}.values())
        outside = usages(context.lookups, order)
        refuse_two_mpis(context.lookups, target.declaration, order)
        code = with_packaged_code(context.lookups, device_code(compilations), outside)
        linker, for_device = required_linker(target, code) or (
            self._linker(target, compilations, outside),
            LinkSettings(),
        )

        profiles = list(filter(None, {each.profile: None for each in inside}))
        shared_blocks = [each if each.kind == "device" else each.public for each in order]
        own = [target.declaration, *filter(None, [target.declaration.public])]
        flag_blocks = [*profiles, *filter(None, shared_blocks[::-1]), *own[::-1]]
        early, late = stated_flags(context, flag_blocks)
        flags = [*carried_flags(compilations), *early, *own_flags(context, target, output)]

        settings = LinkSettings(
            tuple(dict.fromkeys(c.settings.profile for c in compilations if c.settings.profile)),
            any(u.openmp for u in outside) or any(c.settings.openmp for c in compilations),
            for_device.arch,
            tuple(flags),
            for_device.separable,
        )
        launchers = list(filter(None, [nearest(setting_blocks(target), "linker_launcher")[1]]))
        head = gathered(launchers, "linker_launcher", context.words)
        givers = [
            *own,
            *(part for each in order for part in self.needs.linked_parts(each)),
            *profiles,
        ]
        tail = self.needs.outside_libraries(givers, compilations)
        tail += late
        for compiler, its in code:
            runtime = compiler.runtime_libraries(linker, its)
            tail += runtime if tail[-len(runtime) :] != runtime else ()
        context.budget.spend((len(flags) + len(tail)) // 4)
        key = (id(linker), settings, tuple(head), tuple(tail))
        if key not in self._rules:
            words = (*head, *linker.link_command(settings), "-o", OUTPUT, INPUTS, *tail)
            self._rules[key] = Rule("link", words, takes_response_file=True)

        relocatable = compilations if for_device.separable else ()
        inputs = self._inputs(objects, inside, libraries, relocatable)
        inputs = add_device_links(context, output, code, inputs, [*flags, *tail]) + inputs
        implicit = context.prerequisites(flag_blocks, "link_flags")
        implicit += context.prerequisites(launchers, "linker_launcher")
        implicit += context.prerequisites((g for g in givers if g.kind != "package"), "libs")
        implicit += [file for usage in outside for file in usage.link_inputs]
        implicit += searched_libraries(context, [*flags, *tail])
        # An executable in `uses` is wanted when this one runs.
        wanted = [f for e in order if e.kind == "executable" for f in context.target(e).files]
        return Action(self._rules[key], (output,), inputs, list(dict.fromkeys(implicit)), wanted)

    def _inputs(
        self,
        objects: list[str],
        inside: Sequence[Target],
        libraries: Sequence[Target],
        relocatable: Sequence[Compilation],
    ) -> list[str]:
        inputs = _only_objects(objects)
        inputs += [file for each in inside for file in each.link_inputs if not file.endswith(".o")]
        for library in libraries:
            if library.linkage == "shared":
                inputs.append(library.goals[0])
            elif library.linkage == "static":
                members = self.needs.objects(library) if relocatable else ()
                if members and holds_relocatable_code(members, relocatable):
                    # clang passes over an archive's device code, and hipcc unpacks it unquoted.
                    inputs += [file for file in _only_objects(members) if file not in inputs]
                else:
                    inputs += library.files
        return inputs

    def _linker(
        self, target: Target, compilations: Sequence[Compilation], outside: Sequence[Usage]
    ) -> Compiler:
        languages = {c.compiler.language for c in compilations}
        languages.update(usage.link_language for usage in outside if usage.link_language)
        only_c_or_fortran = languages <= {"c", "fortran"} and languages
        language = "cxx" if not only_c_or_fortran else "fortran" if "fortran" in languages else "c"
        linker = self._context.lookups.default_compiler(language)
        if isinstance(linker, Missing):
            raise target.declaration.locate(missing_error(linker.reason, linker))
        return linker


def _only_objects(files: Iterable[str]) -> list[str]:
    return [file for file in files if file.endswith(".o")]
