"""Where records come from: folders of any format, several paths, and data frames."""

import json

import pandas
import polars
import pyarrow
import pytest

import relnet
from relnet.data.config import DataConfig
from relnet.data.files import find_tasks, unread_files
from relnet.errors import InputError
from relnet.files.paths import data_path
from relnet.registry.store import open_store
from tests.helpers.files import write
from tests.helpers.support import RECURRENT_STORE, STORY, json_lines
from tests.helpers.support import relnet as command

COLUMNS = {"context": "body", "question": "q", "answer": "gold"}
FLAG = ["--columns", "context=body,question=q,answer=gold"]
ASKED = [
    {"id": 1, "body": STORY, "q": "Where is Bruno?", "gold": "harbour"},
    {"id": 2, "body": STORY, "q": "Where is Ada?", "gold": "library"},
]
FRAMES = {
    "pandas": pandas.DataFrame,
    "polars": polars.DataFrame,
    "lazy polars": polars.LazyFrame,
    "pyarrow": pyarrow.Table.from_pylist,
}


@pytest.fixture(scope="module")
def predictor():
    return relnet.load(RECURRENT_STORE, "demo-where")


def make(folder, *names):
    """Write files of one record each, whose id is the file's name."""
    for name in names:
        write(folder / name, [{"id": name, "context": "A", "question": "B", "answer": "C"}])
    return folder


def contents(paths, tasks=None, split="train"):
    return {
        files.task: {kind: [e.id for e in files.read(kind)] for kind in files.paths}
        for files in find_tasks(paths, tasks, split)
    }


@pytest.mark.parametrize(
    "splits",
    [
        {"train": ["train.jsonl.gz"], "valid": ["dev.xlsx"], "test": ["test.parquet"]},
        {"train": ["train-v1.1.json"], "valid": ["dev-v1.1.json"]},
        {
            "train": ["train-00000-of-00002.parquet", "train-00001-of-00002.parquet"],
            "valid": ["validation-00000-of-00001-3fa9.parquet"],
        },
    ],
)
def test_a_folder_holds_splits_as_others_publish_them(splits, tmp_path):
    folder = make(tmp_path / "set", *(name for names in splits.values() for name in names))

    assert contents(folder) == {"set": splits}


def test_plain_text_is_read_before_a_copy_in_another_format_which_is_listed(tmp_path):
    found = find_tasks(make(tmp_path, "train.csv", "train.xlsx", "train-v2.csv"), ["a"], "train")

    assert [example.id for example in found[0].read("train")] == ["train.csv"]
    assert [path.name for path in unread_files(found)] == ["train-v2.csv", "train.xlsx"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["train-v1.1.json", "train-v2.0.json"], "are both a's train file"),
        (["train.parquet", "train-00000-of-00001.parquet"], "are both a's train file"),
        (["train-00000-of-00003.csv", "train-00002-of-00003.csv"], "has 2 of a's train 3 shards"),
    ],
)
def test_an_ambiguous_or_incomplete_split_is_refused(names, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        contents(make(tmp_path, *names), ["a"])


def test_several_paths_make_one_task_and_folders_of_tasks_join_by_name(tmp_path):
    make(tmp_path, "x/a/train.csv", "x/a/test.csv", "x/b/train.csv", "y/a/train.csv")
    make(tmp_path, "y/c/train.csv", "2 more.jsonl", "dev-v1.1.json")

    def joined(*names, **options):
        return contents([tmp_path / name for name in names], **options)

    assert joined("x/b", "2 more.jsonl", "dev-v1.1.json", "x/b/train.csv") == {
        "b": {"train": ["x/b/train.csv", "2 more.jsonl"], "valid": ["dev-v1.1.json"]}
    }
    assert joined("x", "y", tasks=["a", "c"]) == {
        "a": {"train": ["x/a/train.csv", "y/a/train.csv"], "test": ["x/a/test.csv"]},
        "c": {"train": ["y/c/train.csv"]},
    }
    scored = joined("x/a", "2 more.jsonl", split="test")
    assert scored["a"]["test"] == ["x/a/test.csv", "2 more.jsonl"]
    with pytest.raises(InputError, match="y has nothing for b; it has a, c"):
        joined("x", "y", tasks=["b"])
    with pytest.raises(InputError, match="has no train file"):
        joined("x/a/test.csv", "dev-v1.1.json")


@pytest.mark.slow
def test_commands_read_several_paths_with_other_columns(tmp_path):
    names = ("my data/train.parquet", "my data/valid.csv.gz", "more.xlsx")
    train, _, more = (write(tmp_path / name, ASKED) for name in names)
    data, store = ["--data", train.parent, "--data", more, *FLAG], ["--store", tmp_path / "store"]
    as_variable = {"RELNET_DATA": str(train.parent), "RELNET_COLUMNS": FLAG[1]}

    (trained,) = json_lines(command("train", *data, *store, "--epochs", 40, "--json"))
    scored = command("evaluate", "--data", train, *data[2:], *store, "--json")
    (checked,) = json_lines(command("data", "check", "--json", env=as_variable))
    model = relnet.load(store[1], "my-data")
    model.save(tmp_path / "model.mar")
    published = command("publish", tmp_path / "model.mar", *data, "--store", tmp_path, "--json")

    assert (trained["task"], model.archive.description.data["train"]) == ("my-data", 4)
    assert json_lines(scored)[0]["questions"] == 4
    assert checked["sizes"]["train"]["questions"] == 2
    assert json_lines(published)[0]["promoted"]


def test_any_format_is_pushed_and_read_from_a_bucket(bucket, tmp_path):
    open_store(bucket).objects.put("d/a/train.csv", b"replaced")
    for name in ("train-00001-of-00002.parquet", "train-00002-of-00002.parquet", "dev.xlsx.gz"):
        write(tmp_path / "a" / name, ASKED)

    done = command("data", "push", tmp_path / "a", f"{bucket}/d", *FLAG)
    (files,) = find_tasks(data_path(f"{bucket}/d"), None, "train")
    dataset = files.load(DataConfig(columns=FLAG[1]))

    assert [example.id for example in [*dataset.train, *dataset.valid]] == [1, 2] * 3
    assert done.stderr.endswith(f"relnet train --data {bucket}/d {' '.join(FLAG)}\n")


def test_predict_gives_ids_back_and_keeps_in_step_past_bad_records(tmp_path):
    lines = [json.dumps(ASKED[0]), "{oops", json.dumps(ASKED[0] | {"id": "x", "q": None})]
    options = ["--store", RECURRENT_STORE, "--task", "demo-where", *FLAG, "--skip-bad"]
    options += ["--data", "-", "--data", write(tmp_path / "more.parquet", ASKED[1:])]

    plain = command("predict", *options, stdin="\n".join(lines))
    replies = json_lines(command("predict", *options, "--json", stdin="\n".join(lines)))

    assert [(one.get("id"), one.get("answer") or one["code"]) for one in replies] == [
        (1, "harbour"),
        (None, 422),
        ("x", 422),
        (2, "library"),
    ]
    assert replies[2]["message"].startswith("standard input:3: 'question' must be text")
    shown = [line.partition(":")[0] for line in plain.stdout.splitlines()]
    assert shown == ["harbour", "error", "error", "library"]
    assert "skipped 2 of 4 records" in plain.stderr


@pytest.mark.parametrize("library", FRAMES)
def test_frames_and_paths_are_answered_as_their_records_are(predictor, library, tmp_path):
    frame, path = FRAMES[library](ASKED), write(tmp_path / "a.csv", ASKED)

    alone = predictor.ask_many(frame, columns=COLUMNS)
    mixed = predictor.ask_many([frame, path, str(path)], columns=COLUMNS)

    assert alone == predictor.ask_many(ASKED, columns=COLUMNS)
    assert [(one.id, one.answer) for one in alone] == [(1, "harbour"), (2, "library")]
    assert [one.id for one in mixed] == [1, 2, "1", "2", "1", "2"]
    with pytest.raises(InputError, match=r"^records\[1\]: 'question' must be text, got None"):
        predictor.ask_many(FRAMES[library]([ASKED[0], ASKED[1] | {"q": None}]), columns=COLUMNS)


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("library", [pandas, polars])
def test_predictions_make_a_frame(predictor, library, explain):
    predictions = predictor.ask_many(ASKED, columns=COLUMNS, top_k=2, explain=explain)

    for frame in (library.DataFrame(predictions), relnet.to_frame(predictions, library.__name__)):
        assert isinstance(frame, library.DataFrame)
        assert list(frame["id"]) == [1, 2]
        assert list(frame["answer"]) == ["harbour", "library"]
        assert list(frame["score"]) == [one.score for one in predictions]


def test_python_trains_alike_on_frames_and_paths(tmp_path):
    records = [ASKED[0], ASKED[1] | {"gold": ["library", "market"]}]
    path = write(tmp_path / "set/train.csv", records)
    write(tmp_path / "set/valid.jsonl", records)
    write(tmp_path / "set/test.jsonl", records)
    frame = pandas.read_csv(path)

    def described(*arguments, **splits):
        model = relnet.train(*arguments, **splits, columns=COLUMNS, epochs=1)
        return model.archive.description.data

    from_folder = described(path.parent, test=frame[:1])
    others = [described(frame, valid=path), described([str(path)], valid=records)]

    assert [one["sha256"] for one in others] == [from_folder["sha256"]] * 2
    assert from_folder["test"] == 1
