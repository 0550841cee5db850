"""Scores fall where a model cannot be trusted, and a threshold turns them into abstentions."""

import json
import random

import pytest

import relnet
from relnet.confidence.novelty import Novelty
from relnet.confidence.thresholds import by_threshold, least_score
from relnet.data.generator import generate_orders
from relnet.text.cases import Case
from relnet.text.excerpt import Excerpt
from relnet.text.names import Names
from tests import support
from tests.support import RECURRENT_STORE, STORY, json_lines

LOG = ["[09:00] Ada Ito picked up ORD-1001", "[09:10] ORD-2002 was quoted at $4.50"]
HANDOVER = "[09:30] ORD-1001 was handed to Chen Berg"


def records(examples):
    return [
        {"context": e.query.context, "question": e.query.question.text, "answer": e.answer}
        for e in examples
    ]


def is_novel(novelty, excerpt):
    is_new_question = novelty.questions.is_new(excerpt.query.question)
    return (
        is_new_question
        or novelty.lacks_subject(excerpt)
        or novelty.rests_on_new_sentence(excerpt, [])
    )


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    data, folder = generate_orders(train=600, held_out=100), tmp_path_factory.mktemp("store")
    train, valid = records(data.train), records(data.valid)
    relnet.train(train, valid=valid, task="orders", store=folder, epochs=20, target_precision=0.9)
    return folder


@pytest.fixture(scope="module")
def model(store):
    return relnet.load(store, "orders")


@pytest.mark.parametrize("name", ["Chen Berg", "Zoe", "Ana de la Cruz", "Will Price"])
def test_new_names_and_ids_do_not_lower_the_score(model, name):
    story = [*LOG, f"[09:30] ZX-7 was handed to {name}"]
    excerpt = model.answerer.select(model.parser().query(story, "Who has ZX-7?"))

    assert not is_novel(model._calibration.novelty, excerpt)


@pytest.mark.parametrize(
    "question",
    ["Who is carrying ORD-1001?", "What does ORD-1001 weigh?", "ORD-1001?", "Who has ORD-9999?"],
)
def test_new_wording_an_untaught_question_and_a_missing_subject_score_low(model, question):
    assert model.ask([*LOG, HANDOVER], "Who has ORD-1001?").score > 0.9
    assert model.ask([*LOG, HANDOVER], question).score < 0.5


def test_new_wording_lowers_the_score_only_if_the_answer_may_rest_on_it(model):
    def score(line):
        return model.ask([line, *LOG, HANDOVER], "Who has ORD-1001?").score

    assert score("[08:00] ORD-1001 now sits with Dara Novak") <= 0.7
    assert score("[08:00] ORD-3003 now sits with Dara Novak") > 0.9


def test_the_stored_threshold_is_the_default_and_a_request_may_give_its_own(model):
    asked = [*LOG, HANDOVER], "Who is carrying ORD-1001?"

    unsure, forced = model.ask(*asked), model.ask(*asked, min_score=0)

    assert 0.4 < model.min_score < 1
    assert (unsure.abstained, forced.abstained) == (True, False)
    assert unsure.answer == forced.answer != ""
    assert unsure.reply()["abstained"] is True
    assert model.prepare(asked[0]).ask(asked[1], min_score=0) == forced


@pytest.mark.parametrize("value", [-0.1, 1.5, float("nan"), True, "0.5"])
def test_a_threshold_must_be_a_number_from_0_to_1(model, value):
    with pytest.raises(relnet.InputError, match="'min_score' must be a number from 0 to 1"):
        model.ask(LOG, "Who has ORD-1001?", min_score=value)


def test_an_archive_of_the_first_release_abstains_only_when_asked_to():
    old = relnet.load(RECURRENT_STORE, "demo-where")

    assert not old.ask(STORY, "Wo ist Zoe?").abstained
    assert old.ask(STORY, "Wo ist Zoe?", min_score=0.5).abstained


def test_the_least_score_is_the_lowest_that_keeps_the_precision():
    scores, correct = [0.9, 0.8, 0.7, 0.6, 0.6, 0.2], [True, False, True, True, False, False]

    found = [least_score(scores, correct, precision) for precision in (1, 0.65, 0.6, 0.5)]

    assert found == [0.9, 0.7, 0.6, 0.2]
    assert least_score([0.9], [False], 0.5) is None


def test_each_threshold_gives_the_share_answered_and_the_share_of_those_right():
    rows = by_threshold([0.95, 0.9, 0.6, 0.1], [True, False, True, False], default=0.6)

    by_least = {row.min_score: (row.answered, row.precision) for row in rows}

    assert [by_least[least] for least in (0, 0.6, 0.95, 0.99)] == [
        (1, 0.5),
        (0.75, 2 / 3),
        (0.25, 1),
        (0, None),
    ]


def test_a_precision_that_no_score_reaches_gives_a_warning_and_a_model_that_abstains():
    rng, rooms = random.Random(0), ["hall", "den"]
    train = [{"context": "A hall and a den.", "question": "Where?", "answer": r} for r in rooms * 8]

    with pytest.warns(relnet.TrainingWarning) as caught:
        model = relnet.train(train, valid=rng.sample(train, 16), epochs=1, target_precision=0.9)

    assert any(
        "at no score are its validation answers right 90.0%" in str(w.message) for w in caught
    )
    assert model.ask("A hall and a den.", "Where?").abstained


def test_the_commands_abstain_and_show_what_each_threshold_gives(store, model, tmp_path):
    questions = ["Who has ORD-1001?", "Who has ORD-9999?"]
    rows = [{"context": [*LOG, HANDOVER], "question": q, "answer": "Chen Berg"} for q in questions]
    (file := tmp_path / "orders.jsonl").write_text("\n".join(map(json.dumps, rows)))
    given = ("--store", store, "--task", "orders", "--data", file)

    sure, unsure = support.relnet("predict", *given, "--min-score", 0.5).stdout.splitlines()
    (row,) = json_lines(support.relnet("evaluate", *given, "--json"))

    assert (sure, unsure.split(":")[0]) == ("Chen Berg", "abstained")
    assert {"min_score": 0.5, "answered": 0.5, "precision": 1} in row["thresholds"]
    assert model.min_score in [one["min_score"] for one in row["thresholds"]]


def test_a_new_name_that_ends_in_a_common_noun_is_no_new_wording():
    def excerpt(place):
        return Excerpt(support.make_query([f"Ada drove to the {place}."], "Where is Ada?"), [0])

    places = ["Leeds depot", "Lyon hub"] * 20
    seen = list(map(excerpt, places))
    cases = [
        Case.of(one.sentences, one.query, [place]) for one, place in zip(seen, places, strict=True)
    ]
    novelty = Novelty.learn(seen, Names(cases), seen)

    assert not is_novel(novelty, excerpt("Porto warehouse"))
    assert is_novel(novelty, excerpt("Lyon hub at 10:25"))
