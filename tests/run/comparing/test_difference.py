"""Where two texts differ, as numbers."""

import random
import re
import subprocess
import tracemalloc
from decimal import Decimal

import pytest

from recipe_build.run.comparing import lines
from recipe_build.run.comparing.difference import Product, first_difference, unfit
from recipe_build.run.comparing.lines import Rules
from recipe_build.run.judging.numbers import Tolerance, lines_agree
from support import tool


@pytest.fixture
def compare(tmp_path):
    def compare(wanted, got, tolerance=None, keep=(), ignore=(), file=None):
        (tmp_path / "want").write_bytes(wanted)
        (tmp_path / "got").write_bytes(got)
        product, rules = Product([str(tmp_path / "got")], file), Rules(tolerance, keep, ignore)
        found = first_difference(str(tmp_path / "want"), "want", product, rules)
        return unfit(product, rules) or (found and found.reason)

    return compare


@pytest.mark.parametrize(
    ("expected", "printed", "tolerance", "difference"),
    [
        (b"\xef\xbb\xbfa\r\nb", b"a\nb\n", None, None),
        (b"a\n\n", b"a", None, None),
        (b"x = 1.000 1.0D+02\n", b"x =  1.0004 100\n", 1e-3, None),
        (b"a\nx = 1.0\n", b"a\nx = 1.1\n", 1e-3, "want:2: expected `x = 1.0`, got `x = 1.1`"),
        (b"x = 1.0\n", b"x = nan\n", 1e-3, "has NaN"),
        (b"x = 1.0\n", b"x = 1.00\n", None, "want:1: expected"),
        (b"a\nb\n", b"a\n", None, "output ends before want:2, which has `b`"),
        (b"a\n", b"a\n\nb\n", None, "output goes on after the end of want, with `b`"),
        ("a\n".encode("utf-16"), b"a\n", None, "want is UTF-16"),
    ],
)
def test_expected_output(compare, expected, printed, tolerance, difference):
    found = compare(expected, printed, tolerance and Tolerance(tolerance))
    assert found is None if difference is None else difference in found


@pytest.mark.parametrize(
    ("wanted", "got", "agree"),
    [
        ("0.1000+101", "0.1000+106", False),
        ("0.1000-101", "0.1000-102", False),
        ("0.1000+101", "1.01E+100", True),
        ("0.9999E+99", "0.1000+100", True),
        ("-.1000-100", "-1.0d-101", True),
        ("100.0+102", "1.0Q+104", True),
        ("1.0Q+100", "1.0Q+101", False),
        ("1.0E+4000", "1.0E+4001", False),
        ("1.0E-4000", "2.0E-4000", False),
        ("1.0E-4000", "1.01e-4000", True),
        ("0X1.8P+100", "0X1.8P+101", False),
        ("0X1.8P+1", "3.", True),
        ("1.000-100.000", "1.000-101.000", True),  # Fields that touch.
        ("0.999E+000.500E+01", "0.100E+010.501E+01", True),
        ("0.000-123", "0.000-999", False),
        ("+Infinity -0.0", "Inf 0.0", True),
        ("Infinity", "-Infinity", False),
        ("Infinity", "1E+4000", False),
        ("info 1", "infinityo 1", False),
        ("1.0", "NaN", False),
        ("1.0", "*****", False),
        ("1.0,2.0e3;[3.5]", "1.01,2001.;[3.51]", True),
        ("1.0,2.0", "1.0;2.0", False),
        ("x=1.0.", "x=1.01.", True),
        ("(1+2e-05j)", "(1.01+2.01e-05j)", True),
        ("1_0", "10", False),
        ("1e-400", "2e-400", False),
        ("1.0 2.0", "1.0 2.0 3.0", False),
        ("(1.0,-2.0)", "( 1.01, -2.01)", True),
    ],
)
def test_numbers_are_read_as_programs_print_them(wanted, got, agree):
    assert lines_agree(wanted.encode(), got.encode(), Tolerance(0.05)) == agree


@pytest.mark.parametrize(
    ("wanted", "got", "relative", "absolute", "agree"),
    [
        ("0.0", "1e-13", 1e-8, 0, False),
        ("0.0", "-1e-13", 1e-8, 1e-12, True),
        ("1e9", "1000000001", 1e-8, 1e-12, True),
        ("1.0", "1.1", 0, 0.1, True),  # On the limit, where floats would say no.
        ("1.0", "1.1000000000000000001", 0, 0.1, False),
        ("1.00000000000000000001", "1.00000000000000000002", 1e-30, 0, False),
        ("inf", "1e308", 0.5, 1e308, False),
    ],
)
def test_numbers_agree_within_either_tolerance(wanted, got, relative, absolute, agree):
    assert lines_agree(wanted.encode(), got.encode(), Tolerance(relative, absolute)) == agree


@pytest.mark.parametrize("nan", ["nan", "-nan", "NaN", "nan(0x8)", "NaNQ", "NaNNaN", "(1+nanj)"])
def test_nan_agrees_not_even_with_itself(compare, nan):
    text = f"nano banana\nx,{nan}\n".encode()
    assert compare(text, text).startswith("output has NaN, which agrees with nothing, in line 2")
    assert compare(text, text, ignore=["^x"]) is None


def test_a_difference_has_the_line_of_the_file_and_the_number_that_is_too_far(compare):
    filler = b" 1.00001" * 20
    wanted, got = b"time 3\n\nr" + filler + b" 2.0\n", b"r" + b" 1.0" * 20 + b" 2.5\ntime 4\n"
    reason = compare(wanted, got, Tolerance(1e-3), keep=["^r", "^time"], ignore=["time"])
    assert re.fullmatch(
        r"output differs from want:3: expected `\.\.\..* 2\.0`, got `\.\.\..* 2\.5`; "
        r"2\.0 and 2\.5 differ by 0\.5 \(relative 0\.2\)",
        reason,
    )


def test_a_binary_file_is_compared_byte_for_byte(compare):
    assert compare(b"\0 nan 1", b"\0 nan 1", file="f") is None
    reason = compare(b"\0 1.0", b"\0\t1.0", Tolerance(1), file="f")
    assert reason == "f is binary, and differs from want at byte 2"


def test_a_line_of_any_length_is_compared_in_bounded_memory(compare, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_LONGEST_PIECE", 1 << 15)
    wanted = b",".join(b"%d.50000" % n for n in range(20_000))
    got = wanted.replace(b".50000", b".5")
    assert compare(wanted, got, Tolerance(1e-9)) is None
    wrong = compare(wanted, got.replace(b"19000.5", b"19000.6"), Tolerance(1e-9))
    assert "want:1" in wrong
    assert "19000.50000 and 19000.6 differ" in wrong
    (tmp_path / "large").write_bytes((b"x" * 4_000_000 + b"\n") + b"a line of text\n" * 50_000)
    large, rules = str(tmp_path / "large"), Rules(Tolerance(1e-9))
    tracemalloc.start()
    assert first_difference(large, "", Product([large]), rules) is None
    assert tracemalloc.get_traced_memory()[1] < 1_000_000
    tracemalloc.stop()


@pytest.mark.parametrize(("relative", "absolute"), [(1e-6, 0), (0, 1e-4), (1e-9, 1e-12)])
def test_verdicts_are_those_of_numdiff(tmp_path, relative, absolute):
    """Each line has one pair, of which many are near a limit."""
    chance = random.Random(f"{relative} {absolute}")
    forms = ["{:.17g}", "{:.15E}", "{:+.20f}", "{:26.12e}", "{:.30e}", "{:.3f}"]
    frames = ["{}", "energy = {} J", "7,{},x", "({}, 2.5)", "[{}];", "t:{}"]
    pairs = []
    for _ in range(1500):
        a = Decimal(chance.choice([0, 1, 1, 1]) * chance.uniform(-9, 9)).scaleb(
            chance.randint(-14, 6)
        )
        limit = max(Decimal(relative) * abs(a), Decimal(absolute))
        b = a + limit * Decimal(
            chance.choice([-1, 1]) * chance.choice([0, 0.5, 0.999, 1.001, 2, 1e7])
        )
        texts = [chance.choice(forms).format(number) for number in (a, b)]
        # Its relative error is to the first file's number, and recipe's is to the larger one.
        texts.sort(key=lambda text: -abs(Decimal(text)))
        frame = chance.choice(frames)
        pairs.append([frame.format(text) + "\n" for text in texts])
    for side in (0, 1):
        (tmp_path / str(side)).write_text("".join(pair[side] for pair in pairs))
    limits = ["-F", "1", "-r", str(relative), "-a", str(absolute), "--digits=60"]
    command = [tool("numdiff"), *limits, "-s", r" \t\n,;:()[]", "0", "1"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    theirs = {int(number) for number in re.findall(r"(?m)^##(\d+) .*<==", report)}
    tolerance = Tolerance(relative, absolute)
    for order in (1, -1):
        sides = (map(str.encode, pair[::order]) for pair in pairs)
        assert {
            n for n, (a, b) in enumerate(sides, 1) if not lines_agree(a, b, tolerance)
        } == theirs
    assert 300 < len(theirs) < 1200
