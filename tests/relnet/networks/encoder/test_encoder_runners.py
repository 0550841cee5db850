"""ONNX Runtime gives the vectors that torch does, for tiny encoders with random weights."""

import os
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from relnet.networks.encoder import in_onnx
from relnet.networks.encoder.files import CONFIG, TOKENISER, WEIGHTS, EncoderFiles
from relnet.networks.encoder.in_onnx import OnnxRunner, Unsupported
from relnet.networks.encoder.in_torch import TorchRunner

SIZES = {"hidden_size": 32, "num_attention_heads": 4, "intermediate_size": 64, "vocab_size": 50}
TEXTS = [[2 + (7 * at + length) % 48 for at in range(length)] for length in (3, 9, 9, 70, 120)]


def tiny(layout):
    config = transformers.AutoConfig.for_model(
        layout, num_hidden_layers=2, initializer_range=0.2, **SIZES
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        net = transformers.AutoModel.from_config(config, add_pooling_layer=False)
    weights = safetensors.torch.save({name: one.half() for name, one in net.state_dict().items()})
    written = config.to_json_string(use_diff=False).encode()
    return EncoderFiles.of({CONFIG: written, TOKENISER: b"", WEIGHTS: weights})


def states(runner, texts=TEXTS):
    return np.concatenate(list(runner(texts)))


@pytest.mark.parametrize("layout", ["bert", "camembert", "roberta", "xlm-roberta"])
def test_the_graph_equals_transformers(layout):
    files = tiny(layout)

    given = states(OnnxRunner(files, quantised=False))

    np.testing.assert_allclose(given, states(TorchRunner(files, "cpu")), atol=1e-4)


@pytest.mark.parametrize("is_cautious", [False, True])
def test_quantised_vectors_are_close_and_do_not_depend_on_other_texts(is_cautious, monkeypatch):
    if is_cautious:
        monkeypatch.setattr(in_onnx, "_has_vnni", lambda: False)
    exact, quantised = (OnnxRunner(tiny("bert"), quantised=one) for one in (False, True))

    assert 0 < (states(quantised) - states(exact)).std() < 0.05
    np.testing.assert_allclose(states(quantised)[:3], states(quantised, TEXTS[:1]), atol=0.02)


def test_telemetry_is_turned_off(monkeypatch):
    files = tiny("bert")
    OnnxRunner(files, quantised=False)  # So that it has started while the variable is set.
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")

    OnnxRunner(files, quantised=False)

    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_another_layout_or_a_missing_package_is_left_to_torch(monkeypatch):
    with pytest.raises(Unsupported):
        OnnxRunner(tiny("mpnet"), quantised=True)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(Unsupported):
        OnnxRunner(tiny("bert"), quantised=True)
