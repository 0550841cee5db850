"""Finding rules from labels."""

import functools
import random

import pytest

import relnet
from benchmarks import made_up_logs
from relnet.answering.ruled import RuledAnswerer
from relnet.data.records import RecordParser
from relnet.data.sources import read_source
from relnet.rules.describing import present
from relnet.rules.learning.learner import learn
from relnet.text.tokeniser import Tokeniser
from tests.helpers.support import RULES_STORE


def examples(records):
    return read_source(records, "records", RecordParser(Tokeniser()))


def kind(system, name, count=10, seed=0):
    return [one for one in made_up_logs.records(system, count, seed) if one["kind"] == name]


@functools.cache
def network():
    return relnet.load(RULES_STORE, "logs").answerer.reference


def answers(book, records):
    """Return each question's best answer and its score."""
    model = RuledAnswerer(network(), book)
    excerpts = model.read(one.query for one in examples(records))
    given = model.answer(excerpts, 1, unordered=False)
    return [(list(one.answers[0]), one.ruling.scores[0]) for one in given]


def assert_exact(book, records):
    assert [answer for answer, _ in answers(book, records)] == [r["answer"] for r in records]


@pytest.mark.parametrize("system", made_up_logs.SYSTEMS)
def test_ten_labels_of_each_kind_give_exact_answers_on_longer_logs(system):
    book = learn(examples(made_up_logs.records(system, 10, seed=0, lines=120)))

    assert (len(book.lessons), book.others) == (len(made_up_logs.SYSTEMS[system].kinds), ())
    assert_exact(book, made_up_logs.records(system, 3, seed=1, lines=600))


def test_a_wrong_label_is_survived_and_named():
    records = kind("web", "sum")
    right, records[3]["answer"] = records[3]["answer"], ["12345"]

    book = learn(examples(records))

    (rule,) = map(present, book.lessons)
    (wrong,) = rule.disagreeing
    assert (wrong.question, wrong.label, wrong.given) == (records[3]["question"], "12345", *right)
    assert rule.record == "fits 9 of 10 labels"
    assert_exact(book, kind("web", "sum", seed=1))


@pytest.mark.parametrize("name", ["count", "sum", "count between"])
def test_labels_that_belong_to_other_questions_give_no_rule(name):
    records = kind("web", name)
    moved = [r | {"answer": records[at - 3]["answer"]} for at, r in enumerate(records)]

    book = learn(examples(moved))

    assert not book.lessons
    assert book.others


def test_one_label_never_makes_a_sure_rule():
    book = learn(examples(records := kind("web", "sum", count=1)))

    ((answer, score),) = answers(book, records)
    assert answer == records[0]["answer"]
    assert score <= 0.5


def test_wordings_that_ask_the_same_share_a_rule_and_others_do_not():
    counts = kind("web", "count")
    reworded = [
        r | {"question": r["question"].replace("came from", "were made by")} for r in counts
    ]

    book = learn(examples([*counts[:8], *reworded[8:], *kind("web", "sum")]))

    assert sorted((len(one.wordings), one.labels) for one in book.lessons) == [(1, 10), (2, 10)]


def jobs(seed, unit=" ms", count=10):
    rng, records = random.Random(seed), []
    for _ in range(count):
        runs = [(rng.choice(["ada", "bo", "cy"]), rng.randint(1, 999)) for _ in range(20)]
        lines = [f"10:00:{at:02} job of {who} took {ms} ms" for at, (who, ms) in enumerate(runs)]
        total = sum(ms for who, ms in runs if who == runs[0][0])
        answer = f"{total / 1000:.3f} s" if unit == " s" else f"{total}{unit}"
        question = f"How long did {runs[0][0]} work?"
        records.append({"context": "\n".join(lines), "question": question, "answer": [answer]})
    return records


@pytest.mark.parametrize("unit", ["", " ms", " s"])
def test_the_answer_is_written_in_the_unit_of_the_labels(unit):
    assert_exact(learn(examples(jobs(0, unit, count=30))), jobs(1, unit))


def test_a_parents_rule_stays_without_its_data():
    parent = learn(examples(kind("web", "count")))

    book = learn(examples(kind("web", "sum", seed=1)), parent)

    assert_exact(book, kind("web", "count", seed=2) + kind("web", "sum", seed=2))


def test_a_parents_rule_goes_when_new_labels_speak_against_it():
    def misnamed(seed):
        sums = kind("web", "sum", seed=seed)
        return [
            r | {"question": f"How many requests came from {r['question'].split()[-1]}"}
            for r in sums
        ]

    book = learn(examples(misnamed(1)), learn(examples(kind("web", "count"))))

    assert len(book.lessons) == 1
    assert_exact(book, misnamed(2))


def test_rules_that_fit_alike_split_the_score_where_they_disagree():
    def record(number, *owners):
        lines = [f"10:00:0{at} ticket INC-{number} given to {who}" for at, who in enumerate(owners)]
        lines += [f"10:00:1{n} ticket INC-{n} given to agent{20 + n}" for n in range(9)]
        question = f"Who has INC-{number}?"
        return {"context": "\n".join(lines), "question": question, "answer": [owners[0]]}

    book = learn(examples([record(100 + n, f"agent{n}") for n in range(10)]))

    (_, agreed), (_, split) = answers(book, [record(50, "agent3"), record(50, "agent3", "agent4")])
    assert agreed > 0.9
    assert split < 0.6


@pytest.mark.parametrize("stamp", ["2025年05月09日 10:00:{:02}", "20250509-10:00:{:02}:606|"])
def test_a_list_keeps_the_numeric_order_of_its_labels_whatever_the_times_look_like(stamp):
    def record(rng):
        scans = [(rng.choice("abc"), rng.choice([8, 22, 53, 443, 3389, 10250])) for _ in range(12)]
        lines = [f"{stamp.format(at)} host-{h}1 opened port {p}" for at, (h, p) in enumerate(scans)]
        ports = sorted({port for host, port in scans if host == scans[0][0]})
        question = f"Which ports did host-{scans[0][0]}1 open?"
        return {"context": "\n".join(lines), "question": question, "answer": list(map(str, ports))}

    records = [record(random.Random(seed)) for seed in range(20)]

    assert_exact(learn(examples(records[:10])), records[10:])
