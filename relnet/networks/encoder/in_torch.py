"""Running an encoder in torch: on a GPU, or where ONNX Runtime cannot.

Shapes: B batch, P word pieces, E the encoder's width.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import safetensors.torch
import torch
import transformers

from relnet.networks.encoder.files import WEIGHTS, EncoderFiles

_BATCH_PIECES = 1_024


class TorchRunner:
    def __init__(self, files: EncoderFiles, device: str) -> None:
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
                attn_implementation="eager",
                dtype=torch.float32,
            )
        net.pooler = None
        net.load_state_dict(safetensors.torch.load(files.contents[WEIGHTS]))
        self._net, self._device = net.eval().requires_grad_(False).to(device), device

    def __call__(self, texts: Sequence[Sequence[int]]) -> Iterator[np.ndarray]:
        """Yield each text's (P, E). Neighbours of one length make a batch, so none is padded."""
        for length, group in groupby(texts, len):
            for ids_BP in torch.tensor(list(group), device="cpu").split(_BATCH_PIECES // length):
                with torch.no_grad():
                    states_BPE = self._net(input_ids=ids_BP.to(self._device)).last_hidden_state
                yield from states_BPE.cpu().numpy()
