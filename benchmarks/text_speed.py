"""The time of an answer on logs and chats, in-process and served.

    python -m benchmarks.text_speed [--woz FOLDER] [--out data/text-speed]

A model is trained briefly, with no encoder, and kept in --out. In-process, every sentence is
forgotten before each question. A server with one worker gets each story once, over 32 connections.
A chat counts as one story, at one of its turns.
"""

import argparse
import functools
import gzip
import http.client
import json
import random
import statistics
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import relnet
from benchmarks.markdown import table
from benchmarks.servers import our_server
from benchmarks.speed import answer_ms
from benchmarks.text import DATA
from relnet.networks.torch_settings import tune_process
from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH

_WARM_UP, _ASKED, _CONNECTIONS, _TRAINED_ON = 100, 1_000, 32, 1_500
_SERVED_ROUNDS = 4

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


def in_process_ms(store: Path, bodies: Bodies) -> float:
    load = functools.cache(functools.partial(relnet.load, store))
    return statistics.median(answer_ms(load, bodies[:_ASKED], forget=True)[_WARM_UP:])


def served_rate(store: Path, bodies: Bodies) -> float:
    """The first round only warms the server up."""
    with our_server(store, "--workers", "1") as server:
        rates = [_rate(server.port, bodies[at::_SERVED_ROUNDS]) for at in range(_SERVED_ROUNDS)]
    return statistics.median(rates[1:])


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

    tune_process(threads=1)
    rows, store = [], args.out / "store"
    for folder in filter(None, [DATA / "logs/incidents", args.woz]):
        records = _records(folder / "train.jsonl.gz")[:_TRAINED_ON]
        relnet.train(records, task=folder.name, store=store, epochs=6, device="cpu")
        bodies = stories(folder)
        ms, rate = in_process_ms(store, bodies), served_rate(store, bodies)
        rows.append([folder.name, f"{ms:.2f}", f"{rate:,.0f}"])
    print(table(["Stories", "Median ms an answer", "Served a second"], rows))


if __name__ == "__main__":
    main()
