"""An encoder's word pieces, and how they line up with our tokens.

Shapes: P word pieces, W tokens, E the encoder's width.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from relnet.networks.encoder.files import TOKENISER, EncoderFiles
from relnet.text.tokeniser import Sentence
from relnet.text.values import is_value

MAX_PIECES = 500  # In a sentence. Tokens past them get zeros.
NORM_EPSILON = 1e-5
_NUMERALS = regex.compile(r"\d(?:[\d.,:/\-]*\d)?")


class Text(NamedTuple):
    """A sentence as an encoder is given it."""

    text: str
    spans: tuple[tuple[int, int], ...]  # Of each token.

    @classmethod
    def of(cls, sentence: Sentence) -> "Text":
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
        return cls("".join([*parts, sentence.text[done:]]), tuple(spans))


class Pieces(NamedTuple):
    ids: Sequence[int]  # With the marks for a text's start and end.
    overlaps_WP: np.ndarray

    def by_token(self, states_PE: np.ndarray) -> np.ndarray:
        """Return the normalised mean of the pieces that overlap each token, in float16."""
        sums_WE = self.overlaps_WP.astype(np.float32) @ states_PE
        sums_WE -= sums_WE.mean(1, keepdims=True)
        deviations_W1 = np.sqrt(sums_WE.var(1, keepdims=True) + NORM_EPSILON)
        return np.asarray(sums_WE / deviations_W1, np.float16)


class Splitter:
    def __init__(self, files: EncoderFiles) -> None:
        import tokenizers

        positions = files.config.get("max_position_embeddings", MAX_PIECES + 2)
        self.most: int = min(MAX_PIECES, positions - 2)
        self._tokeniser = tokenizers.Tokenizer.from_buffer(files.contents[TOKENISER])
        self._tokeniser.no_padding()
        self._tokeniser.enable_truncation(self.most)

    def __call__(self, text: Text) -> Pieces:
        pieces = self._tokeniser.encode(text.text)
        at_P2, spans_W2 = np.array(pieces.offsets), np.array(text.spans).reshape(-1, 2)
        return Pieces(pieces.ids, (at_P2[:, 0] < spans_W2[:, 1:]) & (at_P2[:, 1] > spans_W2[:, :1]))
