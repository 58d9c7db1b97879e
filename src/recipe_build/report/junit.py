"""JUnit XML, in the subset that both GitLab and Jenkins read."""

import time
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from recipe_build.base.files import write_output
from recipe_build.report import logs
from recipe_build.report.result_kinds import (
    ALLOWED,
    FAILED,
    FLAKY,
    PASSED,
    TIMEOUT,
    UNBUILT,
    findings,
    headline,
    kind_of,
    located,
    shortfall,
    whereabouts,
)
from recipe_build.report.text import clipped, harmless, one_line
from recipe_build.run.results import Result, Run

_LARGEST_FILE = 25_000_000  # GitLab refuses a file of 30 MB.
_OUTPUT_BUDGETS = (6_000_000, 1_500_000, 0)  # Escaping can make output five times as long.


def write_junit(run: Run, path: str) -> None:
    for budget in _OUTPUT_BUDGETS:
        document = tostring(_suites(run, budget), encoding="utf-8", xml_declaration=True)
        if len(document) <= _LARGEST_FILE:
            break
    write_output(path, document + b"\n")


def _suites(run: Run, budget: int) -> Element:
    project = one_line(run.project) or "tests"
    room = budget // max(1, sum(result.failed for result in run.results))
    cases = []
    repeats: Counter[str] = Counter()
    for result, size in zip(run.results, logs.excerpt_sizes(run.results, budget), strict=True):
        name = one_line(result.test.name)
        repeats[name] += 1
        if repeats[name] > 1:
            name += f" (repeat {repeats[name]})"  # GitLab ignores all but the first of a name.
        # Jenkins takes what stands before the last dot for a package.
        group = one_line(result.test.target or "tests").replace(".", "_")
        seconds = f"{result.seconds:.3f}"
        case = Element("testcase", name=name, classname=f"{project}.{group}", time=seconds)
        _add_properties(case, result)
        _add_verdict(case, result, room, run.is_missing(result))
        if output := logs.excerpt(result, size):
            SubElement(case, "system-out").text = output
        cases.append(case)

    tags = Counter(child.tag for case in cases for child in case)
    totals = {
        "name": project,
        "tests": str(len(cases)),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "time": f"{run.seconds:.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped=str(tags["skipped"]))
    if run.started_at is not None:
        suite.set("timestamp", time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run.started_at)))
    suite.extend(cases)
    indent(root)
    return root


def _add_properties(case: Element, result: Result) -> None:
    values: dict[str, object] = {}
    for name, each in result.metrics.items():
        values[f"metric.{name}"] = each.value
        values[f"unit.{name}"] = each.unit
        values[f"baseline.{name}"] = result.baseline.get(name)
    values["compared"] = None if result.compared is None else str(result.compared).lower()
    if given := {name: value for name, value in values.items() if value is not None}:
        properties = SubElement(case, "properties")
        for name, value in given.items():
            SubElement(properties, "property", name=one_line(name), value=one_line(str(value)))


def _add_verdict(case: Element, result: Result, room: int, is_missing: bool) -> None:
    kind = kind_of(result)
    if kind is PASSED and not is_missing:
        return
    message = headline(result) or kind.name
    if kind in (FAILED, TIMEOUT):
        verdict = SubElement(case, "failure", type=result.status, message=message)
    elif kind is UNBUILT:
        verdict = SubElement(case, "error", type="not_built", message=message)
    elif is_missing:
        lack = shortfall([result])
        message = f"{lack}: {message}"
        verdict = SubElement(case, "error", type=lack.replace(" ", "_"), message=message)
    elif kind is FLAKY:
        verdict = SubElement(case, "flakyFailure", type="flaky", message=message)
    else:
        # As a failure, one that is allowed would mark a Jenkins build unstable.
        message = f"{kind.name}: {message}" if kind is ALLOWED else message
        verdict = SubElement(case, "skipped", message=message)
    # GitLab shows the text, and not the message.
    lines = [message, whereabouts(result)]
    if result.failed and room:
        details = [*findings(result), logs.excerpt(result, min(room // 2, 6000), 60)]
        lines.append(clipped("\n".join(details).strip(), room))
        lines += [f"at: {place}" for place in located(result)]
    if result.failed and result.debug:
        lines.append(f"debug: {harmless(result.debug)}")
    if result.failed and result.rerun:
        lines.append(f"rerun: {harmless(result.rerun)}")
    verdict.text = "\n".join(filter(None, lines))
