import pytest
from attrs import evolve
from playwright.sync_api import expect, sync_playwright

from recipe_build.report.page import write_html
from recipe_build.run.results import Measurement
from support import tool

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=flags)


@pytest.fixture
def show(browser, sample):
    """Opens a report. It must raise no error, and load nothing but itself."""
    page = browser.new_page()
    page.set_default_timeout(120_000)
    path = sample.folder / "report.html"
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def show(results, **fields):
        write_html(sample.run(results, **fields), str(path))
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


@pytest.fixture
def halo(sample):
    results = sample.halo(lambda send, recv, ranks: (recv, ranks) == ("cuda", "4"))
    log = sample.result(output="[2] wrong corner\n").log
    return [evolve(r, log=log, rerun="recipe test") if r.failed else r for r in results]


def listed(page):
    return page.locator("#tests .name").all_text_contents()


def test_the_grid_follows_the_chosen_axes(show, halo):
    page = show(halo)
    rows, columns = page.locator("tbody th"), page.locator("th[scope=col]")
    expect(page.locator("#common")).to_have_text("all 3 failures have recv=cuda and ranks=4")
    expect(page.locator("tbody tr").first.locator("td").nth(1)).to_have_text("✓1✓2✗4")
    page.get_by_label("Rows").select_option("ranks")
    expect(rows).to_have_text(["1", "2", "4"])
    expect(page.locator("tbody tr").last.locator("td").nth(1)).to_have_text("✗cpu✗cuda○hip✗ocl")
    page.get_by_label("Columns").select_option("ranks")  # Taken, so the two change places.
    expect(rows).to_have_text(["cpu", "cuda", "hip", "ocl"])
    expect(columns).to_have_text(["1", "2", "4"])


def test_filters_combine_and_clear(show, halo):
    page = show(halo)
    page.get_by_role("button", name="3 failed").click()
    assert listed(page) == ["cpu_cuda_4", "cuda_cuda_4", "ocl_cuda_4"]
    page.get_by_label("send", exact=True).select_option("ocl")
    assert listed(page) == ["ocl_cuda_4"]
    expect(page.locator("td button:not(.faded)")).to_have_count(1)
    page.get_by_role("button", name="Clear filters").click()
    assert len(listed(page)) == 48
    expect(page.get_by_label("send", exact=True)).to_have_value("any")
    page.get_by_role("searchbox").fill("WRONG corner")
    assert len(listed(page)) == 3


def test_the_keyboard_alone_reaches_a_log(show, halo):
    page = show(halo)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    for key in ["Tab"] * 6 + ["ArrowRight"] * 5 + ["ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#details-title")).to_have_text("✗cuda_cuda_4")
    expect(page.locator("#log")).to_have_text("[2] wrong corner")
    expect(page.locator("#rerun")).to_have_text("recipe test")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="cuda_cuda_4: failed")).to_be_focused()


def test_the_timeline_puts_overlapping_tests_in_different_lanes(show, sample):
    times = {"a": (0, 0.5), "b": (0.1, 1), "c": (0.5, 0.25)}
    page = show([sample.result(n, started=t[0], seconds=t[1]) for n, t in times.items()])
    a, b, c = (page.get_by_title(f"{name}: passed").bounding_box() for name in "abc")
    assert a["y"] == c["y"] < b["y"]
    assert b["width"] == pytest.approx(2 * a["width"], abs=3)
    page.get_by_label("Order").select_option("slowest")
    assert listed(page) == ["b", "a", "c"]
    page.get_by_title("c: passed").click()
    expect(page.locator("#details-title")).to_have_text("✓c")


def test_the_theme_follows_the_system_and_the_button(show, halo):
    page = show(halo)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    page.get_by_role("button", name="Light / dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_markup_in_names_and_logs_stays_text(show, sample):
    text = "</script></title><!--<script><img src=x onerror=alert(1)> $data \"'&amp;"
    fields = {"reason": text, "rerun": text, "output": text.encode() + b"\xff\0"}
    results = [
        sample.result(text, "failed", {"__proto__": text, text: "1"}, **fields),
        sample.result("b", "passed", {"__proto__": "constructor", text: "1"}),
    ]
    page = show(results, project=text)
    assert page.title() == f"{text}: test results"
    assert listed(page) == [text, "b"]
    expect(page.locator("tbody th")).to_have_text([text, "constructor"])
    page.locator("#tests button").first.click()
    expect(page.locator("#log")).to_have_text(text + "\\xff\\x00")
    expect(page.locator("img")).to_have_count(0)


def test_a_large_run_is_bounded_and_its_cells_filter_the_list(show, sample):
    log = sample.result(output="a line of output\n" * 10_000).log
    results = sample.matrix(
        lambda a, b, **rest: "failed" if (a, b) == ("x", "y") else "passed",
        n=range(75),
        m=range(2),
        a="xy",
        b="xy",
    )
    page = show([evolve(result, log=log) for result in results])
    assert (sample.folder / "report.html").stat().st_size < 6_000_000
    page.get_by_role("button", name="a=x b=y: 150 failed").click()
    expect(page.locator("#shown")).to_have_text("150 of 600")
    assert len(listed(page)) == 100
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 150


def test_presets_run_down_and_filters_narrow_the_counts(show, sample):
    def results(cc, mpi):
        def status(size, ranks):
            return "failed" if (cc, mpi, ranks) == ("clang", "mpich", "4") else "passed"

        return "no icx" if cc == "icx" else sample.matrix(status, size=range(20), ranks=[2, 4])

    page = show(sample.across(results, cc=["gcc", "clang", "icx"], mpi=["mpich", "openmpi"]))
    rows = page.locator("tbody tr")
    expect(rows.nth(2)).to_have_text("clangmpich✓20 tests✗20 tests")
    expect(rows.last).to_have_text("icxopenmpi○○")
    page.get_by_label("Row axis 2").select_option("(none)")
    expect(rows.nth(1)).to_have_text("clang✓40 tests✗20 tests✓20 tests")
    page.get_by_label("size", exact=True).select_option("7")
    expect(rows.nth(1)).to_have_text("clang✓2 tests✗1 test✓1 test")


def test_a_page_is_not_green_when_a_required_test_was_not_run(show, sample):
    page = show([sample.result("a"), sample.result("b", "not_run")])
    expect(page.locator("#verdict")).to_have_text("1 not run")


def test_a_run_without_tests_is_a_page(show):
    expect(show([]).locator("#verdict")).to_have_text("none passed")


@pytest.fixture
def sweep(sample):
    """The CPU scales ideally, and `<b>` not at all. Each cell ran twice."""

    def measured(result, noise):
        device, ranks = result.test.axes.values()
        rate = noise + (100 * int(ranks) if device == "cpu" else 50)
        metrics = {"error": Measurement(-1e-9), "rate": Measurement(rate, "z/s", "higher")}
        return evolve(result, metrics=metrics, seconds=1.0, baseline={"rate": 90})

    cells = sample.matrix(device=["cpu", "<b>"], ranks=[4, 1, 2])
    return [measured(result, noise) for result in cells for noise in (-5, 5)]


def test_a_sweep_over_ranks_is_a_scaling_curve_with_its_ideal_line(show, sweep):
    page = show(sweep)

    def heights(selector):
        lines = page.locator(f".plot {selector}").all()
        return [[float(p.split(",")[1]) for p in n.get_attribute("points").split()] for n in lines]

    expect(page.locator(".plot h2")).to_have_text("rate against ranks higher is better")
    expect(page.locator(".legend")).to_contain_text("● device=cpu● device=<b>- - ideal○ baseline")
    (scaling, flat), ideal = heights("polyline:not(.ideal)"), heights(".ideal")
    assert scaling == pytest.approx(ideal[0])
    assert flat == [ideal[1][0]] * 3 != ideal[1]
    page.get_by_label("device", exact=True).select_option("cpu")
    expect(page.locator(".point title")).to_have_text(
        ["cpu_1: 100 z/s", "cpu_2: 200 z/s", "cpu_4: 400 z/s"]
    )
    page.locator(".point").last.click()
    expect(page.locator("#details")).to_contain_text("395 z/s (baseline 90 z/s)")


def test_any_metric_goes_against_any_axis_and_into_the_grid(show, sweep):
    page = show(sweep)
    page.get_by_label("Against", exact=True).select_option("device")
    page.get_by_label("Metric", exact=True).select_option("error")
    expect(page.locator(".plot h2")).to_have_text("error against device")
    expect(page.locator(".point")).to_have_count(6)
    expect(page.locator(".plot polyline")).to_have_count(0)
    page.get_by_label("Values").select_option("rate")
    expect(page.locator("td").first).to_have_text("✓95✓105")
