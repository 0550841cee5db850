"""The route between a question's two names, and what a model learns from its marks."""

import random
from itertools import filterfalse, pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import relnet
from relnet.networks.recurrent.growing import merge_specs
from relnet.networks.recurrent.lexicon import choose_features, choose_words
from relnet.networks.recurrent.routes import Mark, Routes
from relnet.networks.recurrent.selection.selector import Selector
from relnet.networks.recurrent.spec import RecurrentSpec, Sizes
from relnet.text.cases import Case
from relnet.text.names import Names
from relnet.text.stemmer import Stemmer
from relnet.text.tokeniser import Tokeniser
from tests.helpers.support import make_query

ROUTES = Routes(frozenset(["is", "above", "below", "and"]))
NAMES = [first + second for first in ("ka", "lo", "mi", "nu") for second in ("b", "d", "g", "t")]


def excerpt(story, question):
    return Selector(window=40).select(make_query(story, question))


def route(story, question):
    return [hop.sentence for hop in ROUTES.find(excerpt(story, question).texts, Stemmer())]


def tower(shuffler, hops, branches=0):
    """A record about the two ends of a chain. Each branch leads from the chain to nowhere."""
    names = shuffler.sample(NAMES, hops + 1 + branches)
    chain, is_up = names[: hops + 1], shuffler.random() < 0.5
    pairs = list(pairwise(chain if is_up else chain[::-1]))
    pairs += [shuffler.sample([shuffler.choice(chain), leaf], 2) for leaf in names[hops + 1 :]]
    story = [shuffler.choice([f"{a} is above {b}", f"{b} is below {a}"]) for a, b in pairs]
    shuffler.shuffle(story)
    question, answer = f"Is {chain[0]} above {chain[-1]}?", "yes" if is_up else "no"
    return {"context": story, "question": question, "answer": answer}


def features_of(records):
    excerpts = [excerpt(record["context"], record["question"]) for record in records]
    names = Names([Case(one.sentences, one.query.question) for one in excerpts])
    return choose_features(excerpts, filterfalse(names.is_subject, choose_words(excerpts)[0]))


def test_marks_give_the_direction_and_leave_other_sentences_alone():
    story = ["Cy Lee is below INC-7", "Di is above INC-7", "Ada is above INC-7 and 12"]
    texts = excerpt(story, "Is Ada above Cy Lee?").texts

    last, branch, first, question = ROUTES.mark(texts, Stemmer())

    assert first.marks == (Mark.FROM, Mark.ON, Mark.ON, Mark.TO, Mark.ON, Mark.ON)
    assert last.marks == (Mark.TO, Mark.TO, Mark.ON, Mark.ON, Mark.FROM)
    assert (branch, question) == (texts[1], texts[3])


@pytest.mark.parametrize(
    ("story", "question", "expected"),
    [
        pytest.param("a is b. b is c. a is c.", "a is c?", [2], id="the shortest"),
        pytest.param("a is b. a is b. b is c. b is c.", "a is c?", [1, 3], id="the newest"),
        pytest.param("a is b. b is c.", "c is a?", [1, 0], id="backwards"),
        pytest.param("a is b. c is d.", "a is d?", [], id="not linked"),
        pytest.param("a is 12. b is 12.", "a is b?", [], id="a number is no name"),
        pytest.param("a is b.", "a is a?", [], id="one name"),
    ],
)
def test_which_route_is_taken(story, question, expected):
    assert route(story.split(". "), question) == expected


@given(st.randoms(use_true_random=True), st.integers(1, 10), st.integers(0, 5))
def test_a_route_is_the_whole_chain_and_no_branch(shuffler, hops, branches):
    record = tower(shuffler, hops, branches)

    assert len(set(route(record["context"], record["question"]))) == hops


def test_only_data_with_chains_gets_routes_and_its_wording_is_no_name():
    shuffler = random.Random(0)
    chains, single = (features_of([tower(shuffler, hops) for _ in range(99)]) for hops in (3, 1))

    assert (chains.routes.wording, "route" in chains.names) == ({"is", "above", "below"}, True)
    assert (single.routes, "route" in single.names) == (None, False)


def test_a_child_takes_for_wording_what_either_of_its_data_sets_did():
    shuffler = random.Random(0)
    own = features_of([tower(shuffler, 3) for _ in range(99)])
    parent, fresh = (
        RecurrentSpec(Sizes(steps=1), [], [], 1, features=features)
        for features in (msgspec.structs.replace(own, routes=Routes(frozenset(["atop"]))), own)
    )

    merged = merge_specs(parent, fresh, Tokeniser())

    assert merged.features.routes.wording == {"is", "above", "below", "atop"}


@pytest.mark.slow
def test_a_stored_model_follows_longer_chains_than_it_was_trained_on_past_branches(tmp_path):
    shuffler = random.Random(0)
    short = [tower(shuffler, 1 + number % 3) for number in range(400)]
    longer = [tower(shuffler, 7, branches=3) for _ in range(100)]

    relnet.train(short, store=tmp_path, task="towers", epochs=15)

    model = relnet.load(tmp_path, "towers")
    given = [model.ask(record["context"], record["question"]).answer for record in longer]
    assert sum(one == record["answer"] for one, record in zip(given, longer, strict=True)) >= 90
    stored = model.archive.description.spec["features"]["routes"]["wording"]
    assert list(stored) == ["above", "below", "is"]  # In order, so that a run can be repeated.
