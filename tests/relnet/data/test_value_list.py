"""Offering a list's values to whoever labels."""

from itertools import product

from relnet.data.records import RecordParser
from relnet.data.value_list import ValueList

PARSER = RecordParser()
NUMBERED = [f"Hotel {name} {n}" for name, n in product(["Roma", "Oslo"], range(500))]
VALUES = ValueList(
    [*NUMBERED, "Eastgate Tools Ltd", "Forlì", "Italiano", "C", "C."], PARSER.tokeniser
)


def mentioned(text, count=3):
    return VALUES.mentioned(PARSER.story(text), count)


def test_a_story_mentions_a_value_in_another_form_or_in_part():
    assert set(mentioned("Una cena italiana a Forli.")) == {"Italiano", "Forlì"}
    assert mentioned("The invoice is from Eastgate.") == ["Eastgate Tools Ltd"]
    assert mentioned("We stayed at hotel oslo 417.", 1) == ["Hotel Oslo 417"]


def test_a_word_that_many_values_have_mentions_none():
    assert mentioned("Any hotel will do.") == []


def test_a_search_finds_starts_first_and_then_misspellings():
    assert VALUES.search("to", 2) == ["Eastgate Tools Ltd"]
    assert VALUES.search("IT", 2) == ["Italiano"]
    assert VALUES.search("o", 1) == ["Forlì"]
    assert VALUES.search("itlaiano", 2) == ["Italiano"]


def test_spelling_keeps_what_is_outside_the_list_and_values_that_look_alike():
    answer = "ITALIANO", "italiano", "C.", "Lima"

    assert VALUES.spell(answer) == ("Italiano", "C.", "Lima")
    assert VALUES.outside(answer) == ["Lima"]
