"""A served rule on a history of ten million lines in 1,000 parts, which ends now.

    python -m benchmarks.large_history [--parts 1000] [--lines 10000] [--plain]

It is a made-up access log that was rotated every hour, and compressed unless it is `--plain`.
"""

import argparse
import gzip
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psutil

import relnet
from benchmarks.histories import timed
from benchmarks.markdown import Target, conclude
from benchmarks.served_answers import metric
from benchmarks.servers import Server, our_server

_HOUR, _CLIENTS = timedelta(hours=1), [f"198.51.100.{n}" for n in range(1, 60)]
_QUESTION = "How many requests came from {}?".format
_HELD_HOURS, _IDLE_SECONDS = 200, 30


def line(clock: str, draw: random.Random) -> str:
    path, status = (
        f"/shop/item/{draw.randrange(9_999)}",
        draw.choice((200, 200, 200, 304, 404, 500)),
    )
    request = f'"GET {path} HTTP/1.1" {status} {draw.randrange(99_999)} {draw.randrange(900)}ms'
    return f"{clock} web nginx: {draw.choice(_CLIENTS)} {request}\n"


def write(folder: Path, parts: int, lines: int, *, is_plain: bool) -> None:
    """Every whole hour has the same lines but for its date and hour, which is quick to make."""
    draw, now = random.Random(0), datetime.now(UTC)
    seconds = [3_600 * n // lines for n in range(lines)]
    hour = [line(f"HOUR:{one // 60:02}:{one % 60:02}Z", draw) for one in seconds]
    for age in range(parts):
        end = None if age else sum(one < 60 * now.minute + now.second for one in seconds)
        data = "".join(hour[:end]).replace("HOUR", f"{now - age * _HOUR:%Y-%m-%dT%H}").encode()
        name = f"access.log.{age}" if age else "access.log"
        is_packed = age > 1 and not is_plain
        (folder / (name + ".gz" * is_packed)).write_bytes(
            gzip.compress(data, 1) if is_packed else data
        )


def train(store: Path) -> None:
    draw, records = random.Random(1), []
    for _ in range(12):
        story = "".join(line(f"2026-03-12T09:{n // 60:02}:{n % 60:02}Z", draw) for n in range(200))
        client = draw.choice(_CLIENTS)
        records.append(
            {
                "context": story,
                "question": _QUESTION(client),
                "answer": str(story.count(f" {client} ")),
            }
        )
    relnet.train(records, task="web", store=store)


def answered(server: Server, body: dict[str, Any]) -> tuple[float, dict[str, Any]]:
    """Return the seconds until it has an answer, and that."""
    started = time.monotonic()
    while (reply := timed(server.port, body)[1]).get("type") == "HistoryNotReady":
        time.sleep(0.02)
    assert "answer" in reply, reply
    return time.monotonic() - started, reply


def by_hand(folder: Path, reply: dict[str, Any], client: str) -> str:
    since = reply["window"]["since"][:19]
    text = "".join((folder / name).read_text() for name in ("access.log.1", "access.log"))
    return str(sum(one[:19] > since and f" {client} " in one for one in text.splitlines()))


def idle_share(server: Server, *, only_history: bool) -> float:
    top = psutil.Process(server.pid)
    own = [x for x in top.children(recursive=True) if "serving.history_process" in x.cmdline()]
    processes = own if only_history else [top, *top.children(recursive=True)]
    before = sum(sum(one.cpu_times()[:2]) for one in processes)
    time.sleep(_IDLE_SECONDS / 2)
    return float(sum(sum(one.cpu_times()[:2]) for one in processes) - before) / (_IDLE_SECONDS / 2)


def measure(server: Server, folder: Path, hours: int) -> Iterator[Target]:
    def body(client: str, since: str = "15m") -> dict[str, Any]:
        return {"history": "access.log", "question": _QUESTION(client), "since": since}

    cold, first = answered(server, body(_CLIENTS[0]))
    assert first["answer"] == by_hand(folder, first, _CLIENTS[0]), first
    yield Target("First answer about the last 15 minutes, s", cold, 2, "{:.2f}", is_ceiling=True)
    for name, clients in {"the same": _CLIENTS[:1] * 200, "another value": _CLIENTS[1:]}.items():
        times = [timed(server.port, body(one))[0] for one in clients]
        yield Target(f"Later, {name}: median ms", statistics.median(times), 20, is_ceiling=True)
    delays, draw = [], random.Random(2)
    for _ in range(20):
        time.sleep(draw.random() / 4)
        lines = answered(server, body(_CLIENTS[0]))[1]["as_of"]["lines"]
        with (folder / "access.log").open("a") as file:
            file.write(line(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", draw))
        started = time.monotonic()
        while answered(server, body(_CLIENTS[0]))[1]["as_of"]["lines"] == lines:
            time.sleep(0.01)
        delays.append(time.monotonic() - started)
    yield Target("Until a new line shows, most s", max(delays), 1, "{:.2f}", is_ceiling=True)
    time.sleep(8)
    for name, is_own in {"the history": True, "the whole server": False}.items():
        share = idle_share(server, only_history=is_own)
        yield Target(f"Idle, {name}: of a core", share, 0.02, "{:.1%}", is_ceiling=True)
    seconds, reply = answered(server, body(_CLIENTS[0], f"{hours}h"))
    time.sleep(1)
    memory, held = metric(server.ops_port, "relnet_history_memory_bytes"), reply["as_of"]
    print(
        f"{held['lines']:,} lines, {held['bytes'] / 2**20:.0f} MiB: "
        f"{seconds:.0f} s, {memory / 2**20:.0f} MiB"
    )
    yield Target("Memory over the text held", memory / held["bytes"], 3, "{:.2f}", is_ceiling=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=1_000)
    parser.add_argument("--lines", type=int, default=10_000, help="In each part.")
    parser.add_argument("--plain", action="store_true")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "logs")).mkdir()
        train(store := Path(scratch, "store"))
        write(folder, args.parts, args.lines, is_plain=args.plain)
        with our_server(store, "--workers", "1", "--histories", str(folder)) as server:
            targets = list(measure(server, folder, min(_HELD_HOURS, args.parts)))
    conclude(targets)


if __name__ == "__main__":
    main()
