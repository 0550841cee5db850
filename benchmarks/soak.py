"""Keep a server under load through promotions, a rollback, a corrupt upload and a store outage.

    python -m benchmarks.soak

It runs its own MinIO. Every version has the same weights and another temperature, so a reply's
score shows which version really made it. It exits 1 if a target is missed.
"""

import dataclasses
import math
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import typer

from benchmarks.clients import Exchange, asking
from benchmarks.fairness import costly_body
from benchmarks.markdown import Target, conclude, table
from benchmarks.minio import Minio
from benchmarks.served_answers import metric, request_body
from benchmarks.servers import Server, our_server
from benchmarks.timing import machine
from relnet.answering.prediction import Prediction
from relnet.answering.predictor import Predictor
from relnet.data.generator import generate
from relnet.networks.answerers import WEIGHTS
from relnet.networks.torch_settings import tune_process
from relnet.registry import layout
from relnet.registry.json_records import dump_record
from relnet.registry.pointer import promoted
from relnet.registry.store import Store, open_store
from relnet.registry.versions import new_version

_MODEL = Path(__file__).parents[1] / "tests/stores/format-1-recurrent"
_TASK = "demo-where"
_POLL_SECONDS = 1
_GRACE_SECONDS = 1  # After the poll, for the download and the load.
_EXAMPLES = generate(_TASK, train=50, held_out=0, seed=1).train
_BODIES = [*(request_body(_TASK, e) for e in _EXAMPLES), costly_body(_TASK, 40, 200)]
_COSTLY_SHARE = 0.001


class Releases:
    """What was done to the store, and so which version should answer when."""

    def __init__(self, store: Store) -> None:
        self._store, self._archive = store, open_store(str(_MODEL)).load(_TASK)
        self.expected: dict[str, list[Prediction]] = {}
        self.moves: list[tuple[float, float, str]] = []  # Begun, done, and the version.

    def promote(self, *, corrupt: bool = False) -> None:
        old = self._archive.description
        calibration = old.calibration | {"ceiling": 0.9 - len(self.expected) / 100}
        description = dataclasses.replace(old, version=new_version(), calibration=calibration)
        archive = dataclasses.replace(self._archive, description=description)
        if corrupt:  # Whole as a file, so that it gets as far as the workers.
            archive = archive.with_files({WEIGHTS: archive.weights[:-1000]})
            self._store.promote(self._store.add(archive))
            return
        self.expected[description.version] = Predictor(archive).ask_many(_BODIES)
        record, begun = self._store.add(archive), time.monotonic()
        self._store.promote(record)
        self.moves.append((begun, time.monotonic(), record.version))

    def truncate(self) -> None:
        """Leave the pointer on an archive whose upload was cut in half."""
        description = dataclasses.replace(self._archive.description, version=new_version())
        record = self._store.add(dataclasses.replace(self._archive, description=description))
        key, objects = layout.archive_key(_TASK, record.version), self._store.objects
        objects.put(key, self._store.download(_TASK, record.version)[:100_000])
        pointer = promoted(self._store.pointer(_TASK), record.version, record.sha256)
        objects.put(layout.pointer_key(_TASK), dump_record(pointer))

    def roll_back(self) -> None:
        begun, pointer = time.monotonic(), self._store.rollback(_TASK)
        self.moves.append((begun, time.monotonic(), pointer.version))

    def is_right(self, reply: Exchange) -> bool:
        """Say whether its version was due, and gives that answer with that score."""
        ends = [done + _POLL_SECONDS + _GRACE_SECONDS for _, done, _ in self.moves[1:]]
        spans = zip(self.moves, [*ends, math.inf], strict=True)
        due = {v for (begun, _, v), end in spans if begun <= reply.answered and reply.sent <= end}
        if reply.version not in due or reply.question is None or reply.score is None:
            return False
        expected = self.expected[str(reply.version)][reply.question]
        return reply.answer == expected.answer and abs(reply.score - expected.score) < 1e-4

    def slowest_swap(self, replies: Sequence[Exchange]) -> float:
        """Return the most seconds from a move to the last request that the old version took."""
        ends = [begun for begun, _, _ in self.moves[2:]] + [math.inf]
        return max(
            max(
                (r.sent - done for r in replies if done < r.sent < end and r.version != v),
                default=0,
            )
            for (_, done, v), end in zip(self.moves[1:], ends, strict=True)
        )


def _events(releases: Releases, minio: Minio) -> list[Callable[[], None]]:
    five: list[Callable[[], None]] = [releases.promote] * 5
    corrupt = [releases.truncate, lambda: releases.promote(corrupt=True)]
    outage = [minio.stop, lambda: None, lambda: None, minio.start]
    return [*five, releases.roll_back, *five, *corrupt, *five, *outage, *five]


def _watch_memory(server: Server, samples: list[list[int]], stop: threading.Event) -> None:
    while not stop.wait(2):
        samples.append(server.pss_by_process())


def main(seconds: int = 300, clients: int = 64) -> None:
    tune_process(threads=1)
    print(f"{machine()}\n", flush=True)
    weights = [(1 - _COSTLY_SHARE) / len(_EXAMPLES)] * len(_EXAMPLES) + [_COSTLY_SHARE]
    samples: list[list[int]] = []
    with tempfile.TemporaryDirectory() as folder, Minio(Path(folder)) as minio:
        releases = Releases(open_store(location := minio.become_the_store()))
        releases.promote()
        events, stop = _events(releases, minio), threading.Event()
        with our_server(location, "--poll-seconds", str(_POLL_SECONDS), "--workers", "2") as server:
            watcher = threading.Thread(target=_watch_memory, args=(server, samples, stop))
            with asking(server.port, _BODIES, clients, 0.01, weights) as replies:
                watcher.start()
                started, step = time.monotonic(), seconds / (len(events) + 1)
                for number, event in enumerate([*events, stop.set], 1):
                    time.sleep(max(0, started + number * step - time.monotonic()))
                    event()
                watcher.join()
            names = ("relnet_archive_refusals_total", "relnet_sync_failures_total")
            refusals, failed_polls = (metric(server.ops_port, name) for name in names)

    good = [reply for reply in replies if reply.question is not None]
    bad = [reply for reply in replies if reply.question is None]
    answered = [reply for reply in good if reply.status == 200]
    costly = [reply for reply in good if reply.question == len(_EXAMPLES)]
    cheap = [reply for reply in good if reply.question != len(_EXAMPLES)]
    fifth = len(samples) // 5
    memory = [statistics.median(map(sum, samples[n * fifth :][:fifth])) / 1e6 for n in range(5)]
    facts = {
        "Good requests": f"{len(good):,}",
        "Of those, costly": f"{len(costly):,}",
        "Bad requests": f"{len(bad):,}",
        "Polls that failed in the outage": f"{failed_polls:.0f}",
        "Longest that an old version answered on": f"{releases.slowest_swap(answered):.1f} s",
        "Slowest ordinary reply": f"{max(r.answered - r.sent for r in cheap):.2f} s",
        "Slowest costly reply": f"{max((r.answered - r.sent for r in costly), default=0):.2f} s",
        "Memory (PSS) in each fifth of the run": ", ".join(f"{m:.0f}" for m in memory) + " MB",
    }
    print(table(["", "Measured"], map(list, facts.items()), "---"), end="\n\n")
    faults = {
        "Good requests that failed": len(good) - len(answered),
        "Answers from the wrong version": sum(not releases.is_right(r) for r in answered),
        "Bad requests without a 4xx": sum(reply.status // 100 != 4 for reply in bad),
    }
    growth = memory[-1] / memory[1] - 1
    conclude(
        [
            *(Target(name, count, 0, "{:.0f}", is_ceiling=True) for name, count in faults.items()),
            Target("Versions that answered", len({r.version for r in answered}), 21, "{:.0f}"),
            Target("Corrupt archives refused", refusals, 2, "{:.0f}"),
            Target("Memory growth, second fifth to last", growth, 0.03, "{:.1%}", is_ceiling=True),
        ]
    )


if __name__ == "__main__":
    typer.run(main)
