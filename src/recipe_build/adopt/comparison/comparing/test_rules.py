"""Compare how a test is judged and scheduled."""

import re
from collections.abc import Iterator, Mapping, Sequence

from recipe_build.adopt.comparison.comparing.test_wrappers import SKIP_CODE, Wrapped
from recipe_build.adopt.comparison.differences import contrast
from recipe_build.adopt.ctest.listing import Fixtures, ListedTest
from recipe_build.adopt.ctest.patterns import lenient_pattern
from recipe_build.base.walks import reachable
from recipe_build.state.manifest import Test

_WITHOUT_COUNTERPART = ("SKIP_REGULAR_EXPRESSION", "TIMEOUT_AFTER_MATCH")


def earlier_tests(tests: Sequence[Test]) -> dict[str, list[str]]:
    """For each of the recipe's tests that can run, those that it waits for."""
    return {test.name: [*test.after, *test.follows] for test in tests if not test.disabled}


def rule_differences(
    test: ListedTest, wrapped: Wrapped, fixtures: Fixtures, earlier: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    own = wrapped.test
    if test.properties.get("DISABLED"):
        yield from () if own.disabled else ["only CMake disables it"]
    elif own.disabled:
        yield f"only the recipe skips it: {own.disabled}"
    else:
        yield from _verdict(test, own, wrapped.codes)
        yield from _scheduling(test, own, fixtures, earlier)


def codes_to_try(test: ListedTest, own: Test) -> tuple[int, ...]:
    return tuple(sorted({0, 1, 2, own.exit_code, test.properties.get("SKIP_RETURN_CODE", 0)}))


def _exit_codes(test: ListedTest, own: Test, codes: Mapping[int, int]) -> Iterator[str]:
    """A recipe may be the stricter one, so long as some code passes in both."""
    get = test.properties.get
    skip = get("SKIP_RETURN_CODE")
    passing = {code for code in codes if (code != 0) == bool(get("WILL_FAIL"))}
    if get("PASS_REGULAR_EXPRESSION") or (get("WILL_FAIL") and get("FAIL_REGULAR_EXPRESSION")):
        passing = set(codes)  # The output alone decides.
    own_passing = {code for code, result in codes.items() if result == own.exit_code}
    if not own_passing or not own_passing <= passing:
        theirs = "any but 0" if get("WILL_FAIL") else 0
        yield contrast(
            "the exit code of a pass", theirs, min(own_passing - passing, default="none")
        )
    if skip is not None and codes[skip] != SKIP_CODE:
        yield contrast("the exit code of a skip", skip, SKIP_CODE)


def _verdict(test: ListedTest, own: Test, codes: Mapping[int, int]) -> Iterator[str]:
    get = test.properties.get
    wanted = [*map(lenient_pattern, test.items("PASS_REGULAR_EXPRESSION"))]
    refused = [*map(lenient_pattern, test.items("FAIL_REGULAR_EXPRESSION"))]
    if get("WILL_FAIL") and (wanted or refused):
        wanted, refused = refused, wanted
    yield from _exit_codes(test, own, codes)
    # For CTest one match is enough. A recipe needs all, and so has them as one pattern.
    if not _same_patterns(wanted, own.pass_regex) or len(own.pass_regex) > 1:
        yield contrast(
            "what it must print", _shown(wanted, " or "), _shown(own.pass_regex, " and ")
        )
    if not _same_patterns(refused, own.fail_regex):
        yield contrast(
            "what it must not print", *(_shown(each, " or ") for each in (refused, own.fail_regex))
        )
    yield from (f"only CMake has {key}" for key in _WITHOUT_COUNTERPART if get(key))
    if get("TIMEOUT", 0) > 0 and min(get("TIMEOUT", 0), 10**8) != own.timeout:
        yield contrast(
            "the timeout", f"{get('TIMEOUT'):g} s", f"{own.timeout:g} s" if own.timeout else "unset"
        )
    if own.allow_failure or own.retries:
        yield f"only the recipe {'allows it to fail' if own.allow_failure else 'tries it again'}"
    if not own.by_default:
        yield "only CMake runs it by default"


def _scheduling(
    test: ListedTest, own: Test, fixtures: Fixtures, earlier: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    before = set(reachable([test.name], lambda name: earlier.get(name, ())))
    for name in [*fixtures.setups(test), *fixtures.predecessors(test)]:
        if name in earlier and name not in before:
            yield f"only CMake runs it after {name}"
    for key, noun, items in (("LABELS", "label", own.labels), ("RESOURCE_LOCK", "lock", own.locks)):
        yield from (f"only CMake has the {noun} {n}" for n in test.items(key) if n not in items)
    if test.properties.get("RESOURCE_GROUPS") and not (own.gpus or own.locks or own.exclusive):
        yield "only CMake books its RESOURCE_GROUPS"
    if test.properties.get("RUN_SERIAL") and not own.exclusive:
        yield "only CMake runs it alone"


def _same_patterns(theirs: Sequence[str], ours: Sequence[str]) -> bool:
    def plain(patterns: Sequence[str]) -> list[str]:
        whole = "|".join(patterns).replace(r"\A", "^").replace(r"\Z", "$")
        return sorted(re.sub(r"\(\?s\)|\\(?=[ #&~\"'=:,/-])", "", whole).split("|"))

    return plain(theirs) == plain(ours)


def _shown(patterns: Sequence[str], between: str) -> str:
    return between.join(f"`{pattern}`" for pattern in patterns) or "nothing"
