"""The table of tokens, for a model that reads through a pretrained encoder."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from relnet.networks.recurrent.features import TokenTable
from relnet.text.tokeniser import Sentence


class ContextualTable:
    """A table with a row for each token of each text, and an encoder's vector in its last columns.

    A vector's float16 numbers are packed four to a column, so one lookup fetches a whole token.
    """

    def __init__(self, table: TokenTable) -> None:
        self._table, self._plain_rows = table, [0]
        self.texts: list[Sentence] = []

    def rows(self, sentence: Sentence) -> list[int]:
        first = len(self._plain_rows)
        self.texts.append(sentence)
        self._plain_rows += self._table.rows(sentence)
        return list(range(first, len(self._plain_rows)))

    def tensor(self, of_texts: Sequence[np.ndarray], device: torch.device) -> Tensor:
        vectors = torch.from_numpy(np.concatenate(of_texts))
        packed = F.pad(vectors, (0, -vectors.shape[1] % 4, 1, 0)).view(torch.int64).to(device)
        rows = torch.tensor(self._plain_rows, device=device)
        plain = torch.tensor(self._table.columns(), device=device)
        return torch.cat([plain[rows], packed], dim=1)
