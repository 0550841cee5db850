"""A server whose machine fails it: a frozen worker, a full or deleted folder, a lack of memory."""

import errno
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import safetensors.torch
import torch

from relnet.answering.predictor import Predictor
from relnet.registry.store import open_store
from serving.config import ServeConfig
from serving.protocol import SharedFolder
from serving.supervisor.sync import Sync
from serving.worker.model_cache import ModelCache
from tests.helpers.archives import publish
from tests.helpers.support import FORMAT_1_STORE, WHERE, Server, frozen, unavailable, wait_for


@pytest.mark.slow
def test_an_idle_worker_that_is_frozen_is_replaced_and_a_healthy_one_is_not(tmp_path):
    with Server(FORMAT_1_STORE, tmp_path / "log", "--workers", 2, "--hang-seconds", 3) as server:
        _, worker, healthy = server.wait_until_ready().children()

        with frozen(worker):
            server.wait_for_log("a worker died, leaving 1 of 2")
        wait_for(lambda: server.metric("relnet_workers") == 2)

        assert healthy in server.children()
        assert worker not in server.children()
        assert server.ask(WHERE)[0] == 200
    assert server.log.read_text().count("a worker was stuck") == 1


@pytest.mark.slow
def test_a_server_whose_folder_is_deleted_exits_with_the_cause(tmp_path):
    with (
        tempfile.TemporaryDirectory() as temp,
        Server(FORMAT_1_STORE, tmp_path / "log", env={"TMPDIR": temp}) as server,
    ):
        server.wait_until_ready()
        (folder,) = Path(temp).iterdir()

        shutil.rmtree(folder, ignore_errors=True)

        assert server.process.wait(30) == 1
    assert f"temporary folder {folder} has lost files" in server.log.read_text().splitlines()[-1]


@pytest.mark.slow
def test_a_server_whose_folder_is_full_serves_on_and_says_so(tmp_path):
    mount = 'mount -t tmpfs -o size=32m tmpfs "$TMPDIR" && exec "$@"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "-"]
    store = open_store(str(tmp_path / "store"))
    first, body = publish(store, "qa1"), WHERE | {"task": "qa1"}
    with tempfile.TemporaryDirectory() as temp:
        env, options = {"TMPDIR": temp}, ["--poll-seconds", 0.2]
        if not shutil.which("unshare") or subprocess.call([*launcher, "true"], env=env):
            unavailable("this test mounts a small file system of its own, which needs `unshare`")
        with Server(
            store.location, tmp_path / "log", *options, env=env, launcher=launcher
        ) as server:
            filler = Path(f"/proc/{server.wait_until_ready().process.pid}/root{temp}/filler")

            def fill():
                with pytest.raises(OSError, match="No space"):
                    filler.write_bytes(bytes(2**25))

            fill()
            second = publish(store, "qa1")
            server.wait_for_log("is full, so no new model can be loaded")
            server.wait_for_log("cannot write to the temporary folder")
            assert server.ask(body)[1]["version"] == first.version
            assert server.ask(body | {"question": ""})[0] == 422
            assert server.is_ready()

            filler.unlink()
            wait_for(lambda: server.versions() == {"qa1": second.version})

            fill()
            server.children()[1].kill()
            assert server.process.wait(30) == 1
    assert "is full, so no worker can start" in server.log.read_text()


def exhaust_memory(*_, **__):
    torch.empty(2**58)


def fail_to_read(path, real=Path.read_bytes):
    if path.parent.name == "archives":
        raise OSError(errno.EIO, "Input/output error")
    return real(path)


@pytest.mark.parametrize(
    "fault",
    [
        (safetensors.torch, "load", exhaust_memory),
        (Predictor, "ask", exhaust_memory),
        (Path, "read_bytes", fail_to_read),
    ],
    ids=["loading", "first answer", "reading"],
)
def test_a_swap_that_the_machine_fails_is_tried_again(tmp_path, monkeypatch, fault):
    store, log = open_store(str(tmp_path / "store")), []
    shared = SharedFolder(tmp_path / "shared").create()
    sync = Sync(store, shared, ServeConfig(), log.append)
    cache = ModelCache(shared, torch.device("cpu"))

    def served():
        sync.poll()
        cache.update()
        sync.read_worker_statuses()
        return cache.models.predictors["qa1"].version

    first = publish(store, "qa1")
    assert served() == first.version
    second = publish(store, "qa1")
    with monkeypatch.context() as patch:
        patch.setattr(*fault)
        assert {served() for _ in range(3)} == {first.version}

    wait_for(lambda: served() == second.version, seconds=20)
    assert any("(load_failed)" in line and "tried again" in line for line in log)
