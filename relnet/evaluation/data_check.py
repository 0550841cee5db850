"""All that is known of a data set before training: its survey, and what a model could not learn."""

from dataclasses import dataclass, fields

from relnet.archive.description import SelectionRecord
from relnet.config import DataConfig, ModelConfig, TrainConfig
from relnet.data.survey import Splits, Survey, survey
from relnet.evaluation.diagnosis import Unreachable, find_unreachable, measure_selection
from relnet.examples import Dataset, ExactMatch
from relnet.models.catalogue import untrained


@dataclass(frozen=True, kw_only=True)
class DataCheck(Survey):
    unreachable: list[Unreachable]
    selection: SelectionRecord | None  # Both need a training split.


def check_splits(splits: Splits, model_config: ModelConfig, data_config: DataConfig) -> DataCheck:
    as_sets = data_config.unordered_answers
    surveyed = survey(splits, model_config.window, ExactMatch(data_config.tokeniser, as_sets))
    found = {one.name: getattr(surveyed, one.name) for one in fields(surveyed)}
    if "train" not in splits:
        return DataCheck(**found, unreachable=[], selection=None)
    # What a model can give depends on its training split, so this builds one, untrained.
    dataset = Dataset(source="", train=splits["train"], valid=(), unordered_answers=as_sets)
    model = untrained(dataset, TrainConfig(model=model_config))
    unreachable = find_unreachable(model, splits)
    selection = measure_selection(model, splits, unreachable)
    return DataCheck(**found, unreachable=unreachable, selection=selection)
