"""All that is known of a data set before training: its survey, and what a model could not learn."""

import contextlib
from dataclasses import dataclass, field, replace
from itertools import chain

from relnet.answering.catalogue import untrained
from relnet.config import ModelConfig, TrainConfig
from relnet.data.config import DataConfig
from relnet.data.examples import Dataset, ExactMatch, Holdout
from relnet.data.field_columns import FieldSurvey, survey_fields
from relnet.data.fields import parse_fields
from relnet.data.holdout import TooFewStories, make_dataset
from relnet.data.splits import SPLITS
from relnet.data.survey import Splits, Survey, survey
from relnet.evaluation.diagnosis import Unreachable, find_unreachable, measure_selection
from relnet.evaluation.doubtful_data import (
    contradictions,
    encoder_advice,
    misread_lists,
    model_labels,
    unclear_decimals,
    unfilled_table,
)
from relnet.evaluation.sample_split import SampleSplit, sample_split
from relnet.registry.description import SelectionRecord


@dataclass(frozen=True, kw_only=True)
class DataCheck(Survey):
    unreachable: list[Unreachable]
    selection: SelectionRecord | None  # Both need a training split.
    holdout: Holdout | None = None  # How validation is set aside, if it is.
    sample: SampleSplit | None = None
    warnings: list[str] = field(default_factory=list)
    fields: dict[str, FieldSurvey] = field(default_factory=dict)  # Of a table, in its first split.


def check_splits(splits: Splits, model_config: ModelConfig, data_config: DataConfig) -> DataCheck:
    """Split as `train` would. Data that is too small to train on is still described."""
    as_sets, holdout = data_config.unordered_answers, None
    if "train" in splits:
        with contextlib.suppress(TooFewStories):
            whole = make_dataset(splits, "", as_sets)
            splits = {**splits, "train": whole.train, "valid": whole.valid}
            holdout = whole.holdouts.get("")
    splits = {name: splits[name] for name in SPLITS if name in splits}
    metric, fields = ExactMatch(data_config.tokeniser, as_sets), parse_fields(data_config.fields)
    surveyed = survey(splits, model_config.window, metric)
    found = dict(vars(surveyed))
    first = next(iter(splits.values()))
    found["sample"] = sample_split(first)
    found["warnings"] = [*misread_lists(list(chain(*splits.values()))), *unclear_decimals(first)]
    found["fields"] = survey_fields(first, fields, metric)
    if "train" not in splits:
        return DataCheck(**found, unreachable=[], selection=None)
    found["warnings"] += encoder_advice(splits["train"])
    # What a model can give depends on its training split, so this builds one, untrained.
    dataset = Dataset(source="", train=splits["train"], valid=(), unordered_answers=as_sets)
    valid = splits.get("valid", ())
    found["warnings"] += unfilled_table(replace(dataset, valid=valid, fields=fields))
    found["warnings"] += model_labels(valid)
    found["warnings"] += contradictions(replace(dataset, valid=valid, test=splits.get("test", ())))
    model = untrained(dataset, TrainConfig(model=model_config))
    unreachable = find_unreachable(model, splits)
    selection = measure_selection(model, splits, unreachable)
    return DataCheck(**found, unreachable=unreachable, selection=selection, holdout=holdout)
