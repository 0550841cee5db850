"""The one way from data to a stored version, from Python and from the command."""

import json
import shutil

import pytest

import relnet
from relnet.answering.scores.hard_cases import HardCases
from relnet.data.generator import generate
from relnet.networks.recurrent.compiled.library import SWITCH
from relnet.networks.recurrent.model import RecurrentModel
from relnet.registry.store import open_store
from tests.helpers.records import records
from tests.helpers.support import ROOT, json_lines
from tests.helpers.support import relnet as command

DATASET = generate("demo-where", train=100, held_out=20)
TRAIN, VALID, TEST = map(records, (DATASET.train, DATASET.valid, DATASET.test))
WRONG = [record | {"answer": "nowhere"} for record in TEST]


def train(store, **options):
    options = {"valid": VALID, "task": "where", "epochs": 15, "tolerance": 1} | options
    return relnet.train(TRAIN, store=store, **options)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "where").mkdir()
    for split, rows in (("train", TRAIN), ("valid", VALID), ("test", TEST)):
        (tmp_path / f"where/{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "where"


def run(folder, **options):
    arguments = ["--data", folder, "--store", folder.parent / "store", "--epochs", 15, "--json"]
    return json_lines(command("train", *arguments, "--tolerance", 1, **options))[0]


@pytest.mark.slow
def test_python_does_not_repeat_the_commands_run_unless_it_is_forced(folder):
    version, store = run(folder)["version"], folder.parent / "store"

    assert train(store).version == version
    assert train(store, force=True).version != version


@pytest.mark.slow
def test_python_does_not_bring_back_a_model_that_was_rolled_back(tmp_path):
    good, regretted = train(tmp_path), train(tmp_path, seed=1)
    store = open_store(str(tmp_path))
    store.rollback("where")
    store.promote(store.record("where", good.version))

    assert train(tmp_path, seed=1).version == regretted.version
    assert store.current("where").version == good.version


@pytest.mark.slow
def test_a_skipped_run_reports_todays_test_accuracy(folder):
    first = run(folder)
    (folder / "test.jsonl").write_text("\n".join(map(json.dumps, WRONG)))

    again = run(folder)

    assert first["test_accuracy"] > 0
    assert (again["skipped"], again["test_accuracy"]) == (True, 0)
    assert train(folder.parent / "store").archive.description.metrics["test_accuracy"] is None


@pytest.mark.slow
def test_a_change_to_the_learner_trains_again_and_another_change_does_not(folder, tmp_path):
    code = tmp_path / "code"
    shutil.copytree(ROOT / "relnet", code / "relnet")
    run(folder)

    def is_skipped_after_editing(name):
        with (code / "relnet" / name).open("a") as source:
            source.write("CHANGED = True\n")
        return run(folder, cwd=code)["skipped"]

    assert is_skipped_after_editing("registry/pruning.py")
    assert not is_skipped_after_editing("networks/recurrent/relations.py")


def test_validation_is_decoded_once_after_training(tmp_path, monkeypatch):
    rank, ranked = RecurrentModel.rank, []

    def counting(model, excerpts, *arguments, **options):
        ranked.extend(excerpts)
        return rank(model, excerpts, *arguments, **options)

    monkeypatch.setattr(RecurrentModel, "rank", counting)
    monkeypatch.setattr(RecurrentModel, "check_ranking", lambda *_: None)  # It reads it otherwise.
    monkeypatch.setattr(HardCases, "of_stories", lambda _: [])  # These are other stories.
    monkeypatch.setenv(SWITCH, "0")

    train(tmp_path, no_rules=True)

    assert len(ranked) == len(VALID) + 1  # The gate also checks that the stored model can answer.
