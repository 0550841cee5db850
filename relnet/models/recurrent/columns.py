"""What the network is given of each token, and the limits on what it links."""

from enum import IntEnum

VALUES_PER_KIND = 2  # In one node, that are compared with those of other nodes.
# In one example. Each match takes about 1 KB while evidence is found, and 200 sentences of the same
# 100 words would have 4 million.
MAX_MATCHES = 300_000
PATH_FEATURES = 2
PATH_FLOOR = 0.02  # Added to the strongest path, so that paths of common words alone stay weak.


class Column(IntEnum):
    """Of a table of distinct tokens."""

    WORD = 0
    STEM = 1
    IS_MATCHED = 2
    VALUE_SLOT = 3  # From 1, for a value that is compared.
    VALUE_RANK = 4  # Larger for a larger value.
    FEATURES = 5  # And those after it: a category each, and then any encoder's vector.
