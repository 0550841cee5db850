"""Several tasks at once."""

import json
import os
import signal
import subprocess
import weakref
from contextlib import suppress
from functools import partial

import pytest
import torch

from relnet.config import MODEL_CONFIGS
from relnet.errors import InputError, RelnetError
from relnet.networks.hardware import Hardware
from relnet.registry.store import open_store
from relnet.tasks import task_name
from tests.helpers.support import RELNET, is_running, json_lines, relnet, run_at_start, wait_for
from trainer import training_job as train
from trainer.jobs import run_jobs
from trainer.output import Results


def meet(mine, other):
    mine.touch()
    wait_for(other.exists)
    return os.getpid()


@pytest.mark.slow
def test_jobs_run_at_the_same_time_and_their_processes_are_reused(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"

    pids = dict(run_jobs({"a": partial(meet, a, b), "b": partial(meet, b, a), "c": os.getpid}, 2))

    assert len({pids["a"], pids["b"], os.getpid()}) == 3
    assert pids["c"] in (pids["a"], pids["b"])


def test_a_job_that_fails_or_dies_costs_only_its_own_task():
    work = {
        "killed": partial(signal.raise_signal, signal.SIGKILL),
        "crashed": partial(os._exit, 7),
        "refused": partial(task_name, "../x"),
        "fine": partial(pow, 2, 3),
    }

    outcomes = dict(run_jobs(work, 2))

    assert "lower --jobs" in str(outcomes["killed"])
    assert "status 7" in str(outcomes["crashed"])
    assert type(outcomes["refused"]) is InputError
    assert outcomes["fine"] == 8


def test_in_one_process_a_failure_neither_stops_the_next_task_nor_holds_its_memory():
    tensors = weakref.WeakSet()

    def run_out():
        tensors.add(held := torch.zeros(1))
        raise RelnetError(f"no room for {held}")

    outcomes = dict(run_jobs({"a": run_out, "b": lambda: 1 / 0, "c": lambda: len(tensors)}, 1))

    assert "ZeroDivisionError" in str(outcomes["b"])
    assert outcomes["c"] == 0


@pytest.mark.parametrize(
    ("tasks", "jobs", "model", "device", "gibibytes", "shared"),
    [
        (20, None, "recurrent", "cpu", 64, (8, 1)),
        (3, None, "recurrent", "cpu", 64, (3, 1)),
        (20, None, "recurrent", "cpu", 3, (2, 1)),
        (20, None, "recurrent", "cpu", 0.5, (1, 1)),
        (20, None, "recurrent", "cuda", 64, (1, 1)),
        (20, 4, "recurrent", "cuda", 64, (4, 1)),
        (20, None, "paper", "cpu", 64, (1, 8)),
        (20, 4, "paper", "cpu", 64, (4, 2)),
    ],
)
def test_eight_cores_are_shared_out(monkeypatch, tasks, jobs, model, device, gibibytes, shared):
    monkeypatch.setattr(train, "allowed_cores", lambda: 8)
    monkeypatch.setattr(train, "allowed_memory", lambda: int(gibibytes * 2**30))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    hardware = Hardware(torch.device(device), torch.float32)

    assert train.share_cores(tasks, jobs, MODEL_CONFIGS[model](), hardware) == train.Cores(*shared)


def test_rows_come_in_the_tasks_order_and_none_is_lost_to_an_interruption(capsys):
    def printed():
        return [json.loads(line)["task"] for line in capsys.readouterr().out.splitlines()]

    results = Results(as_json=True)
    with suppress(KeyboardInterrupt), results.in_order("abcde"):
        results.add({"task": "c"})
        results.add({"task": "a"})
        assert printed() == ["a"]
        results.fail("b", RelnetError("no"))
        results.add({"task": "e"})
        assert printed() == ["c"]
        raise KeyboardInterrupt

    assert printed() == ["e"]


@pytest.mark.slow
def test_the_number_of_jobs_does_not_change_the_weights(small_data, tmp_path):
    def weights(jobs):
        store = tmp_path / str(jobs)
        options = ["--data", small_data, "--store", store, "--epochs", 1, "--jobs", jobs]
        rows = json_lines(relnet("train", "--task", "all", "--device", "cpu", "--json", *options))
        return [(row["task"], open_store(str(store)).load(row["task"]).weights) for row in rows]

    together = weights(2)

    assert [task for task, _ in together] == ["qa1", "qa2"]
    assert together == weights(1)


@pytest.mark.parametrize(
    ("send", "stop", "status"),
    [
        (os.killpg, signal.SIGINT, 130),
        (os.kill, signal.SIGTERM, 143),
        (os.kill, signal.SIGKILL, -9),
    ],
)
@pytest.mark.slow
def test_no_job_outlives_the_trainer(small_data, tmp_path, send, stop, status):
    import psutil

    options = ["--task", "all", "--data", small_data, "--store", tmp_path / "store", "--jobs", "2"]
    log = tmp_path / "log"
    with (
        log.open("w") as out,
        subprocess.Popen([*RELNET, "train", *options], stderr=out, process_group=0) as run,
    ):
        try:
            wait_for(lambda: log.read_text().count("training on") == 2)
            children = psutil.Process(run.pid).children()
        finally:
            send(run.pid, stop)

    assert run.returncode == status
    assert len(children) >= 2
    wait_for(lambda: not any(map(is_running, children)), seconds=5)
    assert "Traceback" not in log.read_text()


@pytest.mark.slow
def test_training_that_runs_out_of_memory_says_what_to_lower(small_data, tmp_path):
    fault = "import torch; torch.autograd.grad = lambda *_, **__: torch.empty(2**58)"
    env = run_at_start(tmp_path, fault)
    options = ["--task", 1, "--data", small_data, "--store", tmp_path / "store", "--epochs", 1]

    done = relnet("train", *options, status=1, env=env)

    assert "qa1: out of memory; lower --window" in done.stderr
