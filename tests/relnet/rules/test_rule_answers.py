"""Answering by rule, from a stored model."""

import random
import re

import pytest

import relnet
from benchmarks import made_up_logs
from relnet.rules import running
from relnet.rules.evidence import MAX_EVIDENCE
from relnet.rules.sql import table_entries
from relnet.text import lines, query
from tests.helpers.support import RULES_STORE, SQL_STORE

EVENTS = list(made_up_logs.SYSTEMS["web"].events(random.Random(5), 3_000))
LINES = [event.line for event in EVENTS]
LOG, IP = "\n".join(LINES), EVENTS[0].ip
COUNT = f"How many requests came from {IP}?"
PAYMENT = '{{"ts": "2026-01-02T10:00:00Z", "msg": "{}", "user": "ada", "shop": "north", "order": "ord-{}", "amount": {}}}'  # noqa: E501


@pytest.fixture(scope="module")
def model():
    return relnet.load(RULES_STORE, "logs")


def test_a_count_reads_every_entry_and_shows_some(model):
    own = [at for at, event in enumerate(EVENTS) if event.ip == IP]

    reply = model.ask(LOG, COUNT, explain=True).reply()

    assert (reply["answer"], reply["matches"]) == (str(len(own)), len(own))
    assert (reply["method"], reply["truncated"]) == ("rule", False)
    assert IP in reply["rule"]
    assert sorted(one["index"] for one in reply["evidence"]) == own[-MAX_EVIDENCE:]


def test_a_quoted_answer_has_its_span_and_its_entry_comes_first(model):
    slowest = max(EVENTS[:100], key=lambda event: event.ms)

    given = model.ask("\n".join(LINES[:100]), "Which path had the slowest request?", explain=True)

    (span,) = given.spans
    assert LOG[span.start : span.end] == given.answer == slowest.path
    assert given.evidence[0].sentence == slowest.line


def test_decimals_add_up_exactly(model):
    log = [PAYMENT.format("charge captured", n, 0.1) for n in range(1_003)]

    assert model.ask(log, "How much was captured from ada?").answer == "100.30"


def test_an_absent_subject_gives_zero_and_a_changed_format_a_warning(model):
    question = "How much was captured from bo?"

    absent = model.ask(PAYMENT.format("charge captured", 1, 5), question)
    drifted = model.ask(PAYMENT.format("settled", 1, 5), question)

    assert (absent.answer, absent.matches, absent.score > 0.7) == ("0.00", 0, True)
    assert drifted.score < 0.25
    assert "format may have changed" in drifted.rule


@pytest.mark.parametrize(
    ("log", "question", "reason"),
    [
        (
            [LINES[0], LINES[0].rpartition(" ")[0]],
            f"How many bytes were sent to {IP}?",
            "read in 1",
        ),
        (LINES[:9], "How many responses were over 5 ms?", "unlike those of training"),
        ([PAYMENT.format("a", 1, 5)], "What was the smallest amount for all?", 'matches "all"'),
    ],
)
def test_a_reason_for_doubt_lowers_the_score_and_is_given(model, log, question, reason):
    given = model.ask(log, question)

    assert given.score < 0.8
    assert reason in given.rule


def test_a_tie_lowers_the_score(model):
    log = [LINES[0], LINES[0].replace(IP, "10.9.9.9")]

    given = model.ask(log, "Which client made the most requests?")

    assert given.score < 0.5
    assert "2 answers tie" in given.rule


def test_a_rewording_gets_its_answer_but_only_a_polite_one_is_sure(model):
    polite = model.ask(LOG, f"Please, how many requests came from {IP}?")
    reworded = model.ask(LOG, f"From {IP}, how many requests came?")

    assert polite.answer == reworded.answer == model.ask(LOG, COUNT).answer
    assert polite.score > 0.9 > reworded.score
    assert "wording is new" in reworded.rule


@pytest.mark.parametrize(
    "question",
    [
        f"In the last minute, how many requests came from {IP}?",
        f"How many requests came from {IP} overnight?",
        f"How many requests never came from {IP}?",
        "How many requests came from China?",
        "How many requests came from /login?",
        "How many responses were over 10:30?",
        "How many requests came?",
        "How much was captured from sv*?",
        "How much was captured from !sven?",
        "Which path had the fastest request?",
        "Which client made requests?",
        "Why?",
    ],
)
@pytest.mark.slow
def test_an_untaught_question_gets_no_answer_unless_a_guess_is_asked_for(question):
    model = relnet.load(SQL_STORE, "logs")

    given, guess = (model.ask(LOG, question, min_score=one) for one in (None, 0))

    assert (given.abstained, given.answer, given.score < 0.5) == (True, "", True)
    assert set(given.taught) <= {one for rule in model.rules for one in rule.wordings}
    assert (guess.abstained, guess.items) == (False, given.ranked[0][0])


def test_the_nearest_taught_wording_comes_first(model):
    given = model.ask(LOG, f"Yesterday, how many requests came from {IP}?")

    assert given.taught[0] == "How many requests came from <A>?"


def test_a_range_means_the_same_however_it_is_spelt(model):
    clocks = ["08:59:59", "09:00:00", "10:00:00", "10:00:30", "10:30:00", "23:30:00"]
    log = [re.sub(r"(?<=\d{4}.)\d\d:\d\d:\d\d", one, LINES[0]) for one in clocks]

    *same, wrapped = (
        model.ask(log, f"How many requests arrived between {one}?")
        for one in ("9am and 10am", "09:00 and 10:00", "9:00:00 and 10:00:00", "11pm and 9am")
    )

    assert [one.answer for one in (*same, wrapped)] == ["2", "2", "2", "3"]
    assert "The range is 09:00:00 to 10:00:00, with both ends." in same[0].rule
    assert "round midnight" in wrapped.rule


def test_both_ends_of_a_range_share_its_pm(model):
    given = model.ask(LINES[:5], "How many requests arrived between 9:10 and 9:40pm?")

    assert "The range is 21:10:00 to 21:40:00" in given.rule


@pytest.mark.slow
def test_a_log_gives_the_same_answers_however_it_is_read(model, monkeypatch):
    a, b = EVENTS[10], EVENTS[900]
    kinds = made_up_logs.SYSTEMS["web"].kinds.values()
    questions = [kind.wordings[0].format(a=a, b=b) for kind in kinds]
    expected = [str(kind.answer(EVENTS, a, b)) for kind in kinds]

    def answers(story):
        return [one.answer for one in story.ask_many(questions)]

    assert answers(model.prepare(LOG)) == answers(model.prepare("\r\n".join(LINES))) == expected
    for module, name in [
        (running, "_SHORT_CHARACTERS"),
        (table_entries, "RECENT"),
        (query, "_LONG_TEXT"),
    ]:
        monkeypatch.setattr(module, name, 700)  # So that it counts as a very long one.
    assert answers(model.prepare(LOG)) == expected
    growing = model.prepare(LINES[:1])
    for start, end in [(1, 5), (5, 1_500), (1_500, 1_501), (1_501, 3_000)]:
        growing.extend(LINES[start:end])
        assert growing.ask(COUNT).matches == sum(event.ip == IP for event in EVENTS[:end])
    assert answers(growing) == expected


@pytest.mark.parametrize("system", made_up_logs.SYSTEMS)
def test_the_quick_way_through_a_long_log_finds_the_same_lines(system, monkeypatch):
    own = [event.line for event in made_up_logs.SYSTEMS[system].events(random.Random(0), 300)]
    own[100:100] = ["Traceback (most recent call last):", "  File 'a.py'", ""]
    text = "\n".join(own)
    expected = list(lines.blocks(text))

    monkeypatch.setattr(lines, "_MANY_LINES", 20)

    assert list(lines.blocks(text)) == expected


def test_a_long_log_is_split_into_sentences_only_for_evidence(model, monkeypatch):
    monkeypatch.setattr(query, "_LONG_TEXT", 1_000)
    expected = [at for at, event in enumerate(EVENTS) if event.ip == IP]
    with monkeypatch.context() as patch:
        patch.delattr(query.QuerySplitter, "_pieces")
        story = model.prepare(LOG)
        assert story.ask(COUNT).answer == str(len(expected))

    evidence = story.ask(COUNT, explain=True).evidence

    assert {one.index: one.sentence for one in evidence} == {
        at: LINES[at] for at in expected[-MAX_EVIDENCE:]
    }


def test_many_stories_at_once_get_the_replies_that_each_gets_alone(model):
    records = made_up_logs.records("web", 9, 3, lines=20)

    together = model.ask_many(records, explain=True)

    assert together == [model.ask_many([one], explain=True)[0] for one in records]
