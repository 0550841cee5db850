"""An example's words, and which of them are the same word.

A term goes by the place of its first token, so an array over terms is as long as one over tokens.
Shapes: N nodes, T tokens, U terms, M mentions, C columns of a token, H width, S steps.
"""

from typing import NamedTuple

from relnet.networks.recurrent.compiled.kernel.layers import add_row
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    doubles,
    empty,
    integers,
    zeros,
)
from relnet.networks.recurrent.compiled.kernel.simd import kernel
from relnet.networks.recurrent.compiled.layout import WIDTH
from relnet.networks.recurrent.constants import Column

WORD, STEM, IS_MATCHED, VALUE_SLOT, VALUE_RANK, FEATURES = map(int, Column)


class Noise(NamedTuple):
    """What training hides or disturbs. Otherwise each array is empty."""

    is_dropped_T: Array  # Its word is to count as unseen.
    moves_T: Array  # In this token's place, the GRU takes the one that many further on.
    logits_NN: Array  # Added to each pair's.
    gates_SN: Array  # A factor for each node's gated sum, in each step.


class Tokens(NamedTuple):
    """In reading order within a node. The question is node 0, and the newest sentence node 1."""

    columns_TC: Array
    starts_N: Array  # And last, the end.
    slot_N: Array  # Its place among the nodes, which it keeps when another is left out.
    node_T: Array
    term_T: Array
    noise: Noise


class Mentions(NamedTuple):
    """Of the terms that are matched. A term's are adjacent, in the order of their nodes."""

    mention_T: Array  # Or -1.
    node_M: Array
    size_M: Array  # How many tokens it has.
    first_M: Array  # Its term's mentions are `range(first, end)`.
    end_M: Array
    weight_M: Array


@kernel
def no_noise(arena: Arena) -> Noise:
    unset = integers(arena, 0, 0)
    return Noise(unset, unset, empty(arena, 0, 0), empty(arena, 0, 0))


@kernel
def tokens_of(arena: Arena, columns_TC: Array, lengths_N: Array, noise: Noise) -> Tokens:
    slot_N = integers(arena, len(lengths_N), 0)
    starts_N, node_T = integers(arena, len(lengths_N) + 1, 0), integers(arena, len(columns_TC), 0)
    for node in range(len(lengths_N)):
        slot_N[node], starts_N[node + 1] = node, starts_N[node] + lengths_N[node]
        for token in range(starts_N[node], starts_N[node + 1]):
            node_T[token] = node
    term_T = first_of_each(arena, columns_TC[:, WORD])
    return Tokens(columns_TC, starts_N, slot_N, node_T, term_T, noise)


@kernel
def known_word(tokens: Tokens, token: int, words: int) -> int:
    """Return its word's id, or 0 for one that is dropped or not among the first `words`."""
    word, is_dropped_T = tokens.columns_TC[token, WORD], tokens.noise.is_dropped_T
    return 0 if word >= words or (len(is_dropped_T) and is_dropped_T[token]) else word


@kernel
def first_of_each(arena: Arena, ids: Array) -> Array:
    """Return, for each id, the first place that has the same one."""
    size = 16
    while size < 2 * len(ids):
        size *= 2
    firsts, table = integers(arena, len(ids), 0), integers(arena, size, -1)
    for at in range(len(ids)):
        cell = (ids[at] * 0x9E3779B1 >> 12) & (size - 1)
        while table[cell] >= 0 and ids[table[cell]] != ids[at]:
            cell = (cell + 1) & (size - 1)
        if table[cell] < 0:
            table[cell] = at
        firsts[at] = table[cell]
    return firsts


@kernel
def node_means(arena: Arena, tokens: Tokens, values_TH: Array) -> Array:
    means_NH = zeros(arena, len(tokens.slot_N), WIDTH)
    for token, node in enumerate(tokens.node_T):
        add_row(means_NH, node, values_TH, token, 1 / node_length(tokens, node))
    return means_NH


@kernel
def node_length(tokens: Tokens, node: int) -> int:
    return tokens.starts_N[node + 1] - tokens.starts_N[node]


@kernel
def mentions(arena: Arena, tokens: Tokens, term_T: Array, weight_U: Array, limit: int) -> Mentions:
    """Leave out the most widespread terms, until there are at most `limit` matches."""
    size, nodes = len(term_T), len(tokens.slot_N)
    count_U, last_node_U = integers(arena, size, 0), integers(arena, size, -1)
    mention_T = integers(arena, size, 0)  # At first, counted within its term.
    for token, term in enumerate(term_T):
        count_U[term] += last_node_U[term] != tokens.node_T[token]
        last_node_U[term], mention_T[token] = tokens.node_T[token], count_U[term] - 1

    matches_by_count = doubles(arena, nodes + 1)
    for term, count in enumerate(count_U):
        matches_by_count[count] += count * (count - 1) * (weight_U[term] > 0)
    for count in range(nodes):
        matches_by_count[count + 1] += matches_by_count[count]
    first_U, found = integers(arena, size, -1), 0
    for term, count in enumerate(count_U):
        if count > 1 and weight_U[term] > 0 and matches_by_count[count] <= limit:
            first_U[term], found = found, found + count

    node_M, size_M = integers(arena, found, 0), integers(arena, found, 0)
    first_M, end_M = integers(arena, found, 0), integers(arena, found, 0)
    weight_M = doubles(arena, found)
    for token, term in enumerate(term_T):
        first = first_U[term]
        mention = mention_T[token] = first + mention_T[token] if first >= 0 else -1
        if first >= 0:
            node_M[mention], weight_M[mention] = tokens.node_T[token], weight_U[term]
            first_M[mention], end_M[mention] = first, first + count_U[term]
            size_M[mention] += 1
    return Mentions(mention_T, node_M, size_M, first_M, end_M, weight_M)
