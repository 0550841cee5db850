"""Loading a recurrent model: into the kernel where that can run it, and otherwise into torch."""

import logging
from typing import TYPE_CHECKING

from relnet.answerer import Answerer, Saved
from relnet.networks.recurrent.compiled import library
from relnet.networks.recurrent.compiled.model import CompiledModel
from relnet.networks.recurrent.compiled.weights import UnknownNetwork

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)


def load_recurrent(saved: Saved, device: "torch.device | str") -> Answerer:
    """Weights that do not fit their network are left for torch to refuse."""
    if str(device) == "cpu" and not library.is_turned_off():
        try:
            return CompiledModel(saved)
        except UnknownNetwork as why:
            logger.warning("warning: a model runs in torch, which is slower, since %s", why)
    from relnet.networks.recurrent.model import RecurrentModel

    return RecurrentModel.load(saved, device)
