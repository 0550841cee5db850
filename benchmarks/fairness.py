"""Time a small request beside costly ones, and find what the costliest do to a replica's memory.

    python -m benchmarks.fairness

It exits 1 if a target is missed.
"""

import dataclasses
import os
import signal
import statistics
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil
import typer

from benchmarks.clients import asking
from benchmarks.markdown import Target, conclude, table
from benchmarks.servers import Server, our_server
from benchmarks.timing import machine
from benchmarks.waiting import status_of, wait_for
from relnet.store import Store, open_store
from relnet.versions import new_version
from serving.config import LOOPBACK
from serving.limits import MAX_WORDS_READ
from serving.supervisor.network import PREDICTION_PATH, call

_MODEL = Path(__file__).parents[1] / "tests/stores/format-1-recurrent"
_POD_MEGABYTES = 1536 * 2**20 / 1e6
_SMALL = {"task": "usual", "context": "Ada walked to the market.", "question": "Where is Ada?"}


def costly_body(task: str, sentences: int, words: int, shared: int | None = None) -> dict[str, Any]:
    """Ask for evidence, of sentences that have their first `shared` words in common, or all."""
    names = [f"{chr(97 + n // 26)}{chr(97 + n % 26)}x" for n in range(words)]
    story = [
        " ".join(names[:shared] + [f"s{place}"] * (words - len(names[:shared])))
        for place in range(sentences)
    ]
    return {"task": task, "context": story, "question": "Where is aax?", "explain": True}


def _publish(store: Store, task: str, window: int) -> None:
    archive = open_store(str(_MODEL)).load("demo-where")
    spec = archive.description.spec | {"window": window}
    described = dataclasses.replace(
        archive.description, task=task, version=new_version(), spec=spec
    )
    store.promote(store.add(dataclasses.replace(archive, description=described)))


def _timed(server: Server, body: Mapping[str, Any], status: int = 200) -> float:
    started = time.perf_counter()
    given, reply = call(LOOPBACK, server.port, PREDICTION_PATH, body, timeout=120)
    if given != status:
        raise SystemExit(f"expected {status}, got {given}: {reply[:200]!r}")
    return (time.perf_counter() - started) * 1e3


def _small_times(server: Server, seconds: float) -> list[float]:
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        times.append(_timed(server, _SMALL))
        time.sleep(0.05)
    return times


def _peak_megabytes(server: Server) -> float:
    """Add up each process's own peak, which is at least the peak of their sum."""
    top = psutil.Process(server.pid)
    statuses = (Path(f"/proc/{p.pid}/status").read_text() for p in (top, *top.children(True)))
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) * 1024 / 1e6


def _seconds_to_replace(server: Server) -> tuple[float, float]:
    """Freeze the worker. Return the time until the server is unready, and until it is ready."""
    os.kill(psutil.Process(server.pid).children(True)[1].pid, signal.SIGSTOP)
    started = time.monotonic()
    wait_for(lambda: status_of(server.ops_port, "/readyz") == 503, 180)
    unready = time.monotonic() - started
    wait_for(lambda: status_of(server.ops_port, "/readyz") == 200)
    return unready, time.monotonic() - started


def main(seconds: int = 15, workers: int = 1) -> None:
    print(f"{machine()}\n", flush=True)
    widest = MAX_WORDS_READ // 200
    loads = {
        "40 sentences of the same 200 words": [costly_body("usual", 40, 200)],
        # With as many matches as the model keeps, and with more.
        "`--window 200`, at the limits": [
            costly_body("wide", 200, widest, shared=7),
            costly_body("wide", widest, 200, shared=30),
            costly_body("wide", 200, widest),
        ],
    }
    rows, targets = [], []
    with tempfile.TemporaryDirectory() as folder:
        _publish(store := open_store(folder), "usual", 40)
        _publish(store, "wide", 200)
        with our_server(folder, "--workers", str(workers)) as server:
            usual = statistics.median(_small_times(server, 5))
            for name, bodies in loads.items():
                alone = max(_timed(server, body) for body in bodies)
                with asking(server.port, bodies, clients=8) as replies:
                    times = _small_times(server, seconds)
                lost = sum(reply.status != 200 for reply in replies)
                figures = (alone, statistics.median(times), max(times))
                rows.append([name, *(f"{ms:,.0f}" for ms in figures), f"{lost} of {len(replies)}"])
                title = f"Slowest small request beside {name}, times its usual {usual:.1f} ms"
                targets.append(Target(title, max(times) / usual, 30, "{:.1f}", is_ceiling=True))
            refusal = _timed(server, costly_body("wide", 200, 200), 413)
            peak = _peak_megabytes(server)
            if workers == 1:
                unready, ready = _seconds_to_replace(server)
                title = f"Frozen worker: unready after {unready:.0f} s, and ready again after"
                targets.append(Target(title, ready, 30, "{:.0f} s", is_ceiling=True))
    header = ["Eight clients send", "One alone, ms", "Small, median", "Small, slowest", "Lost"]
    print(table(header, rows, "---:"), end="\n\n")
    print(f"200 sentences of 200 words got their 413 in {refusal:.0f} ms.\n")
    conclude([*targets, Target("Peak memory", peak, _POD_MEGABYTES, "{:,.0f} MB", is_ceiling=True)])


if __name__ == "__main__":
    typer.run(main)
