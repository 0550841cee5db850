"""Time `RelationNet`'s forward and backward pass beside the literal loop, on real batches.

    python -m benchmarks.step_speed --data data/babi/10k

The two take turns on each batch, in one process with the same threads. It exits 1 unless the
geometric mean of the ratios is at least 8 and no task is slower.
"""

import platform
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import torch
import typer
from torch import Tensor

from benchmarks.literal_loop import literal_loop
from relnet.config import DeviceName, ModelName, Precision, TrainConfig
from relnet.data.files import find_tasks
from relnet.examples import Dataset
from relnet.hardware import Hardware, choose_hardware
from relnet.models.paper import PaperModel
from relnet.tasks import task_list

BATCH = 64
WARM_UP = 2
TARGET = 8


def time_task(dataset: Dataset, hardware: Hardware, batches: int) -> tuple[float, float]:
    """Return the mean seconds that a step takes: the literal loop's, and ours."""
    torch.manual_seed(0)
    model = PaperModel.for_dataset(dataset, TrainConfig(model=ModelName.PAPER))
    net = model.net.to(hardware.device)
    examples = model.encode(dataset.train, unordered=dataset.unordered_answers)

    def loop(story: Tensor, question: Tensor) -> Tensor:
        return literal_loop(net, story, question)

    def ours(story: Tensor, question: Tensor) -> Tensor:
        with hardware.autocast():
            return net.forward(story, question)

    def step(forward: Callable[[Tensor, Tensor], Tensor], rows_B: Tensor) -> float:
        story, question = examples.queries.batch(rows_B)
        net.zero_grad()
        started = _now(hardware)
        logits_BA = forward(story, question)
        torch.nn.functional.cross_entropy(logits_BA, examples.answers[rows_B][:, 0]).backward()
        return _now(hardware) - started

    draws = [torch.randperm(len(examples))[:BATCH] for _ in range(WARM_UP + batches)]
    times = [(step(loop, rows_B), step(ours, rows_B)) for rows_B in draws][WARM_UP:]
    return statistics.mean(t for t, _ in times), statistics.mean(t for _, t in times)


def _now(hardware: Hardware) -> float:
    if hardware.device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def _processor(hardware: Hardware) -> str:
    if hardware.device.type == "cuda":
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return name[1] if name else platform.machine()


def main(
    data: Annotated[Path, typer.Option()],
    task: str = "all",
    batches: Annotated[int, typer.Option(min=1)] = 10,
    device: DeviceName = DeviceName.CPU,
    precision: Precision = Precision.AUTO,
) -> None:
    hardware = choose_hardware(device, precision)
    threads = torch.get_num_threads()
    print(f"{_processor(hardware)} ({hardware}), {threads} threads, torch {torch.__version__}")
    print(f"Mean of {batches} batches of {BATCH}, after {WARM_UP} to warm up\n")
    print("| Task | Literal loop, ms | RelationNet, ms | Ratio |\n| --- | ---: | ---: | ---: |")
    ratios = []
    for files in find_tasks(data, task_list(task), "train"):
        loop, ours = time_task(files.load(), hardware, batches)
        ratios.append(loop / ours)
        row = f"| {files.task} | {loop * 1e3:.0f} | {ours * 1e3:.1f} | {loop / ours:.1f} |"
        print(row, flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean {mean:.1f}, lowest {min(ratios):.1f}")
    if mean < TARGET or min(ratios) < 1:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
