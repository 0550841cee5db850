"""Running an encoder in ONNX Runtime on a CPU, with neither torch nor transformers.

Shapes: P word pieces, E the encoder's width.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from relnet.networks.encoder.files import MASKED, WEIGHTS, EncoderFiles

_RUN_PIECES = 96  # Texts are run side by side up to this many. Attention costs its square.
_LAYOUTS = ("bert", "camembert", "roberta", "xlm-roberta")


class Unsupported(Exception):
    """ONNX Runtime is not installed, or the encoder has another layout."""


def has_known_layout(config: Mapping[str, Any]) -> bool:
    is_plain = config.get("position_embedding_type", "absolute") == "absolute"
    is_plain &= config.get("hidden_act") == "gelu" and not config.get("is_decoder")
    return bool(config["model_type"] in _LAYOUTS and is_plain)


class OnnxRunner:
    def __init__(
        self, files: EncoderFiles, *, quantised: bool, changed: bytes | None = None
    ) -> None:
        """`changed` holds weights that replace the encoder's own."""
        if not has_known_layout(config := files.config):
            raise Unsupported
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It reports to its makers unless told first.
        try:
            import onnxruntime

            from relnet.networks.encoder.graph import Graph
        except ImportError:
            raise Unsupported from None
        weights = safetensors.numpy.load(files.contents[WEIGHTS])
        weights |= safetensors.numpy.load(changed) if changed else {}
        self._words, places, types = (
            weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        first = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self._places = places[first:].astype(np.float32) + types[0]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        if not _has_vnni():  # The quicker 8-bit products would overflow.
            options.add_session_config_entry("session.x64quantprecision", "1")
        graph = Graph(config, weights, quantised=quantised).serialised()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, texts: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
        """Yield each text's (P, E)."""
        run, size = list[Sequence[int]](), 0
        for ids in texts:
            if run and size + len(ids) > _RUN_PIECES:
                yield from self._run(run)
                run, size = [], 0
            run.append(ids)
            size += len(ids)
        yield from self._run(run) if run else ()

    def _run(self, texts: Sequence[Sequence[int]]) -> list[np.ndarray]:
        lengths = list(map(len, texts))
        text_P = np.arange(len(texts)).repeat(lengths)
        places_PE = np.concatenate([self._places[:length] for length in lengths])
        states_PE = self._states(np.concatenate(texts), places_PE, text_P[:, None] == text_P)
        return np.split(states_PE, np.cumsum(lengths)[:-1])

    def together(self, ids: Sequence[int], attends_PP: np.ndarray) -> np.ndarray:
        return self._states(np.array(ids), self._places[: len(ids)], attends_PP)

    def _states(
        self, ids_P: np.ndarray, places_PE: np.ndarray, attends_PP: np.ndarray
    ) -> np.ndarray:
        mask_PP = np.float32(MASKED) * ~attends_PP
        inputs = {"embedded": places_PE + self._words[ids_P], "mask": mask_PP}
        return np.asarray(self._session.run(None, inputs)[0])


def _has_vnni() -> bool:
    described = Path("/proc/cpuinfo")
    return described.exists() and "_vnni" in described.read_text()
