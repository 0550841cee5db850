"""The training job: for each task, train, pack, upload and promote."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import torch

from relnet.config import TrainConfig
from relnet.errors import RelnetError
from relnet.examples import Dataset
from relnet.hardware import Hardware
from relnet.packing import make_archive
from relnet.store import Store
from relnet.training import train
from trainer.output import Results, log
from trainer.progress import TrainingProgress


def train_tasks(
    loaders: Mapping[str, Callable[[], Dataset]],
    store: Store,
    config: TrainConfig,
    hardware: Hardware,
    results: Results,
) -> None:
    """Check the store first. After that, one task's failure does not stop the others."""
    for task in loaders:
        store.check_writable(task)
    torch.set_flush_denormal(True)  # A confident model makes many, and they are slow on a CPU.
    for task, load in loaders.items():
        try:
            results.add(_train_task(task, load, store, config, hardware))
        except RelnetError as error:
            results.fail(task, error)
        except torch.OutOfMemoryError:
            results.fail(
                task, RelnetError("the GPU is out of memory; free it, or use --device cpu")
            )


def _train_task(
    task: str, load: Callable[[], Dataset], store: Store, config: TrainConfig, hardware: Hardware
) -> dict[str, Any]:
    started = time.monotonic()
    dataset = load()
    log(f"{task}: training on {len(dataset.train):,} questions ({hardware})")
    with TrainingProgress(task) as progress:
        trained = train(dataset, config, hardware, progress.on_update, progress.on_epoch)
    record = store.add(make_archive(task, trained, dataset, config, hardware))
    store.promote(record)
    log(
        f"{task}: kept epoch {trained.best.number} of {len(trained.epochs)} "
        f"as {record.version} in {store.location}"
    )
    return {
        "task": task,
        "version": record.version,
        "valid_accuracy": record.metrics["valid_accuracy"],
        "test_accuracy": record.metrics["test_accuracy"],
        "seconds": round(time.monotonic() - started, 1),
        "promoted": True,
    }
