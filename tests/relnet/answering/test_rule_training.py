"""Rules as a part of training, and of the archive."""

import json
import random
from dataclasses import replace

import pytest
from msgspec import structs

import relnet
from benchmarks import made_up_logs
from relnet.answering import catalogue, ruled_training
from relnet.answering.ruled import RuledAnswerer
from relnet.data.generator import generate
from relnet.rules.rule import RuleSet
from tests.helpers import support
from tests.helpers.rules import rule_text, written

RECORDS = [one for one in made_up_logs.records("backups", 10, 0, lines=60) if "," in one["kind"]]
TEST = made_up_logs.records("backups", 5, 1)
SUMS = [one for one in TEST if one["kind"] == "sum, with units"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    records = [RECORDS[0] | {"answer": ["7 MB"]}, *RECORDS[1:]]
    for name, own in {"train": records, "test": TEST}.items():
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in own))
    done = support.relnet("train", "--data", folder / "train.jsonl", *where(folder))
    (folder / "log").write_text(done.stderr)
    return folder


def where(folder):
    return "--task", "backups", "--store", folder / "store"


def test_train_names_the_wrong_label_and_spares_the_network(folder):
    log, model = (folder / "log").read_text(), relnet.load(folder / "store", "backups")

    assert "train.jsonl:1: it says '7 MB'" in log
    assert "learnt 4 rules" in log
    assert "check that they say what you meant" in log
    assert "more labels" not in log
    assert len(model.archive.description.training["epochs"]) == 1
    assert relnet.evaluate(model, SUMS).accuracy == 1


@pytest.mark.slow
def test_the_command_the_card_and_the_report_show_each_rule(folder):
    model = relnet.load(folder / "store", "backups")
    shown = support.relnet("rules", *where(folder)).stdout
    report, card = folder / "report.html", model.archive.model_card.replace("\\", "")
    support.relnet("evaluate", "--data", folder / "test.jsonl", "--report", report, *where(folder))

    assert f"! {RECORDS[0]['question']} 7 MB" in shown
    assert all(rule.text in shown and rule.text in card for rule in model.rules)
    assert report.read_text().count("Take the entries") >= len(model.rules) == 4
    assert "Wie viel hat &lt;A&gt; gesichert?" in report.read_text()


def test_a_rough_rule_that_validation_never_asks_for_gives_way_to_a_better_network():
    network = relnet.load(support.RECURRENT_STORE, "demo-where").answerer
    (rule,) = written(rule_text("has(text, $thing)", question="How heavy are {thing} boxes?")).rules
    data = generate("demo-where", train=1, held_out=200)

    rough, exact = (
        ruled_training._outdone(RuledAnswerer(network, RuleSet((own,))), data)
        for own in (structs.replace(rule, labels=700, fitted=count) for count in (500, 700))
    )

    assert (len(rough), len(exact)) == (1, 0)


def test_no_rules_leaves_the_network_alone_and_compares_worse(folder):
    alone = relnet.train(RECORDS[:8], epochs=1, no_rules=True)

    assert alone.rules == []
    assert "rule" not in alone.ask_many(SUMS)[0].reply()
    change = relnet.compare(alone, relnet.load(folder / "store", "backups"), SUMS).overall
    assert (change.fixed, change.broken) == (len(SUMS), 0)


def test_teaching_adds_a_rule_and_keeps_the_parents(folder):
    counts = [one for one in made_up_logs.records("web", 10, 0, lines=40) if one["kind"] == "count"]

    taught = relnet.train(counts, start_from=relnet.load(folder / "store", "backups"))

    assert relnet.evaluate(taught, [*SUMS, *counts]).accuracy == 1


@pytest.mark.slow
def test_a_question_with_no_rule_goes_to_the_network():
    rng = random.Random(0)
    logs = [one["context"] for one in RECORDS[:12]]
    moods = [
        {"context": log, "question": "Wie geht es?", "answer": rng.choice("abcd")} for log in logs
    ]

    model = relnet.train([*RECORDS, *moods], epochs=1)

    assert [one.method for one in model.ask_many([moods[0], SUMS[0]])] == ["network", "rule"]


def test_pick_prefers_a_question_whose_rule_is_in_doubt(folder):
    model = relnet.load(folder / "store", "backups")
    usual = "01.02.2026 10:00:00 [srv-01] Sicherung fertig, 5 MB in 7 s"
    drifted = {"context": "10:00 srv-01 ok", "question": "Wie viel hat srv-01 gesichert?"}

    (picked,) = relnet.pick(model, [*SUMS, drifted | {"context": usual}, drifted], count=1)

    assert picked.index == len(SUMS) + 1


def test_the_network_answers_where_a_quoting_rules_form_is_gone():
    asked = [one for one in RECORDS if one["kind"] == "last, several words"]
    model = relnet.train(asked, valid=asked, epochs=1)
    drifted = asked[0] | {"context": asked[0]["context"].replace("durch", "von")}

    assert [one.method for one in model.ask_many([asked[0], drifted])] == ["rule", "network"]


def web(kind, seed, question=None):
    own = [one for one in made_up_logs.records("web", 10, seed, lines=40) if one["kind"] == kind]
    return [
        x | {"question": question.format(x["question"].split()[-1])} if question else x for x in own
    ]


@pytest.mark.slow
def test_a_parents_rule_goes_when_new_labels_speak_against_it():
    misnamed = "How many requests came from {}"

    taught = relnet.train(web("sum", 1, misnamed), start_from=relnet.train(web("count", 0)))

    assert len(taught.rules) == 1
    assert relnet.evaluate(taught, web("sum", 2, misnamed)).accuracy == 1


def test_where_rules_cover_nearly_all_labels_the_network_learns_only_the_others(monkeypatch):
    moods = [x | {"question": "Wie geht es?", "answer": "abc"[at % 3]} for at, x in enumerate(SUMS)]
    trained_on, fit = [], catalogue._fit_network

    def briefly(dataset, config, fitting):
        trained_on.extend(one.query.question.text for one in dataset.train)
        return fit(dataset, replace(config, epochs=1), fitting)

    monkeypatch.setattr(catalogue, "_fit_network", briefly)
    model = relnet.train([*RECORDS, *moods])

    assert set(trained_on) == {"Wie geht es?"}
    assert [one.method for one in model.ask_many([moods[0], SUMS[0]])] == ["network", "rule"]
