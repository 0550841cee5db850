"""The training loop: Muon and AdamW, stopped early by validation, keeping the best weights.

Shapes: B batch.
"""

import copy
import math
from dataclasses import asdict, dataclass
from functools import partial

import msgspec
import torch
from torch import Tensor

from relnet.config import TrainConfig
from relnet.errors import RelnetError
from relnet.examples import Dataset
from relnet.models.catalogue import new_model
from relnet.models.encoding import EncodedExamples
from relnet.models.model import Model
from relnet.models.pretrained import Encoder
from relnet.runtime.hardware import Hardware
from relnet.text.encoder_files import EncoderFiles
from relnet.training.checkpoint import Checkpoints, State
from relnet.training.hard_kinds import HardKindReplay
from relnet.training.plateau import PlateauReplay
from relnet.training.schedule import Epoch, Schedule, Stopping
from relnet.training.updates import make_updates

_VALID_BATCH = 256


class Diverged(RelnetError):
    """The loss is no longer a number."""


@dataclass(frozen=True, kw_only=True)
class Trained:
    model: Model  # On the CPU, with the best epoch's weights.
    epochs: list[Epoch]
    best: Epoch


class Progress:
    """Hears how a run is going. This one says nothing."""

    def on_encoded(self, done: int, sentences: int) -> None: ...

    def on_resume(self, epoch: int) -> None:
        """The run goes on from a checkpoint, which was saved during this epoch."""

    def on_plan(self, done: int, updates: int) -> None:
        """Before each epoch: the updates so far, and in all, which validation may yet lower."""

    def on_update(self, done: int, of_epoch: int) -> None: ...

    def on_epoch(self, epoch: Epoch) -> None: ...


def train(
    dataset: Dataset,
    config: TrainConfig,
    hardware: Hardware,
    progress: Progress | None = None,
    encoder: EncoderFiles | None = None,
    *,
    parent: Model | None = None,
    checkpoints: Checkpoints | None = None,
) -> Trained:
    """Train one model, given the files of any encoder. The test split is not looked at."""
    assert bool(encoder) == bool(config.model.encoder)
    loaded = Encoder.shared(encoder, hardware.device) if encoder else None
    with torch.random.fork_rng(devices=[hardware.device] if hardware.device.type == "cuda" else []):
        torch.manual_seed(config.seed)
        model = new_model(dataset, config, loaded)
        if parent:
            model = model.inherit(parent)
        run = _Run(model, dataset, config, hardware, progress or Progress(), bool(parent))
        return run.fit(checkpoints or Checkpoints())


class _Run:
    """Setting up depends only on the data and the config. What changes later is in `_state`."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        config: TrainConfig,
        hardware: Hardware,
        progress: Progress,
        has_parent: bool,
    ) -> None:
        self._model, self._dataset, self._progress = model, dataset, progress
        self._batch_size, self._device = config.batch_size, hardware.device
        # The same data may give other words with another release of a library that splits text.
        self._spec = msgspec.json.encode(model.spec, order="deterministic").decode()
        model.net.to(hardware.device)
        examples = model.augment(dataset.train, config.seed)
        self._train_set = model.encode(examples, dataset.metric, progress.on_encoded)
        self._valid_set = model.encode(dataset.valid, dataset.metric)

        per_epoch = len(model.batches(self._train_set, config.batch_size, torch.Generator()))
        self._schedule = Schedule(config, per_epoch, has_parent=has_parent)
        self._updates = make_updates(model, self._train_set, config, hardware)
        self._replay, self._replayed_until = PlateauReplay(config.patience_updates, per_epoch), 0
        self._hard_kinds = HardKindReplay(
            examples,
            partial(model.batches, self._train_set, config.batch_size, torch.default_generator),
        )
        self._stopping = Stopping(config, per_epoch, len(self._valid_set))
        self._best_weights: dict[str, Tensor] = {}
        # Of the epoch under way: the shuffler as it was at its start, and what has been done.
        self._shuffler_state = torch.Generator().manual_seed(config.seed).get_state()
        self._done, self._seen, self._loss_sum = 0, 0, torch.zeros((), device=hardware.device)

    def fit(self, checkpoints: Checkpoints) -> Trained:
        schedule, stopping, net = self._schedule, self._stopping, self._model.net
        if (state := checkpoints.load()) and state["spec"] == self._spec:
            self._restore(state)
            self._progress.on_resume(len(stopping.epochs) + 1)
        while schedule.remaining or self._done:
            self._progress.on_plan(schedule.done, schedule.done + schedule.remaining)
            number = len(stopping.epochs) + 1
            train_loss = self._finish_epoch(number, checkpoints)
            epoch = _validate(self._model, self._dataset, self._valid_set, number, train_loss)
            self._progress.on_epoch(epoch)
            stopping.observe(epoch, schedule, self._replayed_until)
            if stopping.best is epoch:
                self._best_weights = copy.deepcopy(net.state_dict())

        if stopping.kept() is not stopping.epochs[-1]:
            net.load_state_dict(self._best_weights)
        net.cpu().zero_grad()
        return Trained(model=self._model, epochs=stopping.epochs, best=stopping.kept())

    def _finish_epoch(self, number: int, checkpoints: Checkpoints) -> float:
        """Make the epoch's remaining updates, and return its mean loss."""
        schedule, shuffler = self._schedule, torch.Generator()
        shuffler.set_state(self._shuffler_state)
        batches = self._model.batches(self._train_set, self._batch_size, shuffler)
        batches = batches[: self._done + schedule.remaining]
        for fresh_B in batches[self._done :]:
            if self._replay.active or self._hard_kinds.active:
                self._replayed_until = number
            loss_B = self._update(fresh_B)
            self._done, self._seen = self._done + 1, self._seen + len(loss_B)
            self._loss_sum = self._loss_sum + loss_B.sum()
            if checkpoints.is_due():
                checkpoints.save(self._state())
            self._progress.on_update(self._done, len(batches))

        loss = self._loss_sum.item() / self._seen
        self._shuffler_state = shuffler.get_state()
        self._done, self._seen, self._loss_sum = 0, 0, torch.zeros_like(self._loss_sum)
        return loss

    def _update(self, fresh_B: Tensor) -> Tensor:
        """Take one step of the schedule, and any replay that goes with it. Return its losses."""
        plateau, hard_kinds, scale = self._replay, self._hard_kinds, self._schedule.next_scale()
        rows_B = plateau.choose(fresh_B)
        loss_B = self._updates.run(rows_B, scale, stochastic=not plateau.active)
        plateau.observe(loss_B.mean(), self._schedule.remaining)
        hard_kinds.observe(rows_B, loss_B)
        for hard_B in hard_kinds.choose(self._schedule.done):
            hard_kinds.observe(hard_B, self._updates.run(hard_B, scale, stochastic=False))
        return loss_B

    def _state(self) -> State:
        is_cuda = self._device.type == "cuda"
        return {
            "spec": self._spec,
            "weights": self._model.net.state_dict(),
            "best_weights": self._best_weights,
            "optimiser": self._updates.optimiser.state(),
            "schedule": self._schedule.state(),
            "replay": self._replay.state(),
            "hard_kinds": self._hard_kinds.state(),
            "replayed_until": self._replayed_until,
            "epochs": [asdict(epoch) for epoch in self._stopping.epochs],
            "this_epoch": [self._shuffler_state, self._done, self._seen, self._loss_sum],
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(self._device) if is_cuda else None,
        }

    def _restore(self, state: State) -> None:
        self._model.net.load_state_dict(state["weights"])
        self._best_weights = state["best_weights"]
        for own, saved in zip(self._updates.optimiser.state(), state["optimiser"], strict=True):
            own.copy_(saved)
        self._schedule.restore(state["schedule"])
        self._replay.restore(state["replay"], self._device)
        self._hard_kinds.restore(state["hard_kinds"], self._device)
        self._replayed_until = state["replayed_until"]
        self._stopping.epochs = [Epoch(**epoch) for epoch in state["epochs"]]
        self._shuffler_state, self._done, self._seen, loss_sum = state["this_epoch"]
        self._loss_sum = loss_sum.to(self._device)
        torch.set_rng_state(state["random"])
        if self._device.type == "cuda" and state["cuda_random"] is not None:
            torch.cuda.set_rng_state(state["cuda_random"], self._device)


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
        raise Diverged(
            f"training diverged in epoch {number}; try another --seed, or --precision float32"
        )
    accuracy = correct / len(examples)
    return Epoch(number=number, train_loss=train_loss, valid_loss=loss, valid_accuracy=accuracy)
