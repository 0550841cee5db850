"""The model behind each value of `--model`."""

from relnet.config import ModelName
from relnet.models.model import Model
from relnet.models.paper import PaperModel
from relnet.models.recurrent.model import RecurrentModel

MODELS: dict[str, type[Model]] = {ModelName.RECURRENT: RecurrentModel, ModelName.PAPER: PaperModel}
