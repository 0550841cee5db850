"""The hard tasks, on the real data, with the default model and settings."""

import pytest

from benchmarks import measures
from benchmarks.measures import evidence_recall, supporting_facts
from benchmarks.rewrites import in_other_letters, renamed
from relnet.answering.predictor import Predictor
from relnet.data.files import find_tasks
from relnet.evaluation.scorecard import score
from relnet.registry.store import open_store
from tests.helpers.support import json_lines, relnet, write_babi

pytestmark = pytest.mark.slow


def train(data, task, store):
    options = ["--data", data, "--task", task, "--store", store, "--seed", 1, "--json"]
    (row,) = json_lines(relnet("train", *options, env={"OMP_NUM_THREADS": "1"}))
    return row["test_accuracy"], Predictor(open_store(str(store)).load(task))


@pytest.mark.parametrize("task", ["qa2", "qa16", "qa19"])
def test_a_hard_task_is_solved_with_any_names_and_honest_scores(babi, task, tmp_path):
    (files,) = find_tasks(babi, [task], "test")
    test = files.read("test")

    accuracy, predictor = train(babi, task, tmp_path)

    assert accuracy >= 0.985
    assert measures.accuracy(predictor, renamed(task, test)) >= accuracy - 0.01
    confident = next(row for row in score(predictor, test).thresholds if row.min_score == 0.9)
    assert confident.answered >= 0.9
    assert confident.precision >= accuracy
    if task == "qa2":
        assert renamed(task, test)[0].answer != test[0].answer
        assert evidence_recall(predictor, test, supporting_facts(files.paths["test"][0]), 3) >= 0.9


def test_it_learns_as_well_in_another_script(babi, tmp_path):
    dataset = in_other_letters(find_tasks(babi, ["qa1"], "train")[0].load())
    for split in ("train", "valid", "test"):
        write_babi(tmp_path / f"qa1_{split}.txt", getattr(dataset, split)[:1_000])

    accuracy, _ = train(tmp_path, "qa1", tmp_path / "store")

    assert not any(char.isascii() for char in dataset.test[0].answer[0])
    assert accuracy >= 0.985
