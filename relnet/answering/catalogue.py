"""The model behind each value of `--model`. Whatever needs torch is imported on use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from relnet.answerer import RULES_FILE, Answerer, Saved
from relnet.answering.no_network import RULES_ALONE, NoNetwork
from relnet.config import ModelName, TrainConfig
from relnet.data.examples import Dataset
from relnet.networks.recurrent.loading import load_recurrent

if TYPE_CHECKING:
    import torch

    from relnet.networks.fitting import Fitted, Fitting
    from relnet.rules.rule import Rule


def load(name: str, saved: Saved, device: "torch.device | str") -> Answerer:
    if name == RULES_ALONE:
        return with_saved_rules(NoNetwork(saved.tokeniser), saved)
    if name == ModelName.PAPER:
        from relnet.networks.paper.model import PaperModel

        return with_saved_rules(PaperModel.load(saved, device), saved)
    return with_saved_rules(load_recurrent(saved, device), saved)


def with_saved_rules(network: Answerer, saved: Saved) -> Answerer:
    if RULES_FILE not in saved.files:
        return network
    from relnet.answering.ruled import RuledAnswerer  # DuckDB is slow to import.

    return RuledAnswerer.load(network, saved)


def untrained(dataset: Dataset, config: TrainConfig) -> Answerer:
    """Return a model that knows what it could answer once it was fitted to this data."""
    if config.model.name == ModelName.PAPER:
        from relnet.networks.paper.model import PaperModel

        return PaperModel.for_dataset(dataset, config.model)
    from relnet.networks.recurrent.model import RecurrentModel

    return RecurrentModel.for_dataset(dataset, config.model)


def fit(
    dataset: Dataset, config: TrainConfig, fitting: "Fitting", written: Sequence["Rule"] = ()
) -> "Fitted":
    """Train one model. The test split is not looked at."""
    if config.no_rules and not written:
        return _fit_network(dataset, config, fitting)
    from relnet.answering import ruled_training as recipe

    return recipe.fit(dataset, config, fitting, _fit_network, untrained, written)


def _fit_network(dataset: Dataset, config: TrainConfig, fitting: "Fitting") -> "Fitted":
    if config.model.name == ModelName.PAPER:
        from relnet.networks.paper import recipe as paper

        return paper.fit(dataset, config, fitting)
    from relnet.networks.recurrent import recipe

    return recipe.fit(dataset, config, fitting)
