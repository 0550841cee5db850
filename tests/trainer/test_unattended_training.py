"""Real runs of the trainer against MinIO: repeated, refused, killed, cut off and raced."""

import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.relay import relay
from benchmarks.served_answers import metric
from benchmarks.trainer_kills import STAGES, Trainer, write_data
from relnet.registry.store import open_store
from serving.supervisor.network import free_ports
from tests.helpers.archives import publish
from tests.helpers.support import json_lines, program, relnet, running, status_of


@pytest.fixture
def train(small_data, bucket, tmp_path):
    def train(*arguments, data=small_data, **options):
        common = ["--data", data, "--store", bucket, "--epochs", 1, "--jobs", 1, "--json"]
        return relnet("train", *common, *arguments, cwd=tmp_path, **options)

    return train


def outcomes(done):
    return [(row["task"], row["promoted"], row["skipped"]) for row in json_lines(done)]


@pytest.mark.slow
def test_a_refusal_exits_3_every_time_and_does_not_stop_the_other_tasks(train, bucket):
    store = open_store(bucket)
    good = publish(store, "qa1")

    first, again = (train("--no-rules", status=3) for _ in range(2))

    assert outcomes(first) == [("qa1", False, False), ("qa2", True, False)]
    assert outcomes(again) == [("qa1", False, True), ("qa2", True, True)]
    assert "same data and settings" in again.stderr
    assert ": epoch 1" in first.stderr
    assert ": epoch 1" not in again.stderr
    assert (store.current("qa1").version, len(store.records())) == (good.version, 3)


@pytest.mark.slow
def test_force_trains_again_and_a_hold_keeps_the_result_from_going_live(train, bucket):
    (first,) = json_lines(train("--task", 1))
    assert outcomes(train("--task", 1, "--force")) == [("qa1", True, False)]
    relnet("rollback", "--task", 1, "--store", bucket)

    held = train("--task", 1, "--seed", 1, "--tolerance", 1)

    assert outcomes(held) == [("qa1", False, False)]
    assert "a rollback holds qa1" in held.stderr
    assert open_store(bucket).current("qa1").version == first["version"]


@pytest.mark.slow
def test_a_trainer_killed_at_each_write_leaves_a_store_that_the_next_run_completes(
    minio, bucket, tmp_path
):
    trainer = Trainer(write_data(tmp_path), open_store(bucket), minio.port)
    _, _, whole = trainer.run(0)

    def at_second_pointer(sent):
        return sent.requests[-1].startswith(b"PUT") and b"who/current" in sent.requests[-1]

    assert trainer.kill_and_repeat(1, lambda sent: sent.size > whole.size * 0.75) == STAGES[1]
    assert trainer.kill_and_repeat(2, at_second_pointer) == STAGES[2]


@pytest.mark.slow
def test_a_model_whose_upload_fails_is_kept_and_the_printed_command_publishes_it(
    train, minio, bucket
):
    with relay(minio.port, lambda piece: not re.match(rb"PUT \S+\.mar", piece)) as url:
        options = ["--tolerance", 0.5, "--columns", "context=long text"]
        done = train("--task", 1, *options, status=1, env={"AWS_ENDPOINT_URL": url})
    command = shlex.split(re.search("run: relnet (publish .*)", done.stderr)[1])
    assert open_store(bucket).tasks() == []

    published = relnet(*command, "--json")

    assert {"--tolerance=0.5", "--columns", "context=long text"} <= set(command)
    assert outcomes(published) == [("qa1", True, False)]
    assert outcomes(train("--task", 1)) == [("qa1", True, True)]


@pytest.mark.slow
def test_eight_trainers_at_once_lose_no_version(train, bucket):
    def run(seed):
        return json_lines(train("--task", 1, "--seed", seed, "--tolerance", 1))[0]["version"]

    with ThreadPoolExecutor(8) as pool:
        trained = sorted(pool.map(run, range(8)))

    store = open_store(bucket)
    pointer = store.current("qa1")
    assert [record.version for record in store.records()] == trained
    assert sorted([pointer.version, *pointer.previous]) == trained


@pytest.mark.slow
def test_the_pushgateway_keeps_each_tasks_last_success(train, small_data, tmp_path):
    def gauge(name, task):
        return metric(port, f"relnet_train_{name}", task=task, job="relnet_train")

    (port,) = free_ports(1)
    env = {"RELNET_PUSHGATEWAY": f"http://127.0.0.1:{port}"}
    broken = shutil.copytree(small_data, tmp_path / "broken")
    (broken / "qa2_couriers_train.txt").write_text("")
    gateway = [program("prometheus-pushgateway"), f"--web.listen-address=127.0.0.1:{port}"]
    with running([*gateway, "--persistence.file="], lambda: status_of(port, "/-/ready") == 200):
        row, _ = json_lines(train(env=env))
        assert gauge("valid_accuracy", "qa1") == row["valid_accuracy"]
        assert gauge("duration_seconds", "qa1") == row["seconds"]
        before = [gauge("last_success_timestamp_seconds", task) for task in ("qa1", "qa2")]

        train(data=broken, env=env, status=2)

        assert gauge("skipped", "qa1") == 1
        assert gauge("last_success_timestamp_seconds", "qa1") > before[0]
        assert gauge("last_success_timestamp_seconds", "qa2") == before[1] > 0
        assert gauge("exit_status", "qa2") == 2
        assert metric(port, "relnet_train_start_status") == 0

        train(data=tmp_path / "typo", env=env, status=2)

        assert metric(port, "relnet_train_start_status", shard="0") == 2

    assert "cannot report to the Pushgateway" in train("--task", 1, env=env).stderr
