"""The model behind each value of `--model`."""

from relnet.config import ModelName, TrainConfig
from relnet.examples import Dataset
from relnet.models.model import Model
from relnet.models.paper.model import PaperModel
from relnet.models.pretrained import Encoder
from relnet.models.recurrent.model import RecurrentModel

MODELS: dict[str, type[Model]] = {ModelName.RECURRENT: RecurrentModel, ModelName.PAPER: PaperModel}


def new_model(dataset: Dataset, config: TrainConfig, encoder: Encoder | None = None) -> Model:
    return MODELS[config.model.name].for_dataset(dataset, config.model, encoder)
