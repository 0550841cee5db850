"""Which choice a token means, by an encoder's vector for it in its sentence.

Vectors are whitened first (Su et al., 2021). Without that, all the words of a sentence lie near the
choices of its topic.
Shapes: Q questions, C choices, W tokens, E the encoder's width.
"""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import safetensors.numpy

from relnet.networks.encoder.pretrained import Encoder
from relnet.text.choices import Choices
from relnet.text.tokeniser import Sentence, Tokeniser

MEANINGS_FILE = "choices.safetensors"  # In an archive.
# Of all lists together, the shortest first. In more, some value is near to any word by chance.
MAX_MEANT = 5_000
_MAX_SENTENCES = 1_000  # From which the whitening is learnt.


class Meanings:
    def __init__(self, choices: Choices, arrays: dict[str, np.ndarray]) -> None:
        self.keys = [key for _, key in _meant(choices)]
        self._arrays = {name: one.astype(np.float32) for name, one in arrays.items()}
        self._questions = dict(zip(sorted(choices.lists), self._arrays["questions"], strict=True))
        if len(self.keys) != len(arrays["choices"]):
            raise ValueError("its choices do not fit their vectors")

    @classmethod
    def learn(
        cls, choices: Choices, encoder: Encoder, tokeniser: Tokeniser, texts: Iterable[Sentence]
    ) -> Self | None:
        if not (meant := _meant(choices)):
            return None
        tokens_WE = np.concatenate(encoder.vectors(list(dict.fromkeys(texts))[:_MAX_SENTENCES]))
        mean_E = tokens_WE.mean(0, np.float32)
        centred_WE = _unit(tokens_WE - mean_E)
        variances_E, axes_EE = np.linalg.eigh(centred_WE.T @ centred_WE / len(centred_WE))
        whitening_EE = axes_EE / np.sqrt(variances_E + variances_E.mean())
        # Each is read as the answer to its question, since a word alone may mean anything.
        answered = [tokeniser.tokenise(f"{q} {choices.spellings[q][key]}") for q, key in meant]
        lengths = (key.count(" ") + 1 for _, key in meant)
        own = zip(encoder.vectors(answered), lengths, strict=True)
        values_CE = np.stack([one_WE[-length:].mean(0, np.float32) for one_WE, length in own])
        values_CE = _unit((values_CE - values_CE.mean(0)) @ whitening_EE)
        # What sets each question apart from the others.
        questions_QE = encoder.meanings(list(map(tokeniser.tokenise, sorted(choices.lists))))
        questions_QE = _unit(questions_QE - questions_QE.mean(0))
        arrays = {"mean": mean_E, "whitening": whitening_EE}
        arrays |= {"choices": values_CE, "questions": questions_QE}
        return cls(choices, {name: one.astype(np.float16) for name, one in arrays.items()})

    @classmethod
    def load(cls, choices: Choices, saved: bytes) -> Self:
        return cls(choices, safetensors.numpy.load(saved))

    def save(self) -> bytes:
        arrays = {name: np.ascontiguousarray(x, np.float16) for name, x in self._arrays.items()}
        return safetensors.numpy.save(arrays)

    def cosines(self, vectors_WE: np.ndarray) -> np.ndarray:
        """Return (W, C), in the order of `keys`."""
        arrays = self._arrays
        return np.asarray(
            _unit((vectors_WE - arrays["mean"]) @ arrays["whitening"]) @ arrays["choices"].T
        )

    def aboutness(self, listed: str, sentences: Sequence[np.ndarray]) -> list[float]:
        """Return each sentence's cosine with a question, given the vectors of its tokens."""
        means = np.stack([one.mean(0, np.float32) for one in sentences]) - self._arrays["mean"]
        return list((_unit(means) @ self._questions[listed]).tolist())


def _meant(choices: Choices) -> Sequence[tuple[str, str]]:
    """Return each choice that has a vector, after its question. A code or a number has none."""
    meant = list[tuple[str, str]]()
    for listed, own in sorted(choices.spellings.items(), key=lambda pair: (len(pair[1]), pair[0])):
        if len(meant) + len(own) <= MAX_MEANT:
            meant += ((listed, key) for key in own if not any(map(str.isdigit, key)))
    return meant


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))
