"""An archive's weights, laid out for the kernel.

Shapes: O outputs, I inputs, H width, G the reader's gates in both directions.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from relnet.compiled.layout import LANES, PAIR_WIDTH, WEIGHTS, WIDTH
from relnet.models.recurrent.columns import MAX_MATCHES, PATH_FEATURES, VALUES_PER_KIND
from relnet.models.recurrent.features import TOKEN_FEATURES
from relnet.models.recurrent.ranking import BEAM
from relnet.models.recurrent.spec import RecurrentSpec

Floats = NDArray[np.floating[Any]]

_KNOWN_SIZES = {
    *("width", "pair_width", "question_slots", "steps"),
    *("follow_matches", "follow_paths", "copy_spans", "allow_empty", "encoder_width"),
}
_GAPS, _ORDERS, _POOLS = 7, 7, 5
_CACHE_LINE = 64


class UnknownNetwork(Exception):
    """The kernel is not of this network, so torch must run it."""


class Weights:
    """It owns the memory of a `layout.WEIGHTS` record, and of all that the record points to."""

    def __init__(
        self, tensors: Mapping[str, Floats], spec: RecurrentSpec, class_ids: Sequence[int]
    ) -> None:
        """The kernel checks no bounds, so every tensor must be known, and of the right shape."""
        sizes = spec.sizes
        for field in msgspec.structs.fields(sizes):
            if field.name not in _KNOWN_SIZES and getattr(sizes, field.name) != field.default:
                raise UnknownNetwork(f"it sets {field.name}")
        self._unused, self._record = dict(tensors), np.zeros(1, WEIGHTS)
        self._arrays: list[NDArray[Any]] = []
        self.address: int = self._record.ctypes.data
        self._add_reader(spec, words=class_ids[0])  # The first id past the vocabulary.
        self._add_matches(spec, words=class_ids[0])
        self._add_relations(sizes.follow_matches)
        self._add_decoder(class_ids)
        if self._unused:
            raise UnknownNetwork(f"it has {', '.join(self._unused)}")
        for name in ("steps", "question_slots", "follow_matches", "copy_spans", "allow_empty"):
            self._record[name] = getattr(sizes, name)
        numbers = {"max_symbols": spec.max_symbols, "max_matches": MAX_MATCHES, "beam": BEAM}
        for name, number in numbers.items():
            self._record[name] = number

    def _add_reader(self, spec: RecurrentSpec, words: int) -> None:
        gates, biases = [], []
        for name, way in {"onward": "", "back": "_reverse"}.items():
            gates.append(self._take(f"reader.rnn.weight_ih_l0{way}", 3 * LANES, WIDTH))
            biases.append(self._take(f"reader.rnn.bias_ih_l0{way}", 3 * LANES))
            of_state = self._take(f"reader.rnn.weight_hh_l0{way}", 3 * LANES, LANES)
            self._linear(name, of_state, self._take(f"reader.rnn.bias_hh_l0{way}", 3 * LANES))
        gates_GH, bias_G = np.concatenate(gates), np.concatenate(biases)

        def project(rows: Floats) -> Floats:
            # Not with @, since BLAS would start a thread for each of the host's cores.
            projected: Floats = np.einsum("rh,gh->rg", rows, gates_GH)
            return projected

        own = self._take("reader.words.weight", words, WIDTH)
        slots = self._take("reader.slots.weight", spec.sizes.question_slots, WIDTH)
        shared = self._take("reader.shared", WIDTH)
        if width := spec.sizes.encoder_width:
            own, slots = own[:1], slots[:2]
            shared = shared + self._take("reader.encoded.bias", WIDTH)
            self._linear("encoded", project(self._take("reader.encoded.weight", WIDTH, width).T).T)
        self._matrix("words", project(own))
        self._matrix("slots", project(slots + shared) + bias_G)
        if spec.features and spec.features.names:
            size = sum(TOKEN_FEATURES[name].size for name in spec.features.names)
            self._matrix("features", project(self._take("reader.features.weight", size, WIDTH)))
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
        self._embedding("relations.attend", _POOLS, PAIR_WIDTH)
        slopes = np.append(self._take("relations.slopes", _POOLS - 1), 0)
        biases = self._take("relations.attend.bias", _POOLS)
        self._matrix("pool_biases", np.stack([biases, slopes], axis=1))
        self._layer("relations.message", WIDTH, _POOLS * PAIR_WIDTH)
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
        self._record["age_slope"] = self._take("decoder.slope")
        self._record["class_ids"] = self._keep(np.array(class_ids), np.int32), len(class_ids), 1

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
        outputs, inputs = weight_OI.shape
        rows = np.zeros((outputs + -outputs % LANES, 1 + inputs), np.float32)
        rows[:outputs, 0], rows[:outputs, 1:] = 0 if bias_O is None else bias_O, weight_OI
        panels = rows.reshape(-1, LANES, 1 + inputs).swapaxes(1, 2)
        self._record[name] = self._keep(panels), inputs, len(rows)

    def _matrix(self, name: str, values: Floats) -> None:
        self._record[name] = self._keep(values), *values.shape

    def _keep(self, values: NDArray[Any], dtype: type = np.float32) -> int:
        """Return the address of a copy that starts a cache line."""
        room: NDArray[Any] = np.empty(values.size + _CACHE_LINE // 4, dtype)
        start = -room.ctypes.data % _CACHE_LINE // 4
        self._arrays.append(copy := room[start : start + values.size])
        copy[:] = values.ravel()
        return int(copy.ctypes.data)
