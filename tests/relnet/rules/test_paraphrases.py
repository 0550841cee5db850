"""With an encoder, a question in other words is answered, and a near miss is not."""

import pytest

from relnet.networks.encoder.hub import fetch_encoder
from relnet.networks.encoder.pretrained import Encoder
from relnet.rules.routing import Fit, Router
from relnet.text.courtesies import without_courtesies
from tests.helpers.rules import examples, rule_text, written

QUESTIONS = {
    "count": "How many blocks were received from {node}?",
    "least": "What is the size of the smallest block received?",
    "served": "Which blocks did {node} serve?",
}
(STORY,) = examples([{"context": "corrupt block deleted", "question": "?x"}], labelled=False)


@pytest.fixture(scope="module")
def route():
    texts = (
        rule_text("has(text, $node)" if "{" in question else "true", question=question, name=name)
        for name, question in QUESTIONS.items()
    )
    rules = written("".join(texts))
    encoder = Encoder(fetch_encoder("sentence-transformers/all-MiniLM-L6-v2")[1], "cpu")
    return lambda text: Router(rules, encoder).route(text, STORY.query.story, lambda *_: True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "rule"),
    [
        ("How many blocks came in from 10.0.0.1?", "count"),
        ("What blocks has 10.0.0.1 handed out?", "served"),
        ("How big was the tiniest block that came in?", "least"),
        ("What is the size of the largest block received?", None),
        ("How many blocks were not received from 10.0.0.1?", None),
        ("How many corrupt blocks came in from 10.0.0.1?", None),
        ("Who is on call?", None),
    ],
)
def test_only_a_paraphrase_is_taken_for_a_taught_question(route, question, rule):
    own = route(question)

    assert (own.rule.name if own and own.fit == Fit.REWORDED else None) == rule


@pytest.mark.parametrize(
    ("question", "left"),
    [
        ("Hi, can you tell me who has X? Thanks!", "who has X?"),
        ("History of X, please", "History of X?"),
        ("Who said hello to X?", "Who said hello to X?"),
        ("Thanks", "Thanks"),
    ],
)
def test_only_whole_courtesies_at_the_ends_are_left_out(question, left):
    assert without_courtesies(question) == left
