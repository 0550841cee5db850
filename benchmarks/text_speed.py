"""The time of an answer on logs and chats, in-process and served, beside commit f8e7f2c's.

    python -m benchmarks.text_speed [--woz FOLDER] [--out data/text-speed]

Each release trains its own model briefly, with no encoder, and keeps it in --out. The two then take
turns. In-process, every sentence is forgotten before each question. A server with one worker gets
each story once, over 32 connections. A chat counts as one story, at one of its turns.
"""

import argparse
import gzip
import http.client
import json
import random
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from benchmarks.markdown import table
from benchmarks.releases import ROOT, Release, release_at, today
from benchmarks.servers import our_server
from benchmarks.text import DATA
from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH

EARLIER = "f8e7f2c"
_ROUNDS, _ASKED, _CONNECTIONS, _TRAINED_ON = 10, 100, 32, 1_500
_SERVED_ROUNDS = 4
_TRAIN = "import json, sys, relnet; data, given = json.load(sys.stdin); relnet.train(data, **given)"

Bodies = Sequence[dict[str, Any]]


def stories(folder: Path) -> list[dict[str, Any]]:
    records = [one for path in sorted(folder.glob("*.jsonl.gz")) for one in _records(path)]
    random.Random(0).shuffle(records)
    distinct = {one.get("chat", str(one["context"])): one for one in records}.values()
    return [
        {"task": folder.name, "context": r["context"], "question": r["question"]} for r in distinct
    ]


def _records(path: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))


def prepare(release: Release, folder: Path) -> None:
    if (release.store / "tasks" / folder.name / "current.json").exists():
        return
    build = [sys.executable, "-m", "relnet.compiled"]
    subprocess.run(build, check=True, stdout=sys.stderr, **release.where)
    records = _records(folder / "train.jsonl.gz")[:_TRAINED_ON]
    options = {"task": folder.name, "store": str(release.store), "epochs": 6, "device": "cpu"}
    given = json.dumps([records, options]).encode()
    subprocess.run([sys.executable, "-c", _TRAIN], input=given, check=True, **release.where)


def in_process_ms(releases: Sequence[Release], bodies: Bodies) -> list[float]:
    """The first round only warms the processes up."""
    script, pipe = str(ROOT / "benchmarks/in_process.py"), subprocess.PIPE
    times: list[list[float]] = [[] for _ in releases]
    with ExitStack() as stack:
        processes = []
        for one in releases:
            command = [sys.executable, "-P", script, str(one.store)]
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, **one.where)
            processes.append(stack.enter_context(process))
        for start in range(0, _ROUNDS * _ASKED, _ASKED):
            job = json.dumps({"bodies": bodies[start : start + _ASKED], "forget": True})
            for own, process in zip(times, processes, strict=True):
                assert process.stdin
                assert process.stdout
                print(job, file=process.stdin, flush=True)
                own += json.loads(process.stdout.readline())
    return [1000 * statistics.median(own[_ASKED:]) for own in times]


def served_rates(releases: Sequence[Release], bodies: Bodies) -> list[float]:
    """The first round only warms the servers up."""
    with ExitStack() as stack:
        servers = [
            stack.enter_context(our_server(one.store, "--workers", "1", **one.where))
            for one in releases
        ]
        rounds = [bodies[turn::_SERVED_ROUNDS] for turn in range(_SERVED_ROUNDS)]
        rates = [[_rate(server.port, own) for server in servers] for own in rounds]
    return list(map(statistics.median, zip(*rates[1:], strict=True)))


def _rate(port: int, bodies: Bodies) -> float:
    waiting, lock = iter([json.dumps(body).encode() for body in bodies]), threading.Lock()

    def client(_: int) -> None:
        with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=60)) as connection:
            while True:
                with lock:
                    if (body := next(waiting, None)) is None:
                        return
                connection.request(
                    "POST", PREDICTION_PATH, body, {"Content-Type": "application/json"}
                )
                if b'"answer"' not in (reply := connection.getresponse().read()):
                    sys.exit(f"a request failed: {reply!r}")

    started = time.perf_counter()
    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        list(pool.map(client, range(_CONNECTIONS)))
    return len(bodies) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--woz", type=Path)
    parser.add_argument("--out", type=Path, default=Path("data/text-speed"))
    args = parser.parse_args()

    releases, rows = [release_at(EARLIER, args.out), today(args.out)], []
    for folder in filter(None, [DATA / "logs/incidents", args.woz]):
        for release in releases:
            prepare(release, folder)
        bodies = stories(folder)
        (before, after), rates = in_process_ms(releases, bodies), served_rates(releases, bodies)
        figures = f"{before:.2f}", f"{after:.2f}", f"{before / after:.1f}"
        rows.append([folder.name, "ms an answer", *figures])
        figures = f"{rates[0]:,.0f}", f"{rates[1]:,.0f}", f"{rates[1] / rates[0]:.1f}"
        rows.append([folder.name, "served a second", *figures])
    print(table(["Stories", "", EARLIER, "Today", "Times as fast"], rows))


if __name__ == "__main__":
    main()
