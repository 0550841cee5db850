"""Data in a bucket, against MinIO: pushed there, found there, and shared out among shards."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relnet.data.files import TaskFiles, find_tasks
from relnet.errors import InputError
from relnet.files.paths import data_path
from relnet.registry.store import open_store
from serving.supervisor.network import free_ports
from tests.helpers.support import json_lines, relnet
from trainer.job_config import JobConfig

CSV = "context,question,answer\nAda left.,Who left?,Ada\n"
JSON = '{"context": "Bo left.", "question": "Who left?", "answer": "Bo"}\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def upload(bucket, files):
    for key, text in files.items():
        open_store(bucket).objects.put(key, text.encode())


def keys(bucket):
    return sorted(open_store(bucket).objects.keys(""))


@pytest.mark.parametrize(
    ("names", "given_path"),
    [
        (["d/qa1_train.txt", "d/qa1_test.txt", "d/qa10_x_train.txt"], "d"),
        (["My Data/Train.CSV", "My Data/dev.csv", "My Data/.hidden_train.csv"], "My Data/"),
        (["d/a/train.csv", "d/a/test.csv", "d/b+c/x_train.csv", "d/notes.md", "d2/train.csv"], "d"),
        (["d/a_train.csv", "d/b_train.csv"], "d"),
        (["d/parcels.csv", "d/parcels.csv.bak"], "d/parcels.csv"),
    ],
)
@pytest.mark.slow
def test_a_bucket_gives_the_tasks_that_a_folder_would(names, given_path, bucket, tmp_path):
    files = dict.fromkeys(names, CSV)
    upload(bucket, files)

    def found(root):
        tasks = find_tasks(data_path(f"{root}/{given_path}"), None, "train")
        return [
            (task.task, split, str(path).removeprefix(str(root)), task.read(split))
            for task in tasks
            for split, (path,) in task.paths.items()
        ]

    assert found(bucket) == found(write(tmp_path, files)) != []


@pytest.mark.slow
def test_pushed_data_trains_in_shards_as_it_would_from_disk(small_data, bucket, tmp_path):
    data = shutil.copytree(small_data, tmp_path / "data")
    (data / ".env").write_text("SECRET=1")
    relnet("data", "push", data, f"{bucket}/data")
    train = ["train", "--store", tmp_path / "store", "--epochs", 1, "--json"]

    pushed = json_lines(relnet(*train, "--data", f"{bucket}/data", "--jobs", 2))
    shard = [*train, "--data", data, "--shard-count", 3, "--shard-index"]
    second, third = relnet(*shard, 1), relnet(*shard, 2)

    assert not [key for key in keys(bucket) if "env" in key]
    assert [row["task"] for row in pushed] == ["qa1", "qa2"]
    assert [(r["version"], r["skipped"]) for r in json_lines(second)] == [
        (pushed[1]["version"], True)
    ]
    assert (third.stdout, third.stderr) == ("", "shard 2 of 3 has no task\n")
    scored = relnet("evaluate", "--data", f"{bucket}/data", "--store", tmp_path / "store", "--json")
    assert [r["accuracy"] for r in json_lines(scored)] == [r["test_accuracy"] for r in pushed]


def test_a_push_replaces_its_own_splits_and_nothing_else(bucket, tmp_path):
    upload(bucket, dict.fromkeys(["d/a/train.csv", "d/a/test.csv", "d/b/train.csv"], CSV))

    done = relnet("data", "push", write(tmp_path / "a", {"train.jsonl": JSON}), f"{bucket}/d/")

    assert keys(bucket) == ["d/a/test.csv", "d/a/train.jsonl", "d/b/train.csv"]
    assert f"{bucket}/d/a/test.csv is not part of this push" in done.stderr


def test_a_push_that_would_break_the_next_run_sends_nothing(bucket, tmp_path):
    upload(bucket, {"flat/qa1_train.txt": CSV})
    data = write(tmp_path, {"a/train.csv": CSV, "b/train.jsonl": JSON + "{}\n"})

    def refusal(*arguments):
        return relnet("data", "push", *arguments, status=2).stderr

    assert "train.jsonl:2" in refusal(data, f"{bucket}/d")
    assert "qa1_train.txt would hide" in refusal(data / "a", f"{bucket}/flat")
    assert "use s3://bucket/prefix" in refusal(data / "a", tmp_path / "elsewhere")
    assert keys(bucket) == ["flat/qa1_train.txt"]


@pytest.mark.slow
def test_bad_data_is_not_worth_a_retry_but_an_outage_is(bucket):
    upload(bucket, {"d/a/train.jsonl": JSON + "{}\n"})
    down = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_ports(1)[0]}"}

    def check(path, **options):
        return relnet("data", "check", path, **options).stderr

    assert f"{bucket}/d/a/train.jsonl:2" in check(f"{bucket}/d", status=2)
    assert f"{bucket}/typo does not exist" in check(f"{bucket}/typo", status=2)
    assert "use a path or s3://" in check("gs://bucket/d", status=2)
    assert f"cannot list the data in {bucket}" in check(f"{bucket}/d", status=1, env=down)


@given(st.permutations([f"qa{n}" for n in range(1, 12)]), st.integers(1, 15))
def test_shards_cover_the_tasks_once_and_evenly_whatever_their_order(names, count):
    orders = [names if index % 2 else sorted(names) for index in range(count)]

    shares = [
        JobConfig(shard_index=i, shard_count=count).share(list(map(TaskFiles, order)))
        for i, order in enumerate(orders)
    ]

    assert sorted(files.task for share in shares for files in share) == sorted(names)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize(("index", "count"), [(None, 2), (1, 1), (2, 2), (-1, 2), (0, 0)])
def test_a_shard_that_cannot_exist_is_refused(index, count):
    with pytest.raises(InputError, match="shard"):
        JobConfig(shard_index=index, shard_count=count)
