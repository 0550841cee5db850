"""The training loop: Muon and AdamW, stopped early by validation, keeping the best weights.

Shapes: B batch.
"""

import copy
import math
from dataclasses import dataclass

import torch

from relnet.config import TrainConfig
from relnet.errors import RelnetError
from relnet.examples import Dataset
from relnet.models.catalogue import new_model
from relnet.models.encoding import EncodedExamples
from relnet.models.model import Model
from relnet.models.pretrained import Encoder
from relnet.runtime.hardware import Hardware
from relnet.text.encoder_files import EncoderFiles
from relnet.training.plateau import PlateauReplay
from relnet.training.schedule import Epoch, Schedule, Stopping
from relnet.training.updates import make_updates

_VALID_BATCH = 256


@dataclass(frozen=True, kw_only=True)
class Trained:
    model: Model  # On the CPU, with the best epoch's weights.
    epochs: list[Epoch]
    best: Epoch


class Progress:
    """Hears how a run is going. This one says nothing."""

    def on_encoded(self, done: int, sentences: int) -> None: ...

    def on_update(self, done: int, of_epoch: int) -> None: ...

    def on_epoch(self, epoch: Epoch) -> None: ...


def train(
    dataset: Dataset,
    config: TrainConfig,
    hardware: Hardware,
    progress: Progress | None = None,
    encoder: EncoderFiles | None = None,
) -> Trained:
    """Train one model, given the files of any encoder. The test split is not looked at."""
    assert bool(encoder) == bool(config.model.encoder)
    loaded = Encoder.shared(encoder, hardware.device) if encoder else None
    with torch.random.fork_rng(devices=[hardware.device] if hardware.device.type == "cuda" else []):
        torch.manual_seed(config.seed)
        model = new_model(dataset, config, loaded)
        return _fit(model, dataset, config, hardware, progress or Progress())


def _fit(
    model: Model, dataset: Dataset, config: TrainConfig, hardware: Hardware, progress: Progress
) -> Trained:
    model.net.to(hardware.device)
    examples = model.augment(dataset.train, config.seed)
    train_set = model.encode(examples, dataset.metric, progress.on_encoded)
    valid_set = model.encode(dataset.valid, dataset.metric)

    per_epoch = len(model.batches(train_set, config.batch_size, torch.Generator()))
    schedule = Schedule(config, per_epoch)
    updates = make_updates(model, train_set, config, hardware)
    shuffler = torch.Generator().manual_seed(config.seed)
    replay, replayed_until = PlateauReplay(config.patience_updates, per_epoch), 0
    stopping = Stopping(config, per_epoch, len(valid_set))
    while schedule.remaining:
        number = len(stopping.epochs) + 1
        batches = model.batches(train_set, config.batch_size, shuffler)[: schedule.remaining]
        loss_sum, seen = torch.zeros((), device=hardware.device), 0
        for done, fresh_B in enumerate(batches, start=1):
            if replay.active:
                replayed_until = number
            loss_B = updates.run(
                replay.choose(fresh_B), schedule.next_scale(), stochastic=not replay.active
            )
            replay.observe(loss_B.mean(), schedule.remaining)
            loss_sum, seen = loss_sum + loss_B.sum(), seen + len(loss_B)
            progress.on_update(done, len(batches))

        epoch = _validate(model, dataset, valid_set, number, loss_sum.item() / seen)
        progress.on_epoch(epoch)
        stopping.observe(epoch, schedule, replayed_until)
        if stopping.best is epoch:
            best_weights = copy.deepcopy(model.net.state_dict())

    if stopping.kept() is not epoch:
        model.net.load_state_dict(best_weights)
    model.net.cpu().zero_grad()
    return Trained(model=model, epochs=stopping.epochs, best=stopping.kept())


@torch.no_grad()
def _validate(
    model: Model, dataset: Dataset, examples: EncodedExamples, number: int, train_loss: float
) -> Epoch:
    """Score in float32, as `Predictor` will."""
    model.net.eval()
    metric, losses, correct = dataset.metric, [], 0
    for rows_B in model.batches(examples, _VALID_BATCH, torch.Generator()):
        loss_B, given_BY = model.eval_step(examples, rows_B.to(examples.device))
        losses.append(loss_B)
        for row, ids in zip(rows_B.tolist(), given_BY.tolist(), strict=True):
            correct += metric.is_correct(examples.decode(row, ids), dataset.valid[row])
    loss = torch.cat(losses).mean().item()
    if not math.isfinite(train_loss + loss):
        raise RelnetError(
            f"training diverged in epoch {number}; try another --seed, or --precision float32"
        )
    accuracy = correct / len(examples)
    return Epoch(number=number, train_loss=train_loss, valid_loss=loss, valid_accuracy=accuracy)
