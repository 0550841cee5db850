"""Ask about two growing histories through faults, and check every answer.

    python -m benchmarks.history_soak [--seconds 60]

Two servers of two workers each follow the same made-up access log: one as a file, and one as
gzipped parts on a real MinIO, which also holds the models. Meanwhile the file is rotated and the
oldest parts are deleted, a new version is promoted, a worker of each is killed, and MinIO is
restarted. Each reply is then compared with `Predictor.ask` on the log as of its `as_of`, and a few
with `relnet predict --context-file` itself.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

import relnet
from benchmarks import made_up_logs
from benchmarks.markdown import Target, conclude
from benchmarks.minio import Minio
from benchmarks.servers import Server, our_server
from relnet.errors import StoreError
from relnet.files.paths import data_path
from relnet.registry.store import open_store
from relnet.registry.versions import new_version
from serving.config import LOOPBACK
from serving.supervisor.frontend import NO_ANSWER
from serving.supervisor.network import PREDICTION_PATH, call

_FIRST_LINES, _STEP_LINES, _STEP_SECONDS, _CLIENTS = 3_000, 20, 0.5, 4
_KILL_SECONDS = 15  # Around a worker's death, its requests may fail.

Exchange = tuple[float, str, dict[str, Any]]  # When it was sent, its question, and its reply.


class Shipper:
    """Writes the log in both places. The file's last line is always half-written."""

    def __init__(self, file: Path, prefix: str, lines: Sequence[str]) -> None:
        self.lines, self.firsts = lines, [0]  # The first line of each state of either history.
        self._file, self._prefix, self._written = file, data_path(prefix), 0
        self._parts, self._uploaded = list[int](), 0
        self.step(_FIRST_LINES)

    def step(self, count: int = _STEP_LINES) -> None:
        start, self._written = self._written, self._written + count
        with self._file.open("a") as file:
            done = 9 * (start > self.firsts[-1])
            file.write("".join(self.lines[start : self._written])[done:])
            file.write(self.lines[self._written][:9])
        with suppress(StoreError):  # The next part then has these lines too.
            text = "".join(self.lines[self._uploaded : self._written])
            (self._prefix / f"{self._uploaded:09}.gz").write_bytes(gzip.compress(text.encode()))
            self._parts.append(self._uploaded)
            self._uploaded = self._written

    def rotate(self) -> None:
        """The file's history keeps its rotated part, and the prefix loses its oldest."""
        with self._file.open("r+b") as file:
            file.truncate(self._file.stat().st_size - 9)
        self._file.rename(f"{self._file}.1")
        (self._prefix / f"{self._parts.pop(0):09}.gz").unlink()
        self.firsts += self._parts[0], self._written
        self.step(_FIRST_LINES)

    def text(self, as_of: dict[str, Any]) -> str | None:
        texts = ("".join(self.lines[first : first + as_of["lines"]]) for first in self.firsts)
        return next((text for text in texts if len(text) == as_of["bytes"]), None)


def ask(server: Server, questions: Sequence[str], stop: threading.Event) -> list[Exchange]:
    exchanges = []
    while not stop.is_set():
        sent, question = time.monotonic(), random.choice(questions)
        body = {"history": "web", "question": question}
        try:
            reply = json.loads(call(LOOPBACK, server.port, PREDICTION_PATH, body)[1])
        except NO_ANSWER:
            reply = {"type": "no reply"}
        exchanges.append((sent, question, reply))
    return exchanges


def promote(store: str) -> None:
    opened = open_store(store)
    old = opened.load("web")
    scores = old.description.calibration
    scores = scores | {"weights": scores["weights"] | {"rule": 1.5}}  # So that its scores differ.
    description = replace(old.description, version=new_version(), calibration=scores)
    opened.promote(opened.add(replace(old, description=description)))


def count_wrong(exchanges: Sequence[Exchange], shipper: Shipper, store: str) -> int:
    groups = defaultdict(list)
    for _, question, reply in exchanges:
        as_of = reply["as_of"]
        groups[reply["version"], as_of["lines"], as_of["bytes"]].append((question, reply))
    models = {version: relnet.load(store, "web", version) for version in {key[0] for key in groups}}
    wrong = 0
    for number, ((version, *_), own) in enumerate(groups.items()):
        if (text := shipper.text(own[0][1]["as_of"])) is None:
            wrong += len(own)
            continue
        questions = list(dict(own))
        given = models[version].ask_many([{"context": text, "question": q} for q in questions])
        expected = {
            q: json.loads(json.dumps(one.reply())) for q, one in zip(questions, given, strict=True)
        }
        if number % 50 == 0:
            expected[questions[0]] = _predict(store, version, text, questions[0])
        wrong += sum(_without_places(reply) != expected[question] for question, reply in own)
    return wrong


def _predict(store: str, version: str, text: str, question: str) -> Any:
    command = [sys.executable, "-m", "trainer", "predict", "--json", "--context-file", "-"]
    command += ["--store", store, "--task", "web", "--version", version, "--question", question]
    return json.loads(subprocess.check_output(command, input=text.encode()))


def _without_places(reply: dict[str, Any]) -> dict[str, Any]:
    spans = [{name: one[name] for name in ("index", "start", "end")} for one in reply["spans"]]
    return {name: value for name, value in reply.items() if name != "as_of"} | {"spans": spans}


def soak(folder: Path, minio: Minio, seconds: float) -> Iterator[Target]:
    store, system = minio.become_the_store(), made_up_logs.SYSTEMS["web"]
    relnet.train(made_up_logs.records("web", 10, 0), task="web", store=store)
    most = 3 * _FIRST_LINES + int(_STEP_LINES * (seconds + 60) / _STEP_SECONDS)
    events = list(system.events(random.Random(0), most))
    questions = [
        kind.wordings[0].format(a=events[10], b=events[50]) for kind in system.kinds.values()
    ]
    shipper = Shipper(folder / "web", f"{store}/logs/web", [f"{one.line}\n" for one in events])
    stop, killed = threading.Event(), list[float]()
    with ExitStack() as stack:
        flags = "--workers", "2", "--poll-seconds", "1", "--histories"
        places = str(folder), f"{store}/logs"
        servers = [stack.enter_context(our_server(store, *flags, place)) for place in places]

        def kill_workers() -> None:
            killed.append(time.monotonic())
            for server in servers:
                children = psutil.Process(server.pid).children(recursive=True)
                next(one for one in children if "--sock-type" in one.cmdline()).kill()

        pool = stack.enter_context(ThreadPoolExecutor(len(servers) * _CLIENTS))
        stack.callback(stop.set)
        clients = [
            [pool.submit(ask, one, questions, stop) for _ in range(_CLIENTS)] for one in servers
        ]
        faults: list[Callable[[], object]] = [
            *(
                shipper.rotate,
                lambda: promote(store),
                kill_workers,
                minio.stop,
                minio.start,
                stop.set,
            )
        ]
        for fault in faults:
            due = time.monotonic() + seconds / len(faults)
            while time.monotonic() < due:
                shipper.step()
                time.sleep(_STEP_SECONDS)
            fault()
        results = [[one for client in own for one in client.result()] for own in clients]
    for name, exchanges in zip(["File", "S3"], results, strict=True):
        good = sorted((one for one in exchanges if "answer" in one[2]), key=lambda one: one[0])
        failures = [(sent, reply["type"]) for sent, _, reply in exchanges if "answer" not in reply]
        # The documented ones: while it first loads, and those that a dying worker held.
        others = [
            kind
            for sent, kind in failures
            if not (kind == "HistoryNotReady" and sent < good[0][0] + 1)
            if kind == "HistoryNotReady" or abs(sent - killed[0]) > _KILL_SECONDS
        ]
        states = len({one[2]["as_of"]["bytes"] for one in good})
        kinds = dict(Counter(kind for _, kind in failures))
        print(f"{name}: {len(good):,} answers about {states} states of the log; failures: {kinds}")
        print(f"{name}: the last was as of {good[-1][2]['as_of']}")
        yield Target(f"{name}: versions", len({one[2]["version"] for one in good}), 2, "{}")
        yield Target(f"{name}: wrong answers", count_wrong(good, shipper, store), 0, "{}", True)
        yield Target(f"{name}: other failures", len(others), 0, "{}", is_ceiling=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder, Minio(Path(folder, "minio")) as minio:
        conclude(list(soak(Path(folder), minio, seconds)))


if __name__ == "__main__":
    main()
