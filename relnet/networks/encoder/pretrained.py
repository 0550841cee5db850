"""A frozen pretrained encoder, which gives each token a vector from its own sentence.

Shapes: P word pieces, W tokens, E the encoder's width.
"""

import contextlib
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from relnet.networks.encoder.files import TOKENISER, EncoderFiles
from relnet.networks.encoder.in_onnx import OnnxRunner, Unsupported
from relnet.text.tokeniser import Sentence
from relnet.text.values import is_value

Runner = Callable[[Sequence[Sequence[int]]], Iterator[np.ndarray]]

_CACHE_BYTES = 64 * 2**20
_ENTRY_BYTES = 1_024  # What the cache spends on a sentence, besides its vectors.
_MAX_PIECES = 500  # In a sentence. Tokens past them get zeros.
_SECONDS_PER_WEIGHT = 4e-11  # For each piece, on one core. Only its order of magnitude matters.
_PIECE_CHARACTERS = 5
_WEIGHTS_A_LAYER = 12  # Times the square of its width.
_NUMERALS = regex.compile(r"\d(?:[\d.,:/\-]*\d)?")

_loaded: "weakref.WeakValueDictionary[tuple[str, str, bool], Encoder]" = (
    weakref.WeakValueDictionary()
)


class _Input(NamedTuple):
    text: str
    spans: tuple[tuple[int, int], ...]  # Of each token.


class Encoder:
    """Threads may share one. Only ONNX Runtime heeds `quantised`."""

    def __init__(self, files: EncoderFiles, device: str, *, quantised: bool = False) -> None:
        import tokenizers

        self.files, self._lock, config = files, threading.Lock(), files.config
        self.quantised, self._run = quantised, _runner(files, device, quantised)
        self.uses_torch = not isinstance(self._run, OnnxRunner)
        self._tokeniser = tokenizers.Tokenizer.from_buffer(files.contents[TOKENISER])
        self._tokeniser.no_padding()
        positions = config.get("max_position_embeddings", _MAX_PIECES + 2)
        self._tokeniser.enable_truncation(min(_MAX_PIECES, positions - 2))
        self._cache: OrderedDict[_Input, np.ndarray] = OrderedDict()
        self._cached_bytes = 0
        self.width: int = next(self._run([self._tokeniser.encode("a").ids])).shape[1]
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
        inputs = list(map(_without_numerals, sentences))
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

    def meanings(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """Return a vector of length 1 for each sentence as a whole."""
        means = np.stack([one.mean(0, np.float32) for one in self.vectors(sentences)])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def seconds(self, sentences: Sequence[Sentence]) -> float:
        """Estimate the time of `vectors`. A long word is many pieces."""
        sizes = (max(len(one.words), len(one.text) / _PIECE_CHARACTERS) for one in sentences)
        return self._seconds_per_piece * sum(min(size, _MAX_PIECES) for size in sizes)

    def _remember(self, one: _Input, vectors_WE: np.ndarray) -> None:
        if one not in self._cache:
            self._cache[one] = vectors_WE
            self._cached_bytes += _size(one, vectors_WE)
        self._cache.move_to_end(one)
        while self._cached_bytes > _CACHE_BYTES:
            self._cached_bytes -= _size(*self._cache.popitem(last=False))

    def _encode(self, inputs: Sequence[_Input]) -> Iterator[tuple[_Input, np.ndarray]]:
        split = [(one, self._tokeniser.encode(one.text)) for one in inputs]
        split.sort(key=lambda pair: len(pair[1]))
        states = self._run([pieces.ids for _, pieces in split])
        for (one, pieces), states_PE in zip(split, states, strict=True):
            yield one, _by_token(states_PE, pieces.offsets, one.spans)


def _size(one: _Input, vectors_WE: np.ndarray) -> int:
    return vectors_WE.nbytes + len(one.text) + _ENTRY_BYTES


def _runner(files: EncoderFiles, device: str, quantised: bool) -> Runner:
    if device == "cpu":
        with contextlib.suppress(Unsupported):
            return OnnxRunner(files, quantised=quantised)
    from relnet.networks.encoder.in_torch import TorchRunner

    return TorchRunner(files, device)


def _without_numerals(sentence: Sentence) -> _Input:
    """Write each number within a value as 1, so that INC-20413 is INC-1.

    Values are matched and compared exactly by other means. Their digits would only take time,
    give the model something to memorise, and keep a log's lines out of the cache.
    """
    parts, spans, done, length = list[str](), [], 0, 0
    for word, start, end in zip(sentence.words, sentence.starts, sentence.ends, strict=True):
        gap, token = sentence.text[done:start], sentence.text[start:end]
        token = _NUMERALS.sub("1", token) if is_value(word) else token
        parts += gap, token
        done, length = end, length + len(gap) + len(token)
        spans.append((length - len(token), length))
    return _Input("".join([*parts, sentence.text[done:]]), tuple(spans))


def _by_token(
    states_PE: np.ndarray, pieces: Sequence[tuple[int, int]], spans: Sequence[tuple[int, int]]
) -> np.ndarray:
    """Return the normalised mean of the pieces that overlap each token."""
    pieces_P2, spans_W2 = np.array(pieces), np.array(spans)
    overlaps_WP = (pieces_P2[:, 0] < spans_W2[:, 1:]) & (pieces_P2[:, 1] > spans_W2[:, :1])
    sums_WE = overlaps_WP.astype(np.float32) @ states_PE
    sums_WE -= sums_WE.mean(1, keepdims=True)
    return np.asarray(sums_WE / np.sqrt(sums_WE.var(1, keepdims=True) + 1e-5), np.float16)
