"""Scores fall where a model cannot be trusted, and a threshold turns them into abstentions."""

import json
import math
import random
import re
import shutil

import pytest

import relnet
from relnet.answering.scores.drift import Usual
from relnet.answering.scores.judge import PRIORS
from relnet.answering.scores.learning import Outcome, fit_weights
from relnet.answering.scores.novelty import Novelty
from relnet.answering.scores.thresholds import by_threshold, least_score, times_too_few
from relnet.data.generator import generate_orders
from relnet.release.scores import Scores
from relnet.text.cases import Case
from relnet.text.excerpt import Excerpt
from relnet.text.names import Names
from tests.helpers import support
from tests.helpers.records import HANDOVER, LOG, records
from tests.helpers.support import RECURRENT_STORE, STORY, json_lines


def is_novel(novelty, excerpt):
    is_new_question = novelty.questions.is_new(excerpt.query.question)
    return (
        is_new_question or novelty.lacks_subject(excerpt) or any(novelty.new_sentences(excerpt, []))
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

    assert not is_novel(model._judge.novelty, excerpt)


@pytest.mark.parametrize(
    ("question", "doubt"),
    [
        ("Who is carrying ORD-1001?", "untaught_question"),
        ("What does ORD-1001 weigh?", "untaught_question"),
        ("Who has ORD-1001 been billed to?", "untaught_question"),
        ("ORD-1001?", "untaught_question"),
        ("Who has ORD-9999?", "missing_subject"),
        ("Please, who has ORD-9999?", "missing_subject"),
    ],
)
def test_an_untaught_question_and_a_missing_subject_score_low_and_say_so(model, question, doubt):
    sure, given = (model.ask([*LOG, HANDOVER], one) for one in ("Who has ORD-1001?", question))

    assert (sure.score > 0.9, sure.doubts) == (True, [])
    assert given.score < 0.5
    assert given.reply()["doubts"][0] == doubt


def test_no_threshold_lets_an_untaught_question_through(model):
    given = model.ask([*LOG, HANDOVER], "What does ORD-1001 weigh?", min_score=1e-9)

    assert given.score > 1e-9
    assert given.abstained


@pytest.mark.parametrize(
    "form", ["Please, {}?", "{}, please?", "Can you tell me {}?", "Hi! {}? Thanks a lot."]
)
def test_polite_words_around_a_known_wording_change_neither_answer_nor_sureness(model, form):
    question = form.format("who has ORD-1001")

    given = model.ask([*LOG, HANDOVER], question)

    assert (given.answer, given.score > 0.9, given.doubts) == ("Chen Berg", True, [])
    assert model.prepare([*LOG, HANDOVER]).ask(question) == given


@pytest.mark.parametrize(
    "question",
    [
        "Who has ORD-1001 tomorrow?",
        "Last week, who has ORD-1001?",
        "Who lost ORD-1001?",
        "Who has Chen Berg?",
    ],
)
def test_the_network_declines_a_near_miss_and_says_what_it_knows(model, question):
    reply = model.ask([*LOG, HANDOVER], question).reply()

    assert (reply["abstained"], reply["answer"], reply["items"], reply["spans"]) == (
        True,
        "",
        [],
        [],
    )
    assert "Who has <id>?" in reply["taught"]
    assert reply["top_k"][0]["answer"]


def test_evaluate_counts_a_declined_question_apart_and_the_gate_as_a_mistake(model):
    questions = ["Who has ORD-1001?", "Right now, who has ORD-1001?"]
    rows = [{"context": [*LOG, HANDOVER], "question": q, "answer": "Chen Berg"} for q in questions]

    card = relnet.evaluate(model, rows)

    assert (card.accuracy, len(card.declined), card.wrong) == (0.5, 1, [])
    assert (card.mistakes, sum(one.mistakes for one in card.groups())) == (card.declined, 0)
    assert card.declined[0].prediction.at(0).answer == "Chen Berg"
    examples = [one.example for one in card.outcomes]
    assert Scores.measure(model.answerer, examples, model.metric).overall == 0.5


def test_ranked_scores_fall_and_add_up_to_at_most_one(model):
    for question in ("Who has ORD-1001?", "Who has ORD-9999?", "What does ORD-1001 weigh?"):
        scores = [score for _, score in model.ask([*LOG, HANDOVER], question, top_k=5).ranked]

        assert scores == sorted(scores, reverse=True)
        assert sum(scores) <= 1


def test_an_answer_of_a_type_that_the_wording_never_had_is_doubted(model):
    answerer = model.answerer
    excerpt = answerer.excerpt(model.parser().query([*LOG, HANDOVER], "Who has ORD-1001?"))
    (given,) = answerer.answer([excerpt], 1, unordered=False)

    odd = model._prediction(excerpt, given._replace(answers=[("$4.50",)]))

    assert (odd.score < 0.5, odd.doubts) == (True, ["unusual_answer"])


def test_the_weights_follow_the_data_and_keep_their_priors_where_it_says_nothing():
    chance, margins = random.Random(0), [n / 400 for n in range(4_000)]
    outcomes = [
        Outcome({"network": 1, "margin": m}, chance.random() < 1 / (1 + math.exp(2 - 0.8 * m)))
        for m in margins
    ]

    weights = fit_weights(outcomes)

    assert (weights["network"], weights["margin"]) == pytest.approx((-2, 0.8), rel=0.2)
    assert weights["missing_subject"] == PRIORS["missing_subject"][0]


def test_drift_counts_only_more_unknown_words_than_validation_had():
    usual = Usual.learn([(n % 4, False, 0.4 if n < 10 else 0.99) for n in range(100)])

    assert usual.shares == {"unknown_words": 0, "truncated": 0, "low_score": 0.1, "unsure": 0.1}
    assert (usual.signals(3, False, 0.95), usual.signals(4, False, 0.8)) == (
        [],
        ["unknown_words", "unsure"],
    )


def test_new_wording_lowers_the_score_only_if_the_answer_may_rest_on_it(model):
    def score(line):
        return model.ask([line, *LOG, HANDOVER], "Who has ORD-1001?").score

    assert score("[08:00] ORD-1001 now sits with Dara Novak") < 0.85
    assert score("[08:00] ORD-3003 now sits with Dara Novak") > 0.9


def test_the_stored_threshold_is_the_default_and_a_request_may_give_its_own(model):
    asked = [*LOG, HANDOVER], "Who is carrying ORD-1001?"

    unsure, forced = model.ask(*asked), model.ask(*asked, min_score=0)

    assert 0.4 < model.min_score < 1
    assert (unsure.abstained, forced.abstained) == (True, False)
    assert (unsure.answer, forced.answer) == ("", ",".join(unsure.ranked[0][0]))
    low = model.ask(asked[0], "Who has ORD-9999?")
    assert (low.abstained, low.items) == (True, low.ranked[0][0])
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


def test_the_least_score_needs_enough_answers_to_prove_the_precision():
    def least(right, wrong):
        return least_score([0.9] * right + [0.7] * wrong, [True] * right + [False] * wrong, 0.95)

    assert [least(51, 0), least(52, 0), least(100, 1), least(100, 2)] == [None, 0.9, 0.7, 0.9]
    assert least_score([0.45] * 500, [True] * 500, 0.6) is None
    assert 13 * times_too_few([0.9] * 13, [True] * 13, 0.95) == pytest.approx(51.4, abs=0.1)
    assert times_too_few([0.9] * 10, [True, False] * 5, 0.95) is None


def test_a_threshold_keeps_its_promise_on_new_answers():
    chance, kept = random.Random(0), []
    for _ in range(200):
        scores = [chance.uniform(0.5, 1) for _ in range(400)]
        least = least_score(scores, [chance.random() < score for score in scores], 0.9)
        kept += [(least + 1) / 2 >= 0.9] if least else []

    assert len(kept) > 100
    assert sum(kept) >= 0.9 * len(kept)


@pytest.mark.slow
def test_a_tiny_validation_is_shown_warned_of_and_cannot_pass_the_gate(store, tmp_path):
    data, copy = generate_orders(train=30, held_out=2), shutil.copytree(store, tmp_path / "store")
    (folder := tmp_path / "orders").mkdir()
    for name, examples in (("train", data.train), ("valid", data.valid)):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records(examples))))

    done = support.relnet("train", "--data", folder, "--store", copy, "--epochs", 1, status=3)

    assert re.search(r"% of 2 \(\d+\.\d% to \d+\.\d%\)", done.stdout)
    assert "says little" in done.stderr
    assert "About 28 more validation labels" in done.stderr
    assert "is too small to show" in done.stderr


def test_two_right_answers_do_not_meet_a_least_accuracy_and_thirty_do():
    assert "100.0% of 2 (34.2% to 100.0%)" in Scores(1, {}).unproven(0.9, 2)
    assert Scores(1, {}).unproven(0.3, 2) is Scores(1, {}).unproven(0.9, 30) is None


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

    assert any("16 validation answers show a precision of 90.0%" in str(w.message) for w in caught)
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
