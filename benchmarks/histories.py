"""How a server does on a history of a million lines: one for rules, and one for the network.

    python -m benchmarks.histories [--lines 1000000] [--only web incidents]

`web` is a made-up access log. `incidents` is the made-up ticket channels joined again and again,
with new ids and rising times. Each is served by one worker, and asked by one client at a time.
"""

import argparse
import gzip
import itertools
import json
import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import relnet
from benchmarks import made_up_logs
from benchmarks.markdown import Target, conclude
from benchmarks.served_answers import metric
from benchmarks.servers import our_server
from benchmarks.text import DATA
from relnet.networks.torch_settings import tune_process
from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH, call

_APPENDS, _QUESTIONS, _SMALL_LINES = 20, 200, 20
Log = tuple[list[str], list[tuple[str, str]]]  # Its lines, and questions with their answers.


def web(count: int, store: Path) -> Log:
    relnet.train(made_up_logs.records("web", 10, 0), task="web", store=store)
    system = made_up_logs.SYSTEMS["web"]
    events = list(system.events(random.Random(0), count))
    a, b = events[10], events[50]
    asked = [
        (kind.wordings[0].format(a=a, b=b), str(kind.answer(events[:-_APPENDS], a, b)))
        for kind in system.kinds.values()
    ]
    return [f"{event.line}\n" for event in events], asked


def incidents(count: int, store: Path) -> Log:
    relnet.train(DATA / "logs/incidents", task="incidents", store=store, no_rules=True)
    rows = gzip.decompress((DATA / "logs/incidents/test.jsonl.gz").read_bytes()).splitlines()
    records = [one for one in map(json.loads, rows) if one["slice"] == "familiar"]
    lines, asked, numbers = list[str](), [], itertools.count(10**6)
    for record in itertools.cycle(records):
        old = dict.fromkeys(re.findall(r"INC-\d+", record["context"]))
        context, question = record["context"], record["question"]
        for name, number in zip(old, numbers, strict=False):
            context, question = (
                re.sub(rf"{name}\b", f"INC-{number}", t) for t in (context, question)
            )
        for line in context.splitlines():
            at = datetime(2026, 1, 1) + timedelta(minutes=len(lines))
            lines.append(f"[{at:%Y-%m-%d %H:%M}]{line.partition(']')[2]}\n")
        if len(lines) > count - _APPENDS:
            break
        asked.append((question, record["answer"]))
    lines += lines[-1:] * _APPENDS
    return lines[:count], random.Random(0).sample(asked, min(len(asked), _QUESTIONS))


def timed(port: int, body: dict[str, Any]) -> tuple[float, dict[str, Any]]:
    started = time.perf_counter()
    _, reply = call(LOOPBACK, port, PREDICTION_PATH, body, timeout=60)
    return 1000 * (time.perf_counter() - started), json.loads(reply)


def measure(make: Callable[[int, Path], Log], count: int, folder: Path) -> Iterator[Target]:
    (lines, asked), path = make(count, folder / "store"), folder / "log"
    path.write_text("".join(lines[:-_APPENDS]))
    small = {"context": "".join(lines[:_SMALL_LINES]), "question": asked[0][0]}
    named = {"history": path.name, "question": asked[0][0]}
    with our_server(folder / "store", "--workers", "1", "--histories", str(folder)) as server:
        port = server.port
        usual = [timed(port, small)[0] for _ in range(600)][300:]
        started, beside = time.monotonic(), list[float]()
        while (reply := timed(port, named)[1]).get("type") == "HistoryNotReady":
            beside += [timed(port, small)[0] for _ in range(50)]
        assert "answer" in reply, reply
        loading = time.monotonic() - started
        questions = list(itertools.islice(itertools.cycle(asked), _QUESTIONS))
        given = [timed(port, named | {"question": question}) for question, _ in questions]
        right = sum(
            one["answer"] == own for (_, one), (_, own) in zip(given, questions, strict=True)
        )
        delays = []
        for total, line in enumerate(lines[-_APPENDS:], start=count - _APPENDS + 1):
            time.sleep(random.random() / 4)
            with path.open("a") as file:
                file.write(line)
            started = time.monotonic()
            while timed(port, named)[1]["as_of"]["lines"] < total:
                pass
            delays.append(time.monotonic() - started)
        memory = metric(server.ops_port, "relnet_history_memory_bytes") / 2**20
    print(
        f"{make.__name__}: {path.stat().st_size / 2**20:.0f} MiB, loaded in {loading:.0f} s into "
        f"{memory:,.0f} MiB; {right} of {len(given)} answers right, by {given[0][1]['method']}"
    )
    times = [ms for ms, _ in given]
    yield Target("A question, median ms", statistics.median(times), 20, is_ceiling=True)
    yield Target(
        "Until a new line is in the answers, most seconds", max(delays), 2, is_ceiling=True
    )
    for name, at in [("median", 49), ("99th percentile", 98)]:
        alone, during = (statistics.quantiles(one, n=100)[at] for one in (usual, beside or usual))
        yield Target(
            f"A small request while it loads, {name} ms", during, 10 * alone, is_ceiling=True
        )


def main() -> None:
    logs = {"web": web, "incidents": incidents}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10**6)
    parser.add_argument("--only", nargs="+", choices=logs, default=list(logs))
    args = parser.parse_args()
    tune_process(threads=1)

    targets = []
    for name in args.only:
        with tempfile.TemporaryDirectory() as folder:
            measured = measure(logs[name], args.lines, Path(folder))
            targets += [replace(one, name=f"{name}: {one.name}") for one in measured]
    conclude(targets)


if __name__ == "__main__":
    main()
