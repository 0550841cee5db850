"""An encoder whose layers were trained under the network, as it answers.

An archive holds the pretrained encoder and, beside it, the weights that changed. The first still
compares the wordings of questions, since tuning for one task would spoil that.
"""

from collections.abc import Sequence

import numpy as np

from relnet.networks.encoder.passages import Passages
from relnet.networks.encoder.pretrained import Encoder, make_runner
from relnet.text.tokeniser import Sentence

TUNED_WEIGHTS = "encoder/tuned.safetensors"  # In an archive.


class TunedEncoder:
    def __init__(self, pretrained: Encoder, weights: bytes) -> None:
        self.weights, self._split = weights, pretrained.split
        self._run = make_runner(pretrained.files, pretrained.device, pretrained.quantised, weights)

    def read(self, stories: Sequence[Sequence[Sentence]]) -> list[list[np.ndarray]]:
        """As `Encoder.read`, but each sentence is read with the question and those before it."""
        batch = Passages(self._split, stories)
        states = [self._run.together(one.ids, one.attends_PP) for one in batch.passages]
        return [
            [own.by_token(states[at][start : start + len(own.ids)]) for at, start, own in places]
            for places in batch.places
        ]
