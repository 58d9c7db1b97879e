import tracemalloc

from recipe_build.run.results import Case


def test_a_failure_shows_all_that_is_known_and_ends_with_its_rerun(sample):
    result = sample.result(
        "ring_4",
        "timeout",
        output="[2] waiting\n[0] done\n",
        reason="no result after 60 s",
        seconds=60.04,
        failed_ranks=[2],
        nodes="simulated",
        stacks=["ranks 0, 1, 3 in MPI_Barrier at halo.cpp:88", "rank 2 in MPI_Recv at halo.cpp:61"],
        cases=[Case("Halo", "Edges", "passed"), Case("Halo", "Corners", "failed", 0, [2], "a\nb")],
        rerun="recipe test --filter '^ring_4$'",
    )
    expected = """
TIMEOUT ring_4 (60.0 s)
  rank 2: no result after 60 s
  ranks 0, 1, 3 in MPI_Barrier at halo.cpp:88
  rank 2 in MPI_Recv at halo.cpp:61
  Halo.Corners failed on rank 2
    a
    b
  │ [2] waiting
  │ [0] done
  log:   1.log
  rerun: recipe test --filter '^ring_4$'

1 test ran on nodes simulated on this machine
0 passed, 1 failed in 1.2 s
"""
    assert sample.summary([result]) == expected


def test_nodes_that_were_not_to_be_had_are_said_even_of_a_pass(sample):
    assert "not to be had" in sample.summary([sample.result(nodes="unavailable")])


def test_skips_are_grouped_by_reason(sample):
    results = [sample.result(f"cuda_{n}", "skipped", reason="needs a GPU") for n in range(36)]
    results.append(sample.result("slow", "skipped", reason="too slow"))
    assert sample.summary(results).split("\n")[1:5] == [
        "36 skipped: needs a GPU",
        "  cuda_0, cuda_1, cuda_2, cuda_3, cuda_4, cuda_5, cuda_6, cuda_7 and 28 more",
        "1 skipped: too slow",
        "  slow",
    ]
    assert "cuda_35" in sample.summary(results, verbose=True)


def test_a_log_cannot_drive_the_terminal(sample):
    output = b"\x1b[31mred\x1b[0m \x1b]0;title\x07\x1bc\x00\xff\xc2\x9b\xe2\x80\xae\r::error::x\r\n"
    summary = sample.summary([sample.result("a\x1b[2Jb\udcff", "failed", output=output)])
    assert "FAILED ab\\udcff (" in summary
    assert "  │ red \\x1bc\\x00\\xff\\x9b\\u202e\n  │ ::error::x\n  log:" in summary


def test_text_that_the_encoding_lacks_is_escaped(sample):
    summary = sample.summary([sample.result("é日", "failed", output="✓\n")], encoding="latin-1")
    assert "FAILED é\\u65e5" in summary
    assert "  | \\u2713\n" in summary


def test_the_excerpt_of_a_long_log_has_the_failing_ranks_last_words(sample):
    output = "".join(f"[2] step {n}\n" for n in range(400_000)) + "[2] mismatch at 7\n"
    output += "[0] fine\n" * 400_000 + "the launcher gave up\n"
    result = sample.result(status="failed", output=output, failed_ranks=[2])
    tracemalloc.start()
    summary = sample.summary([result])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    for line in ["[2] step 0", "[2] mismatch at 7", "the launcher gave up"]:
        assert f"  │ {line}\n" in summary
    assert summary.count("│") <= 32
    assert peak < 1_000_000


def test_whole_stacks_do_not_push_a_hung_tests_output_from_the_excerpt(sample):
    output = "[0] step\n" * 50 + "[1] last words\nBAD TERMINATION\n"
    notes = "recipe: stopped after 8 s\n" + "  frame\n" * 50
    summary = sample.summary(
        [sample.result(status="timeout", output=output + notes, log_notes=notes)]
    )
    assert "  │ [1] last words\n  log:" in summary


def test_one_endless_line_is_cut_and_keeps_its_end(sample):
    summary = sample.summary([sample.result(status="failed", output="x" * 3_000_000 + "the end")])
    assert len(summary) < 3000
    assert "bytes left out" in summary
    assert "xthe end\n" in summary


def test_a_missing_log_is_said(sample):
    result = sample.result(status="failed", log=str(sample.folder / "gone.log"))
    assert "(cannot read the log: No such file or directory)" in sample.summary([result])


def test_many_failures_of_one_kind_do_not_hide_another(sample):
    results = [sample.result(f"t{n}", "failed", reason="exit code 1") for n in range(80)]
    results.append(sample.result("odd", "failed", reason="SIGSEGV", output="last words"))
    summary = sample.summary(results)
    assert "last words" in summary
    assert "and 31 more failures" in summary
    assert sample.summary(results, verbose=True).count("FAILED") == 81


def test_an_interrupted_run_says_so(sample):
    summary = sample.summary([sample.result(status="not_run")], interrupted=True)
    assert summary.endswith("interrupted\n0 passed, 0 failed, 1 not run in 1.2 s\n")
