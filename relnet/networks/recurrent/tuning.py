"""Training the recurrent network together with its encoder's layers.

Shapes: B batch, Y symbols of an answer.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from relnet.config import RecurrentConfig, TrainConfig, Tuning
from relnet.data.examples import ExactMatch, Example
from relnet.errors import InputError
from relnet.networks.encoder.tunable import TunableEncoder
from relnet.networks.hardware import Hardware
from relnet.networks.recurrent.decoder import Choices
from relnet.networks.recurrent.model import RecurrentModel
from relnet.networks.training.encoding import EncodedExamples, OnProgress
from relnet.networks.training.network import Network

_BATCH, _EPOCHS = 24, 2
_NETWORK_RATE = 0.2  # The share of its usual rates, since it has been trained already.
_NOISE = 0.3
_LENGTH_JITTER = 0.2  # So that batches of stories of like length differ from epoch to epoch.


def choose_tuning(config: RecurrentConfig, *, has_encoder: bool, was_tuned: bool) -> Tuning:
    """`auto` only goes on with a parent's tuning: on 600 chats, a frozen encoder did as well."""
    if config.tune == Tuning.AUTO:
        return Tuning.TOP if was_tuned else Tuning.NONE
    if config.tune != Tuning.NONE and not has_encoder:
        raise InputError(f"--tune {config.tune} needs an encoder to tune; give --encoder")
    return config.tune


def tuning_config(config: TrainConfig) -> TrainConfig:
    """An update costs far more than with a frozen encoder, so there are fewer, and smaller."""
    muon, adam = (_NETWORK_RATE * one for one in (config.model.muon_rate, config.model.adam_rate))
    model = replace(config.model, muon_rate=muon, adam_rate=adam)
    size, epochs = min(config.batch_size, _BATCH), config.epochs or _EPOCHS
    return replace(config, model=model, batch_size=size, epochs=epochs)


class TuningModel(Network):
    def __init__(self, model: RecurrentModel, encoder: TunableEncoder) -> None:
        model.net.reader.noise = _NOISE
        self._model, self.encoder, self.spec = model, encoder, model.spec
        self.net = nn.ModuleDict({"network": model.net, "encoder": encoder})

    def hidden_matrices(self) -> list[nn.Parameter]:
        return self._model.hidden_matrices()

    def pretrained_weights(self) -> list[nn.Parameter]:
        return list(self.encoder.parameters())

    def encode(
        self, examples: Sequence[Example], metric: ExactMatch, on_progress: OnProgress | None = None
    ) -> EncodedExamples:
        return self._model.encode(examples, metric)

    def batches(
        self,
        examples: EncodedExamples,
        size: int,
        shuffler: torch.Generator,
        rows: Tensor | None = None,
    ) -> Sequence[Tensor]:
        """Keep a story with those that extend it, since the encoder then reads only the longest."""
        chosen = range(len(examples)) if rows is None else rows.tolist()
        texts = {
            row: [one.text for one in (excerpt.query.question, *excerpt.sentences)]
            for row in chosen
            for excerpt in [examples.excerpts[row]]
        }
        chains: list[list[int]] = []
        for row in sorted(texts, key=texts.__getitem__):
            if not chains or texts[row][: len(last := texts[chains[-1][-1]])] != last:
                chains.append([])
            chains[-1].append(row)
        lengths = torch.tensor([sum(map(len, texts[own[-1]])) for own in chains])
        order = (
            lengths * (1 + _LENGTH_JITTER * torch.rand(len(chains), generator=shuffler))
        ).argsort()
        batches = torch.tensor([row for at in order for row in chains[at]]).split(min(size, _BATCH))
        return [batches[at] for at in torch.randperm(len(batches), generator=shuffler)]

    def loss(self, examples: EncodedExamples, rows_B: Tensor, hardware: Hardware) -> Tensor:
        with hardware.autocast():
            encoded = self._read(examples, rows_B)
        answers_BY = examples.answers[rows_B][:, : self._model.max_symbols]
        choices = self._choices(examples, rows_B, encoded)
        return -self._model.net.decoder.log_likelihood(choices, answers_BY)

    def eval_step(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        choices = self._choices(examples, rows_B, self._read(examples, rows_B))
        return self._model.score(choices, examples.answers[rows_B])

    def start_training(self, *, stochastic: bool) -> None:
        self._model.start_training(stochastic=stochastic)

    def _read(self, examples: EncodedExamples, rows_B: Tensor) -> Tensor:
        encoded: Tensor = self.encoder([examples.excerpts[row].texts for row in rows_B.tolist()])
        return encoded

    def _choices(self, examples: EncodedExamples, rows_B: Tensor, encoded: Tensor) -> Choices:
        queries = examples.queries
        return self._model.net.choices(*queries.batch(rows_B), queries.table, encoded)
