"""`train --from`: starting from a stored version."""

import json
import shutil
import sys

import msgspec
import pytest
import torch

import relnet
from relnet.answering.catalogue import untrained
from relnet.data.generator import generate, generate_orders
from relnet.networks.training.schedule import Schedule
from relnet.registry.store import open_store
from relnet.text.stemmer import Stemmer
from tests.helpers import support
from tests.helpers.records import records
from tests.helpers.support import (
    FORMAT_1_STORE,
    FORMAT_2_STORE,
    RECURRENT_STORE,
    configured,
    json_lines,
)

ORDERS = generate_orders(train=80, held_out=20, seed=7)
OLD, VALID, TEST = map(records, (ORDERS.train, ORDERS.valid, ORDERS.test))
QUICK = {"task": "orders", "valid": VALID, "epochs": 1, "tolerance": 1, "no_rules": True}


def with_alerts(rows):
    """A new kind of sentence, a new question, and answers that cannot be copied."""
    for number, row in enumerate(rows):
        event, answer = [("arrived smashed", "claim"), ("arrived intact", "close")][number % 2]
        story = [*row["context"], f"[18:30] ORD-{number} {event}"]
        yield {"context": story, "question": f"Next action on ORD-{number}?", "answer": answer}


@pytest.fixture
def store(tmp_path):
    """Its current version knows who has an order and what it costs."""
    return shutil.copytree(FORMAT_2_STORE, tmp_path / "store")


@pytest.fixture(scope="module")
def parent():
    return relnet.load(FORMAT_2_STORE, "orders")


def accuracy(model, rows):
    pairs = zip(model.ask_many(rows), rows, strict=True)
    return sum(given.answer == "".join(row["answer"]) for given, row in pairs) / len(rows)


@pytest.mark.slow
def test_the_command_teaches_new_words_and_answers_and_records_the_parent(store, parent, tmp_path):
    for name, rows in (("orders", OLD), ("week2", with_alerts(OLD[:60]))):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    data = ["--data", tmp_path / "orders.jsonl", "--data", tmp_path / "week2.jsonl"]
    short = ["--epochs", 12, "--batch-size", 16, "--json"]
    short += ["--tolerance", 0.3]  # So few validation questions cannot prove more.

    done = support.relnet("train", *data, "--store", store, "--from", "current", *short)

    (row,), taught, new = json_lines(done), relnet.load(store, "orders"), [*with_alerts(TEST)]
    assert (row["version"], row["parent"]) == (taught.version, parent.version)
    assert open_store(str(store)).record("orders", taught.version).parent == parent.version
    assert f"| Started from | {parent.version} |" in taught.archive.model_card
    assert accuracy(parent, new) == 0
    assert min(accuracy(taught, new), accuracy(taught, TEST)) >= 0.95
    assert "smashed" not in taught.ask_many(new)[0].unknown_words


def test_small_data_keeps_its_lower_word_dropout(parent):
    fresh = untrained(ORDERS, configured())

    taught = fresh.inherit(parent.answerer.reference)

    assert taught.net.max_hiding == fresh.net.max_hiding == pytest.approx(0.3 * 80 / 900)


def test_it_starts_from_the_parents_weights_and_runs_a_fifth_as_long(parent):
    taught, fresh = (relnet.train(OLD, start_from=one, **QUICK) for one in (parent, None))

    assert accuracy(taught, TEST) >= 0.95 > 0.5 > accuracy(fresh, TEST)
    assert (taught.archive.description.parent, fresh.archive.description.parent) == (
        parent.version,
        None,
    )
    assert Schedule(configured(), 10, has_parent=True).remaining == 400


def test_growing_moves_each_row_to_its_new_place(parent):
    other = untrained(generate("demo-where", train=100, held_out=1), configured())
    features = msgspec.structs.replace(
        other.spec.features,
        names=["case", "kind", "gap", "suffix"],
        stemmer=Stemmer(("zz",)),
        compared=["version", "date"],
    )
    spec = msgspec.structs.replace(other.spec, classes=["aye"], features=features)

    once = type(other)(spec, other.tokeniser, other.selector).inherit(parent.answerer.reference)
    once.net.load_state_dict({n: torch.randn_like(w) for n, w in once.net.state_dict().items()})
    features = msgspec.structs.replace(features, stemmer=Stemmer(("aa",)), compared=["time"])
    spec = msgspec.structs.replace(spec, vocabulary=["a"], classes=["ach"], features=features)
    twice = type(other)(spec, other.tokeniser, other.selector).inherit(once)

    def rows(model):
        reader, spec = model.net.reader, model.spec
        suffix = reader.firsts_C[-1] + 1 + spec.features.stemmer.suffixes.index("zz")
        return (
            reader.words.weight[model.vocabulary.id("walked")],
            reader.features.weight[suffix],
            model.net.decoder.classes.weight[2 + spec.classes.index("aye")],
            model.net.compare.weight.chunk(len(spec.features.compared))[
                spec.features.compared.index("date")
            ],
        )

    assert {*parent.answerer.reference.spec.vocabulary, "walked", "a"} <= {*twice.spec.vocabulary}
    torch.testing.assert_close(rows(twice), rows(once), rtol=0, atol=0)


def test_a_parent_of_one_word_answers_learns_lists():
    where = records(generate("demo-where", train=120, held_out=0).train)
    lists = [
        row | {"question": "Give the first name and place?", "answer": [words[0], words[-1]]}
        for row in where
        if len(row["context"]) == 1 and (words := row["context"][0].strip(".").split())
    ]
    first = relnet.train(where, valid=where[:20], epochs=3, batch_size=16)

    taught = relnet.train(where + lists * 3, valid=lists, start_from=first, epochs=8, batch_size=32)

    assert first.answerer.reference.max_symbols == 1
    assert taught.archive.description.metrics["valid_accuracy"] >= 0.9


def test_the_gate_refuses_a_model_that_was_taught_wrong_labels(store, parent):
    wrong = [row | {"answer": "nobody"} for row in OLD]
    options = QUICK | {"batch_size": 2, "tolerance": 0.01}

    with pytest.raises(relnet.ModelRefused, match=f"below the .* of {parent.version}"):
        relnet.train(wrong, store=store, start_from=parent.version, **options)

    assert relnet.load(store, "orders").version == parent.version


def test_a_repeated_run_is_skipped_though_current_has_moved_and_new_data_is_not(store):
    def teach(rows=OLD, start_from="current"):
        return relnet.train(rows, store=store, start_from=start_from, **QUICK)

    first, again, more = teach(), teach(), teach(OLD + TEST)
    fresh = teach(start_from=None)

    assert again.version == first.version == more.archive.description.parent
    assert fresh.archive.description.parent is None


def test_it_takes_the_parents_steps_and_window_and_warns_of_what_it_may_lose():
    first = relnet.train(OLD, steps=2, window=7, target_precision=0.5, attention_noise=1, **QUICK)

    with pytest.warns(relnet.TrainingWarning) as caught:
        taught = relnet.train(OLD[:50], start_from=first, **QUICK)
    wider = relnet.train(OLD[:50], start_from=first, window=9, **QUICK)

    settings, said = (
        taught.archive.description.training["settings"],
        [str(w.message) for w in caught],
    )
    assert (settings["steps"], taught.answerer.reference.spec.sizes.steps) == (2, 2)
    assert (
        taught.answerer.reference.selector.window,
        wider.answerer.reference.selector.window,
    ) == (7, 9)
    assert any("give the earlier data as well as the new" in one for one in said)
    assert any("--attention-noise and --target-precision, and it was not" in one for one in said)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 6}, "it has 4 steps, not 6; leave out --steps"),
        ({"keep_case": True}, "it ignores letter case; leave out --keep-case"),
        ({"encoder": "any"}, "it has no encoder; leave out --encoder"),
        ({"model": "paper"}, "--model recurrent"),
        ({"task": "other"}, "no current version of other to start from"),
        ({"start_from": "20200101T000000.000Z-abcdef"}, "no version"),
        ({"start_from": ""}, "version"),
        ({"start_from": 3}, "start_from must be"),
        ({"store": None}, "give the store"),
    ],
)
def test_a_start_that_cannot_work_is_refused_before_training(store, options, message):
    with pytest.raises(relnet.InputError, match=message):
        relnet.train(OLD, **QUICK | {"store": store, "start_from": "current"} | options)

    assert len(open_store(str(store)).records()) == 1


@pytest.mark.parametrize("first_release", [FORMAT_1_STORE, RECURRENT_STORE])
def test_a_first_release_parent_is_refused_with_the_remedy(first_release):
    old = relnet.load(first_release, "demo-where")

    with pytest.raises(relnet.InputError, match=r"an earlier release .*; train without --from"):
        relnet.train(OLD, start_from=old, **QUICK)


@pytest.mark.slow
def test_a_joint_model_is_taught_another_task(parent):
    where = records(generate("demo-where", train=60, held_out=0).train)
    tasks = {"orders": OLD, "where": where}

    joint = relnet.train(tasks, joint="both", start_from=parent, epochs=1)

    scores = joint.archive.description.metrics["tasks"]
    assert scores.keys() == tasks.keys()
    assert scores["orders"]["valid_accuracy"] >= 0.9


def test_python_shows_one_bar_in_a_notebook_and_nothing_in_a_script(parent, capsys, monkeypatch):
    options = QUICK | {"epochs": 2, "start_from": parent}

    relnet.train(OLD, **options)
    assert capsys.readouterr() == ("", "")

    monkeypatch.setitem(sys.modules, "ipykernel", object())
    relnet.train(OLD, **options)
    out, err = capsys.readouterr()
    assert out == ""
    (bar,) = (line for line in err.split("\n") if "\r" in line)
    assert "orders: 100%" in bar
    assert "epoch 2, loss" in bar
