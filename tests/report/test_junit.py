from xml.etree import ElementTree

import pytest
from attrs import evolve
from hypothesis import example, given
from hypothesis import strategies as st

from recipe_build.base.diagnostics import RecipeError
from recipe_build.report.junit import write_junit
from recipe_build.run.results import Case


def suite_of(sample, results, **fields):
    write_junit(sample.run(results, **fields), "reports/junit.xml")
    return ElementTree.parse("reports/junit.xml").find("testsuite")


def test_a_failure_names_its_rank_in_the_message_and_in_the_text(sample):
    result = sample.result(
        "ring",
        "failed",
        test={"target": "ring.test"},
        output="[2] <wrong> & ]]>\n[0] fine\n",
        reason="exit code 1",
        failed_ranks=[2],
        seconds=1234.5,
        rerun="recipe test --filter ring",
    )
    case = suite_of(sample, [result]).find("testcase")
    assert case.attrib == {"name": "ring", "classname": "demo.ring_test", "time": "1234.500"}
    assert case.find("failure").get("message") == "rank 2: exit code 1"
    assert case.findtext("failure") == (
        "rank 2: exit code 1\n[2] <wrong> & ]]>\n[0] fine\nrerun: recipe test --filter ring"
    )
    assert case.findtext("system-out") == "[2] <wrong> & ]]>\n[0] fine"


def test_only_what_fails_the_run_is_a_failure_or_an_error(sample):
    results = [sample.result(s, s) for s in ["passed", "timeout", "skipped", "flaky", "not_run"]]
    results.append(sample.result("unbuilt", "not_run", reason="not built", unbuilt=True))
    results.append(sample.result("allowed", "failed", test={"allow_failure": True}, reason="why"))
    suite = suite_of(sample, results)
    assert {case.get("name"): [(c.tag, c.get("message")) for c in case] for case in suite} == {
        "passed": [],
        "timeout": [("failure", "timeout")],
        "skipped": [("skipped", "skipped")],
        "flaky": [("flakyFailure", "flaky")],
        "not_run": [("skipped", "not run")],
        "unbuilt": [("error", "not built")],
        "allowed": [("skipped", "allowed to fail: why")],
    }
    assert [suite.get(count) for count in ["tests", "failures", "errors", "skipped"]] == [*"7113"]


def test_repeats_have_names_of_their_own(sample):
    suite = suite_of(sample, [sample.result("t"), sample.result("t", "failed")])
    assert [case.get("name") for case in suite] == ["t", "t (repeat 2)"]


@given(st.binary(), st.text(st.characters(exclude_categories=())))
@example(bytes(range(256)) + "\ufffe\uffff".encode(), "\0\x1b\ud800\uffff\"'<&")
def test_any_bytes_and_names_give_well_formed_xml(sample, output, text):
    result = sample.result(
        text,
        "failed",
        test={"target": text},
        output=output,
        reason=text,
        stacks=[text],
        cases=[Case(text, text, "failed", message=text)],
        rerun=text,
    )
    assert len(suite_of(sample, [result], project=text).findall("testcase/failure")) == 1


def test_the_file_stays_below_gitlabs_limit(sample):
    noisy = sample.result(status="failed", output=("&" * 99 + "\n") * 2000 + "the end\n")
    suite = suite_of(sample, [noisy] * 400 + [evolve(noisy, status="passed")] * 400)
    assert (sample.folder / "reports/junit.xml").stat().st_size < 30_000_000
    assert [case.findtext("system-out")[-7:] for case in suite] == ["the end"] * 800


def test_a_path_that_cannot_be_written_is_a_clear_error(sample):
    with pytest.raises(RecipeError, match="cannot write"):
        write_junit(sample.run([]), str(sample.folder))
