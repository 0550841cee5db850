"""Muon for hidden matrices and AdamW for the rest, on one schedule.

A step neither reads from the device nor changes a Python value, so a CUDA graph can replay it.
"""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from relnet.config import TrainConfig
from relnet.networks.hardware import Hardware
from relnet.networks.training.muon import Muon
from relnet.networks.training.network import Network


class Optimiser:
    def __init__(self, model: Network, config: TrainConfig, hardware: Hardware) -> None:
        self._parameters = [p for p in model.net.parameters() if p.requires_grad]
        hidden = set(model.hidden_matrices())
        matrices = [p for p in self._parameters if p in hidden]
        self._muon = Muon(matrices, weight_decay=config.weight_decay, dtype=hardware.dtype)
        self._rest: list[Tensor] = [p for p in self._parameters if p not in hidden]
        self._means, self._squares = ([torch.zeros_like(p) for p in self._rest] for _ in range(2))
        self._counts = [p.new_zeros(()) for p in self._rest]
        self._scale = torch.zeros((), device=hardware.device)
        self._config = config

    def state(self) -> list[Tensor]:
        """Return all that a step changes besides the weights. A checkpoint is copied into these."""
        return [*self._muon.state(), *self._means, *self._squares, *self._counts]

    def set_scale(self, scale: float) -> None:
        """Set the share of the full rates that the next steps take."""
        self._scale.fill_(scale)

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()  # The fused AdamW reads memory in order.
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=True)
        self._muon.step(self._scale * self._config.model.muon_rate)
        self._adamw(self._scale * self._config.model.adam_rate)

    @torch.no_grad()
    def _adamw(self, rate: Tensor) -> None:
        # The function, because the class imports torch's compiler: two seconds and 80 MB.
        adamw(
            self._rest,
            [p.grad for p in self._rest if p.grad is not None],
            self._means,
            self._squares,
            [],
            self._counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self._config.weight_decay,
            eps=1e-8,
            maximize=False,
        )
