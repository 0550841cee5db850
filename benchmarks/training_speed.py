"""Time `relnet train --task all`, as a whole process, in steps of the literal loop.

    python -m benchmarks.training_speed --data data/babi/10k

The loop is timed just before and just after, on the same cores. The models stay in --store, for
the serving benchmark. It exits 1 if a target is missed.
"""

import json
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks.markdown import Target, conclude, table
from benchmarks.step_speed import PaperSteps
from benchmarks.timing import machine
from relnet.data.files import find_tasks
from relnet.runtime.hardware import Hardware
from relnet.runtime.process import tune_process

STORE = Path("data/bench-store")
_LOOP_STEPS = 10


@dataclass(frozen=True)
class TrainingRun:
    seconds: float
    rows: list[dict[str, float]]

    def accuracy_targets(self) -> list[Target]:
        scores = [row["test_accuracy"] for row in self.rows]
        error = 1 - statistics.fmean(scores)
        return [
            Target("Mean test error", error, 0.0012, "{:.3%}", is_ceiling=True),
            Target("Worst task's test accuracy", min(scores), 0.985, "{:.1%}"),
        ]


def train_all(data: Path, task: str, store: Path, *flags: str) -> TrainingRun:
    command = [sys.executable, "-m", "trainer", "train", "--json", "--task", task, *flags]
    command += ["--force", "--tolerance", "1"]  # Whatever an earlier run has left in the store.
    started = time.perf_counter()
    done = subprocess.run(
        [*command, "--data", str(data), "--store", str(store)], capture_output=True, text=True
    )
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(done.stderr)
    return TrainingRun(seconds, [json.loads(line) for line in done.stdout.splitlines()])


def main(data: Annotated[Path, typer.Option()], task: str = "all", store: Path = STORE) -> None:
    tune_process()
    print(f"## Training on a CPU\n\n{machine()}\n", flush=True)
    hardware = Hardware(torch.device("cpu"), torch.float32)
    steps = PaperSteps(find_tasks(data, None, "train")[0].load(), hardware)
    before = steps.time_loop(_LOOP_STEPS)
    run = train_all(data, task, store, "--device", "cpu")
    step = statistics.median(before + steps.time_loop(_LOOP_STEPS))
    # Linux gives the largest of all descendants, in KiB.
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024

    header = ["Task", *(str(row["task"]).removeprefix("qa") for row in run.rows)]
    print(table(header, [["Seconds", *(f"{row['seconds']:.0f}" for row in run.rows)]]), end="\n\n")
    name = f"Wall time, {run.seconds:.0f} s, in literal-loop steps of {step * 1e3:.0f} ms"
    conclude(
        [
            Target(name, run.seconds / step, 700, "{:.0f}", is_ceiling=True),
            Target("Peak memory of any process", peak / 1e6, 1500, "{:.0f} MB", is_ceiling=True),
            *run.accuracy_targets(),
        ]
    )


if __name__ == "__main__":
    typer.run(main)
