"""Learning which openings stand for the previous subject, and reading a story with them."""

import dataclasses
import random

import pytest

import relnet
from relnet.answering.catalogue import untrained
from relnet.data.examples import Dataset, Example
from relnet.networks.recurrent.selection.learning import learn_selector
from relnet.networks.recurrent.selection.pronouns import Pronouns
from relnet.text.tokeniser import Tokeniser
from tests.helpers.support import configured, make_query
from tests.helpers.support import relnet as command

PEOPLE, PLACES = ["Ada", "Bo", "Cy", "Di", "Ed"], ["Bern", "Graz", "Kiel", "Linz", "Ulm", "Wien"]
PRONOUNS = Pronouns(frozenset([("danach", "sie")]), frozenset(["ging", "nahm"]))


def journeys(opening="Danach sie", refers_back=True, count=300):
    """Only `ging` ever follows the opening, and only questions about places depend on it."""
    shuffler, records = random.Random(0), []
    for _ in range(count):
        (one, two, three, taker), places = shuffler.sample(PEOPLE, 4), shuffler.sample(PLACES, 3)
        subject = shuffler.choice([one, f"{one} und {two}"])
        pair = [f"{subject} ging nach {places[0]}", f"{opening} ging nach {places[1]}"]
        parts = [pair, [f"{three} ging nach {places[2]}"], [f"{taker} nahm Geld"]]
        shuffler.shuffle(parts)
        question, answer = shuffler.choice(
            [
                (f"Wo ist {one}?", places[refers_back]),
                (f"Wo ist {three}?", places[2]),
                ("Wer nahm Geld?", taker),
            ]
        )
        story = [sentence for part in parts for sentence in part]
        records.append({"context": story, "question": question, "answer": answer})
    return records


def test_a_sentence_that_is_given_a_role_stays_what_it_was():
    tokeniser, text = Tokeniser(), "Cy ging nach Ulm. Danach sie nahm Geld"
    story = [tokeniser.lazily(text, 0, 17), tokeniser.lazily(text, 18, len(text))]

    first, second = (one.with_role(3) for one in PRONOUNS.resolve(story, [0, 1]))

    assert (first.words, first.role) == (("cy", "ging", "nach", "ulm"), 3)
    assert (second.text, second.origin(0), second.role) == ("Cy nahm Geld", (1, 0), 3)


def dataset(records):
    examples = [Example(make_query(r["context"], r["question"]), (r["answer"],)) for r in records]
    return Dataset(train=examples, valid=examples[:10], source="journeys")


def learnt(records):
    return learn_selector([(e.query, e.answer) for e in dataset(records).train], 40)[0].pronouns


def test_an_opening_is_learnt_only_if_answers_show_that_it_refers_back():
    found = learnt(journeys())

    assert (found.openings, found.verbs) == (PRONOUNS.openings, PRONOUNS.verbs)
    assert found.cues == {"danach", "sie"}
    assert not learnt(journeys("Jemand anders", refers_back=False)).openings


@pytest.mark.parametrize(
    ("story", "indices", "last"),
    [
        (["Ada ging fort", "Danach sie nahm $5"], [0, 1], "Ada nahm $5"),
        (["Ada Lee und Bo nahm es", "Danach, sie ging"], [0, 1], "Ada Lee und Bo ging"),
        (["Ada ging", "Danach sie ging", "Danach sie nahm es"], [0, 1, 2], "Ada nahm es"),
        (["Ada ging", "Bo ging", "Danach sie ging"], [0, 2], "Danach sie ging"),
        (["Es regnet", "Danach sie ging"], [0, 1], "Danach sie ging"),
        (["Danach sie ging", "Danach sie nahm es"], [0, 1], "Danach sie nahm es"),
        (["Ada ging", "Danach Bo ging"], [0, 1], "Danach Bo ging"),
    ],
)
def test_a_sentence_borrows_only_the_subject_right_before_it(story, indices, last):
    *_, read = PRONOUNS.resolve(make_query(story, "Wo?").story, indices)

    assert dataclasses.astuple(read)[:4] == dataclasses.astuple(Tokeniser().tokenise(last))[:4]


def test_a_child_keeps_its_parents_pronouns():
    parent, fresh = (
        untrained(dataset(journeys(opening)), configured()) for opening in ("Danach sie", "Dann er")
    )

    assert fresh.inherit(parent).selector.pronouns.openings == {("danach", "sie"), ("dann", "er")}


@pytest.mark.slow
def test_a_stored_model_follows_a_pronoun_with_another_verb_and_shows_the_story_as_it_is(tmp_path):
    relnet.train(journeys(), store=tmp_path, task="wege", epochs=15)
    model, story = relnet.load(tmp_path, "wege"), ["Cy ging nach Ulm", "Danach sie ging nach Graz"]
    story += ["Danach sie nahm Geld", "Bo ging nach Kiel"]
    others = [f"Ed ging nach {PLACES[number % 6]}" for number in range(100)]

    taker = model.ask(story, "Wer nahm Geld?", explain=True)
    place = model.ask([*story[:2], *others], "Wo ist Cy?")
    asked = ["--context", ". ".join(story), "--question", "Wer nahm Geld?", "--explain"]
    shown = command("predict", "--store", tmp_path, "--task", "wege", *asked).stdout

    assert (taker.answer, taker.spans[0].index, taker.unknown_words) == ("Cy", 0, [])
    assert taker.evidence[0].sentence == "Danach sie nahm Geld"
    assert (place.answer, place.spans[0].index, place.spans[0].start) == ("Graz", 1, 21)
    assert "%  Danach sie nahm Geld" in shown
