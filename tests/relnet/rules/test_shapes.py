"""A rule is not sure beside entries that are unlike those which it was checked on."""

import random
import re

import duckdb
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from relnet.doubts import Doubt
from relnet.rules import running
from relnet.rules.rule import Rule
from relnet.rules.shapes import learn_shapes, pattern_of
from tests.helpers.rules import given, learn

HOSTS = ["db1", "db2", "web1"]
ASKED = "How many ms did db1 wait?"


def line(n, host="db1", wait="12 ms", level="WARN", user="ada"):
    return f"2026-03-01 10:{n // 60:02}:{n % 60:02} {level} {host} waited {wait} for {user}"


def records(question, answer):
    rng, made = random.Random(0), []
    for _ in range(10):
        levels, users = ["INFO", "WARN", "ERROR"], ["ada", "bo", "chen", f"u{rng.random()}"]
        events = [
            (rng.choice(HOSTS), rng.randint(1, 900), rng.choice(levels), rng.choice(users))
            for _ in range(30)
        ]
        lines = [line(n, x[0], f"{x[1]} ms", *x[2:]) for n, x in enumerate(events)]
        lines += [f"2026-03-01 11:00:0{n} INFO {host} is up" for n, host in enumerate(HOSTS)]
        host = rng.choice(HOSTS)
        own = str(answer([one for one in events if one[0] == host]))
        made.append({"context": "\n".join(lines), "question": question.format(host), "answer": own})
    return made


@pytest.fixture(scope="module")
def waits():
    return learn(records("How many ms did {} wait?", lambda own: sum(one[1] for one in own)))


def ruling(rule_set, lines, question=ASKED):
    return given(rule_set, [{"context": "\n".join(lines), "question": question}])[0].ruling


@pytest.mark.parametrize("is_long", [False, True], ids=["short", "long"])
@pytest.mark.parametrize(
    "odd",
    [{"wait": x} for x in ("(12) ms", "1 200 ms", "45:10 ms", "5 m", "1e3 ms", "-")]
    + [{"user": "ada lovelace"}],
    ids=str,
)
def test_odd_entries_are_counted_and_one_is_shown(waits, odd, is_long, monkeypatch):
    monkeypatch.setattr(running, "_SHORT_CHARACTERS", 10 if is_long else 2**18)

    own = ruling(waits, [line(0), line(1, **odd), line(2), line(3, **odd), line(4)])

    assert Doubt.ODD_ENTRIES in own.doubts
    assert f"checked on: 2, such as line 4: `{line(3, **odd)}`" in own.text


def test_new_names_and_odd_entries_about_others_raise_no_doubt(waits):
    lines = [line(0, user="zoë"), line(1, host="db12", wait="(12) ms"), line(2, host="mail")]

    assert not ruling(waits, lines).doubts


@pytest.mark.parametrize("is_long", [False, True], ids=["short", "long"])
def test_an_odd_entry_matters_only_within_the_questions_range_of_times(is_long, monkeypatch):
    rng, made = random.Random(0), []
    for _ in range(10):
        levels = [rng.choice(["INFO", "WARN"]) for _ in range(40)]
        first, last = rng.randint(1, 15), rng.randint(20, 38)
        made.append(
            {
                "context": "\n".join(line(n, level=one) for n, one in enumerate(levels)),
                "question": f"How many warnings from 10:00:{first:02} to 10:00:{last}?",
                "answer": str(levels[first : last + 1].count("WARN")),
            }
        )
    rules, lines = learn(made), [line(0), line(10), line(30, wait="(12) ms"), line(40)]
    monkeypatch.setattr(running, "_SHORT_CHARACTERS", 10 if is_long else 2**18)

    assert not ruling(rules, lines, "How many warnings from 10:00:05 to 10:00:20?").doubts
    within = ruling(rules, lines, "How many warnings from 10:00:05 to 10:00:35?")
    assert within.doubts == [Doubt.ODD_ENTRIES]


def test_a_zero_is_doubted_for_an_id_where_the_labels_had_names():
    rng, made = random.Random(0), []
    for _ in range(10):
        users = [rng.choice(["ada", "bo", "chen"]) for _ in range(30)]
        asked = rng.choice(["ada", "bo", "chen", "dora"])
        context = "\n".join(line(n, user=one) for n, one in enumerate(users))
        own = {"question": f"How many waits had {asked}?", "answer": str(users.count(asked))}
        made.append({"context": context, **own})
    rules, lines = learn(made), [line(0), line(1, user="ada2")]

    doubts = {x: ruling(rules, lines, f"How many waits had {x}?").doubts for x in ("ada2", "db7")}

    assert doubts == {"ada2": [], "db7": [Doubt.UNUSUAL_VALUE]}


def test_a_zero_in_a_healthy_log_raises_no_doubt_but_one_in_another_format_does(waits):
    healthy = [f"2026-03-02 11:00:0{n} INFO {host} is up" for n, host in enumerate(HOSTS)]
    changed = [f'{{"host": "{host}", "blocked": 12}}' for host in HOSTS]

    assert not ruling(waits, healthy).doubts
    assert Doubt.CHANGED_FORMAT in ruling(waits, changed).doubts


def test_a_rule_that_leaves_out_one_level_doubts_a_new_one():
    question = "How many problems did {} have?"
    rule_set = learn(records(question, lambda own: sum(one[2] != "INFO" for one in own)))
    lines = [line(0), line(1, level="INFO"), line(2, level="ERROR")]

    usual, new = (
        ruling(rule_set, own, question.format("db1"))
        for own in (lines, [*lines, line(3, level="DEBUG")])
    )

    assert Doubt.ODD_ENTRIES not in usual.doubts
    assert f"1, such as line 4: `{line(3, level='DEBUG')}`" in new.text


def test_a_value_that_is_only_a_part_of_the_field_is_doubted():
    rng, names = random.Random(0), [f"lib{one}3:amd64" for one in ("ssl", "gmp", "xml", "acl")]
    labels = []
    for name in names * 3:
        versions = {one: f"{rng.randint(1, 9)}.{rng.randint(0, 99)}-1" for one in names}
        log = "\n".join(f"2026-03-01 10:00:00 installed {a} {b}" for a, b in versions.items())
        labels.append({"context": log, "question": f"Version of {name}?", "answer": versions[name]})

    own = ruling(learn(labels), log.splitlines(), "Version of libssl3?")

    assert Doubt.ODD_ENTRIES in own.doubts
    assert "installed libssl3:amd64" in own.text


def test_free_text_may_be_anything_after_what_lines_have_in_common():
    rng, words = random.Random(0), ["so", "(it)", "went,", "on", "[and]", "12"]
    lines = [f"[{n}] ada: {' '.join(rng.choices(words, k=8))}" for n in range(200)]

    known = re.compile(pattern_of(learn_shapes(Rule("chat", (), "true"), [lines])))

    assert known.match("[7] bo: never = seen; before")
    assert not known.match("7 bo: so it went")


def test_a_number_after_free_text_or_a_free_quote_still_has_its_shape():
    rng, words = random.Random(0), ["so", "(it)", "went,", "on", "[and]", "12"]
    said = [" ".join(rng.choices(words, k=rng.randint(2, 8))) for _ in range(400)]
    lines = [f'[1] "{a}" api: {b} amount=5' for a, b in zip(said[::2], said[1::2], strict=True)]
    rule = Rule("sum", (), "has(text, 'amount')")

    known = re.compile(pattern_of(learn_shapes(rule, [lines])))

    assert known.match('[2] "a; new = agent" api: never; seen amount=77')
    assert not any(known.match(f'[2] "so on" api: on amount={x}') for x in ("1 200", "4:10", "1k"))


def test_another_word_in_place_of_the_rules_is_odd_with_no_value_to_look_for():
    labels = records("How many errors?", lambda own: 0)
    rule_set = learn([one | {"answer": str(one["context"].count("ERROR"))} for one in labels])

    own = ruling(rule_set, [line(0, level="ERROR"), line(1, level="FATAL")], "How many errors?")

    assert f"1, such as line 2: `{line(1, level='FATAL')}`" in own.text


def test_a_zero_is_doubted_if_the_rules_field_is_gone():
    rng, labels = random.Random(0), []
    for name in ["ada", "bo", "chen"] * 4:
        own = rng.choices(["ada", "bo", "chen"], k=25)
        rows = (f"2026-03-01 10:00:00,{x},{rng.choice(own)},5" for x in own)
        context = "\n".join(["time,sender,receiver,amount", *rows])
        labels.append(
            {"context": context, "question": f"Sent by {name}?", "answer": own.count(name)}
        )

    renamed = context.replace("sender", "payer").splitlines()

    assert Doubt.CHANGED_FORMAT in ruling(learn(labels), renamed, "Sent by ada?").doubts


TEXTS = st.text(' \t\nab01:.-()[]"|*\\$^é\xa0¦…', max_size=25)


@settings(max_examples=60, derandomize=True, deadline=None)
@for_all(st.lists(TEXTS, min_size=1, max_size=6), TEXTS)
def test_python_and_duckdb_agree_and_know_every_entry_that_was_seen(seen, other):
    seen, other = [one.strip() for one in seen], other.strip()
    pattern = pattern_of(learn_shapes(Rule("one", (), "has(text, 'ab')"), [seen]))

    found = [
        duckdb.execute("SELECT regexp_matches(?, ?)", [text, pattern]).fetchone()[0]
        for text in [*seen, other]
    ]

    assert found == [True] * len(seen) + [bool(re.match(pattern, other))]
    assert all(re.match(pattern, text) for text in seen)
