"""Relation Networks that answer questions about stories. The public API is `__all__`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relnet.models.relation_net import RelationNet

__version__ = "0.1.0"
__all__ = ["RelationNet"]


def __getattr__(name: str) -> object:
    # Imported on use, so that the supervisor and `relnet --help` run without torch.
    if name == "RelationNet":
        from relnet.models.relation_net import RelationNet

        return RelationNet
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
