"""A pretrained encoder as a torch module, of which some weights are trained.

Shapes: R passages, P word pieces, T tokens, E the encoder's width, K the rank of an adapter.
"""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from relnet.config import MAX_ARCHIVE_BYTES, Tuning
from relnet.errors import InputError
from relnet.networks.encoder.files import ARCHIVE_ROOM, EncoderFiles
from relnet.networks.encoder.in_onnx import has_known_layout
from relnet.networks.encoder.in_torch import attention_mask, make_net
from relnet.networks.encoder.passages import Passages
from relnet.networks.encoder.pieces import NORM_EPSILON
from relnet.networks.encoder.pretrained import Encoder
from relnet.text.tokeniser import Sentence

_TOP_LAYERS = 3
_RANK = 16
_ADAPTER_GAIN = 8  # Adapters need a higher rate than whole layers do, and this stands in for it.


def _check_tunable(files: EncoderFiles, tuning: Tuning) -> None:
    if not has_known_layout(config := files.config):
        raise InputError(
            f"a {config['model_type']} encoder cannot be tuned; give --tune none, or a BERT"
        )
    layers, width = config["num_hidden_layers"], config["hidden_size"]
    layers = min(layers, _TOP_LAYERS) if tuning == Tuning.TOP else layers
    weights = layers * width * (4 * width + 2 * config["intermediate_size"])
    size = 2 * weights + sum(map(len, files.contents.values()))
    if size > MAX_ARCHIVE_BYTES - ARCHIVE_ROOM:
        raise InputError(
            f"with --tune {tuning}, the encoder would take {size / 2**20:.0f} MiB, and an archive "
            f"may hold {MAX_ARCHIVE_BYTES // 2**20}; tune less of it"
        )


class Adapted(nn.Module):
    """A frozen linear layer, plus a change of low rank: LoRA (Hu et al., 2021)."""

    def __init__(self, frozen: nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, _RANK, bias=False)
        self.up = nn.Linear(_RANK, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.frozen(inputs) + self.up(_ADAPTER_GAIN * self.down(inputs))
        return outputs

    def merged(self) -> Tensor:
        return self.frozen.weight + _ADAPTER_GAIN * self.up.weight @ self.down.weight


class TunableEncoder(nn.Module):
    """Word vectors are never trained, so the network's own weights and checkpoints lack them."""

    def __init__(self, pretrained: Encoder, tuning: Tuning, inherited: bytes | None) -> None:
        super().__init__()
        files = pretrained.files
        _check_tunable(files, tuning)
        self._split = pretrained.split
        self._inherited = safetensors.torch.load(inherited) if inherited else {}
        net = make_net(files, inherited, attention="sdpa")
        self._whole = [net]  # In a list, so that it is not a part of this module.
        self.layers = net.encoder.layer[-_TOP_LAYERS if tuning == Tuning.TOP else 0 :]
        self._first = len(net.encoder.layer) - len(self.layers)
        if tuning == Tuning.LORA:
            for name, one in list(self.layers.named_modules()):
                if isinstance(one, nn.Linear):
                    self.layers.set_submodule(name, Adapted(one))
        else:
            self.layers.requires_grad_(True)

    def train(self, mode: bool = True) -> "TunableEncoder":
        """Its own dropout stays off: that is slow on a CPU, and the network's reader adds noise."""
        return self

    def forward(self, stories: Sequence[Sequence[Sentence]]) -> Tensor:
        """Return (T, E) in the order of `Tokens`: a question, then its sentences, newest first."""
        device = next(self.layers.parameters()).device
        batch, net = Passages(self._split, stories), self._whole[0].to(device)
        longest = max(len(one.ids) for one in batch.passages)
        ids_RP = np.full((len(batch.passages), longest), net.config.pad_token_id or 0)
        # Padding attends to itself, so that its softmax is over something.
        attends_RPP = np.tile(np.eye(longest, dtype=bool), (len(ids_RP), 1, 1))
        for at, one in enumerate(batch.passages):
            ids_RP[at, : len(one.ids)] = one.ids
            attends_RPP[at, : len(one.ids), : len(one.ids)] = one.attends_PP
        mask = attention_mask(attends_RPP, device)
        states_RPE = net(torch.tensor(ids_RP, device=device), mask).last_hidden_state.float()

        pairs, tokens = [], 0
        for passage, start, own in (place for places in batch.places for place in places[::-1]):
            pairs.append(
                np.argwhere(own.overlaps_WP) + np.array([tokens, passage * longest + start])
            )
            tokens += len(own.overlaps_WP)
        token, piece = torch.tensor(np.concatenate(pairs), device=device).T
        sums_TE = states_RPE.new_zeros(tokens, states_RPE.shape[2])
        sums_TE = sums_TE.index_add(0, token, states_RPE.flatten(0, 1).index_select(0, piece))
        return F.layer_norm(sums_TE, sums_TE.shape[1:], eps=NORM_EPSILON)

    def changed_weights(self) -> bytes:
        """Return all that differs from the pretrained encoder, by its names, in float16."""
        own = {name: one for name, one in self.layers.named_parameters() if one.requires_grad}
        if adapted := [x for x in self.layers.named_modules() if isinstance(x[1], Adapted)]:
            own = {f"{name}.weight": one.merged() for name, one in adapted}
        changed = dict(self._inherited)
        for name, weight in own.items():
            layer, _, rest = name.partition(".")
            changed[f"encoder.layer.{self._first + int(layer)}.{rest}"] = (
                weight.detach().half().cpu()
            )
        return safetensors.torch.save(changed)
