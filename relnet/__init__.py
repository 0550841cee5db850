"""Relation Networks that answer questions about stories. The public API is `__all__`."""

import importlib
from typing import TYPE_CHECKING

from relnet.errors import InputError, ModelRefused, RelnetError, TrainingWarning

if TYPE_CHECKING:
    from relnet.analysis import check_data, compare, evaluate, pick
    from relnet.api import train
    from relnet.inference.comparison import Comparison
    from relnet.inference.data_check import DataCheck
    from relnet.inference.evidence import Evidence
    from relnet.inference.frames import to_frame
    from relnet.inference.loading import load, load_archive
    from relnet.inference.picking import Pick
    from relnet.inference.prediction import Prediction
    from relnet.inference.predictor import Predictor
    from relnet.inference.prepared import PreparedStory
    from relnet.inference.scorecard import Scorecard
    from relnet.models.paper.net import RelationNet
    from relnet.models.recurrent.net import RecurrentRelationNet
    from relnet.models.relation_layer import RelationLayer
    from relnet.text.story import Span

__version__ = "0.1.0"
_MODULES = {
    "Comparison": "relnet.inference.comparison",
    "DataCheck": "relnet.inference.data_check",
    "Pick": "relnet.inference.picking",
    "Scorecard": "relnet.inference.scorecard",
    **dict.fromkeys(("check_data", "compare", "evaluate", "pick"), "relnet.analysis"),
    "Evidence": "relnet.inference.evidence",
    "Prediction": "relnet.inference.prediction",
    "Predictor": "relnet.inference.predictor",
    "RecurrentRelationNet": "relnet.models.recurrent.net",
    "RelationLayer": "relnet.models.relation_layer",
    "Span": "relnet.text.story",
    "PreparedStory": "relnet.inference.prepared",
    "RelationNet": "relnet.models.paper.net",
    "to_frame": "relnet.inference.frames",
    "train": "relnet.api",
    **dict.fromkeys(("load", "load_archive"), "relnet.inference.loading"),
}
__all__ = [
    "Comparison",
    "DataCheck",
    "Evidence",
    "InputError",
    "ModelRefused",
    "Pick",
    "Prediction",
    "Predictor",
    "PreparedStory",
    "RecurrentRelationNet",
    "RelationLayer",
    "RelationNet",
    "RelnetError",
    "Scorecard",
    "Span",
    "TrainingWarning",
    "check_data",
    "compare",
    "evaluate",
    "load",
    "load_archive",
    "pick",
    "to_frame",
    "train",
]


def __getattr__(name: str) -> object:
    # Imported on use, so that the supervisor and `relnet --help` run without torch.
    if name in _MODULES:
        return getattr(importlib.import_module(_MODULES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
