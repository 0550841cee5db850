"""No legal request may cost far more than its estimate, or it could get its worker killed."""

import functools
import gc
import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import relnet
from serving import limits
from serving.errors import TooLarge
from serving.worker.scheduler import Job
from tests.helpers.support import (
    ENTRIES_STORE,
    FEATURES_STORE,
    FORMAT_2_STORE,
    RULES_STORE,
    read_request,
)

MODELS = [
    (ENTRIES_STORE, "incidents"),
    (FEATURES_STORE, "org"),
    (FORMAT_2_STORE, "orders"),
    (RULES_STORE, "logs"),
]
PIECES = [*"a7-.,/!<* \n\u00e9\u0301\u6771", "INC-1", "10:25 ", "2026-01-02 ", "Ada "]
# Only a ratio of this thread's own time is tested, and so loosely that any machine passes. With
# characters left out of the estimate, the ratio is in the hundreds.
_TIMES, _SPARE_SECONDS = 20, 0.1

load = functools.cache(relnet.load)
runs = st.tuples(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join),
    st.sampled_from([1, 300, 20_000]),
).map(lambda pair: pair[0] * (1 + pair[1] // len(pair[0])))


@settings(max_examples=40)
@given(st.sampled_from(MODELS), runs, runs, st.integers(1, 30), st.booleans())
@example(MODELS[0], "7" * 900_000, "", 50, False)
@example(MODELS[1], "", "a-1" * 6_000, 50, False)
def test_answering_takes_no_longer_than_estimated(model, in_story, in_question, count, explain):
    story = f"[2026-06-18 11:28] INC-1 was assigned to Tom {in_story} Silva"
    questions = [f"Who owns INC-1 {number}{in_question}?" for number in range(count)]
    body = {"context": story, "questions": questions[: 1 + 60_000 // len(questions[0])]}
    request = read_request(body | {"explain": explain}, load(*model))

    gc.disable()
    try:
        started = time.thread_time()
        Job({"id": request}).finish()
        seconds = time.thread_time() - started
    finally:
        gc.enable()

    assert seconds < _TIMES * request.seconds + _SPARE_SECONDS


def test_many_questions_about_one_huge_word_are_refused_before_most_are_read():
    body = {"context": "INC-1 went to " + "a" * 900_000, "questions": ["Who owns INC-1?"] * 1_000}

    request = read_request(body, load(*MODELS[0]))

    with pytest.raises(TooLarge, match=r"first 1\d\d questions"):
        raise request.entries[0].asked[0]


def test_the_time_that_rules_take_counts_too(monkeypatch):
    clock = iter(range(1, 10**6))
    monkeypatch.setattr(time, "thread_time", lambda: next(clock) * limits.MAX_SECONDS / 20)
    body = {"context": "10.0.0.1 - -", "questions": ["How many requests came from 10.0.0.1?"] * 30}

    with pytest.raises(TooLarge, match="first 20 questions"):
        raise read_request(body, load(*MODELS[3])).entries[0].asked[0]
