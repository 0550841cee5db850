"""Time a small request beside costly ones, and find what the costliest do to a replica's memory.

    python -m benchmarks.fairness

It exits 1 if a target is missed.
"""

import itertools
import os
import signal
import statistics
import tempfile
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil
import typer

import relnet
from benchmarks.clients import asking
from benchmarks.markdown import Target, conclude, table
from benchmarks.servers import Server, our_server
from benchmarks.timing import machine
from benchmarks.waiting import status_of, wait_for
from relnet.errors import TrainingWarning
from relnet.networks.torch_settings import tune_process
from serving.config import LOOPBACK
from serving.limits import MAX_WORDS_READ
from serving.supervisor.network import PREDICTION_PATH, call

_THINGS = ["key", "lamp", "book", "coin"]
# Answers of one word make a small request quickest, and long ones make a costly request slowest.
_SHORT_PLACES = ["hall", "yard", "shed", "attic"]
_LONG_PLACES = ["hall", "north yard", "the shed by the gate", "the room at the top of the stairs"]
_POD_MEGABYTES = 3 * 2**30 / 1e6
_SMALL = {"task": "usual", "context": "Ada walked to the market.", "question": "Where is Ada?"}
_LONG_STORY = " ".join(
    f"Driver{n} carried the heavy parcel number {n} from the northern depot to a customer in the "
    f"old town of Place{n} today."
    for n in range(5_000)
)


def costly_body(task: str, sentences: int, words: int, shared: int | None = None) -> dict[str, Any]:
    """Ask for evidence, of sentences that have all their words in common, or the first `shared`.

    The rest are then distinct numbers, and one sentence has plurals, so that stems match too.
    """
    names = [f"{chr(97 + n // 26)}{chr(97 + n % 26)}x" for n in range(words)][:shared]
    story = [
        [*names, *(str(place * words + n) for n in range(len(names), words))]
        for place in range(sentences)
    ]
    if shared:
        story[0][:shared] = (f"{name}s" for name in names)
    context = list(map(" ".join, story))
    return {"task": task, "context": context, "question": "Where is aax?", "explain": True}


def _publish_model(folder: str, task: str, window: int, places: Sequence[str]) -> None:
    """Train a model that matches stems and compares values, and whose answers are the places."""
    records = [
        {
            "context": [f"Ada has {n} {thing}s.", f"Bruno put {n + 7} of them in {place}."],
            "question": f"Where is the {thing}?",
            "answer": place,
        }
        for n, (thing, place) in enumerate(itertools.product(_THINGS, [*places] * 5))
    ]
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):
        relnet.train(
            records, task=task, store=folder, window=window, epochs=3, device="cpu", no_rules=True
        )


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
    tune_process(threads=1)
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
        "100,000 words in distinct sentences": [_SMALL | {"context": _LONG_STORY}],
    }
    rows, targets, all_lost = [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        _publish_model(folder, "usual", 40, _SHORT_PLACES)
        _publish_model(folder, "wide", 200, _LONG_PLACES)
        with our_server(folder, "--workers", str(workers)) as server:
            usual = statistics.median(_small_times(server, 5))
            for name, bodies in loads.items():
                alone = max(_timed(server, body) for body in bodies)
                with asking(server.port, bodies, clients=8) as replies:
                    times = _small_times(server, seconds)
                lost = sum(reply.status != 200 for reply in replies)
                all_lost += lost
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
    targets.append(Target("Costly requests lost", all_lost, 0, "{:.0f}", is_ceiling=True))
    conclude([*targets, Target("Peak memory", peak, _POD_MEGABYTES, "{:,.0f} MB", is_ceiling=True)])


if __name__ == "__main__":
    typer.run(main)
