"""The memory that Python and the kernel share."""

import numpy as np

LANES = 32  # Numbers that the kernel handles at once. Every row of a matrix is a multiple of this.
WIDTH, PAIR_WIDTH = 2 * LANES, LANES  # The only sizes of the network that the kernel has.


def _addresses_and_sizes(names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names.split()])


# `gradient` is the address of numbers in the same order, or 0 unless the kernel is to train.
MATRIX = _addresses_and_sizes("address gradient rows columns")

# A linear layer is a panel for each `LANES` of its outputs: a row of biases, then one an input.
# `transposed` is the layer that takes the gradient of the outputs to that of the inputs.
LINEAR = _addresses_and_sizes("address gradient inputs outputs transposed")

_MATRICES = """
    words slots features reader_norm match_weights match_gap stem_gap compare node_kind node_norm
    node_paths order attend pool_biases relations_norm class_vectors age_slope class_ids numbers
"""
_LINEARS = """
    encoded onward back match_left match_right node_sentence node_match
    receiver sender match gain message f_input f_message f_node f_out
    key_word key_node read_out query classes biases cell_input cell_state
"""
_NUMBERS = "steps question_slots follow_matches copy_spans allow_empty max_symbols max_matches beam"

WEIGHTS = np.dtype(
    [(name, MATRIX) for name in _MATRICES.split()]
    + [(name, LINEAR) for name in _LINEARS.split()]
    + [(name, np.int64) for name in _NUMBERS.split()]
)

# The examples of one update. `learning.py` gives each matrix's shape.
_BATCH_MATRICES = (
    "lengths columns is_dropped moves encoded answers logit_noise gate_noise log_probs"
)
BATCH = np.dtype([(name, MATRIX) for name in _BATCH_MATRICES.split()])

# The start of a call's working memory. Both are addresses.
ARENA = np.dtype([("next", np.int64), ("end", np.int64)])
