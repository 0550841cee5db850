"""A real server that follows a real MinIO."""

import pickle
import time
from pathlib import Path

import boto3
import psutil
import pytest

from benchmarks.clients import asking
from benchmarks.minio import Minio
from relnet.config import MAX_ARCHIVE_BYTES
from relnet.errors import StoreError
from relnet.registry import layout, pruning
from relnet.registry.store import open_store
from serving.config import ServeConfig
from serving.protocol import SharedFolder
from serving.supervisor.sync import Sync
from tests.helpers.archives import members_of, plant, publish, version_of, with_fields, zipped
from tests.helpers.support import WHERE, Server, frozen, program, status_of, wait_for

POLL = ["--poll-seconds", 0.2]


@pytest.fixture(scope="module")
def live(minio, tmp_path_factory):
    """A server with two workers, and its store. Each test has tasks of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", minio.url)
        boto3.Session().client("s3").create_bucket(Bucket="live")
        publish(store := open_store("s3://live"), "first")
        log = tmp_path_factory.mktemp("live") / "log"
        with Server(store.location, log, *POLL, "--workers", 2) as server:
            processes = server.wait_until_ready().children()
            yield server, store
            assert server.children() == processes, "a worker restarted"
    assert "Traceback" not in log.read_text()


def served(server, task):
    """What the server says to enough requests to reach both workers."""
    replies = [server.ask(WHERE | {"task": task})[1] for _ in range(8)]
    return {reply.get("version") or reply["type"] for reply in replies}


def go_live(server, store, task):
    version = publish(store, task).version
    wait_for(lambda: server.versions().get(task) == version)
    return version


def test_new_tasks_promotions_and_rollbacks_go_live_in_every_worker_and_fail_no_request(live):
    server, store = live
    assert served(server, "swap") == {"UnknownTask"}
    first = go_live(server, store, "swap")

    with asking(server.port, [WHERE | {"task": "swap"}], clients=8) as replies:
        second = go_live(server, store, "swap")
        assert served(server, "swap") == {second}
        store.rollback("swap")
        wait_for(lambda: server.versions()["swap"] == first, seconds=10)
        assert served(server, "swap") == {first}

    assert {(reply.status, reply.answer) for reply in replies} == {(200, "library")}
    assert server.metric("relnet_model_info", task="swap") == 1
    assert 0 < server.metric("relnet_model_age_seconds", task="swap") < 120
    assert time.time() - 10 < server.metric("relnet_last_sync_timestamp_seconds") < time.time()


def bad_archive(kind, archive):
    """Return the bytes that the pointer vouches for, and those that are stored if they differ."""
    members = members_of(archive)
    whole = zipped(members)
    return {
        "cut-upload": lambda: (whole, whole[:-100]),
        "cut-file": lambda: (whole[:-100], None),
        "format": lambda: (with_fields(archive, format=99), None),
        "network": lambda: (with_fields(archive, model="future"), None),
        "version": lambda: (with_fields(archive, version="other"), None),
        "path": lambda: (zipped(members | {"../outside": b""}), None),
        "bomb": lambda: (zipped(members | {"weights.safetensors": bytes(MAX_ARCHIVE_BYTES)}), None),
        "weights": lambda: (zipped(members | {"weights.safetensors": b"cut"}), None),
    }[kind]()


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("cut-upload", "checksum"),
        ("cut-file", "damaged"),
        ("format", "newer_format"),
        ("network", "newer_format"),
        ("version", "damaged"),
        ("path", "unsafe_path"),
        ("bomb", "too_large"),
        ("weights", "damaged"),
    ],
)
@pytest.mark.slow
def test_a_bad_archive_is_refused_with_its_reason_and_the_old_version_serves_on(live, task, reason):
    server, store = live
    good, bad = go_live(server, store, task), version_of(task)

    plant(store, task, bad.description.version, *bad_archive(task, bad))

    server.wait_for_log(f"refused {task} {bad.description.version} ({reason}): ")
    assert served(server, task) == {good}
    assert server.metric("relnet_archive_refusals_total", task=task, reason=reason) == 1
    assert server.metric("relnet_model_stale", task=task) == 1
    go_live(server, store, task)
    assert server.metric("relnet_model_stale", task=task) == 0


def test_an_archive_that_is_uploaded_again_goes_live(live):
    server, store = live
    archive = version_of("healed")
    version, mar = archive.description.version, zipped(members_of(archive))
    plant(store, "healed", version, mar, stored=b"cut")
    wait_for(lambda: served(server, "healed") == {"NotReady"})

    store.objects.put(layout.archive_key("healed", version), mar)

    wait_for(lambda: served(server, "healed") == {version})


def test_code_and_pickles_in_an_archive_are_never_run(live, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    server, store = live
    archive, code = version_of("code"), f"open({str(tmp_path / 'ran')!r}, 'w')"
    extras = dict.fromkeys(["handler.py", "sitecustomize.py", "serving/handler.py"], code)
    members = members_of(archive) | extras | {"model.pt": pickle.dumps(Touch())}
    plant(store, "code", archive.description.version, zipped(members))
    wait_for(lambda: "code" in server.versions())
    pickled = version_of("code").with_files({"weights.safetensors": pickle.dumps(Touch())})

    store.promote(store.add(pickled))

    server.wait_for_log(f"refused code {pickled.description.version}")
    assert not (tmp_path / "ran").exists()


def test_only_remove_takes_a_task_away(live):
    server, store = live
    version = go_live(server, store, "gone")

    store.objects.put(layout.pointer_key("gone"), b"{")
    server.wait_for_log("gone/current.json is damaged")
    store.objects.delete(layout.pointer_key("gone"))
    server.wait_for_log("gone has vanished")
    assert served(server, "gone") == {version}
    go_live(server, store, "unaffected")

    pruning.remove_task(store, "gone")

    wait_for(lambda: served(server, "gone") == {"UnknownTask"})
    assert "gone" not in server.versions()


@pytest.mark.slow
def test_a_new_server_falls_back_on_the_last_version_that_loads(bucket, tmp_path):
    store = open_store(bucket)
    publish(store, "qa2")
    good = publish(store, "qa1").version
    store.promote(store.add(version_of("qa1", model="future")))
    store.objects.put(layout.archive_key("qa1", publish(store, "qa1").version), b"cut")

    with Server(bucket, tmp_path / "log") as server:
        assert served(server.wait_until_ready(), "qa1") == {good}


@pytest.mark.slow
def test_it_waits_for_its_store_and_then_outlasts_it(tmp_path, monkeypatch):
    program("minio")
    minio = Minio(tmp_path)
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio.url)

    with Server("s3://models", tmp_path / "log", *POLL) as server:
        server.wait_for_log("Could not connect")
        wait_for(lambda: server.metric("relnet_workers") == 1)
        assert (status_of(server.ops_port, "/livez"), server.is_ready()) == (200, False)
        assert served(server, "qa1") == {"NotReady"}
        with minio:
            server.wait_for_log("create the bucket")
            boto3.Session().client("s3").create_bucket(Bucket="models")
            server.wait_for_log("has no models")
            assert not server.is_ready()
            version = publish(open_store("s3://models"), "qa1").version
            _, worker = server.wait_until_ready().children()

        failures = server.metric("relnet_sync_failures_total")
        worker.kill()  # Its successor has nothing but the server's own copy to load.
        server.wait_for_log("ready again")
        wait_for(lambda: server.metric("relnet_sync_failures_total") > failures)
        assert served(server, "qa1") == {version}

        with minio:
            go_live(server, open_store("s3://models"), "qa1")
            with frozen(psutil.Process(minio.process.pid)):
                wait_for(lambda: has_unread_request(minio.port))
                server.process.terminate()
                assert server.process.wait(15) == 0


def has_unread_request(port):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return any(row[1].endswith(f":{port:04X}") and int(row[4][-8:], 16) for row in sockets)


def test_a_new_server_offers_nothing_until_a_stumbling_store_has_given_every_task(
    store, tmp_path, monkeypatch
):
    def get(key, real=store.objects.get):
        if "qa2" in key:
            raise StoreError("SlowDown")
        return real(key)

    for task in ("qa1", "qa2", "qa3"):
        publish(store, task)
    store.objects.put(layout.pointer_key("qa3"), b"damaged")
    sync = Sync(store, SharedFolder(tmp_path / "exchange").create(), ServeConfig(), print)

    with monkeypatch.context() as patch:
        patch.setattr(store.objects, "get", get)
        sync.poll()
    assert sync.staging.desired.archives == {}
    sync.poll()

    assert [task for task, some in sync.staging.desired.archives.items() if some] == ["qa1", "qa2"]
