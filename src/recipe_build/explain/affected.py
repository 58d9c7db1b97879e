"""Find the tests that depend on some files, whether or not anything is built yet."""

import functools
import os
from collections.abc import Collection, Mapping, Sequence

from recipe_build.base.files import is_within, is_within_any
from recipe_build.explain.includes import ANY_FILE, ANY_HEADER, IncludeScanner, may_be_included
from recipe_build.model import specs
from recipe_build.plan.planning import Planning
from recipe_build.run.choosing.named_files import named_files
from recipe_build.run.choosing.selection import with_followers
from recipe_build.state.layout import PACKAGE_STAMP, SCRATCH_LIST
from recipe_build.state.manifest import Test


def recorded_headers(listing: str) -> dict[str, list[str]]:
    """From `ninja -t deps`: what each command read when it last ran."""
    read: dict[str, list[str]] = {}
    current: list[str] = []
    for line in listing.splitlines():
        if line.startswith("    "):
            current.append(line[4:])
        elif line:
            current = []
            if line.endswith("(VALID)"):
                read[line.rpartition(": #deps ")[0]] = current
    return read


def affected_tests(
    planning: Planning,
    tests: Sequence[Test],
    changed: Collection[str],
    read: Mapping[str, Sequence[str]],
    unbuilt: Collection[str],
) -> set[str]:
    """`changed` holds real paths of files or folders.

    `read` has what commands last read, for those whose inputs are still the same. `unbuilt` has the
    generated files that a build would write.
    """
    plan, graph = planning.plan, planning.graph
    real = functools.cache(lambda path: os.path.realpath(plan.absolute(path)))
    scanner = IncludeScanner(plan, unbuilt)
    for action in plan.actions:
        inputs = [*action.inputs, *action.implicit]
        if action.rule.verb == "link":
            inputs += action.order_only
        else:
            inputs += read.get(action.outputs[0], ())
            if action.outputs[0] not in read or any(each in unbuilt for each in inputs):
                inputs += [*action.order_only, *scanner.headers(action)]
        files = [each if each in (ANY_FILE, ANY_HEADER) else real(each) for each in inputs]
        # The other outputs go by way of the first, so that the edges add up and don't multiply.
        first, *others = map(real, (*action.outputs, *action.implicit_outputs))
        graph.add_reads(first, files)
        for output in others:
            graph.add_reads(output, [first])
    for subbuild in plan.subbuilds.values():  # Even a file that it has never read may count now.
        inside = [each for each in changed if is_within(each, real(subbuild.source_dir))]
        graph.add_reads(real(f"{subbuild.build_dir}/{PACKAGE_STAMP}"), inside)
    for tree in plan.installed_trees:  # Its files are known only once it is installed.
        top = real(tree.source)
        taken = [e for e in changed if is_within(e, top) and (tree.takes(e) or os.path.isdir(e))]
        graph.add_reads(real(SCRATCH_LIST), [top, *taken])
    names = set()
    for test in tests:
        own = named_files(test, plan.project.root)
        graph.add_reads(plan.project.tests[test.name], map(real, (*test.builds, *own)))
        if any(is_within(each, real(folder)) for folder in own for each in changed):
            names.add(test.name)
    within = [file for file in graph.files if is_within_any(file, changed)]
    unknown = [ANY_FILE, ANY_HEADER] if any(map(may_be_included, changed)) else [ANY_FILE]
    readers = graph.readers_of([*unknown, *within])
    names |= {reader.name for reader in readers if isinstance(reader, specs.Test)}
    return with_followers(names, tests)
