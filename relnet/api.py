"""Training models from Python."""

import os
import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Literal

from relnet.answering.loading import Location
from relnet.answering.predictor import Predictor
from relnet.config import HardwareConfig, RecurrentConfig, TrainConfig
from relnet.data.choices import GivenChoices
from relnet.data.columns import ColumnNames
from relnet.data.config import DataConfig
from relnet.data.corrections import corrected
from relnet.data.examples import Dataset, Example
from relnet.data.fields import FieldNames
from relnet.data.files import find_tasks
from relnet.data.holdout import make_dataset
from relnet.data.joint import find_parts, join
from relnet.data.records import RecordParser
from relnet.data.sources import Source, paths_of, read_source
from relnet.errors import InputError, TrainingWarning, quote
from relnet.files.paths import data_path
from relnet.networks.hardware import choose_hardware
from relnet.registry.choices import load_choices
from relnet.registry.store import open_store
from relnet.release.gate import Gate, ParentConfig, StoreConfig
from relnet.release.pipeline import Pipeline
from relnet.release.progress_bar import ProgressBar
from relnet.release.written_rules import no_labels, read_rules
from relnet.tasks import task_list, task_name


def train(
    records: Source | None = None,
    *,
    valid: Source | None = None,
    test: Source | None = None,
    columns: ColumnNames = None,
    task: str = "default",
    store: Location | None = None,
    model: Literal["recurrent", "paper"] = "recurrent",
    device: Literal["auto", "cpu", "cuda"] = "auto",
    seed: int = 0,
    epochs: int | None = None,
    steps: int | None = None,
    window: int | None = None,
    batch_size: int = TrainConfig.batch_size,
    attention_noise: float = RecurrentConfig.attention_noise,
    keep_case: bool = False,
    unordered_answers: bool = False,
    min_accuracy: float = Gate.min_accuracy,
    tolerance: float = Gate.tolerance,
    promote: bool = True,
    force: bool = False,
    target_precision: float | None = None,
    encoder: Location | None = None,
    joint: str | None = None,
    start_from: str | Predictor | None = None,
    progress: bool | None = None,
    entry_start: str | None = None,
    no_rules: bool = False,
    fields: FieldNames = None,
    rules: Location | None = None,
    tune: Literal["auto", "none", "top", "lora", "all"] | None = None,
    choices: GivenChoices | None = None,
) -> Predictor:
    """Train on records that each have a `context`, a `question` and an `answer`.

    They are mappings, a data frame or a path as `--data` takes it, or a list of frames and paths.
    The options are those of `relnet train`. Without `valid`, a tenth of the data is set aside.
    With `store`, the model is also stored as a version of `task`, or loaded from there if the same
    run was made before. If it is not good enough to become current, `ModelRefused` is raised.

    `rules` is a file of written rules. Records then test those, and may be left out.

    `choices` gives questions or fields their values: as a mapping, a JSON file or an archive.

    With `fields`, each record is a table's row instead: a `context`, and a value for each field.

    With `joint`, one model of that name learns several tasks. The records are then paths that hold
    tasks, of which `task` may list some, or a mapping from each task's name to its records. So are
    `valid` and `test`.

    `start_from` is "current", a version in `store`, or a model: training starts from its weights.
    With `store`, a run that was interrupted goes on from its last checkpoint. A `progress` bar is
    shown by default in a notebook or a terminal.
    """
    options = {**locals(), "no_promote": not promote, "encoder": encoder and os.fspath(encoder)}
    parent = None
    if isinstance(start_from, Predictor):
        parent, options["start_from"] = start_from.archive, None
    elif not isinstance(start_from, str | None):
        raise InputError(
            f'start_from must be "current", a version or a model, got {quote(start_from)}'
        )
    chosen = None if joint is None or task == "default" else task_list(task)
    task, config = task_name(task if joint is None else joint), TrainConfig.from_options(options)
    gate = Gate.from_options(options)
    hardware = choose_hardware(HardwareConfig.from_options(options), config.model)
    data_config = DataConfig.from_options(options)
    written = () if rules is None else read_rules(data_path(os.fspath(rules)))
    storing, origin = StoreConfig(force=force), ParentConfig.from_options(options)
    lists = load_choices(choices, fields)
    pipeline = Pipeline(
        config, hardware, gate, storing, parent=origin, written=written, choices=lists
    )
    others = {"valid": valid, "test": test}
    if records is None:
        if not written or valid is not None or test is not None:
            raise InputError("give records to train on, or only rules")
        dataset = no_labels(data_config)
    elif joint is None:
        dataset = pipeline.data(lambda: _dataset(records, others, task, data_config))
    else:
        dataset = _joint_dataset(records, others, chosen, data_config)
    target = None if store is None else open_store(os.fspath(store))
    if target:
        target.check_writable(task)
    with closing(ProgressBar(task, progress)) as bar:
        outcome = pipeline.run(task, dataset, target, bar, bar.log, parent)
    for warning in outcome.archive.description.warnings:
        warnings.warn(f"{task}: {warning}", TrainingWarning, stacklevel=2)
    outcome.verdict.check()
    return Predictor(outcome.archive)


def _dataset(
    records: Source, others: dict[str, Source | None], task: str, config: DataConfig
) -> Dataset:
    """A split that is given by itself takes the place of a folder's."""
    parser = RecordParser.for_data(config)
    given = {name: _examples(parser, one, name) for name, one in others.items() if one is not None}
    if paths := paths_of(records):
        (files,) = find_tasks(paths, [task], "train")
        return files.load(config, given)
    splits = corrected({"train": _examples(parser, records, "records"), **given})
    return make_dataset(
        splits, "records given in Python", config.unordered_answers, fields=parser.columns.fields
    )


def _joint_dataset(
    records: Source, others: dict[str, Source | None], tasks: list[str] | None, config: DataConfig
) -> Dataset:
    given = {split: _by_task(one, split) for split, one in others.items() if one is not None}
    paths = paths_of(records)
    found = {files.task: files for files in find_parts(paths, tasks, "train")} if paths else {}
    sources = found or _by_task(records, "records")
    named = [*(tasks or ()), *(task for split in given.values() for task in split)]
    if unknown := [task for task in named if task not in sources]:
        raise InputError(f"there are no training records for {', '.join(unknown)}")
    parser, parts = RecordParser.for_data(config), {}
    for task in tasks or sources:
        own = {split: by_task[task] for split, by_task in given.items() if task in by_task}
        try:
            if found:
                splits = {split: _examples(parser, one, split) for split, one in own.items()}
                parts[task] = found[task].load(config, splits)
            else:
                parts[task] = _dataset(sources[task], own, task, config)
        except InputError as error:
            raise type(error)(f"{task}: {error}") from None
    return join(parts)


def _by_task(sources: Source, name: str) -> dict[str, Source]:
    if not (isinstance(sources, Mapping) and sources):
        raise InputError(f"with joint, {name} must map each task's name to its records")
    named = {task_name(str(task)): source for task, source in sources.items()}
    if len(named) < len(sources):
        raise InputError(f"{name} names a task twice")
    return named


def _examples(parser: RecordParser, records: Source, name: str) -> list[Example]:
    if not (examples := read_source(records, name, parser)):
        raise InputError(f"{name} is empty")
    return examples
