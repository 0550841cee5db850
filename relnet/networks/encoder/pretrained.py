"""A frozen pretrained encoder, which gives each token a vector from its own sentence.

Shapes: P word pieces, W tokens, E the encoder's width.
"""

import contextlib
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from relnet.networks.encoder.files import EncoderFiles
from relnet.networks.encoder.in_onnx import OnnxRunner, Unsupported
from relnet.networks.encoder.pieces import MAX_PIECES, Splitter, Text
from relnet.text.tokeniser import Sentence

_CACHE_BYTES = 64 * 2**20
_ENTRY_BYTES = 1_024  # What the cache spends on a sentence, besides its vectors.
_SECONDS_PER_WEIGHT = 4e-11  # For each piece, on one core. Only its order of magnitude matters.
_PIECE_CHARACTERS = 5
_WEIGHTS_A_LAYER = 12  # Times the square of its width.

_loaded: "weakref.WeakValueDictionary[tuple[str, str, bool], Encoder]" = (
    weakref.WeakValueDictionary()
)


class Runner(Protocol):
    def __call__(self, texts: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
        """Yield each text's (P, E)."""

    def together(self, ids: Sequence[int], attends_PP: np.ndarray) -> np.ndarray:
        """Return the (P, E) of one text, whose pieces attend only to the given others."""


class Encoder:
    """Threads may share one. Only ONNX Runtime heeds `quantised`."""

    def __init__(self, files: EncoderFiles, device: str, *, quantised: bool = False) -> None:
        self.files, self._lock, config = files, threading.Lock(), files.config
        self.device, self.quantised, self.split = device, quantised, Splitter(files)
        self._run = make_runner(files, device, quantised)
        self.uses_torch = not isinstance(self._run, OnnxRunner)
        self._cache: OrderedDict[Text, np.ndarray] = OrderedDict()
        self._cached_bytes = 0
        self.width: int = next(self._run([self.split(Text("a", ())).ids])).shape[1]
        weights = _WEIGHTS_A_LAYER * self.width**2 * config.get("num_hidden_layers", 6)
        self._seconds_per_piece: float = _SECONDS_PER_WEIGHT * weights

    @staticmethod
    def shared(files: EncoderFiles, device: object, *, quantised: bool = False) -> "Encoder":
        """A process holds one copy on each device, however many models use it."""
        key = files.sha256, str(device), quantised
        return _loaded.get(key) or _loaded.setdefault(
            key, Encoder(files, str(device), quantised=quantised)
        )

    def vectors(
        self, sentences: Sequence[Sentence], on_progress: Callable[[int, int], None] | None = None
    ) -> list[np.ndarray]:
        """Return each sentence's (W, E), in float16."""
        inputs = list(map(Text.of, sentences))
        with self._lock:
            found = {one: self._cache[one] for one in inputs if one in self._cache}
        missing = [one for one in dict.fromkeys(inputs) if one not in found]
        for done, (one, vectors_WE) in enumerate(self._encode(missing), start=1):
            found[one] = vectors_WE
            if on_progress:
                on_progress(done, len(missing))
        with self._lock:
            for one, vectors_WE in found.items():
                self._remember(one, vectors_WE)
        return [found[one] for one in inputs]

    def read(self, stories: Sequence[Sequence[Sentence]]) -> list[list[np.ndarray]]:
        """As `vectors`, for each story's sentences and then its question."""
        vectors = iter(self.vectors([text for texts in stories for text in texts]))
        return [[next(vectors) for _ in texts] for texts in stories]

    def meanings(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """Return a vector of length 1 for each sentence as a whole."""
        means = np.stack([one.mean(0, np.float32) for one in self.vectors(sentences)])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def seconds(self, sentences: Sequence[Sentence]) -> float:
        """Estimate the time of `vectors`. A long word is many pieces."""
        sizes = (max(len(one.words), len(one.text) / _PIECE_CHARACTERS) for one in sentences)
        return self._seconds_per_piece * sum(min(size, MAX_PIECES) for size in sizes)

    def _remember(self, one: Text, vectors_WE: np.ndarray) -> None:
        if one not in self._cache:
            self._cache[one] = vectors_WE
            self._cached_bytes += _size(one, vectors_WE)
        self._cache.move_to_end(one)
        while self._cached_bytes > _CACHE_BYTES:
            self._cached_bytes -= _size(*self._cache.popitem(last=False))

    def _encode(self, inputs: Sequence[Text]) -> Iterator[tuple[Text, np.ndarray]]:
        split = [(one, self.split(one)) for one in inputs]
        split.sort(key=lambda pair: len(pair[1].ids))
        states = self._run([pieces.ids for _, pieces in split])
        for (one, pieces), states_PE in zip(split, states, strict=True):
            yield one, pieces.by_token(states_PE)


def _size(one: Text, vectors_WE: np.ndarray) -> int:
    return vectors_WE.nbytes + len(one.text) + _ENTRY_BYTES


def make_runner(
    files: EncoderFiles, device: str, quantised: bool, changed: bytes | None = None
) -> Runner:
    if device == "cpu":
        with contextlib.suppress(Unsupported):
            return OnnxRunner(files, quantised=quantised, changed=changed)
    from relnet.networks.encoder.in_torch import TorchRunner

    return TorchRunner(files, device, changed)
