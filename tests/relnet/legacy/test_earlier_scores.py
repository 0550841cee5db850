"""The scores of archives that have no learnt judge."""

import dataclasses

import pytest

from relnet.answerer import Candidates
from relnet.answering.predictor import Predictor
from relnet.data.generator import generate
from relnet.legacy.scores import Calibration
from relnet.networks.answerers import words_read
from relnet.registry.store import open_store
from relnet.text.excerpt import Excerpt
from relnet.text.vocabulary import Vocabulary
from tests.helpers.support import RECURRENT_STORE, make_query


@pytest.mark.parametrize(
    ("quotes", "question", "trusted"),
    [
        (True, ["where", "zoe"], True),
        (True, ["where", "ada"], False),
        (False, ["where", "ada"], True),
        (False, ["wo", "zoe"], False),
    ],
)
def test_a_question_needs_a_known_word_and_if_all_others_did_one_of_the_storys(
    quotes, question, trusted
):
    excerpt = Excerpt(make_query("zoe", " ".join(question)), [0])
    words, given = words_read(Vocabulary(["where", "ada"]), excerpt), Candidates([()], [0], [])

    scored = Calibration(questions_quote_story=quotes).score(None, excerpt, words, given)

    assert scored == (([1], []) if trusted else ([0.25], ["unrelated_question"]))


def test_even_at_the_highest_temperature_a_score_does_not_depend_on_its_batch():
    archive = open_store(str(RECURRENT_STORE)).load("demo-where")
    calibration = archive.description.calibration | {"temperature": 4}
    description = dataclasses.replace(archive.description, calibration=calibration)
    predictor = Predictor(dataclasses.replace(archive, description=description))
    queries = [e.query for e in generate("demo-where", train=100, held_out=0, seed=1).train]

    alone = [predictor.predict([query])[0].score for query in queries]

    assert [one.score for one in predictor.predict(queries)] == pytest.approx(alone, abs=1e-6)
