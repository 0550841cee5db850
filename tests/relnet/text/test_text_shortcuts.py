"""The quick ways through plain text, against the general ones."""

import re
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from relnet.legacy import version2
from relnet.text import sentences, times, words

PIECES = ["Ada", "left", "kitchen", "Prof", "approx", "Messrs", "B", "a", "7", " ", " ", "\n"]
texts = st.lists(st.sampled_from([*PIECES, *".,.!?)\"'-", ". "]), max_size=14).map("".join)


@settings(max_examples=500)
@given(st.from_regex(r"[AaCb ,]*[.?!]?", fullmatch=True) | texts)
def test_plain_words_are_the_tokens_of_the_general_pattern(text):
    quick = version2.word_spans(text)

    with patch.object(version2, "_PLAIN", re.compile("(?!)")):
        assert version2.word_spans(text) == quick


@settings(max_examples=500)
@given(texts, st.sampled_from(["", "é", "\u201d", "\u2026", "。"]), texts)
def test_latin_script_has_the_stops_of_the_general_search(first, other, last):
    text = first + other + last

    assert list(sentences._stops(text)) == [stop.span() for stop in sentences._STOP.finditer(text)]


@settings(max_examples=500)
@given(texts)
def test_a_long_last_word_ends_a_sentence_as_the_general_rules_say(text):
    quick = version2.sentence_spans(text)

    with patch.object(sentences, "_is_plain_end", lambda *_: False):
        assert version2.sentence_spans(text) == quick


@settings(max_examples=500)
@given(st.from_regex(words._PLAIN, fullmatch=True))
def test_a_plain_chunk_has_the_token_of_the_general_pattern(chunk):
    assert words.chunk_spans(chunk) == words._any_spans(chunk)


@settings(max_examples=300)
@given(st.from_regex(times._ISO, fullmatch=True) | st.datetimes().map("{} ".format))
def test_an_iso_time_is_what_the_general_parser_makes_of_it(text):
    quick = times._parse.__wrapped__(text, False, True)

    with patch.object(times, "_ISO", re.compile("(?!)")):
        assert times._parse.__wrapped__(text, False, True) == quick
