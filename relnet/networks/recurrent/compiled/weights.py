"""An archive's weights, laid out for the kernel.

Shapes: O outputs, I inputs, H width, G the reader's gates in both directions.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from relnet.networks.recurrent.compiled.layout import LANES, PAIR_WIDTH, WEIGHTS, WIDTH
from relnet.networks.recurrent.constants import (
    BEAM,
    GAP,
    MAX_MATCHES,
    PATH_FEATURES,
    POOLS,
    TO_QUESTION,
    VALUES_PER_KIND,
)
from relnet.networks.recurrent.features import TOKEN_FEATURES
from relnet.networks.recurrent.spec import RecurrentSpec

Floats = NDArray[np.floating[Any]]

_KNOWN_SIZES = {
    *("width", "pair_width", "question_slots", "steps"),
    *("follow_matches", "follow_paths", "copy_spans", "allow_empty", "encoder_width"),
}
_GAPS, _ORDERS = 2 * GAP + 1, TO_QUESTION + 1
_LINE = 16  # Numbers in a cache line.


class UnknownNetwork(Exception):
    """The kernel is not of this network, so torch must run it."""


def project_inputs(tensors: Mapping[str, Any], spec: RecurrentSpec, xp: Any) -> dict[str, Any]:
    """Apply the GRU's input layer to each embedding, so that the kernel need only add up rows.

    `xp` is the tensors' library: numpy, or torch where the gradient must pass back through this.
    """
    rest = dict(tensors)
    ways = ("_l0", "_l0_reverse")
    gates_GH = xp.concatenate([rest.pop(f"reader.rnn.weight_ih{way}") for way in ways])
    bias_G = xp.concatenate([rest.pop(f"reader.rnn.bias_ih{way}") for way in ways])
    rows = {name: rest.pop(f"reader.{name}.weight") for name in ("words", "slots")}
    shared = rest.pop("reader.shared")
    if spec.sizes.encoder_width:
        encoded = rest.pop("reader.encoded.weight").T
        rows = {"words": rows["words"][:1], "slots": rows["slots"][:2], "encoded": encoded}
        shared = shared + rest.pop("reader.encoded.bias")
    if spec.features and spec.features.names:
        rows["features"] = rest.pop("reader.features.weight")
    rows["slots"] = rows["slots"] + shared
    # Not with @, since numpy's BLAS would start a thread for each of the host's cores.
    rest |= {f"{name}.weight": xp.einsum("rh,gh->rg", one, gates_GH) for name, one in rows.items()}
    return rest | {"slots.weight": rest["slots.weight"] + bias_G}


class Weights:
    """It owns the memory of a `layout.WEIGHTS` record, and of all that the record points to.

    Each of `numbers` is 0, 1 or a number of the tensors, which are as `project_inputs` gives them.
    """

    def __init__(
        self, tensors: Mapping[str, Floats], spec: RecurrentSpec, class_ids: Sequence[int]
    ) -> None:
        """The kernel checks no bounds, so every tensor must be known, and of the right shape."""
        sizes = spec.sizes
        for field in msgspec.structs.fields(sizes):
            if field.name not in _KNOWN_SIZES and getattr(sizes, field.name) != field.default:
                raise UnknownNetwork(f"it sets {field.name}")
        self._unused, self._record = dict(tensors), np.zeros(1, WEIGHTS)
        self._parts: list[tuple[str, str, Floats]] = []  # With the field that is to point to each.
        self.address: int = self._record.ctypes.data
        self._add_reader(spec, words=class_ids[0])  # The first id past the vocabulary.
        self._add_matches(spec, words=class_ids[0])
        self._add_relations(sizes.follow_matches)
        self._add_decoder(class_ids)
        if self._unused:
            raise UnknownNetwork(f"it has {', '.join(self._unused)}")
        for name in ("steps", "question_slots", "follow_matches", "copy_spans", "allow_empty"):
            self._record[name] = getattr(sizes, name)
        limits = {"max_symbols": spec.max_symbols, "max_matches": MAX_MATCHES, "beam": BEAM}
        for name, number in limits.items():
            self._record[name] = number
        self.numbers = self._join_parts()

    def make_gradient(self) -> Floats:
        """Return where the kernel is to put the gradient of `numbers`. The caller must keep it."""
        gradient = _aligned_zeros(len(self.numbers))
        offset = gradient.ctypes.data - self.numbers.ctypes.data
        for name in WEIGHTS.names or ():
            if WEIGHTS[name].names and (address := self._record[name]["address"][0]):
                self._record[name]["gradient"] = address + offset
        return gradient

    def _add_reader(self, spec: RecurrentSpec, words: int) -> None:
        for name, way in {"onward": "", "back": "_reverse"}.items():
            of_state = self._take(f"reader.rnn.weight_hh_l0{way}", 3 * LANES, LANES)
            self._linear(name, of_state, self._take(f"reader.rnn.bias_hh_l0{way}", 3 * LANES))
        slots = spec.sizes.question_slots
        if width := spec.sizes.encoder_width:
            words, slots = 1, 2
            self._linear("encoded", self._take("encoded.weight", width, 3 * WIDTH).T)
        self._embedding("words", words, 3 * WIDTH)
        self._embedding("slots", slots, 3 * WIDTH)
        if spec.features and spec.features.names:
            size = sum(TOKEN_FEATURES[name].size for name in spec.features.names)
            self._embedding("features", size, 3 * WIDTH)
        self._norm("reader_norm", "reader.norm")

    def _add_matches(self, spec: RecurrentSpec, words: int) -> None:
        self._matrix("match_weights", self._take("match_weights_V", words)[:, None])
        self._layer("match_left", PAIR_WIDTH, WIDTH)
        self._layer("match_right", PAIR_WIDTH, WIDTH, bias=False)
        self._embedding("match_gap", _GAPS, PAIR_WIDTH)
        if spec.features and spec.features.stemmer:
            self._embedding("stem_gap", _GAPS, PAIR_WIDTH)
        if spec.features and spec.features.compared:
            self._embedding("compare", len(spec.features.compared) * VALUES_PER_KIND**2, PAIR_WIDTH)
        self._layer("node_sentence", WIDTH, WIDTH)
        self._layer("node_match", WIDTH, PAIR_WIDTH, bias=False)
        self._embedding("node_kind", 2, WIDTH)
        if spec.sizes.follow_paths:
            self._embedding("node_paths", PATH_FEATURES, WIDTH)
        self._norm("node_norm", "node_norm")

    def _add_relations(self, follow_matches: bool) -> None:
        self._layer("relations.receiver", PAIR_WIDTH, WIDTH)
        self._layer("relations.sender", PAIR_WIDTH, WIDTH, bias=False)
        self._layer("relations.match", PAIR_WIDTH, PAIR_WIDTH, bias=False)
        shape = PAIR_WIDTH, PAIR_WIDTH
        gain = self._take("relations.gain.weight", *shape) if follow_matches else np.zeros(shape)
        self._linear("gain", gain, np.ones(PAIR_WIDTH))
        self._embedding("relations.order", _ORDERS, PAIR_WIDTH)
        self._embedding("relations.attend", POOLS, PAIR_WIDTH)
        slopes = np.append(self._take("relations.slopes", POOLS - 1), 0)
        biases = self._take("relations.attend.bias", POOLS)
        self._matrix("pool_biases", np.stack([biases, slopes], axis=1))
        self._layer("relations.message", WIDTH, POOLS * PAIR_WIDTH)
        self._layer("relations.f_input", 2 * WIDTH, WIDTH)
        f_state = self._take("relations.f_state.weight", 2 * WIDTH, 2 * WIDTH)
        self._linear("f_message", f_state[:, :WIDTH])
        self._linear("f_node", f_state[:, WIDTH:])
        self._layer("relations.f_out", WIDTH, 2 * WIDTH)
        self._norm("relations_norm", "relations.norm")

    def _add_decoder(self, class_ids: Sequence[int]) -> None:
        for name in ("key_word", "key_node", "read_out", "query"):
            self._layer(f"decoder.{name}", WIDTH, WIDTH, bias=name != "key_node")
        self._layer("decoder.classes", len(class_ids), WIDTH)
        self._layer("decoder.biases", 2, WIDTH)
        self._embedding("decoder.class_vectors", len(class_ids), WIDTH)
        for name, side in {"cell_input": "ih", "cell_state": "hh"}.items():
            weight_OI = self._take(f"decoder.cell.weight_{side}", 3 * WIDTH, WIDTH)
            self._linear(name, weight_OI, self._take(f"decoder.cell.bias_{side}", 3 * WIDTH))
        self._matrix("age_slope", self._take("decoder.slope").reshape(1, 1))
        self._class_ids = np.array(class_ids, np.int32)
        self._record["class_ids"] = self._class_ids.ctypes.data, 0, len(class_ids), 1

    def _take(self, name: str, *shape: int) -> Floats:
        tensor = self._unused.pop(name, None)
        if tensor is None or tensor.shape != shape or not np.isfinite(tensor).all():
            raise UnknownNetwork(f"its {name} is not {shape} finite numbers")
        return tensor

    def _layer(self, module: str, outputs: int, inputs: int, *, bias: bool = True) -> None:
        bias_O = self._take(f"{module}.bias", outputs) if bias else None
        weight_OI = self._take(f"{module}.weight", outputs, inputs)
        self._linear(module.rpartition(".")[2], weight_OI, bias_O)

    def _embedding(self, module: str, rows: int, columns: int) -> None:
        self._matrix(module.rpartition(".")[2], self._take(f"{module}.weight", rows, columns))

    def _norm(self, name: str, module: str) -> None:
        parts = [self._take(f"{module}.{part}", WIDTH) for part in ("weight", "bias")]
        self._matrix(name, np.stack(parts))

    def _linear(self, name: str, weight_OI: Floats, bias_O: Floats | None = None) -> None:
        padding = 0, -len(weight_OI) % LANES
        weight_OI = np.pad(weight_OI, (padding, (0, 0)))
        self._record[name]["outputs"], self._record[name]["inputs"] = weight_OI.shape
        bias = 0 if bias_O is None else np.pad(bias_O, padding)
        self._parts.append((name, "address", _panels(weight_OI, bias)))
        if name != "encoded":  # An encoder's vectors have no gradient.
            self._parts.append((name, "transposed", _panels(weight_OI.T, 0)))

    def _matrix(self, name: str, values: Floats) -> None:
        self._record[name]["rows"], self._record[name]["columns"] = values.shape
        self._parts.append((name, "address", values))

    def _join_parts(self) -> Floats:
        """Copy them into one array, each from the start of a cache line."""
        starts = [0, *accumulate(part.size + -part.size % _LINE for *_, part in self._parts)]
        numbers = _aligned_zeros(starts.pop())
        for start, (name, field, part) in zip(starts, self._parts, strict=True):
            numbers[start : start + part.size] = part.ravel()
            self._record[name][field] = numbers[start:].ctypes.data
        self._record["numbers"] = numbers.ctypes.data, 0, 1, len(numbers)
        self._parts.clear()
        return numbers


def _panels(weight_OI: Floats, bias_O: Floats | float) -> Floats:
    rows = np.insert(weight_OI, 0, bias_O, axis=1)
    return rows.reshape(-1, LANES, rows.shape[1]).swapaxes(1, 2)


def _aligned_zeros(size: int) -> Floats:
    room = np.zeros(size + _LINE, np.float32)
    return room[-room.ctypes.data // room.itemsize % _LINE :][:size]
