"""Starting and stopping real servers."""

import os
import shutil
import signal
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.served_answers import metric
from relnet.registry.store import open_store
from serving import config
from serving.supervisor.network import free_ports
from tests.helpers.archives import publish
from tests.helpers.support import (
    FORMAT_1_STORE,
    RECURRENT_STORE,
    WHERE,
    WHO,
    Server,
    is_running,
    relnet,
    run_at_start,
    status_of,
    wait_for,
)


@pytest.fixture
def temp():
    """A short TMPDIR, to see what a server leaves in it."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def failed_start(store, *arguments, status, env=None):
    port, ops_port = free_ports(2)
    options = ["--store", store, "--port", port, "--ops-port", ops_port, *arguments]
    done = relnet("serve", *options, status=status, env=env)
    assert status_of(port, "/ping") is None
    return done.stderr.splitlines()[-1]


def test_it_is_ready_only_once_it_can_answer_and_probes_are_not_counted(tmp_path):
    with Server(FORMAT_1_STORE, tmp_path / "log") as server:
        wait_for(lambda: status_of(server.ops_port, "/livez") == 200)
        assert status_of(server.ops_port, "/readyz") == 503

        server.wait_until_ready()

        assert metric(server.ops_port, "relnet_requests_total") == 0
        assert metric(server.ops_port, "relnet_batch_size_count") == 0
        assert server.ask(WHERE)[1]["answer"] == "library"


@pytest.mark.slow
def test_it_is_never_ready_while_predictions_fail(tmp_path):
    fault = "from relnet import Predictor as P; P.load_and_check, P.answer_excerpts = P, None"
    env = run_at_start(tmp_path, fault, only_workers=True)

    with Server(FORMAT_1_STORE, tmp_path / "log", env=env) as server:

        def has_ended():
            assert status_of(server.ops_port, "/readyz") in (None, 503)
            return server.process.poll() is not None

        wait_for(has_ended)

    assert server.process.returncode == 1
    assert "first prediction for demo-where failed: 500" in server.log.read_text()


@pytest.mark.slow
def test_two_servers_run_side_by_side_with_their_own_tasks_and_metrics(tmp_path):
    with (
        Server(FORMAT_1_STORE, tmp_path / "a", "--task", "demo-where") as single,
        Server(FORMAT_1_STORE, tmp_path / "b", "--default-task", "demo-who") as both,
    ):
        single.wait_until_ready()
        both.wait_until_ready()

        assert single.ask(WHERE | {"task": None})[1]["answer"] == "library"
        assert single.ask(WHO)[0] == 404
        assert metric(both.ops_port, "relnet_requests_total") == 0
        single.process.terminate()
        single.process.wait(30)
        assert both.ask(WHO | {"task": None})[1]["answer"] == "Bruno"


@pytest.mark.parametrize(
    ("cores", "gibibytes", "on_cpu", "on_cuda"),
    [(1, 64, 1, 1), (2, 64, 2, 2), (64, 64, 4, 4), (8, 5, 4, 2), (8, 1.5, 2, 1), (8, 0.4, 1, 1)],
)
def test_workers_default_to_what_cores_and_memory_allow(
    monkeypatch, cores, gibibytes, on_cpu, on_cuda
):
    monkeypatch.setattr(config, "allowed_cores", lambda: cores)
    monkeypatch.setattr(config, "allowed_memory", lambda: int(gibibytes * 2**30))

    assert config.ServeConfig().batching.workers == on_cpu
    assert config.ServeConfig(device="cuda").batching.workers == on_cuda


@pytest.mark.slow
def test_workers_batch_size_and_delay_are_as_asked(tmp_path):
    options = ["--workers", 2, "--batch-size", 4, "--batch-delay-ms", 200]
    with Server(FORMAT_1_STORE, tmp_path / "log", *options) as server:
        _, *workers = server.wait_until_ready().children()
        started = time.monotonic()
        server.ask(WHERE)
        waited = time.monotonic() - started

        with ThreadPoolExecutor(32) as pool:
            answers = {reply["answer"] for _, reply in pool.map(server.ask, [WHERE] * 64)}

        assert (len(workers), answers) == (2, {"library"})
        assert waited >= 0.2
        assert metric(server.ops_port, "relnet_requests_total") == 65
        assert 17 <= metric(server.ops_port, "relnet_batch_size_count") < 40


@pytest.mark.parametrize(
    ("stop", "when_ready"), [(signal.SIGINT, True), (signal.SIGINT, False), (signal.SIGTERM, True)]
)
@pytest.mark.slow
def test_stopping_leaves_no_process_and_no_file(tmp_path, temp, stop, when_ready):
    with Server(FORMAT_1_STORE, tmp_path / "log", env={"TMPDIR": str(temp)}) as server:
        wait_for(server.is_ready if when_ready else server.has_worker)
        children = server.children()

        os.killpg(server.process.pid, stop)  # As a terminal does.
        wait_for(lambda: status_of(server.ops_port, "/livez") is None)
        os.killpg(server.process.pid, stop)  # An impatient user.

        assert server.process.wait(30) == 0
    assert len(children) == 2
    assert not any(map(is_running, children))
    assert list(temp.iterdir()) == []
    assert server.log.read_text().splitlines()[-1] == "stopped"


@pytest.mark.slow
def test_killing_the_supervisor_ends_java_and_the_worker(tmp_path, temp):
    with Server(FORMAT_1_STORE, tmp_path / "log", env={"TMPDIR": str(temp)}) as server:
        java, worker = server.wait_until_ready().children()

        server.process.kill()

        wait_for(lambda: not is_running(java) and not is_running(worker), seconds=15)
        assert status_of(server.port, "/ping") is None


@pytest.mark.slow
def test_a_dead_worker_is_replaced_and_dead_java_ends_the_server(tmp_path):
    with Server(FORMAT_1_STORE, tmp_path / "log") as server:
        java, worker = server.wait_until_ready().children()
        server.ask(WHERE)

        worker.kill()
        wait_for(lambda: not server.is_ready())
        server.wait_until_ready()
        assert server.ask(WHERE)[0] == 200
        assert metric(server.ops_port, "relnet_requests_total") == 2

        children = server.children()
        java.kill()
        assert server.process.wait(30) == 1
    assert "a worker died" in server.log.read_text()
    assert "TorchServe was killed by signal 9" in server.log.read_text()
    assert not any(map(is_running, children))


@pytest.mark.slow
def test_with_one_of_two_workers_dead_it_stays_ready_and_counts_on(tmp_path):
    with Server(FORMAT_1_STORE, tmp_path / "log", "--workers", 2) as server:
        _, worker, _ = server.wait_until_ready().children()
        assert server.metric("relnet_workers") == 2
        for _ in range(10):
            server.ask(WHERE)

        worker.kill()
        server.wait_for_log("a worker died, leaving 1 of 2")
        assert server.is_ready()
        assert [server.ask(WHERE)[0] for _ in range(10)] == [200] * 10

        wait_for(lambda: server.metric("relnet_workers") == 2, seconds=30)
        assert server.metric("relnet_requests_total") == 20


def test_a_temporary_folder_too_long_for_sockets_fails_the_start(tmp_path):
    (long := tmp_path / ("x" * 80)).mkdir()

    assert "shorter TMPDIR" in failed_start(FORMAT_1_STORE, status=1, env={"TMPDIR": str(long)})


@pytest.mark.parametrize("option", ["--port", "--ops-port"])
def test_a_port_in_use_fails_the_start(option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        message = failed_start(FORMAT_1_STORE, option, taken.getsockname()[1], status=1)

    assert f"Address already in use; choose another {option}" in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--task", "2", "--default-task", "1"], "qa1 is not served"),
        (["--poll-seconds", "nan"], "--poll-seconds must be from 0.1 to"),
        (["--port", "70000"], "from 1 to 65534"),
        (["--host", ""], "has no IPv4 address"),
        (["--batch-delay-ms", "0"], "--batch-delay-ms must be from 1 to"),
        (["--workers", "0"], "--workers must be from 1 to"),
    ],
)
def test_bad_options_fail_the_start(arguments, cause):
    assert cause in failed_start(FORMAT_1_STORE, *arguments, status=2)


@pytest.mark.slow
def test_cuda_without_a_gpu_fails_the_start():
    env = {"CUDA_VISIBLE_DEVICES": ""}

    assert "or use --device cpu" in failed_start(FORMAT_1_STORE, "--device=cuda", status=2, env=env)


@pytest.mark.slow
def test_a_gpu_named_by_its_uuid_reaches_cuda_and_not_java(tmp_path):
    spy = f"""
import os, torch
def is_available():
    with open({str(tmp_path / "seen")!r}, "a") as seen:
        print(os.environ["CUDA_VISIBLE_DEVICES"], file=seen)
torch.cuda.is_available = is_available
"""
    env = run_at_start(tmp_path, spy, only_workers=True) | {"CUDA_VISIBLE_DEVICES": "GPU-8932f937"}

    with Server(FORMAT_1_STORE, tmp_path / "log", "--device", "auto", env=env) as server:
        assert server.wait_until_ready().ask(WHERE)[0] == 200

    assert set((tmp_path / "seen").read_text().split()) == {"GPU-8932f937"}


def test_torchserves_complaint_about_its_settings_is_shown(tmp_path):
    fault = """
from serving.supervisor import torchserve
settings = torchserve._settings
torchserve._settings = lambda *given: settings(*given) | {"number_of_gpu": "several"}
"""

    assert "several" in failed_start(FORMAT_1_STORE, status=1, env=run_at_start(tmp_path, fault))


@pytest.mark.slow
def test_a_worker_that_cannot_import_its_packages_fails_the_start(tmp_path):
    (tmp_path / "safetensors.py").write_text("raise ImportError('safetensors is broken')")
    env = {"PYTHONPATH": f"{tmp_path}{os.pathsep}{os.environ['PYTHONPATH']}"}

    with Server(FORMAT_1_STORE, tmp_path / "log", env=env) as server:
        assert server.process.wait(40) == 1

    assert "safetensors is broken" in server.log.read_text()


def test_java_that_cannot_start_fails_the_start():
    env = {"JAVA_TOOL_OPTIONS": "-XX:+NoSuchOption"}

    assert "TorchServe exited with status 1" in failed_start(FORMAT_1_STORE, status=1, env=env)


@pytest.mark.slow
def test_a_worker_loads_torch_only_once_a_model_needs_it(tmp_path):
    def has_torch():
        return any("libtorch" in m.path for one in server.children() for m in one.memory_maps())

    store = open_store(str(shutil.copytree(RECURRENT_STORE, tmp_path / "store")))
    with Server(store.location, tmp_path / "log", "--poll-seconds", 0.1, "--workers", 1) as server:
        assert server.wait_until_ready().ask({**WHERE, "explain": True})[0] == 200
        assert not has_torch()

        publish(store, "qa1")  # The paper's model.
        wait_for(lambda: server.ask({**WHERE, "task": "qa1"})[0] == 200)
        assert has_torch()
