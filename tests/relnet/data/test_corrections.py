"""Two labels for one story and question: the page's corrections, and other contradictions."""

import json

import pytest

import relnet
from relnet.data.files import find_tasks
from relnet.data.records import RecordParser
from tests.helpers.files import write
from tests.helpers.support import ROOT, STORY
from trainer.ui.labels import Labels, key_of, relabelled

# It answers "Where is Ada?" about STORY with "library", and has two more labels.
RELEASED = ROOT / "tests/stores/labels-f8e7f2c/demo-where.jsonl"
WRONG = {"context": STORY, "question": "where is Ada", "answer": "market"}
OTHER = {"context": "Cy ran to the mill.", "question": "Where is Cy?", "answer": "mill"}


def answers(*paths):
    (files,) = find_tasks(paths, ["where"], None)
    splits = files.splits(RecordParser())
    return {name: [",".join(one.answer) for one in own] for name, own in splits.items()}


@pytest.mark.parametrize("context", [STORY, STORY.replace(". ", ".\n").splitlines()])
def test_a_label_saved_by_an_earlier_release_replaces_the_one_that_it_corrects(tmp_path, context):
    own = write(tmp_path / "own.jsonl", [WRONG | {"context": context}, OTHER])

    assert answers(own, RELEASED) == {"train": ["library", "mill", "Zoë,Bo", ""]}
    assert answers(RELEASED, own) == {"train": ["Zoë,Bo", "", "library", "mill"]}


@pytest.mark.parametrize("split", ["valid", "test"])
def test_a_correction_of_a_held_out_record_is_not_trained_on(tmp_path, split):
    held_out = write(tmp_path / f"{split}.jsonl", [WRONG])

    assert answers(held_out, RELEASED) == {"train": ["Zoë,Bo", ""], split: ["library"]}


def test_a_correction_under_mistakes_changes_test_data_and_never_training(tmp_path):
    train, test = (write(tmp_path / f"{name}.jsonl", [WRONG]) for name in ("train", "test"))
    labels, parser = Labels.for_corrections(tmp_path, "where"), RecordParser()
    example = parser.record(WRONG)
    labels.save({key_of(example): relabelled(example, ["library"], parser)}, {})

    (files,) = find_tasks([test, labels.path], ["where"], "test")

    assert answers(train, test, labels.path) == {"train": ["market"], "test": ["library"]}
    assert [one.answer for one in files.read("test")] == [("library",)]


def test_records_in_python_are_corrected_too_and_get_no_warning():
    saved = list(map(json.loads, RELEASED.read_text().splitlines()))

    check = relnet.check_data([WRONG, *saved], valid=[OTHER])

    assert (check.sizes["train"].questions, check.warnings) == (3, [])


def test_other_contradictions_get_a_warning_that_names_both_places(tmp_path):
    first = write(tmp_path / "a.jsonl", [OTHER, WRONG])
    second = write(tmp_path / "b.jsonl", [WRONG | {"answer": "library"}])
    warning = f"'market' at {first}:2 and 'library' at {second}:1"

    checked = relnet.check_data([first, second], valid=[OTHER])
    model = relnet.train([first, second], valid=[OTHER], epochs=1, no_rules=True)

    assert warning in checked.warnings[0]
    assert warning in model.archive.description.warnings[0]
