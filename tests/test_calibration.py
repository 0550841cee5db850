import dataclasses

import pytest
import torch

from relnet.answering.predictor import Predictor
from relnet.confidence.calibration import Calibration, fit_temperature
from relnet.data.generator import generate
from relnet.models.interface import Candidates
from relnet.models.networks import words_read
from relnet.store import open_store
from relnet.text.excerpt import Excerpt
from relnet.text.vocabulary import Vocabulary
from tests.support import RECURRENT_STORE, make_query


def scores(logits, correct):
    calibration = Calibration(temperature=fit_temperature(logits, correct))
    return [calibration.probabilities(row)[0] for row in logits]


@pytest.mark.parametrize("sharpening", [0.7, 1, 3])
def test_the_temperature_undoes_too_much_or_too_little_confidence(sharpening):
    generator = torch.Generator().manual_seed(0)
    true = (2 * torch.randn(5_000, 4, generator=generator)).sort(descending=True).values
    correct = torch.rand(5_000, generator=generator) < true.softmax(dim=1)[:, 0]

    temperature = fit_temperature((true * sharpening).tolist(), correct.tolist())

    assert temperature == pytest.approx(sharpening, rel=0.1)


@pytest.mark.parametrize("margin", [4.0, 8.0, 16.0])
def test_a_hundred_right_answers_give_high_scores_but_no_certainty(margin):
    fitted = scores([[margin, 0.0]] * 100, [True] * 100)

    assert 0.98 < min(fitted) <= max(fitted) < 0.999


def test_a_toss_up_stays_one_after_a_flawless_validation():
    temperature = fit_temperature([[1.0, 0.0]] * 100, [True] * 100)

    assert Calibration(temperature=temperature).probabilities([0.2, 0.0])[0] < 0.6


def test_a_sure_mistake_does_not_break_the_fit():
    fitted = scores([[0.0, -torch.inf]] + [[9.0, 0.0]] * 99, [False] + [True] * 99)

    assert min(fitted) > 0.98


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

    trust = Calibration(questions_quote_story=quotes).factor(None, excerpt, words, given)

    assert trust == 1 if trusted else trust < 0.5


def test_even_at_the_highest_temperature_a_score_does_not_depend_on_its_batch():
    archive = open_store(str(RECURRENT_STORE)).load("demo-where")
    calibration = archive.description.calibration | {"temperature": 4}
    description = dataclasses.replace(archive.description, calibration=calibration)
    predictor = Predictor(dataclasses.replace(archive, description=description))
    queries = [e.query for e in generate("demo-where", train=100, held_out=0, seed=1).train]

    alone = [predictor.predict([query])[0].score for query in queries]

    assert [one.score for one in predictor.predict(queries)] == pytest.approx(alone, abs=1e-6)
