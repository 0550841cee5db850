"""A frozen pretrained encoder, which gives each token a vector from its own sentence.

Shapes: B batch, P word pieces, W tokens, E the encoder's width.
"""

import json
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import regex
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional as F

from relnet.models.encoder.files import CONFIG, TOKENISER, WEIGHTS, EncoderFiles
from relnet.text.tokeniser import Sentence
from relnet.text.values import is_value
from relnet.training.encoding import OnProgress

_CACHE_BYTES = 64 * 2**20
_ENTRY_BYTES = 1_024  # What the cache spends on a sentence, besides its vectors.
_MAX_PIECES = 500  # In a sentence. Tokens past them get zeros.
_BATCH_PIECES = 1_024
_SECONDS_PER_WEIGHT = 4e-11  # For each word, on one core. Only its order of magnitude matters.
_NUMERALS = regex.compile(r"\d(?:[\d.,:/\-]*\d)?")

_loaded: "weakref.WeakValueDictionary[tuple[str, str], Encoder]" = weakref.WeakValueDictionary()


class _Input(NamedTuple):
    text: str
    spans: tuple[tuple[int, int], ...]  # Of each token.


class Encoder:
    """Threads may share one."""

    def __init__(self, files: EncoderFiles, device: torch.device) -> None:
        import tokenizers

        self.files, self._device, self._lock = files, device, threading.Lock()
        self._net = _build(files).to(device)
        self._tokeniser = tokenizers.Tokenizer.from_buffer(files.contents[TOKENISER])
        self._tokeniser.no_padding()
        positions = getattr(self._net.config, "max_position_embeddings", _MAX_PIECES + 2)
        self._tokeniser.enable_truncation(min(_MAX_PIECES, positions - 2))
        self._cache: OrderedDict[_Input, Tensor] = OrderedDict()
        self._cached_bytes = 0
        self.width: int = self._net.config.hidden_size
        weights = self._net.num_parameters(exclude_embeddings=True)
        self.seconds_per_word: float = _SECONDS_PER_WEIGHT * weights

    @staticmethod
    def shared(files: EncoderFiles, device: torch.device | str) -> "Encoder":
        """A process holds one copy on each device, however many models use it."""
        key = files.sha256, str(device)
        return _loaded.get(key) or _loaded.setdefault(key, Encoder(files, torch.device(device)))

    def vectors(
        self, sentences: Sequence[Sentence], on_progress: OnProgress | None = None
    ) -> list[Tensor]:
        """Return each sentence's (W, E), in float16 on the CPU."""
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

    def _remember(self, one: _Input, vectors_WE: Tensor) -> None:
        if one not in self._cache:
            self._cache[one] = vectors_WE
            self._cached_bytes += _size(one, vectors_WE)
        self._cache.move_to_end(one)
        while self._cached_bytes > _CACHE_BYTES:
            self._cached_bytes -= _size(*self._cache.popitem(last=False))

    def _encode(self, inputs: Sequence[_Input]) -> Iterator[tuple[_Input, Tensor]]:
        """A batch holds sentences of one length, so that none is padded."""
        by_length: dict[int, list[tuple[_Input, Any]]] = {}
        for one in inputs:
            pieces = self._tokeniser.encode(one.text)
            by_length.setdefault(len(pieces), []).append((one, pieces))
        for length, group in by_length.items():
            for start in range(0, len(group), size := max(1, _BATCH_PIECES // length)):
                batch = group[start : start + size]
                ids_BP = torch.tensor([pieces.ids for _, pieces in batch], device=self._device)
                with torch.no_grad():
                    states_BPE = self._net(input_ids=ids_BP).last_hidden_state.cpu()
                for (one, pieces), states_PE in zip(batch, states_BPE, strict=True):
                    yield one, _by_token(states_PE, pieces.offsets, one.spans)


def _size(one: _Input, vectors_WE: Tensor) -> int:
    return vectors_WE.nbytes + len(one.text) + _ENTRY_BYTES


def _build(files: EncoderFiles) -> Any:
    import transformers

    # A setting that names an implementation could make transformers fetch code from the hub.
    settings = json.loads(files.contents[CONFIG])
    settings = {k: v for k, v in settings.items() if "implementation" not in k and k != "auto_map"}
    with torch.random.fork_rng(devices=[]):
        net = transformers.AutoModel.from_config(
            transformers.AutoConfig.for_model(**settings),
            trust_remote_code=False,
            attn_implementation="eager",
            dtype=torch.float32,
        )
    net.pooler = None
    net.load_state_dict(safetensors.torch.load(files.contents[WEIGHTS]))
    return net.eval().requires_grad_(False)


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
    states_PE: Tensor, pieces: Sequence[tuple[int, int]], spans: Sequence[tuple[int, int]]
) -> Tensor:
    """Return the normalised mean of the pieces that overlap each token."""
    pieces_P2, spans_W2 = (torch.tensor(one, device="cpu") for one in (pieces, spans))
    overlaps_WP = (pieces_P2[:, 0] < spans_W2[:, 1:]) & (pieces_P2[:, 1] > spans_W2[:, :1])
    return F.layer_norm(overlaps_WP.float() @ states_PE, states_PE.shape[1:]).half()
