"""Time `RelationNet`'s forward and backward pass beside the literal loop, on real batches.

    python -m benchmarks.step_speed --data data/babi/10k

The two take turns on each batch, in one process with the same threads. It exits 1 if a target is
missed. Shapes: B batch, S sentence slots, W words.
"""

import statistics
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer
from torch import Tensor

from benchmarks.literal_loop import literal_loop
from benchmarks.markdown import Target, conclude, table
from benchmarks.timing import machine, seconds
from relnet.config import DeviceName, HardwareConfig, PaperConfig, Precision
from relnet.data.examples import Dataset
from relnet.data.files import find_tasks
from relnet.networks.hardware import Hardware, choose_hardware
from relnet.networks.paper.model import PaperModel
from relnet.networks.paper.net import HIDDEN
from relnet.networks.torch_settings import tune_process
from relnet.tasks import task_list

BATCH = 64
WARM_UP = 2
# Only g2 to g4 count as useful: a product forward and two backward, of two operations a weight.
_FLOPS_PER_PAIR = 3 * 3 * 2 * HIDDEN**2


class PaperSteps:
    """Forward and backward passes of one untrained paper model, written in both ways."""

    def __init__(self, dataset: Dataset, hardware: Hardware) -> None:
        torch.manual_seed(0)
        self._model = PaperModel.for_dataset(dataset, PaperConfig())
        self._net, self._hardware = self._model.net.to(hardware.device), hardware
        self._examples = self._model.encode(dataset.train, dataset.metric)

    def draw(self) -> Tensor:
        return torch.randperm(len(self._examples))[:BATCH].to(self._hardware.device)

    def pairs(self, rows_B: Tensor) -> int:
        return int(self._examples.queries.stories.lengths_R[rows_B].square().sum())

    def loop(self, rows_B: Tensor) -> None:
        self._net.zero_grad()
        logits = literal_loop(self._net, *self._examples.queries.batch(rows_B))
        torch.nn.functional.cross_entropy(logits, self._examples.answers[rows_B][:, 0]).backward()

    def ours(self, rows_B: Tensor) -> None:
        self._net.zero_grad()
        self._model.loss(self._examples, rows_B, self._hardware).mean().backward()

    def time_loop(self, batches: int) -> list[float]:
        times = [seconds(partial(self.loop, self.draw())) for _ in range(WARM_UP + batches)]
        return times[WARM_UP:]


@dataclass(frozen=True)
class Timing:
    loop: float  # Mean seconds.
    ours: float
    flops: float  # Useful ones a second, in ours.


def time_task(dataset: Dataset, hardware: Hardware, batches: int) -> Timing:
    steps = PaperSteps(dataset, hardware)
    draws = [steps.draw() for _ in range(WARM_UP + batches)]
    times = [[seconds(partial(way, rows)) for way in (steps.loop, steps.ours)] for rows in draws]
    loop, ours = map(statistics.fmean, zip(*times[WARM_UP:], strict=True))
    pairs = statistics.fmean(map(steps.pairs, draws[WARM_UP:]))
    return Timing(loop, ours, pairs * _FLOPS_PER_PAIR / ours)


def matmul_peak(hardware: Hardware) -> float:
    """Return the most FLOP/s that any of several square products reaches."""
    rates = []
    for size in (512, 1024, 2048):
        a, b, out = torch.randn(3, size, size, dtype=hardware.dtype, device=hardware.device)
        rates += [2 * size**3 / seconds(partial(torch.mm, a, b, out=out)) for _ in range(10)]
    return max(rates)


def main(
    data: Annotated[Path, typer.Option()],
    task: str = "all",
    batches: Annotated[int, typer.Option(min=1)] = 10,
    device: DeviceName = DeviceName.CPU,
    precision: Precision = Precision.AUTO,
) -> None:
    tune_process()
    hardware = choose_hardware(HardwareConfig(device=device, precision=precision), PaperConfig())
    print(f"## The paper's model\n\n{machine(hardware.device.type)} ({hardware})\n", flush=True)
    timings, targets = {}, []
    for files in find_tasks(data, task_list(task), "train"):
        timings[files.task] = timing = time_task(files.load(), hardware, batches)
        if files.task == "qa3":
            peak = matmul_peak(hardware)
            name = f"Task 3, useful GFLOP/s: {timing.flops / 1e9:.0f} of a peak of {peak / 1e9:.0f}"
            targets.append(Target(name, timing.flops / peak, 0.5, "{:.0%}"))
    rows = (
        [task, f"{t.loop * 1e3:.0f}", f"{t.ours * 1e3:.1f}", f"{t.loop / t.ours:.1f}"]
        for task, t in timings.items()
    )
    print(table(["Task", "Literal loop, ms", "`RelationNet`, ms", "Ratio"], rows), end="\n\n")
    mean = statistics.geometric_mean(timing.loop / timing.ours for timing in timings.values())
    wanted = 20 if hardware.dtype == torch.bfloat16 else 12
    conclude([Target("Geometric mean of the ratios", mean, wanted), *targets])


if __name__ == "__main__":
    typer.run(main)
