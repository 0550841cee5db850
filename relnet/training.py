"""The training loop: Muon and AdamW, stopped early by validation, keeping the best weights.

Shapes: B batch.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from relnet.config import TrainConfig
from relnet.drill import Drill
from relnet.errors import RelnetError
from relnet.examples import Dataset
from relnet.hardware import Hardware
from relnet.models.catalogue import MODELS
from relnet.models.encoding import EncodedExamples
from relnet.models.model import Model
from relnet.muon import Muon
from relnet.schedule import Schedule

_VALID_BATCH = 256
# From here, most mistakes are the noise of a high rate, and cooling down removes them fastest.
_NEARLY_SOLVED = 0.99
_LEAST_PATIENCE = 4  # In epochs, since at a high rate one or two can be worse by chance.
_MOST_LUCK = 0.025  # As a share of the validation questions.


@dataclass(frozen=True, kw_only=True)
class Epoch:
    number: int
    train_loss: float
    valid_loss: float
    valid_accuracy: float

    @property
    def merit(self) -> tuple[float, float]:
        return self.valid_accuracy, -self.valid_loss


@dataclass(frozen=True, kw_only=True)
class Trained:
    model: Model  # On the CPU, with the best epoch's weights.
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
    with torch.random.fork_rng(devices=[hardware.device] if hardware.device.type == "cuda" else []):
        torch.manual_seed(config.seed)
        model = MODELS[config.model].for_dataset(dataset, config)
        return _fit(model, dataset, config, hardware, on_update, on_epoch)


def _fit(
    model: Model,
    dataset: Dataset,
    config: TrainConfig,
    hardware: Hardware,
    on_update: Callable[[int, int], None],
    on_epoch: Callable[[Epoch], None],
) -> Trained:
    model.net.to(hardware.device)
    train_set = model.encode(dataset.train, unordered=dataset.unordered_answers)
    valid_set = model.encode(dataset.valid, unordered=dataset.unordered_answers)

    per_epoch = len(model.batches(train_set, config.batch_size, torch.Generator()))
    schedule = Schedule(config, per_epoch)
    optimiser = _Optimiser(model, config, hardware)
    shuffler = torch.Generator().manual_seed(config.seed)
    drill, drilled_until = Drill(config.patience_updates, per_epoch), 0
    patience = max(_LEAST_PATIENCE, config.patience_updates / per_epoch)
    epochs: list[Epoch] = []
    while schedule.remaining:
        number = len(epochs) + 1
        batches = model.batches(train_set, config.batch_size, shuffler)[: schedule.remaining]
        loss_sum, seen = torch.zeros((), device=hardware.device), 0
        for done, fresh_B in enumerate(batches, start=1):
            if drill.active:
                drilled_until = number
            model.start_training(varied=not drill.active)
            with hardware.autocast():
                loss_B = model.loss(train_set, drill.choose(fresh_B))
            optimiser.step(loss_B.mean(), schedule.next_scale())
            drill.observe(loss_B.detach().mean(), schedule.remaining)
            loss_sum, seen = loss_sum + loss_B.detach().sum(), seen + len(loss_B)
            on_update(done, len(batches))

        epoch = _validate(model, valid_set, number, loss_sum.item() / seen)
        epochs.append(epoch)
        on_epoch(epoch)
        best = max(epochs, key=lambda candidate: candidate.merit)
        if best is epoch:
            best_weights = copy.deepcopy(model.net.state_dict())
        if best.valid_accuracy >= _NEARLY_SOLVED:
            schedule.cool_down(still_learning=True)
        elif number - max(best.number, drilled_until) >= patience:
            schedule.cool_down(still_learning=False)

    if _is_as_good(epochs[-1], best, len(valid_set)):
        best = epochs[-1]
    else:
        model.net.load_state_dict(best_weights)
    model.net.cpu().zero_grad()
    return Trained(model=model, epochs=epochs, best=best)


def _is_as_good(last: Epoch, best: Epoch, questions: int) -> bool:
    """Say whether a nearly solved run's best epoch leads its last by no more than luck.

    A validation set of 100 is often all correct while the rate is still high. The cooled weights
    are the better ones on new data, even with a mistake or two more.
    """
    mistakes, last_mistakes = (round((1 - e.valid_accuracy) * questions) for e in (best, last))
    luck = min(2 * math.sqrt(mistakes + 1), _MOST_LUCK * questions)
    return best.valid_accuracy >= _NEARLY_SOLVED and last_mistakes - mistakes <= luck


class _Optimiser:
    """Muon for hidden matrices and AdamW for the rest, on one schedule."""

    def __init__(self, model: Model, config: TrainConfig, hardware: Hardware) -> None:
        hidden = model.hidden_matrices()
        rest = [p for p in model.net.parameters() if not any(p is matrix for matrix in hidden)]
        self._muon = Muon(hidden, weight_decay=config.weight_decay, dtype=hardware.dtype)
        self._adam = torch.optim.AdamW(rest, weight_decay=config.weight_decay, fused=True)
        self._parameters = list(model.net.parameters())
        self._muon_rate, self._adam_rate = config.rates

    def step(self, loss: Tensor, rate_scale: float) -> None:
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=True)
        self._muon.step(rate_scale * self._muon_rate)
        self._adam.param_groups[0]["lr"] = rate_scale * self._adam_rate
        self._adam.step()


@torch.no_grad()
def _validate(model: Model, examples: EncodedExamples, number: int, train_loss: float) -> Epoch:
    """Score in float32, as `Predictor` will."""
    model.net.eval()
    batches = model.batches(examples, _VALID_BATCH, torch.Generator())
    losses, corrects = zip(*(model.grade(examples, rows_B) for rows_B in batches), strict=True)
    loss = torch.cat(losses).mean().item()
    if not math.isfinite(train_loss + loss):
        raise RelnetError(
            f"training diverged in epoch {number}; try another --seed, or --precision float32"
        )
    accuracy = int(torch.cat(corrects).sum()) / len(examples)
    return Epoch(number=number, train_loss=train_loss, valid_loss=loss, valid_accuracy=accuracy)
