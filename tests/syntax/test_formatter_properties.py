"""The formatter on generated programs, with comments and line breaks between any two tokens."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recipe_build.base.diagnostics import Source
from recipe_build.syntax import tree
from recipe_build.syntax.format import format_source
from recipe_build.syntax.parser import parse
from support.programs import Programs


def shape(node):
    """The tree without places. Not the formatter's own check, which is under test too."""
    if not isinstance(node, tuple):
        return repr(node)
    return type(node).__name__, [shape(part) for part in node[hasattr(node, "span") :]]


def comments(text):
    return re.findall(r"# note \d+", text)


def programs(**style):
    return st.integers(0, 2**32).map(lambda seed: Programs(random.Random(seed), **style).text())


@pytest.mark.slow
@settings(max_examples=200)
@given(st.one_of(programs(), programs(breaks=0.05), programs(breaks=0.3), programs(breaks=1)))
def test_meaning_and_comments_are_kept_and_a_second_run_changes_nothing(text):
    formatted = format_source(Source("x", text))
    assert shape(parse(Source("x", formatted))) == shape(parse(Source("x", text)))
    assert comments(formatted) == comments(text)
    assert format_source(Source("x", formatted)) == formatted


@settings(max_examples=50)
@given(programs(breaks=0.2))
def test_no_stray_white_space_is_left(text):
    formatted = format_source(Source("x", text))
    for node in reversed(list(tree.walk(parse(Source("x", formatted))))):
        if isinstance(node, tree.Literal):
            formatted = f"{formatted[: node.span.start]}0{formatted[node.span.end :]}"
    assert not re.search(r"\t| \n|\n\n\n|\A\s|\n\n\Z|[^\n]\Z", formatted)
    assert all(len(indent) % 2 == 0 for indent in re.findall(r"(?m)^ *", formatted))


@settings(max_examples=50)
@given(st.integers(0, 2**32))
def test_spaces_and_optional_commas_do_not_affect_the_result(seed):
    one, other = (Programs(random.Random(seed), spacing=n).text() for n in (1, 2))
    assert format_source(Source("x", one)) == format_source(Source("x", other))
