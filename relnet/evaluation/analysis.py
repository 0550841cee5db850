"""Checking data, finding a model's mistakes, and comparing models, from Python."""

import dataclasses
from typing import TYPE_CHECKING, Literal

from relnet.config import ModelConfig
from relnet.data.columns import ColumnNames
from relnet.data.config import DataConfig
from relnet.data.corrections import corrected
from relnet.data.examples import Example
from relnet.data.fields import FieldNames
from relnet.data.files import find_tasks
from relnet.data.joint import find_parts, of_task
from relnet.data.records import RecordParser
from relnet.data.sources import Source, paths_of, read_source
from relnet.errors import InputError
from relnet.evaluation.comparison import Comparison, compare_models
from relnet.evaluation.picking import Pick, pick_examples
from relnet.evaluation.scorecard import Scorecard, score
from relnet.evaluation.wrong_labels import DoubtfulLabel, doubtful_examples
from relnet.tasks import task_name

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor
    from relnet.evaluation.data_check import DataCheck


def evaluate(predictor: "Predictor", records: Source, *, columns: ColumnNames = None) -> Scorecard:
    """Score a model on labelled records: mappings, frames, files, or a folder's test split."""
    return score(predictor, _labelled(predictor, records, columns))


def compare(
    before: "Predictor", after: "Predictor", records: Source, *, columns: ColumnNames = None
) -> Comparison:
    """Find what `after` fixed and broke, on records as `evaluate` takes them."""
    return compare_models(before, after, _labelled(after, records, columns))


def pick(
    predictor: "Predictor", records: Source, count: int = 100, *, columns: ColumnNames = None
) -> list[Pick]:
    """Choose the records most worth labelling: the model is unsure of them, and they differ."""
    examples = read_source(records, "records", predictor.parser(columns=columns, tables=True))
    return pick_examples(predictor, examples, count)


def doubtful_labels(
    predictor: "Predictor",
    records: Source,
    count: int | None = None,
    *,
    columns: ColumnNames = None,
) -> list[DoubtfulLabel]:
    """List the labels that are likeliest to be wrong: `count` of them, or else a tenth."""
    parser = predictor.parser(labelled=True, columns=columns)
    return doubtful_examples(predictor, _read(records, "records", parser), count)


def check_data(
    records: Source,
    *,
    valid: Source | None = None,
    test: Source | None = None,
    columns: ColumnNames = None,
    task: str = "default",
    model: Literal["recurrent", "paper"] = "recurrent",
    window: int | None = None,
    keep_case: bool = False,
    unordered_answers: bool = False,
    entry_start: str | None = None,
    fields: FieldNames = None,
) -> "DataCheck":
    """Describe data as `train` would take it, and what could make its scores mislead."""
    options = dict(locals())
    from relnet.evaluation.data_check import check_splits  # It needs torch.

    model_config, config = ModelConfig.from_options(options), DataConfig.from_options(options)
    parser = RecordParser.for_data(config)
    others = {"valid": valid, "test": test}
    given = {name: _read(one, name, parser) for name, one in others.items() if one is not None}
    if paths := paths_of(records):
        (files,) = find_tasks(paths, [task_name(task)], None)
        splits = files.splits(parser, given)
        config = dataclasses.replace(
            config, unordered_answers=unordered_answers or files.has_set_answers
        )
    else:
        splits = corrected({"train": _read(records, "records", parser), **given})
    return check_splits(splits, model_config, config)


def _labelled(predictor: "Predictor", records: Source, columns: ColumnNames) -> list[Example]:
    parser, paths = predictor.parser(labelled=True, columns=columns), paths_of(records)
    if not any(path.is_dir() for path in paths):
        return corrected({"test": _read(records, "records", parser)})["test"]
    tasks = predictor.archive.description.task_metrics  # Those of a joint model.
    parts = [one for one in find_parts(paths, None, "test") if one.task in tasks] if tasks else []
    if not parts:
        return find_tasks(paths, [predictor.task], "test")[0].read("test", parser)
    return [
        example
        for files in parts
        for example in of_task(
            files.read("test", parser), files.task, tasks[files.task]["unordered_answers"]
        )
    ]


def _read(records: Source, name: str, parser: RecordParser) -> list[Example]:
    if not (examples := read_source(records, name, parser)):
        raise InputError(f"{name} is empty")
    return examples
