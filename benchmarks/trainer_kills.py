"""Kill the trainer at random moments, and check the store and the next run each time.

    python -m benchmarks.trainer_kills

Each run trains two tiny tasks into a MinIO of its own. Most of its time goes to importing torch, so
only a third of the kills are placed by the clock: the others come at a random request to the store,
or at a random byte of what is sent to it. It exits 1 at the first fault.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import typer

from benchmarks.markdown import table
from benchmarks.minio import Minio
from benchmarks.relay import relay
from relnet.answering.predictor import Predictor
from relnet.data.generator import TASKS, generate
from relnet.registry.pruning import prune
from relnet.registry.store import Store, open_store

_VERBS = (b"GET /", b"PUT /", b"DELETE /")
STAGES = ("No archive had begun", "Uploading", "Stored, not promoted", "Promoted")


@dataclass
class Sent:
    """What a run has sent to the store so far, with the piece that is about to go."""

    requests: list[bytes] = field(default_factory=list)  # The first line of each.
    size: int = 0


def write_data(folder: Path) -> Path:
    for task in TASKS:
        dataset = generate(task, train=128, held_out=32)
        (folder / task).mkdir(parents=True)
        for split, examples in (("train", dataset.train), ("valid", dataset.valid)):
            records = (
                {"context": e.query.context, "question": e.query.question.text, "answer": e.answer}
                for e in examples
            )
            (folder / task / f"{split}.jsonl").write_text("\n".join(map(json.dumps, records)))
    return folder


@dataclass(frozen=True)
class Trainer:
    data: Path
    store: Store
    minio_port: int

    def run(
        self, seed: int, kill_if: Callable[[Sent], bool] = lambda sent: False, seconds: float = 600
    ) -> tuple[int, list[dict[str, object]], Sent]:
        """Train in a new, empty folder, as on another machine. Return status, rows and traffic."""
        command = [sys.executable, "-m", "trainer", "train", "--json", "--data", str(self.data)]
        command += ["--store", self.store.location, "--seed", str(seed), "--epochs", "1"]
        command += ["--tolerance", "1", "--jobs", "1", "--device", "cpu"]
        sent = Sent()

        def lets_through(piece: bytes) -> bool:
            sent.size += len(piece)
            if piece.startswith(_VERBS):
                sent.requests.append(piece.partition(b" HTTP/")[0])
            if kill_if(sent):
                process.kill()
                return False
            return True

        with relay(self.minio_port, lets_through) as url, tempfile.TemporaryDirectory() as home:
            env = os.environ | {"AWS_ENDPOINT_URL": url, "TMPDIR": home}
            process = subprocess.Popen(
                command, cwd=home, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
            timer = threading.Timer(seconds, process.kill)
            timer.start()
            output, _ = process.communicate()
            timer.cancel()
        return process.returncode, [json.loads(line) for line in output.splitlines()], sent

    def kill_and_repeat(
        self, seed: int, kill_if: Callable[[Sent], bool] = lambda sent: False, seconds: float = 600
    ) -> str | None:
        """Return the stage that its latest task was killed in, or None if the run ended first."""
        before = self._versions()
        status, _, sent = self.run(seed, kill_if, seconds)
        new = dict(self._versions() - before)
        current = {task: Predictor.load_and_check(self.store.load(task)).version for task in TASKS}

        rerun, rows, _ = self.run(seed)
        _require(rerun == 0 and len(rows) == len(TASKS), f"the next run ended with {rerun}")
        for task, row in zip(TASKS, rows, strict=True):
            _require(row["skipped"] == (task in new), f"{task} was redone, or never done")
            is_live = row["version"] == self.store.current(task).version
            _require(is_live and new.get(task) in (None, row["version"]), f"{task} is not current")
        if status == 0:
            return None
        begun = [r for r in sent.requests if r.startswith(b"PUT") and r.endswith(b".mar")]
        if not begun:
            return STAGES[0]
        task = list(TASKS)[len(begun) - 1]
        return STAGES[1 if task not in new else 2 if current[task] != new[task] else 3]

    def _versions(self) -> set[tuple[str, str]]:
        """Return every task and version that is listed, having checked that each is whole."""
        records = self.store.records(on_unreadable=lambda error: _require(False, str(error)))
        for record in records:
            self.store.fetch(record.task, record.version, record.sha256)
        return {(record.task, record.version) for record in records}


def _require(holds: bool, fault: str) -> None:
    if not holds:
        sys.exit(f"fault: {fault}")


def main(kills: int = 50, seed: int = 0) -> None:
    chance, stages = random.Random(seed), Counter[str]()
    with tempfile.TemporaryDirectory() as folder, Minio(Path(folder)) as minio:
        store = open_store(minio.become_the_store())
        trainer = Trainer(write_data(Path(folder, "stories")), store, minio.port)
        started = time.monotonic()
        _, _, whole = trainer.run(0)
        seconds, runs = time.monotonic() - started, 0

        def kill_one(share: float) -> str | None:
            if runs % 3 == 0:
                return trainer.kill_and_repeat(runs, seconds=share * seconds)
            if runs % 3 == 1:
                return trainer.kill_and_repeat(runs, lambda sent: sent.size > share * whole.size)
            # Each version that is stored adds a request to each task of later runs.
            most = len(whole.requests) + len(store.records())
            return trainer.kill_and_repeat(runs, lambda sent: len(sent.requests) > share * most)

        while stages.total() < kills:
            runs += 1
            if stage := kill_one(chance.random()):
                stages[stage] += 1
            for task in TASKS:
                list(prune(store, task, keep=2))
    print(f"{kills} kills: each left every version whole, and the next run finished the work.\n")
    print(table(["The latest task", "Kills"], ([s, str(stages[s])] for s in STAGES), "---"))


if __name__ == "__main__":
    typer.run(main)
