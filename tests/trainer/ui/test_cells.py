"""How the text in an answer's box is read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relnet.data.records import RecordParser
from trainer.ui.cells import as_cell, read_cell


def read(text):
    return RecordParser().answer(read_cell(text))


@pytest.mark.parametrize("text", ["192.0.2.1,192.0.2.2", "12,14", "a,b", "10,100,7", "1.5,250"])
def test_a_comma_separates_items(text):
    assert read(text) == tuple(text.split(","))


@pytest.mark.parametrize("text", ["1,000", "$12,249.50", "17:12:45,757", "Okafor, Ada"])
def test_a_comma_within_a_number_or_before_a_space_does_not(text):
    assert read(text) == (text,)


@given(st.lists(st.from_regex(r"[a1][a10,.]{0,6}[a1]", fullmatch=True), max_size=3))
def test_an_answer_that_is_shown_is_read_back_unchanged(items):
    assert read(as_cell(tuple(items))) == tuple(items)
