"""Running an encoder in torch: on a GPU, or where ONNX Runtime cannot.

Shapes: B batch, P word pieces, E the encoder's width.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import safetensors.torch
import torch

from relnet.networks.encoder.files import MASKED, WEIGHTS, EncoderFiles, import_transformers

_BATCH_PIECES = 1_024


def make_net(files: EncoderFiles, changed: bytes | None, attention: str = "eager") -> Any:
    """Return the encoder, frozen and on the CPU. `changed` holds weights that replace its own."""
    transformers = import_transformers()
    # A setting that names an implementation could make transformers fetch code from the hub.
    settings = {
        name: value
        for name, value in files.config.items()
        if "implementation" not in name and name != "auto_map"
    }
    with torch.random.fork_rng(devices=[]):
        net = transformers.AutoModel.from_config(
            transformers.AutoConfig.for_model(**settings),
            trust_remote_code=False,
            attn_implementation=attention,
            dtype=torch.float32,
        )
    net.pooler = None
    weights = safetensors.torch.load(files.contents[WEIGHTS])
    net.load_state_dict(weights | (safetensors.torch.load(changed) if changed else {}))
    return net.eval().requires_grad_(False)


def attention_mask(attends_BPP: np.ndarray, device: torch.device | str) -> torch.Tensor:
    """Return what is added to each pair's attention score, in every head."""
    return ~torch.tensor(attends_BPP, device=device)[:, None] * MASKED


class TorchRunner:
    def __init__(self, files: EncoderFiles, device: str, changed: bytes | None = None) -> None:
        self._net, self._device = make_net(files, changed).to(device), device

    def __call__(self, texts: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
        """Yield each text's (P, E). Neighbours of one length make a batch, so none is padded."""
        for length, group in groupby(texts, len):
            for ids_BP in torch.tensor(list(group), device="cpu").split(_BATCH_PIECES // length):
                yield from self._run(ids_BP)

    def together(self, ids: Sequence[int], attends_PP: np.ndarray) -> np.ndarray:
        mask = attention_mask(attends_PP[None], self._device)
        return np.asarray(self._run(torch.tensor([ids], device="cpu"), mask)[0])

    @torch.no_grad()
    def _run(self, ids_BP: torch.Tensor, mask: torch.Tensor | None = None) -> np.ndarray:
        outputs = self._net(input_ids=ids_BP.to(self._device), attention_mask=mask)
        return np.asarray(outputs.last_hidden_state.cpu().numpy())
