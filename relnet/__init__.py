"""Relation Networks that answer questions about stories. The public API is `__all__`."""

import importlib
from typing import TYPE_CHECKING

from relnet.errors import InputError, LogWarning, ModelRefused, RelnetError, TrainingWarning

if TYPE_CHECKING:
    from relnet.answerer import LearntRule
    from relnet.answering.evidence import Evidence
    from relnet.answering.frames import to_frame
    from relnet.answering.history import History
    from relnet.answering.loading import load, load_archive
    from relnet.answering.prediction import Prediction
    from relnet.answering.predictor import Predictor
    from relnet.answering.prepared import PreparedStory
    from relnet.api import train
    from relnet.evaluation.analysis import check_data, compare, doubtful_labels, evaluate, pick
    from relnet.evaluation.comparison import Comparison
    from relnet.evaluation.data_check import DataCheck
    from relnet.evaluation.picking import Pick
    from relnet.evaluation.scorecard import Scorecard
    from relnet.evaluation.wrong_labels import DoubtfulLabel
    from relnet.extraction.files import Extraction, extract_file
    from relnet.extraction.frames import Extractor, extract
    from relnet.llm.asking import LogAnswer, ask
    from relnet.llm.labelling import Labelling, label
    from relnet.logs.querying import QueryResult, query
    from relnet.logs.slots import Values
    from relnet.logs.summary import Pattern, patterns
    from relnet.networks.paper.net import RelationNet
    from relnet.networks.paper.relation_layer import RelationLayer
    from relnet.networks.recurrent.net import RecurrentRelationNet
    from relnet.text.story import Span

__version__ = "0.2.0"
_MODULES = {
    "Comparison": "relnet.evaluation.comparison",
    "DataCheck": "relnet.evaluation.data_check",
    "History": "relnet.answering.history",
    "LearntRule": "relnet.answerer",
    "Pick": "relnet.evaluation.picking",
    "Scorecard": "relnet.evaluation.scorecard",
    **dict.fromkeys(("check_data", "compare", "evaluate", "pick"), "relnet.evaluation.analysis"),
    "doubtful_labels": "relnet.evaluation.analysis",
    "DoubtfulLabel": "relnet.evaluation.wrong_labels",
    **dict.fromkeys(("Extraction", "extract_file"), "relnet.extraction.files"),
    **dict.fromkeys(("Extractor", "extract"), "relnet.extraction.frames"),
    **dict.fromkeys(("LogAnswer", "ask"), "relnet.llm.asking"),
    **dict.fromkeys(("Labelling", "label"), "relnet.llm.labelling"),
    **dict.fromkeys(("QueryResult", "query"), "relnet.logs.querying"),
    **dict.fromkeys(("Pattern", "patterns"), "relnet.logs.summary"),
    "Values": "relnet.logs.slots",
    "Evidence": "relnet.answering.evidence",
    "Prediction": "relnet.answering.prediction",
    "Predictor": "relnet.answering.predictor",
    "RecurrentRelationNet": "relnet.networks.recurrent.net",
    "RelationLayer": "relnet.networks.paper.relation_layer",
    "Span": "relnet.text.story",
    "PreparedStory": "relnet.answering.prepared",
    "RelationNet": "relnet.networks.paper.net",
    "to_frame": "relnet.answering.frames",
    "train": "relnet.api",
    **dict.fromkeys(("load", "load_archive"), "relnet.answering.loading"),
}
__all__ = [
    "Comparison",
    "DataCheck",
    "DoubtfulLabel",
    "Evidence",
    "Extraction",
    "Extractor",
    "History",
    "InputError",
    "Labelling",
    "LearntRule",
    "LogAnswer",
    "LogWarning",
    "ModelRefused",
    "Pattern",
    "Pick",
    "Prediction",
    "Predictor",
    "PreparedStory",
    "QueryResult",
    "RecurrentRelationNet",
    "RelationLayer",
    "RelationNet",
    "RelnetError",
    "Scorecard",
    "Span",
    "TrainingWarning",
    "Values",
    "ask",
    "check_data",
    "compare",
    "doubtful_labels",
    "evaluate",
    "extract",
    "extract_file",
    "label",
    "load",
    "load_archive",
    "patterns",
    "pick",
    "query",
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
