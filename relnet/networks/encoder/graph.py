"""The layers of an encoder of BERT's layout, as an ONNX graph of standard operators.

It is built from an archive's weights on loading, so an archive holds no graph to be trusted.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_OPSET, _IR_VERSION = 20, 9
_ZERO = np.uint8(128)  # Of quantised activations.


class Graph:
    """It takes `embedded` pieces, and a `mask` that is added to each pair's attention score.

    Each private method adds nodes, and returns the name of their output.
    """

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, np.ndarray], *, quantised: bool
    ) -> None:
        self._config, self._weights, self._quantised = config, weights, quantised
        self._nodes, self._constants = list[Any](), list[Any]()

    def serialised(self) -> bytes:
        states = self._norm("embedded", "embeddings.LayerNorm")
        for layer in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{layer}")
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in names]
            for names in (["embedded", "mask"], [states])
        )
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def _layer(self, states: str, name: str) -> str:
        attended = self._attention(states, f"{name}.attention.self")
        states = self._added(states, attended, f"{name}.attention.output")
        inner = self._op("Gelu", self._linear(states, f"{name}.intermediate.dense"))
        return self._added(states, inner, f"{name}.output")

    def _attention(self, states: str, name: str) -> str:
        heads, width = self._config["num_attention_heads"], self._config["hidden_size"]
        all_three = self._linear(states, *(f"{name}.{one}" for one in ("query", "key", "value")))
        by_head = self._op("Reshape", all_three, np.array([-1, 3, heads, width // heads]))
        query, key, value = (
            self._op("Transpose", self._op("Gather", by_head, np.array(at), axis=1), perm=order)
            for at, order in enumerate([(1, 0, 2), (1, 2, 0), (1, 0, 2)])
        )
        scores = self._op("Mul", self._op("MatMul", query, key), np.float32(width / heads) ** -0.5)
        shares = self._op("Softmax", self._op("Add", scores, "mask"))
        mixed = self._op("Transpose", self._op("MatMul", shares, value), perm=(1, 0, 2))
        return self._op("Reshape", mixed, np.array([-1, width]))

    def _added(self, states: str, inner: str, name: str) -> str:
        summed = self._op("Add", self._linear(inner, f"{name}.dense"), states)
        return self._norm(summed, f"{name}.LayerNorm")

    def _norm(self, states: str, name: str) -> str:
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", states, *self._parameters(name), epsilon=epsilon)

    def _linear(self, states: str, *names: str) -> str:
        weight, bias = self._parameters(*names)
        if not self._quantised:
            return self._op("Add", self._op("MatMul", states, weight.T), bias)
        # Each piece has its own scale, so that its vector does not depend on the other texts.
        peak = self._op("ReduceMax", self._op("Abs", states), np.array([1]))
        scale = self._op("Mul", self._op("Max", peak, np.float32(1e-6)), np.float32(1 / 127))
        whole = self._op("QuantizeLinear", self._op("Div", states, scale), np.float32(1), _ZERO)
        steps = np.abs(weight).max(1).clip(1e-9) / 127
        rounded = (weight.T / steps).round().astype(np.int8)
        product = self._op("MatMulInteger", whole, rounded, _ZERO)
        product = self._op("Mul", self._op("Cast", product, to=TensorProto.FLOAT), steps)
        return self._op("Add", self._op("Mul", product, scale), bias)

    def _parameters(self, *names: str) -> list[np.ndarray]:
        """Return the weights and the biases of these layers, joined."""
        return [
            np.concatenate([self._weights[f"{name}.{part}"] for name in names], dtype=np.float32)
            for part in ("weight", "bias")
        ]

    def _op(self, kind: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        self._nodes.append(helper.make_node(kind, names, [f"node{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])

    def _constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
