"""The default model from text to text, on made-up stories."""

import random

import pytest
import torch

from relnet.answering.catalogue import fit
from relnet.answering.predictor import Predictor
from relnet.data.examples import Dataset, Example
from relnet.data.generator import generate
from relnet.networks.fitting import Fitting
from relnet.networks.hardware import Hardware
from relnet.networks.recurrent.compiled.library import SWITCH
from relnet.networks.recurrent.tokens import Tokens
from relnet.registry.archive import Archive
from relnet.registry.store import open_store
from relnet.release.packing import make_archive
from relnet.text.query import MAX_WORDS
from tests.helpers.support import (
    FORMAT_1_STORE,
    RECURRENT_STORE,
    STORY,
    Server,
    configured,
    make_query,
)

CPU = Hardware(torch.device("cpu"), torch.float32)
GOODS = ["rope", "lamp", "map", "key", "coat", "tea pot", "oil can", "saw"]


def ask(predictor, context, question, **options):
    (prediction,) = predictor.predict([make_query(context, question)], **options)
    return prediction


@pytest.fixture(scope="module")
def where():
    return Predictor(open_store(str(RECURRENT_STORE)).load("demo-where"))


@pytest.fixture(scope="module")
def bags():
    """Lists in a random order. No one in training has both the rope and the lamp."""
    rng, examples = random.Random(0), []
    while len(examples) < 2_200:
        owners = {good: rng.choice(["Ada", "Chen"]) for good in rng.sample(GOODS, 3)}
        story = tuple(f"{owner} took the {good} today." for good, owner in owners.items())
        asked = rng.choice(list(owners.values()))
        held = [good for good, owner in owners.items() if owner == asked]
        if not {"rope", "lamp"} <= set(held):
            answer = tuple(rng.sample(held, len(held)))
            examples.append(Example(make_query(story, f"What has {asked}?"), answer))
    dataset = Dataset(
        source="test", train=examples[200:], valid=examples[:200], unordered_answers=True
    )
    config = configured(epochs=8)
    archive = make_archive("bags", fit(dataset, config, Fitting(CPU)), dataset, config, CPU)
    return Archive.unpack(archive.pack())


@pytest.mark.parametrize(
    "place", ["Planetarium", "Großmarkt", "Saint-Malo", "night-market", "रसोई", "B12"]
)
def test_unseen_people_are_told_apart_and_an_unseen_answer_keeps_its_spelling(where, place):
    story = f"O'Hara walked to the {place}. Zoë drove to the quay. Noor cycled to the market."

    assert ask(where, story, "Where is o'hara?").items == (place,)
    assert ask(where, story, "Where is ZOË?").items == ("quay",)


def test_where_training_had_only_single_words_so_have_the_runners_up(where):
    ranked = ask(where, STORY, "Where is Ada?", top_k=10).ranked

    assert [len(items) for items, _ in ranked] == [1] * 10
    assert {("market",), ("harbour",)} <= {items for items, _ in ranked}


def test_a_list_never_seen_in_training_is_built_item_by_item(bags):
    story = "Ada took the rope today. Chen took the Tea Pot today. Ada took the lamp today."

    ada, chen = (ask(Predictor(bags), story, f"What has {name}?") for name in ("Ada", "Chen"))

    assert sorted(ada.items) == ["lamp", "rope"]
    assert chen.items == ("Tea Pot",)


def test_the_orders_of_a_set_are_one_answer_with_one_score(bags):
    story = "Ada took the map today. Ada took the key today. Ada took the saw today."

    ranked = ask(Predictor(bags), story, "What has Ada?", top_k=5).ranked

    assert sorted(ranked[0][0]) == ["key", "map", "saw"]
    assert ranked[0][1] > 0.9
    assert len({tuple(sorted(items)) for items, _ in ranked}) == len(ranked) > 1


def test_a_new_archive_is_calibrated_and_its_card_says_what_the_model_can_do(bags):
    card = bags.model_card

    assert bags.description.calibration["common_words"] == ["has", "the", "today", "took", "what"]
    assert "up to 40 sentences" in card
    assert "is calibrated" in card


def test_an_answer_depends_neither_on_its_batch_nor_on_what_else_is_asked_for(where):
    queries = [example.query for example in generate("demo-where", train=12, held_out=0).train]
    queries.append(make_query([STORY] * 50, "Where is Zoe?"))

    batch = where.predict(queries, top_k=10**30, explain=True)

    for query, together in zip(queries, batch, strict=True):
        (alone,) = where.predict([query], explain=True)
        scores = [score for _, score in together.ranked]
        assert together.items == alone.items
        assert scores[0] == pytest.approx(alone.ranked[0][1], abs=1e-4)
        assert together.evidence[0].weight == pytest.approx(alone.evidence[0].weight, abs=1e-3)
        assert scores == sorted(scores, reverse=True)
        assert sum(scores) <= 1 + 1e-9


def test_evidence_counts_sentences_as_the_user_gave_them(where):
    filler = ["Chen walked to the museum."]
    story = [*filler * 45, "", "Ada drove to the station.", "...", *filler * 2]

    prediction = ask(where, story, "Where is Ada?", explain=True)

    assert prediction.truncated
    assert prediction.evidence[0].index == 46
    assert all(story[evidence.index] == evidence.sentence for evidence in prediction.evidence)
    weights = [evidence.weight for evidence in prediction.evidence]
    assert weights == sorted(weights, reverse=True)
    assert 0.5 < sum(weights) <= 1


@pytest.mark.parametrize("store", [FORMAT_1_STORE, RECURRENT_STORE], ids=lambda path: path.name)
def test_a_question_in_unknown_words_scores_below_a_half(store):
    predictor = Predictor(open_store(str(store)).load("demo-where"))

    assert ask(predictor, STORY, "Where is Ada?").ranked[0][1] > 0.9
    assert ask(predictor, STORY, "Xyzzy plugh?").ranked[0][1] < 0.5


@pytest.mark.parametrize("question", ["Where is Chen?", "Where is Zoe?", "Where is the violin?"])
def test_a_question_about_someone_who_is_not_in_the_story_scores_below_a_half(where, question):
    story = "Ada walked to the market. Noor is in the park."

    assert ask(where, story, question).ranked[0][1] < 0.5


def test_torch_answers_the_largest_stories_one_at_a_time(where, monkeypatch):
    monkeypatch.setenv(SWITCH, "0")
    of, sizes = Tokens.matches, []

    def counting(tokens, wanted):
        sizes.append((len(tokens.lengths_BN), len((matches := of(tokens, wanted)).pair_P)))
        return matches

    monkeypatch.setattr(Tokens, "matches", counting)
    distinct, repeated = " ".join(f"w{n}" for n in range(MAX_WORDS)), "w " * MAX_WORDS
    largest = [make_query([text] * 40, text) for text in (distinct, repeated)]

    Predictor(where.archive).predict([*largest, *[make_query("Ada left.", "Who?")] * 5])

    # The first would have 41 * 40 * MAX_WORDS matches, which is past their limit.
    assert sizes == [(1, 0), (1, 41 * 40), (5, 0)]


@pytest.mark.slow
def test_a_real_server_explains_an_answer_about_unseen_names(tmp_path):
    body = {"context": f"Noor drove to the Quay. {STORY}", "question": "Where is Noor?"}

    with Server(RECURRENT_STORE, tmp_path / "log") as server:
        server.wait_until_ready()
        (_, plain), (status, reply) = server.ask(body), server.ask(body | {"explain": True})

    first = reply.pop("evidence")[0]
    assert (status, reply["answer"], reply["unknown_words"]) == (200, "Quay", ["noor", "quay"])
    assert first == {"index": 0, "sentence": "Noor drove to the Quay.", "weight": first["weight"]}
    assert reply == plain
