"""The numbers that define the network, for both torch and the kernel.

Every stored model depends on these, so none may be changed. To try another value, make it a field
of `spec.Sizes` whose default is the value here. A build imports this without relnet's dependencies.
"""

from enum import IntEnum

# Matches between mentions of one word.
GAP = 3  # A match knows how many mentions apart its two ends are, up to this.
# In one example. Each match takes about 1 KB while evidence is found, and 200 sentences of the same
# 100 words would have 4 million.
MAX_MATCHES = 300_000
VALUES_PER_KIND = 2  # In one node, that are compared with those of other nodes.
PATH_FEATURES = 2
PATH_FLOOR = 0.02  # Added to the strongest path, so that paths of common words alone stay weak.

# The pair step.
REACH = 2  # Two sentences know their distance up to this, and beyond it only their order.
TO_FACT, TO_QUESTION = 2 * REACH + 1, 2 * REACH + 2  # The order of a pair with the question in it.
POOLS = 5  # Four attention heads, and a gated sum, which counting needs.
GATE = 0.5  # The most weight that the gated sum gives a pair.
UNLINKED = 0.003  # The strength of a pair without matches. With some, it starts near 0.3.
MASKED = -1e4  # The logit of what cannot be chosen. Minus infinity would give NaN gradients.
NORM_EPSILON = 1e-5

# The decoder.
KEY_SCALE, BIAS_SCALE = 0.25, 3.0
BEAM = 10  # Fixed, so that an answer and its score never depend on how many are asked for.

# Evidence. A confident model has almost no gradient for the facts that it uses, so their states
# are scaled down first.
STATE_SCALE = 0.5
MAX_ABLATIONS = 8  # Sentences that are left out in turn. Each costs a forward pass.
MIN_LOG_ODDS = -10.0  # Of an answer that can no longer be copied once a sentence is left out.
NOISE_FLOOR = 2.0  # Falls in log-odds that add up to less than this are mostly noise.
TINY = 1e-30  # The least that a sum of gradients counts for, as a divisor.


class Column(IntEnum):
    """Of a table of distinct tokens."""

    WORD = 0
    STEM = 1
    IS_MATCHED = 2
    VALUE_SLOT = 3  # From 1, for a value that is compared.
    VALUE_RANK = 4  # Larger for a larger value.
    FEATURES = 5  # And those after it: a category each, and then any encoder's vector.
