"""A batch's losses and their gradient, from the kernel. torch still owns the weights.

torch also draws the dropout and the noise, so both paths make the same update from one seed.
Shapes: B batch, N nodes, T tokens, C columns of a token, E an encoder's width, Y symbols of an
answer, S steps, W weights.
"""

import numpy as np
import torch
from torch import Tensor

from relnet.networks.recurrent.compiled import library
from relnet.networks.recurrent.compiled.layout import BATCH
from relnet.networks.recurrent.compiled.machine_code import Kernel
from relnet.networks.recurrent.compiled.weights import UnknownNetwork, Weights, project_inputs
from relnet.networks.recurrent.constants import Column
from relnet.networks.recurrent.model import RecurrentModel
from relnet.networks.recurrent.tokens import Tokens
from relnet.networks.training.encoding import EncodedExamples

# Every word's vector is projected in each update, so with some 20,000 words torch is as quick.
_MAX_WEIGHTS = 2**22
_CONSTANTS = (0.0, 1.0)  # What `Weights.numbers` holds besides the weights.


def compiled_loss(model: RecurrentModel) -> "CompiledLoss | None":
    """Return None unless the kernel is ready, and can train this model."""
    if library.is_turned_off():
        return None
    if any(not one.is_cpu or one.dtype != torch.float32 for one in model.net.parameters()):
        return None
    if not (model.spec.features and model.spec.features.names and model.spec.sizes.copy_spans):
        return None
    try:
        return CompiledLoss(model, kernel) if (kernel := library.kernel().loaded) else None
    except UnknownNetwork:
        return None


class CompiledLoss:
    def __init__(self, model: RecurrentModel, kernel: Kernel) -> None:
        """Work out, once, which of torch's weights belongs at each place of the kernel's layout.

        `Weights` is given tensors that hold indices instead of values, and so lays out a map.
        """
        self._model, self._kernel = model, kernel
        self._tensors = model.net.state_dict(keep_vars=True)
        places, size = {}, len(_CONSTANTS)
        for name, tensor in project_inputs(self._tensors, model.spec, torch).items():
            places[name] = np.arange(size, size + tensor.numel()).reshape(tensor.shape)
            size += tensor.numel()
        if size > _MAX_WEIGHTS:
            raise UnknownNetwork("it is too large")
        numbered = {name: one.astype(np.float32) for name, one in places.items()}
        self._weights = Weights(numbered, model.spec, model.net.decoder.symbols_A.tolist())
        self._numbers = torch.from_numpy(self._weights.numbers)
        self._gradient = torch.from_numpy(self._weights.make_gradient())
        self._sources = self._numbers.int()
        # A transposed layer has its weights again, but later, and no gradient of its own.
        self._firsts_W = torch.from_numpy(np.unique(self._sources, return_index=True)[1]).int()

    def __call__(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        """Return each example's loss, and a number that has the gradient of their mean."""
        tensors = project_inputs(self._tensors, self._model.spec, torch).values()
        constants = self._numbers.new_tensor(_CONSTANTS)
        weights_W = torch.cat([constants, *(tensor.flatten() for tensor in tensors)])
        torch.index_select(weights_W.detach(), 0, self._sources, out=self._numbers)

        matrices, batch = self._matrices(examples, rows_B), np.zeros(1, BATCH)
        for name, matrix in matrices.items():
            batch[name] = matrix.data_ptr(), 0, *matrix.shape
        self._kernel.learn(self._weights.address, batch.ctypes.data)
        gradient_W = self._gradient.index_select(0, self._firsts_W).div_(-len(rows_B))
        return -matrices["log_probs"][0], weights_W @ gradient_W

    def _matrices(self, examples: EncodedExamples, rows_B: Tensor) -> dict[str, Tensor]:
        """Return the fields of `BATCH`, drawing random numbers in the order that the net does."""
        net, nothing = self._model.net, self._numbers.new_empty(0, 0)
        tokens = Tokens.of(*examples.queries.batch(rows_B), examples.queries.table)
        assert tokens.columns_TC is not None
        is_dropped_T = (net.known_words(tokens) == 0)[tokens.term_T]
        columns = [tokens.columns_TC[:, : Column.FEATURES], net.reader.categories(tokens)]
        encoded_TE = net.reader.encoder_vectors(tokens) if net.reader.encoded else nothing
        order_T = net.reader.shuffled_order(tokens)
        moves_T = torch.empty(0) if order_T is None else order_T - torch.arange(len(order_T))
        noise = net.relations.draw_noise(tokens.lengths_BN > 0)
        matrices = {
            "lengths": tokens.lengths_BN.int(),
            "columns": torch.cat(columns, dim=1).int(),
            "is_dropped": is_dropped_T[None].int(),
            "moves": moves_T[None].int(),
            "encoded": encoded_TE,
            "answers": examples.answers[rows_B][:, : self._model.max_symbols].int(),
            "logit_noise": noise.logits_BIJ.flatten(0, 1).float() if noise else nothing,
            "gate_noise": noise.gates_BSN.flatten(0, 1).float() if noise else nothing,
            "log_probs": nothing.new_empty(1, len(rows_B)),
        }
        return {name: matrix.contiguous() for name, matrix in matrices.items()}
