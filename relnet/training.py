"""The training loop: Muon and AdamW, stopped early by validation, keeping the best weights.

Shapes: Q examples, B batch.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from relnet.config import TrainConfig
from relnet.errors import RelnetError
from relnet.examples import Dataset
from relnet.hardware import Hardware
from relnet.models.paper import EncodedExamples, PaperModel
from relnet.muon import Muon
from relnet.schedule import Schedule

_VALID_BATCH = 256
# From here, most mistakes are the noise of a high rate, and cooling down removes them fastest.
_NEARLY_SOLVED = 0.99
# A small validation set is all correct before the model is done, so it must be sure, too.
_SOLVED_LOSS = 0.002


@dataclass(frozen=True, kw_only=True)
class Epoch:
    number: int
    train_loss: float
    valid_loss: float
    valid_accuracy: float

    @property
    def merit(self) -> tuple[float, float]:
        return self.valid_accuracy, -self.valid_loss

    @property
    def solved(self) -> bool:
        return self.valid_accuracy == 1 and self.valid_loss < _SOLVED_LOSS


@dataclass(frozen=True, kw_only=True)
class Trained:
    model: PaperModel  # On the CPU, with the best epoch's weights.
    epochs: list[Epoch]
    best: Epoch


def train(
    dataset: Dataset,
    config: TrainConfig,
    hardware: Hardware,
    on_update: Callable[[int, int], None] = lambda done, of_epoch: None,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> Trained:
    """Train one model. The test split is not looked at."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        model = PaperModel.for_dataset(dataset)
    model.net.to(hardware.device)
    train_set = model.encode(dataset.train, unordered=dataset.unordered_answers)
    valid_set = model.encode(dataset.valid, unordered=dataset.unordered_answers)

    per_epoch = math.ceil(len(train_set) / config.batch_size)
    schedule = Schedule(config, per_epoch)
    optimiser = _Optimiser(model, config, hardware)
    shuffler = torch.Generator().manual_seed(config.seed)
    epochs: list[Epoch] = []
    while not schedule.finished:
        number = len(epochs) + 1
        order_Q = torch.randperm(len(train_set), generator=shuffler).to(hardware.device)
        loss_sum = torch.zeros((), device=hardware.device)
        for done, rows_B in enumerate(order_Q.split(config.batch_size), start=1):
            with hardware.autocast():
                loss_B, _ = model.grade(train_set, rows_B)
            optimiser.step(loss_B.mean(), schedule.next_scale())
            loss_sum += loss_B.detach().sum()
            on_update(done, per_epoch)

        epoch = _validate(model, valid_set, hardware, number, loss_sum.item() / len(train_set))
        epochs.append(epoch)
        on_epoch(epoch)
        best = max(epochs, key=lambda candidate: candidate.merit)
        if best is epoch:
            best_weights = copy.deepcopy(model.net.state_dict())
        if best.solved:
            break
        stalled = (number - best.number) * per_epoch >= config.patience_updates
        if stalled or best.valid_accuracy >= _NEARLY_SOLVED:
            schedule.cool_down()

    model.net.load_state_dict(best_weights)
    model.net.cpu().zero_grad()
    return Trained(model=model, epochs=epochs, best=best)


class _Optimiser:
    """Muon for hidden matrices and AdamW for the rest, on one schedule."""

    def __init__(self, model: PaperModel, config: TrainConfig, hardware: Hardware) -> None:
        hidden = model.hidden_matrices()
        rest = [p for p in model.net.parameters() if not any(p is matrix for matrix in hidden)]
        self._muon = Muon(hidden, weight_decay=config.weight_decay, dtype=hardware.dtype)
        self._adam = torch.optim.AdamW(rest, weight_decay=config.weight_decay)
        self._net, self._config = model.net, config

    def step(self, loss: Tensor, rate_scale: float) -> None:
        self._net.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._net.parameters(), 1.0)
        self._muon.step(rate_scale * self._config.muon_rate)
        self._adam.param_groups[0]["lr"] = rate_scale * self._config.adam_rate
        self._adam.step()


@torch.no_grad()
def _validate(
    model: PaperModel, examples: EncodedExamples, hardware: Hardware, number: int, train_loss: float
) -> Epoch:
    """Score in float32, as `Predictor` will."""
    batches = torch.arange(len(examples), device=hardware.device).split(_VALID_BATCH)
    losses, corrects = zip(*(model.grade(examples, rows_B) for rows_B in batches), strict=True)
    loss = torch.cat(losses).mean().item()
    if not math.isfinite(train_loss + loss):
        raise RelnetError(
            f"training diverged in epoch {number}; try another --seed, or --precision float32"
        )
    accuracy = int(torch.cat(corrects).sum()) / len(examples)
    return Epoch(number=number, train_loss=train_loss, valid_loss=loss, valid_accuracy=accuracy)
