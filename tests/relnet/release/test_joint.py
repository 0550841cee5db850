"""One model for several tasks, with results and a gate that go task by task."""

import dataclasses
import json

import pytest

import relnet
from benchmarks import measures
from relnet.data.files import find_tasks
from relnet.data.generator import generate
from relnet.data.joint import JointFiles, find_parts, join
from relnet.registry.store import open_store
from relnet.release.gate import Gate
from relnet.release.promotion import release
from relnet.release.scores import Scores
from tests.helpers.archives import version_of
from tests.helpers.records import records
from tests.helpers.support import FORMAT_1_STORE, json_lines
from tests.helpers.support import relnet as command

WHERE, WHO = (generate(task, train=60, held_out=20) for task in ("demo-where", "demo-who"))
SPLITS = {
    split: {"where": records(getattr(WHERE, split)), "who": records(getattr(WHO, split))}
    for split in ("train", "valid", "test")
}


def train(tasks=SPLITS["train"], **options):
    return relnet.train(tasks, **{"joint": "both", "epochs": 1, "valid": SPLITS["valid"]} | options)


@pytest.mark.slow
def test_the_commands_give_each_tasks_results_and_agree(small_data, tmp_path):
    places = ["--data", small_data, "--store", tmp_path]

    (trained,) = json_lines(command("train", *places, "--joint", "both", "--epochs", 2, "--json"))
    rows = json_lines(command("evaluate", *places, "--task", "both", "--json"))

    assert open_store(str(tmp_path)).tasks() == [trained["task"]] == ["both"]
    assert [(row["joint"], row["task"], row["accuracy"]) for row in rows] == [
        ("both", task, trained["tasks"][task]["test_accuracy"]) for task in ("qa1", "qa2")
    ]
    assert json_lines(command("evaluate", *places, "--json")) == rows
    again = relnet.train(small_data, joint="both", task="2,1", epochs=2, store=tmp_path)
    assert again.version == trained["version"]
    (archive,) = tmp_path.rglob("*.mar")
    table = command("publish", archive, *places).stdout.splitlines()
    assert [line.split()[0] for line in table[2:]] == ["both", "qa1", "qa2"]


@pytest.mark.filterwarnings("ignore::relnet.TrainingWarning")
@pytest.mark.parametrize("model", ["recurrent", "paper"])
@pytest.mark.slow
def test_the_tasks_names_reach_the_model_card_and_not_the_network(model):
    pooled = {split: [*tasks["where"], *tasks["who"]] for split, tasks in SPLITS.items()}

    joint = train(model=model, test={"who": SPLITS["test"]["who"]})
    plain = relnet.train(pooled["train"], valid=pooled["valid"], model=model, epochs=1)

    assert joint.archive.weights == plain.archive.weights
    tasks = joint.archive.description.metrics["tasks"]
    assert tasks["where"]["valid_accuracy"] == measures.accuracy(joint, WHERE.valid)
    assert tasks["who"]["test_accuracy"] == measures.accuracy(joint, WHO.test)
    assert tasks["where"]["test_accuracy"] is None
    assert (
        f"| who | 60 | {measures.accuracy(joint, WHO.valid):.1%} of 20" in joint.archive.model_card
    )


def test_a_task_that_is_not_learnt_gets_its_own_warning():
    with pytest.warns(relnet.TrainingWarning) as warned:
        train(model="paper", no_rules=True)

    assert any("both: on who, its validation accuracy" in str(one.message) for one in warned)


def test_a_fall_in_one_task_is_refused_though_the_mean_rises(tmp_path):
    store, who = open_store(str(tmp_path)), open_store(str(FORMAT_1_STORE)).load("demo-who")
    data = join({"where": WHERE, "who": dataclasses.replace(WHO, valid=WHO.valid[:5])})
    current = dataclasses.replace(who.description, task="both")
    store.promote(store.add(dataclasses.replace(who, description=current)))
    knows_where = store.add(version_of("both"))
    old, new = (relnet.load(tmp_path, "both", v) for v in (current.version, knows_where.version))

    verdict = release(store, knows_where, Gate(), data)

    assert measures.accuracy(new, data.valid) > measures.accuracy(old, data.valid)
    assert verdict.is_refusal
    assert "on who is more than 1.00% below the 100.00%" in verdict.why
    assert "on where" not in verdict.why
    assert "on who is below" in release(store, knows_where, Gate(min_accuracy=0.7), data).why


@pytest.mark.filterwarnings("ignore::relnet.TrainingWarning")
@pytest.mark.slow
def test_a_model_that_drops_a_task_is_refused(tmp_path):
    train(store=tmp_path, epochs=10)

    with pytest.raises(relnet.ModelRefused, match="its data lacks who"):
        train(store=tmp_path, task="where", epochs=10)


def test_a_task_within_the_tolerance_passes():
    old = Scores(0.9, {"a": 0.8, "b": 1.0})

    assert Scores(0.9, {"a": 0.81, "b": 0.99}).behind(old, "v", 0.01) is None


def test_each_task_keeps_its_own_rule_for_lists(tmp_path):
    story = "1 Ada took the milk and the apple.\n2 What?\tmilk,apple\t1\n"
    for name in ("qa8_train", "qa8_valid", "qa19_train", "qa19_valid"):
        (tmp_path / f"{name}.txt").write_text(story)

    data = JointFiles("both", find_tasks(tmp_path, None, "train")).load()

    marks = {one.task: data.metric.is_correct(("apple", "milk"), one) for one in data.valid}
    assert marks == {"qa8": True, "qa19": False}


def test_each_of_several_paths_is_a_task_of_its_own(tmp_path):
    paths = [tmp_path / f"{task}.jsonl" for task in SPLITS["train"]]
    for path in paths:
        path.write_text("\n".join(map(json.dumps, SPLITS["train"][path.stem])))

    assert [files.task for files in find_parts(paths, None, "train")] == ["where", "who"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": SPLITS["train"]["who"]}, "records must map each task's name"),
        ({"task": "where,why"}, "no training records for why"),
        ({"tasks": {"where": [], "who": []}}, "where: .* is empty"),
        ({"tasks": {"1": [], "qa1": []}}, "names a task twice"),
        ({"joint": "all"}, "not the name of a task"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(relnet.InputError, match=message):
        train(**options)
