"""The one answer to what a name is, which the parts of the learner share."""

import random

import pytest

from relnet.text.cases import Case
from relnet.text.names import Names
from tests.helpers.support import make_query

PEOPLE, THINGS = ["Ada", "Bo", "Cy", "Di"], ["lamp", "kite", "drum"]
ROOMS = ["hall", "den", "yard", "shed", "loft", "barn"]


def names_of(make, case=str):
    rng, cases = random.Random(0), []
    for _ in range(200):
        story, question, answer = make(rng)
        query = make_query(list(map(case, story)), case(question))
        cases.append(Case.of(query.story, query, [case(answer)]))
    return Names(cases)


def carrying(rng):
    (person, other), (first, second, third) = rng.sample(PEOPLE, 2), rng.sample(ROOMS, 3)
    thing = rng.choice(THINGS)
    story = [f"{person} took the {thing}.", f"{person} went to the {first}."]
    story += [f"{other} went to the {third}.", f"{person} went to the {second}."]
    return story, f"Where was the {thing} before the {second}?", first


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_what_fills_a_blank_or_is_copied_is_a_name_in_any_letter_case(case):
    names = names_of(carrying, case)

    assert all(word in names for word in THINGS + ROOMS)
    assert all(map(names.is_wording, ["took", "went", "to", "the", "where", "before"]))


def test_someone_who_only_links_the_question_to_its_answer_is_a_name_too():
    names = names_of(carrying)

    assert all(names.is_proper(person.lower()) for person in PEOPLE)
    assert not names.is_proper("where")


def test_a_subject_is_always_in_the_story_and_need_not_be_a_name():
    def make(rng):
        (person, other), room = rng.sample(PEOPLE, 2), rng.choice(ROOMS)
        story = [f"{person} is in the {room}.", f"{other} sang."]
        asked = rng.choice([f"Is {person} in the {rng.choice(ROOMS)}?", "Who sang?"])
        return story, asked, "maybe"

    names = names_of(make)

    kinds = {word: (word in names, names.is_subject(word)) for word in ("ada", "hall", "sang")}
    assert kinds == {"ada": (True, True), "hall": (True, False), "sang": (False, True)}
