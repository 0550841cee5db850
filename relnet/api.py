"""Loading and training models from Python."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from relnet import training
from relnet.archive import Archive
from relnet.config import DeviceName, ModelName, Precision, TrainConfig
from relnet.data.fields import parse_records
from relnet.data.holding_out import hold_out
from relnet.errors import InputError, quote
from relnet.examples import Dataset, Example
from relnet.hardware import choose_hardware
from relnet.packing import make_archive
from relnet.predictor import Predictor
from relnet.store import open_store
from relnet.tasks import task_name

Location = str | os.PathLike[str]
Records = Iterable[Mapping[str, Any]]
Choice = TypeVar("Choice", ModelName, DeviceName)


def load(store: Location, task: str | int, version: str | None = None) -> Predictor:
    """Load a task's current model, or another version, from a folder or `s3://bucket/prefix`."""
    return Predictor(open_store(os.fspath(store)).load(task_name(str(task)), version))


def load_archive(path: Location) -> Predictor:
    """Load the model in a `.mar` file."""
    try:
        mar = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return Predictor(Archive.unpack(mar))


def train(
    records: Records,
    *,
    valid: Records | None = None,
    test: Records | None = None,
    task: str = "default",
    store: Location | None = None,
    model: Literal["recurrent", "paper"] = "recurrent",
    device: Literal["auto", "cpu", "cuda"] = "auto",
    seed: int = 0,
    epochs: int | None = None,
    steps: int | None = None,
    window: int | None = None,
    batch_size: int = TrainConfig.batch_size,
    attention_noise: float = TrainConfig.attention_noise,
    keep_case: bool = False,
    unordered_answers: bool = False,
) -> Predictor:
    """Train on records that each have a `context`, a `question` and an `answer`.

    The options are those of `relnet train`. Without `valid`, a tenth of the stories are set aside.
    With `store`, the model also becomes the current version of `task` there.
    """
    task = task_name(task)
    config = TrainConfig(
        model=_choose(ModelName, model),
        seed=seed,
        epochs=epochs,
        steps=steps,
        window=window,
        batch_size=batch_size,
        attention_noise=attention_noise,
    )
    hardware = choose_hardware(_choose(DeviceName, device), Precision.AUTO, config.model)
    examples = _examples(records, "records")
    if valid is None:
        examples, held_out = hold_out([example] for example in examples)
    else:
        held_out = _examples(valid, "valid")
    dataset = Dataset(
        source="records given in Python",
        train=examples,
        valid=held_out,
        test=() if test is None else _examples(test, "test"),
        unordered_answers=unordered_answers,
        keep_case=keep_case,
    )
    target = None if store is None else open_store(os.fspath(store))
    if target:
        target.check_writable(task)
    trained = training.train(dataset, config, hardware)
    archive = make_archive(task, trained, dataset, config, hardware)
    if target:
        target.promote(target.add(archive))
    return Predictor(archive)


def _examples(records: Records, name: str) -> list[Example]:
    if not (examples := parse_records(records, name, answered=True)):
        raise InputError(f"{name} is empty")
    return examples


def _choose(kind: type[Choice], value: str) -> Choice:
    try:
        return kind(value)
    except ValueError:
        raise InputError(f"{quote(value)} is not one of {', '.join(kind)}") from None
