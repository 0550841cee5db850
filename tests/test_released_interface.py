"""A program that follows the docs of release 480df8a keeps working.

`released/` holds what those docs show: the reference's tables without their descriptions, and the
Python page's examples. Never edit them to make a test pass. A break needs a gain for users, and an
upgrade step in the changelog.
"""

import json

import pytest

import relnet
from scripts.reference import reference
from tests.helpers import support
from tests.helpers.support import RECURRENT_STORE, ROOT, STORY, WHERE

RELEASED = ROOT / "tests" / "released"
REPLY = (
    "answer items spans score abstained doubts top_k task version unknown_words truncated method "
    "evidence"
)


def rows_by_heading(text):
    heading = None
    for line in text.splitlines():
        if line.startswith("#"):
            heading = line
        elif line.startswith("|"):
            yield heading, line


def test_every_documented_flag_variable_default_error_metric_and_alert_is_still_there():
    released = set(rows_by_heading((RELEASED / "reference.txt").read_text()))
    today = {(title, f"{row.rsplit('|', 2)[0]}|") for title, row in rows_by_heading(reference())}

    today |= {(title, row.replace("|  |", "| required |")) for title, row in today}  # It may relax.

    assert len(released) > 200
    assert released - today == set()


@pytest.mark.slow
def test_the_documented_python_examples_still_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}

    exec(compile((RELEASED / "python.txt").read_text(), "python.txt", "exec"), names)

    assert names["predictor"].archive.description.metrics["valid_accuracy"] > 0.9


def test_a_reply_still_has_its_documented_fields():
    predictor = relnet.load(RECURRENT_STORE, WHERE["task"])
    prediction = predictor.ask(STORY, WHERE["question"], explain=True)

    assert prediction.reply().keys() >= set(REPLY.split())
    assert all(hasattr(prediction, name) for name in REPLY.replace("top_k", "ranked").split())


@pytest.mark.slow
def test_every_command_still_prints_its_json_fields(tmp_path):
    (data := tmp_path / "demo-where").mkdir()
    record = json.dumps(WHERE | {"answer": "library"})
    for split in ("train", "valid", "test"):
        (data / f"{split}.jsonl").write_text(record)
    (archive,) = RECURRENT_STORE.rglob("*.mar")
    store = ["--store", tmp_path / "store"]
    task = [*store, "--task", "demo-where"]
    accuracies = "task version valid_accuracy test_accuracy"
    trained = f"{accuracies} seconds promoted skipped"

    for fields, *command in [
        (trained, "publish", archive, *store),
        (trained, "train", *store, "--data", data, "--epochs", 30, "--tolerance", 1),
        ("task version accuracy questions", "evaluate", *task, "--data", data),
        (REPLY, "predict", *task, "--context", STORY, "--question", "Where is Ada?", "--explain"),
        (f"{accuracies} current held model", "list", *task),
        ("task version held", "rollback", *task),
        ("task time action version replaced", "list", *task, "--history"),
        ("task version removed", "prune", *task, "--keep", 0, "--dry-run"),
        ("task version held", "promote", *task, "--version", archive.stem),
        ("task version removed", "remove", *task),
        ("task window sizes overlaps contradictions", "data", "check", data),
    ]:
        first, *_ = support.json_lines(support.relnet(*command, "--json"))
        assert first.keys() >= set(fields.split()), command[0]
