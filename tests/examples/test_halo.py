"""recipes/halo: one source, for each pair of four devices."""

import subprocess

import pytest

from support import Project, tool

DEVICES = ["cpu", "cuda", "hip", "ocl"]
ALL_OFF = ["-D", "cuda=off", "-D", "hip=off", "-D", "ocl=off"]


@pytest.fixture(scope="module")
def halo(tmp_path_factory):
    tool("doxygen")
    project = Project(tmp_path_factory.mktemp("halo")).copy_example("halo")
    project.run("build", "-D", "cuda=on", "-D", "hip=on", "-D", "ocl=on")
    return project


def devices_of(test):
    return {test["axes"]["send"], test["axes"]["recv"]}


def test_lists_the_expected_tests(halo, assert_lists):
    tests = assert_lists(halo, "halo-tests.tsv")
    assert len(tests) == 48
    assert not [test["name"] for test in tests if test.get("reason")]


def test_lists_the_same_tests_with_devices_off(project, assert_lists):
    tests = assert_lists(project.copy_example("halo"), "halo-tests.tsv", *ALL_OFF)
    assert {test["target"] for test in tests if not test.get("reason")} == {"cpu2cpu"}


def test_builds_sixteen_executables(halo):
    built = sorted(path.name for path in halo.build.glob("bin/*"))
    assert built == sorted(f"{send}2{recv}" for send in DEVICES for recv in DEVICES)


def test_only_the_opencl_library_has_opencl(halo):
    for library, has_opencl in [("libchalo.so", False), ("libchalo_ocl.so", True)]:
        command = ["nm", "-D", "--defined-only", halo.build / "lib" / library]
        symbols = subprocess.check_output(command, text=True).split()
        assert "halo_exchange" in symbols
        assert ("halo_opencl_memory" in symbols) == has_opencl


def test_twelve_pass_and_the_rest_say_why_not(halo, no_gpus):
    results = halo.results(env=no_gpus).values()
    runnable = [test for test in results if devices_of(test) <= {"cpu", "ocl"}]
    on_gpus = [test for test in results if test not in runnable]
    assert [test["status"] for test in runnable] == ["passed"] * 12
    assert [test["status"] for test in on_gpus] == ["skipped"] * 36
    assert all("GPU" in test["reason"] for test in on_gpus)


def test_reference_describes_the_c_interface(halo):
    html = halo.build / "gen/reference/html"
    assert "1.0.0" in (html / "index.html").read_text()
    assert "halo_exchange" in (html / "halo_8h.html").read_text()


def test_twenty_seven_pass_on_an_nvidia_gpu(nvidia_gpu, halo):
    results = halo.results("--exclude", "hip")
    assert [test["status"] for test in results.values()] == ["passed"] * 27
