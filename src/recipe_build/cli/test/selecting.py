"""From the flags of `recipe test` to the tests that they select."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping, Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.choosing.partners import needs_no_device, partners
from recipe_build.run.choosing.scratch import with_scratch_sharers
from recipe_build.run.choosing.selection import Criteria, NoMatch, select, with_prerequisites
from recipe_build.state.manifest import Manifest, Test


def choose(manifest: Manifest, options: argparse.Namespace) -> list[Test]:
    """The part of the selection that depends on neither the machine nor earlier runs."""
    tests = subset(matching(manifest, options), manifest, options)
    if options.affected_by or options.pairwise:
        return with_partners(tests, asked_for(manifest, options), manifest.tests)
    return tests


def with_partners(
    chosen: list[Test],
    candidates: Sequence[Test],
    tests: Sequence[Test],
    should_pass: Callable[[Test], bool] = needs_no_device,
) -> list[Test]:
    """`chosen`, and what those with `agree` need to be compared, in the order of `tests`."""
    if not (added := partners(chosen, candidates, should_pass)):
        return chosen
    needed = with_prerequisites(with_scratch_sharers(added, candidates), tests)
    names = {test.name for test in (*chosen, *needed)}
    return [test for test in tests if test.name in names]


def asked_for(
    manifest: Manifest, options: argparse.Namespace, everything: bool = False
) -> list[Test]:
    """By name, axis and label."""
    where = [_condition(text) for text in options.where]
    criteria = Criteria(options.filter, options.exclude, where, options.label, everything)
    tests = select(manifest.tests, criteria)
    if options.case is not None:
        tests = _with_cases(tests, options)
    elif options.arguments:
        options.varied = {test.name for test in tests}
    return tests


def _with_cases(tests: Sequence[Test], options: argparse.Namespace) -> list[Test]:
    """One that another comes `after` runs whole, since any of its cases may be needed."""
    from recipe_build.run.choosing import cases

    under_ctest = bool(options.ctest)
    kept = [test for test in tests if cases.could_match(test, options.case, under_ctest)]
    if not kept:
        raise cases.no_match(options.case, tests, under_ctest)
    options.varied = {test.name for test in kept}.difference(*(test.after for test in kept))
    return kept


def matching(
    manifest: Manifest, options: argparse.Namespace, everything: bool = False
) -> list[Test]:
    tests = asked_for(manifest, options, everything)
    if options.affected_by:
        tests = with_scratch_sharers([t for t in tests if t.name in options.affected], tests)
        if not tests:
            raise NoMatch("no selected test depends on these files")
    return tests


def narrowed(axes_of: Mapping[str, Mapping[str, str]], options: argparse.Namespace) -> list[str]:
    """The presets that `--where` leaves. Its conditions on their axes are then used up."""
    known = {axis for axes in axes_of.values() for axis in axes}
    own = [text for text in options.where if _condition(text)[0] in known]
    options.where = [text for text in options.where if text not in own]
    presets = [Test(name, axes=axes) for name, axes in axes_of.items()]
    return [each.name for each in select(presets, Criteria(where=[*map(_condition, own)]))]


def not_ruled_out(entries: Sequence[Test], options: argparse.Namespace) -> list[Test]:
    """Those entries of absent presets that `--where` may mean. They lack the project's axes."""
    wanted: dict[str, set[str]] = {}
    for axis, values in map(_condition, options.where):
        wanted.setdefault(axis, set()).update([values, *values.split(",")])
    return [e for e in entries if all(v in wanted.get(a, [v]) for a, v in e.axes.items())]


def subset(tests: list[Test], manifest: Manifest, options: argparse.Namespace) -> list[Test]:
    """What `--pairwise` and `--shard` leave of the tests, with its prerequisites."""
    if not (options.pairwise or options.shard):
        return with_prerequisites(tests, manifest.tests)
    from recipe_build.run.choosing import subsets  # A plain listing is quicker without it.

    if options.pairwise:
        tests = with_scratch_sharers(subsets.pairwise(tests), tests)
    tests = with_prerequisites(tests, manifest.tests)
    return subsets.shard(tests, *options.shard) if options.shard else tests


def _condition(text: str) -> tuple[str, str]:
    axis, equals, values = text.partition("=")
    if not axis or not equals:
        raise RecipeError(f"--where takes AXIS=VALUE or AXIS=VALUE,VALUE, not `{text}`")
    return axis, values
