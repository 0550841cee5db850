"""Muon for hidden matrices and AdamW for the rest, on one schedule.

A step neither reads from the device nor changes a Python value, so a CUDA graph can replay it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from relnet.config import TrainConfig
from relnet.networks.hardware import Hardware
from relnet.networks.training.muon import Muon
from relnet.networks.training.network import Network

_TUNING_RATE = 1e-4


class Optimiser:
    def __init__(self, model: Network, config: TrainConfig, hardware: Hardware) -> None:
        self._parameters = [p for p in model.net.parameters() if p.requires_grad]
        hidden = set(model.hidden_matrices())
        matrices = [p for p in self._parameters if p in hidden]
        self._muon = Muon(matrices, weight_decay=config.weight_decay, dtype=hardware.dtype)
        pretrained = set(model.pretrained_weights())
        rest = [p for p in self._parameters if p not in hidden and p not in pretrained]
        self._adamws = [_AdamW(rest, config.model.adam_rate, config.weight_decay)]
        if tuned := [p for p in self._parameters if p in pretrained]:
            self._adamws.append(_AdamW(tuned, _TUNING_RATE, config.weight_decay))
        self._scale = torch.zeros((), device=hardware.device)
        self._config = config

    def state(self) -> list[Tensor]:
        """Return all that a step changes besides the weights. A checkpoint is copied into these."""
        return [*self._muon.state(), *(one for own in self._adamws for one in own.state())]

    def set_scale(self, scale: float) -> None:
        """Set the share of the full rates that the next steps take."""
        self._scale.fill_(scale)

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()  # The fused AdamW reads memory in order.
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=True)
        self._muon.step(self._scale * self._config.model.muon_rate)
        for one in self._adamws:
            one.step(self._scale)


class _AdamW:
    """It calls torch's function, since the class imports the compiler: two seconds and 80 MB."""

    def __init__(self, weights: Sequence[Tensor], rate: float, decay: float) -> None:
        self._weights, self._rate, self._decay = list(weights), rate, decay
        self._means, self._squares = ([torch.zeros_like(p) for p in weights] for _ in range(2))
        self._counts = [p.new_zeros(()) for p in weights]

    def state(self) -> list[Tensor]:
        return [*self._means, *self._squares, *self._counts]

    @torch.no_grad()
    def step(self, scale: Tensor) -> None:
        adamw(
            self._weights,
            [p.grad for p in self._weights if p.grad is not None],
            self._means,
            self._squares,
            [],
            self._counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=scale * self._rate,
            weight_decay=self._decay,
            eps=1e-8,
            maximize=False,
        )
