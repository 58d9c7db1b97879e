"""`--update`: once all tests have run, write what they made over their references."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import shown_path
from recipe_build.base.files import write_atomically
from recipe_build.run.comparing.copies import blocks_of
from recipe_build.run.comparing.difference import Product, first_difference
from recipe_build.run.comparing.lines import Rules
from recipe_build.run.judging import output
from recipe_build.run.results import Offer, Result, Run

_User = tuple[Result, Offer]


def with_updates(run: Run, built: Sequence[str], varied: Collection[str] = ()) -> Run:
    """Until now, tests that only differ from a reference have counted as passed.

    `built` has the folders of generated files, where a new reference would not last. The
    `varied` tests didn't run as they are declared.
    """
    users: dict[str, list[_User]] = {}
    for result in run.results:
        for offer in result.offers if result.passed else ():
            users.setdefault(os.path.realpath(offer.reference), []).append((result, offer))
    refusals: dict[str, str | None] = {}
    for path, sharing in users.items():
        if not any(offer.differs for _, offer in sharing):
            continue
        if run.interrupted:
            refusals[path] = "the run was interrupted"
        elif any(result.test.name in varied for result, _ in sharing):
            refusals[path] = "its test may have run only some of its cases"
        elif any(path.startswith(f"{folder}/") for folder in built):
            refusals[path] = "the build makes it"
        else:
            refusals[path] = _write(path, sharing)
    return evolve(run, results=[_concluded(result, refusals) for result in run.results])


def _write(path: str, sharing: Sequence[_User]) -> str | None:
    """Gives the reason if it doesn't. A test that passes with the old file must still pass."""
    writer, new = next(user for user in sharing if user[1].differs)
    name = f"{writer.test.name}'s {new.file or 'output'}"
    try:
        for result, offer in sharing:
            product, rules = Product([offer.copy], offer.file), Rules.of(result.test)
            if offer is not new and (found := first_difference(new.copy, name, product, rules)):
                both = f"{writer.test.name} and {result.test.name}"
                if result is not writer and result.test.name == writer.test.name:
                    both = f"two repeats of {writer.test.name}"
                return f"{both} would write different results to it: {found.reason}"
        write_atomically(path, blocks_of([new.copy]), sync=True)
    except output.READING_ERRORS as error:
        return output.trouble(error)
    return None


def _concluded(result: Result, refusals: dict[str, str | None]) -> Result:
    updated, faults = [], []
    for offer in result.offers if result.passed else ():
        if offer.differs and (refusal := refusals[os.path.realpath(offer.reference)]):
            faults.append(f"{shown_path(offer.reference)} is not updated: {refusal}")
        elif offer.differs:
            updated.append(offer.reference)
    result = evolve(result, offers=(), updated=updated)
    return result.as_failure("; ".join(faults)) if faults else result
