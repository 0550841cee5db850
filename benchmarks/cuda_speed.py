"""Time both models' updates on a GPU beside the literal loop, and then all 20 tasks.

    python -m benchmarks.cuda_speed --data data/babi/10k

It exits 1 unless some way of training meets the targets. `--device cpu` tries the script
itself, without graphs.
"""

import statistics
import tempfile
from itertools import product
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks.markdown import Target, conclude, table
from benchmarks.step_speed import BATCH, PaperSteps
from benchmarks.timing import machine, seconds
from benchmarks.training_runs import train_all
from relnet.answering.catalogue import untrained
from relnet.config import (
    DeviceName,
    HardwareConfig,
    ModelName,
    PaperConfig,
    Precision,
    TrainConfig,
    Tuning,
)
from relnet.data.examples import Dataset
from relnet.data.files import find_tasks
from relnet.networks.encoder.files import RECOMMENDED
from relnet.networks.encoder.hub import fetch_encoder
from relnet.networks.encoder.pretrained import Encoder
from relnet.networks.encoder.tunable import TunableEncoder
from relnet.networks.hardware import Hardware, choose_hardware
from relnet.networks.recurrent.model import RecurrentModel
from relnet.networks.recurrent.tuning import TuningModel, tuning_config
from relnet.networks.training.network import Network
from relnet.networks.training.updates import make_updates
from relnet.runtime.resource_limits import allowed_cores
from relnet.tasks import task_list

_MAX_JOBS = 8


def time_update(dataset: Dataset, name: ModelName, hardware: Hardware, batches: int) -> float:
    """Return the seconds of whole updates for 64 examples, once every shape is captured."""
    torch.manual_seed(0)
    config = TrainConfig.from_options({"model": name})
    model = untrained(dataset, config)
    assert isinstance(model, Network)
    return _time_updates(model, dataset, config, hardware, batches)


def time_tuning(dataset: Dataset, source: str, hardware: Hardware, batches: int) -> float:
    """As `time_update`, for the recurrent network with all of its encoder's layers."""
    torch.manual_seed(0)
    config, encoder = TrainConfig(), Encoder.shared(fetch_encoder(source)[1], hardware.device)
    network = RecurrentModel.for_dataset(dataset, config.model, encoder)
    network.spec.tuned_encoder = True
    model = TuningModel(network, TunableEncoder(encoder, Tuning.ALL, None))
    return _time_updates(model, dataset, tuning_config(config), hardware, batches)


def _time_updates(
    model: Network, dataset: Dataset, config: TrainConfig, hardware: Hardware, batches: int
) -> float:
    model.net.to(hardware.device)
    examples = model.encode(dataset.train, dataset.metric)
    updates = make_updates(model, examples, config, hardware)
    drawn = model.batches(examples, config.batch_size, torch.Generator())[:batches]

    def run() -> None:
        for rows in drawn:
            updates.run(rows, 0.1, stochastic=True)

    return [seconds(run) for _ in range(3)][-1] * BATCH / sum(map(len, drawn))


def main(
    data: Annotated[Path, typer.Option()],
    task: str = "all",
    step_task: Annotated[str, typer.Option(help="The tasks whose updates are timed.")] = "1,3",
    batches: Annotated[int, typer.Option(min=1)] = 20,
    device: DeviceName = DeviceName.CUDA,
    encoder: Annotated[str, typer.Option(help="To tune. Empty leaves it out.")] = RECOMMENDED,
) -> None:

    def choose(precision: Precision, **flags: bool) -> Hardware:
        wanted = HardwareConfig(device=device, precision=precision, **flags)
        return choose_hardware(wanted, PaperConfig())

    plain = choose(Precision.FLOAT32)
    ways = [plain, choose(Precision.FLOAT32, fixed_shapes=True)]
    runs = [[], ["--fixed-shapes"]]
    if plain.device.type == "cuda":
        ways += [choose(p, cuda_graphs=True) for p in (Precision.FLOAT32, Precision.BFLOAT16)]
        jobs = str(min(_MAX_JOBS, allowed_cores()))
        runs[1:] = [["--cuda-graphs"], ["--cuda-graphs", "--precision", "bfloat16", "--jobs", jobs]]
    print(f"## Training on a GPU\n\n{machine(plain.device.type)}\n", flush=True)

    rows = []
    for files in find_tasks(data, task_list(step_task), "train"):
        dataset = files.load()
        loop = statistics.median(PaperSteps(dataset, plain).time_loop(batches))
        rows.append([files.task, "literal loop, without an optimiser", f"{loop * 1e3:.1f}", "1"])
        for name, hardware in product(ModelName, ways):
            ours = time_update(dataset, name, hardware, batches)
            row = [f"{name} ({hardware})", f"{ours * 1e3:.1f}", f"{loop / ours:.1f}"]
            rows.append([files.task, *row])
        for hardware in (plain, choose(Precision.BFLOAT16)) if encoder else ():
            ours = time_tuning(dataset, encoder, hardware, batches)
            rows.append([files.task, f"tuned encoder ({hardware})", f"{ours * 1e3:.1f}", ""])
    print(
        table(["Task", "Update", "ms for 64 examples", "Ratio"], rows, "---"),
        end="\n\n",
        flush=True,
    )

    done = []
    for flags in runs:
        with tempfile.TemporaryDirectory() as store:
            done.append(
                run := train_all(data, task, Path(store), "--no-rules", "--device", device, *flags)
            )
        error = run.error
        print(f"- `{' '.join(['train', *flags])}`: {run.seconds:.0f} s, mean error {error:.3%}")
    print()
    accurate = [run for run in done if all(target.met for target in run.accuracy_targets())]
    best = min(accurate or done, key=lambda run: run.seconds)
    wall = Target("Wall time of the best", best.seconds, 60, "{:.0f} s", is_ceiling=True)
    conclude([wall, *best.accuracy_targets()])


if __name__ == "__main__":
    typer.run(main)
