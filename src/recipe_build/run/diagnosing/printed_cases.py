"""The failed cases of a test that was stopped before it wrote its report, from what it printed."""

import re
from collections.abc import Iterator, Mapping

from attrs import evolve

from recipe_build.run.judging import output
from recipe_build.run.results import Case

_LONGEST_MESSAGE = 4000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Each is the start of a case or a failure, in GoogleTest, Catch2 or doctest.
_EVENT = re.compile(
    r"^\[ RUN      \] (?P<suite>[^.\s]+)\.(?P<gtest>\S+)"
    r"|^-{79}\n(?P<catch2>\S.*)\n(?:.*\n){0,20}?-{79}\n(?=.*\n\.{79})"
    r"|^TEST CASE:  (?P<doctest>.*)"
    r"|^(?P<place>.+:\d+|unknown file): "
    r"(?:Failure$|FAILED:$|(?:FATAL )?ERROR: (?=[A-Z_]+\(|test c))"
    r"(?P<message>.*\n(?:(?!\[ {1,7}[A-Z]+ +\]|[-=]{79}|.+:\d+: ).*\n){0,12})",
    re.MULTILINE,
)


def printed_failures(outputs: Mapping[int, str]) -> list[Case]:
    """`outputs` has each rank's file."""
    cases: dict[tuple[str, str], Case] = {}
    for rank, path in sorted(outputs.items()):
        for case in _failures(_COLOUR.sub("", output.both_ends(path))):
            first = cases.setdefault((case.suite, case.name), case)
            ranks = list(dict.fromkeys([*first.failed_ranks, rank]))
            cases[case.suite, case.name] = evolve(first, failed_ranks=ranks)
    return list(cases.values())


def _failures(text: str) -> Iterator[Case]:
    """One for each case, with the last of its failures first: that may be the fatal one."""
    messages: dict[tuple[str, str], list[str]] = {}
    current = ("", "a case")
    for event in _EVENT.finditer(text):
        if event["place"] and "SIGTERM" in event["message"]:  # That is how recipe stopped it.
            continue
        if event["place"]:
            message = f"{event['place']}\n{event['message'].strip()}"
            messages.setdefault(current, []).append(message)
        else:
            current = (event["suite"] or "", event["gtest"] or event["catch2"] or event["doctest"])
    for (suite, name), texts in messages.items():
        yield Case(suite, name, "failed", message="\n".join(reversed(texts))[:_LONGEST_MESSAGE])
