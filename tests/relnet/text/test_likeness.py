"""Finding the listed words that are spelt like a story's."""

import pytest

from relnet.text.likeness import WordIndex

LISTED = ["norden", "süden", "zentrum", "teuer", "east", "москва", "keittiö", "a320", "cheap"]


@pytest.mark.parametrize(
    ("word", "listed"),
    [
        ("nördlichen", "norden"),
        ("südteil", "süden"),
        ("stadtzentrums", "zentrum"),
        ("teures", "teuer"),
        ("москве", "москва"),
        ("keittiössä", "keittiö"),
        ("xheap", "cheap"),
    ],
)
def test_an_inflected_misspelt_or_compound_word_is_found_among_many(word, listed):
    others = (f"{a}{b}{c}qq" for a in "abcdnstz" for b in "aeiou" for c in "bcdfghjklmnpqrstvwxz")

    assert WordIndex([*LISTED, *others]).near(word)[0][1] == listed


@pytest.mark.parametrize("word", ["eat", "past", "a321", "the"])
def test_short_words_and_codes_must_be_the_same(word):
    assert WordIndex(LISTED).near(word) == []
