"""Relation Networks that answer questions about stories. The public API is `__all__`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relnet.models.recurrent.net import RecurrentRelationNet
    from relnet.models.relation_net import RelationNet

__version__ = "0.1.0"
__all__ = ["RecurrentRelationNet", "RelationNet"]

_MODULES = {
    "RecurrentRelationNet": "relnet.models.recurrent.net",
    "RelationNet": "relnet.models.relation_net",
}


def __getattr__(name: str) -> object:
    # Imported on use, so that the supervisor and `relnet --help` run without torch.
    if name in _MODULES:
        return getattr(importlib.import_module(_MODULES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
