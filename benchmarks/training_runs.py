"""Running `relnet train` on many tasks, timed as a whole process."""

import json
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.markdown import Target

STORE = Path("data/bench/store")  # `speed` fills it, and the benchmarks after it use it.


@dataclass(frozen=True)
class TrainingRun:
    seconds: float
    rows: list[dict[str, float]]

    @property
    def error(self) -> float:
        return 1 - statistics.fmean(row["test_accuracy"] for row in self.rows)

    def accuracy_targets(self) -> list[Target]:
        scores = [row["test_accuracy"] for row in self.rows]
        return [
            Target("Mean test error", self.error, 0.0012, "{:.3%}", is_ceiling=True),
            Target("Worst task's test accuracy", min(scores), 0.985, "{:.1%}"),
        ]


def train_all(data: Path, task: str, store: Path, *flags: str) -> TrainingRun:
    command = [sys.executable, "-m", "trainer", "train", "--json", "--task", task, *flags]
    command += ["--force", "--tolerance", "1"]  # Whatever an earlier run has left in the store.
    command += ["--data", str(data), "--store", str(store)]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(done.stderr)
    return TrainingRun(seconds, [json.loads(line) for line in done.stdout.splitlines()])
