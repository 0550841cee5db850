"""Asking a real server about logs by name, with keys."""

import contextlib
import json
import os
import random
import shutil
import tempfile
import threading
import time
from dataclasses import replace
from itertools import chain
from pathlib import Path

import psutil
import pytest

import relnet
from benchmarks import made_up_logs
from benchmarks.waiting import wait_for
from relnet.files.paths import data_path
from relnet.registry.store import open_store
from relnet.registry.versions import new_version
from serving import history_process
from serving.calls import call as call_process
from serving.config import LOOPBACK, ServeConfig
from serving.errors import HistoryNotReady, TooLarge
from serving.protocol import HistoryJob, SharedFolder, WorkerStatus
from serving.supervisor.histories import Histories
from serving.supervisor.history_processes import HistoryProcess
from serving.supervisor.network import PREDICTION_PATH, call, free_ports
from tests.helpers.histories import FAILURES, append, logins, logins_model
from tests.helpers.support import RULES_STORE, Server, is_running
from tests.helpers.support import relnet as run

EVENTS = list(made_up_logs.SYSTEMS["web"].events(random.Random(5), 3_000))
LINES = [f"{event.line}\n" for event in EVENTS]
COUNT = f"How many requests came from {EVENTS[0].ip}?"
KEY = "k3y-of-the-tests"


def count_in(first, end):
    return str(sum(event.ip == EVENTS[0].ip for event in EVENTS[first:end]))


class KeyedServer(Server):
    def ask(self, body, authorization=f"Bearer {KEY}"):
        headers = {"authorization": authorization} if authorization else {}
        status, reply = call(LOOPBACK, self.port, PREDICTION_PATH, body, headers, timeout=60)
        return status, json.loads(reply)

    def count(self, history, **expected):
        """Ask until the reply has these values, allowing only the 503 of a first load."""

        def replied():
            status, reply = self.ask({"history": history, "question": COUNT})
            assert status == 200 or (not expected and reply["type"] == "HistoryNotReady"), reply
            found = reply | reply.get("as_of", {})
            return status == 200 and expected.items() <= found.items() and reply

        return wait_for(replied)["answer"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("histories")
    shutil.copytree(RULES_STORE, folder / "store")
    (folder / "logs").mkdir()
    (folder / "logs/short.log").write_text("".join(LINES[:50]))
    (folder / "keys").write_text(f"\ufeff# Ada's\r\n{KEY} \r\n\r\nanother\r\n")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    flags = ["--histories", folder / "logs", "--api-key-file", folder / "keys"]
    with KeyedServer(folder / "store", folder / "log", *flags, "--poll-seconds", 0.2) as server:
        yield server.wait_until_ready()
        children = server.children()
    assert not any(map(is_running, children))
    assert KEY not in server.log.read_text()


def test_a_history_is_followed_through_growth_rotation_and_a_new_version(server, folder):
    (path := folder / "logs/web.log").write_text("".join(LINES[:2_000]))
    assert server.count("web.log") == count_in(0, 2_000)

    with path.open("a") as file:
        file.write("".join(LINES[2_000:2_500]) + LINES[0][:-9])
    assert server.count("web.log", lines=2_500) == count_in(0, 2_500)

    os.truncate(path, len("".join(LINES[:2_500])))
    path.rename(folder / "logs/web.log.1")
    path.write_text("".join(LINES[2_500:]))
    assert server.count("web.log", lines=3_000) == count_in(0, 3_000)

    store, version = open_store(str(folder / "store")), new_version()
    archive = store.load("logs")
    description = replace(archive.description, version=version)
    store.promote(store.add(replace(archive, description=description)))
    assert server.count("web.log", version=version) == count_in(0, 3_000)
    assert server.metric("relnet_history_lag_seconds", task="logs") < 10

    path.unlink()
    (folder / "logs/web.log.1").unlink()
    wait_for(lambda: server.ask({"history": "web.log", "question": COUNT})[0] == 404)


def test_each_entry_of_an_array_has_its_own_story_or_error(server):
    server.count("short.log")
    asked = {"history": "short.log", "question": COUNT}

    _, replies = server.ask(
        [
            {"history": "short.log", "questions": [COUNT, 7, COUNT], "explain": True, "id": 1},
            asked | {"history": "none.log"},
            asked | {"history": "../keys"},
            asked | {"context": "".join(LINES)},
            {"context": "".join(LINES), "question": COUNT},
        ]
    )

    first, bad, second = replies[0]["answers"]
    assert (first["answer"], bad["code"], second["answer"]) == (
        count_in(0, 50),
        422,
        count_in(0, 50),
    )
    assert all(LINES[one["line"] - 1].strip() == one["sentence"] for one in first["evidence"])
    assert [one["type"] for one in replies[1:4]] == ["UnknownHistory", *["InvalidField"] * 2]
    assert "only one of 'context' and 'history'" in replies[3]["message"]
    assert (replies[4]["answer"], "as_of" in replies[4]) == (count_in(0, 3_000), False)


def test_a_window_narrows_a_history_and_a_story_alike(server):
    server.count("short.log")
    ((since,),) = relnet.query(
        server.log.parent / "logs/short.log", "SELECT time FROM entries WHERE line = 21"
    ).rows
    asked = {"question": f"How many requests came from {EVENTS[20].ip}?", "since": str(since)}
    wanted = str(sum(one.ip == EVENTS[20].ip for one in EVENTS[20:50]))

    stories = [{"history": "short.log"}, {"context": LINES[:50]}, {"context": "x", "since": "soon"}]
    _, (*replies, bad) = server.ask([asked | one for one in stories])

    assert [(one["answer"], one["window"]["entries"]) for one in replies] == [(wanted, 30)] * 2
    assert (bad["code"], "since takes a time" in bad["message"]) == (422, True)


def test_a_history_whose_process_dies_is_loaded_again(server):
    server.count("short.log")

    for child in psutil.Process(server.process.pid).children():
        if "serving.history_process" in child.cmdline():
            child.kill()

    wait_for(lambda: server.metric("relnet_history_drops_total", reason="dead"))
    assert server.count("short.log") == count_in(0, 50)


def test_only_a_key_that_is_in_the_file_now_is_accepted(server, folder):
    body, keys = {"context": LINES[0], "question": COUNT}, folder / "keys"

    def statuses(*given):
        return [server.ask(body, one)[0] for one in given]

    assert (
        statuses(None, KEY, f"Basic {KEY}", f"Bearer {KEY}x", "Bearer # Ada's", "Bearer ")
        == [401] * 6
    )
    assert statuses(f"bearer {KEY}", "Bearer another") == [200, 200]
    assert server.ask("no object", None)[1]["type"] == "Unauthorized"
    keys.unlink()
    assert statuses(f"Bearer {KEY}") == [401]
    keys.touch()
    assert not server.is_ready()
    keys.write_text(KEY)
    assert server.is_ready()
    assert statuses(f"Bearer {KEY}", "Bearer another") == [200, 401]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--histories", "logs", "--host", "0.0.0.0"], "--histories-without-keys"),
        (["--histories", "none"], "not a folder"),
        (["--api-key-file", "none"], "cannot read --api-key-file"),
        (["--watch", "keys"], "give --histories too"),
        (["--histories", "logs", "--watch", "keys"], "each [[watch]] has"),
        (["--timezone", "Mars"], "not a time zone"),
    ],
)
def test_an_unsafe_or_wrong_setting_stops_the_start(folder, flags, message):
    ports = [*chain(*zip(["--port", "--ops-port"], free_ports(2), strict=True))]

    assert message in run("serve", *flags, *ports, status=2, cwd=folder).stderr


class Keeper:
    """The supervisor's part alone, beside a worker that has the model with rules."""

    def __init__(self, folder, place, **options):
        self.shared = SharedFolder(folder / "s").create()
        self.shared.write_archive("sha", relnet.load(RULES_STORE, "logs").archive.pack())
        self.shared.write_status(WorkerStatus(pid=os.getpid(), archives={"logs": "sha"}))
        config = ServeConfig(histories=str(place), poll_seconds=0.1, **options)
        self.histories = Histories(self.shared, config, print)

    def ask(self, name):
        def reply():
            with contextlib.suppress(HistoryNotReady):
                return call_process(self.histories.address("logs", name), question=COUNT)
            return None

        return wait_for(reply)

    def metric(self, name, **labels):
        samples = (one for family in self.histories.collect() for one in family.samples)
        return next(one.value for one in samples if (one.name, one.labels) == (name, labels))


@pytest.fixture
def short_path():
    """A socket's path has a limit, which pytest's own folders may pass."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def test_the_least_used_history_goes_first_and_one_that_cannot_fit_is_refused(
    short_path, monkeypatch
):
    sizes = {"a": 40, "b": 40, "c": 40, "grows": 101, "huge": 1}
    monkeypatch.setattr(HistoryProcess, "memory", lambda own: sizes[own.job.name] * 2**20)
    for name in sizes:
        (short_path / name).write_text(LINES[0])
    with (short_path / "huge").open("w") as file:
        file.truncate(2**30)
    keeper = Keeper(short_path, short_path, history_memory_mib=100)

    with keeper.histories.running():
        for name in "abaca":
            keeper.ask(name)
        for name in ("huge", "grows", "grows"):
            with pytest.raises(TooLarge, match="--history-memory-mib"):
                keeper.ask(name)

        assert keeper.metric("relnet_history_loads_total") == 5
        assert keeper.metric("relnet_history_drops_total", reason="unused") >= 1
        assert keeper.metric("relnet_histories", state="ready") >= 2


@pytest.mark.slow
def test_through_an_s3_outage_it_serves_what_it_read_and_says_so(short_path, bucket, minio):
    (data_path(bucket) / "web/1.log").write_bytes("".join(LINES[:100]).encode())
    keeper = Keeper(short_path, bucket)

    with keeper.histories.running():
        keeper.ask("web")
        minio.stop()
        try:
            stopped = time.time()
            wait_for(lambda: keeper.metric("relnet_history_read_failures_total"))
            assert keeper.ask("web")["answer"] == count_in(0, 100)
            assert time.time() - stopped < keeper.metric("relnet_history_lag_seconds", task="logs")
        finally:
            minio.start()
        (data_path(bucket) / "web/2.log").write_bytes("".join(LINES[100:]).encode())

        wait_for(lambda: keeper.ask("web")["answer"] == count_in(0, 3_000))
        assert 20 * 2**20 < keeper.metric("relnet_history_memory_bytes") < 200 * 2**20


def test_a_history_that_nobody_asks_about_is_left_alone_and_then_catches_up(tmp_path, monkeypatch):
    monkeypatch.setattr(history_process, "_AWAKE_SECONDS", 0.2)
    (path := tmp_path / "a.log").write_text(logins(0, 5))
    job = {"archive": "", "address": "", "windows": [], "most_bytes": 1e9, "timezone": None}
    job = HistoryJob(root=str(tmp_path), name="a.log", poll_seconds=0.01, **job)
    keeper, statuses = history_process.Keeper(logins_model(), job), []
    threading.Thread(target=lambda: statuses.extend(keeper.follow()), daemon=True).start()
    wait_for(lambda: statuses and statuses[-1].is_asleep)
    looks = len(statuses)

    append(path, logins(5, 9))
    time.sleep(0.2)

    assert len(statuses) == looks
    assert keeper.answer(FAILURES)["answer"] == "9"
