"""What links each two nodes: shared words, shared stems and values compared. And its gradient.

Shapes: N nodes, P = N N pairs, T tokens, U terms, M mentions, H width, G pair width, V value slots.
"""

from typing import NamedTuple

from relnet.networks.recurrent.compiled.kernel.layers import (
    add_linear_gradient,
    add_row,
    linear,
    linear_gradient,
)
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Layer,
    Weights,
    doubles,
    gradient,
    integer_rows,
    integers,
    matrix,
    zeros,
)
from relnet.networks.recurrent.compiled.kernel.simd import (
    Vector,
    accumulate,
    full,
    if_less,
    kernel,
    load,
    relu,
)
from relnet.networks.recurrent.compiled.kernel.tokens import (
    IS_MATCHED,
    STEM,
    VALUE_RANK,
    VALUE_SLOT,
    Mentions,
    Tokens,
    first_of_each,
    known_word,
    mentions,
)
from relnet.networks.recurrent.compiled.layout import PAIR_WIDTH, WIDTH
from relnet.networks.recurrent.constants import GAP, VALUES_PER_KIND


class Matches(NamedTuple):
    mentions: Mentions
    means_MH: Array
    left_MG: Array
    right_MG: Array
    gaps: Array


class Pairs(NamedTuple):
    features_PG: Array
    words: Matches
    stems: Matches


@kernel
def pair_features(
    arena: Arena, w: Weights, tokens: Tokens, weight_U: Array, states_TH: Array
) -> Pairs:
    nodes = len(tokens.slot_N)
    words = _matches(arena, w, tokens, tokens.term_T, weight_U, states_TH, matrix(w.match_gap))
    stem_T, of_stem_U = _stem_weights(arena, w, tokens, weight_U)
    stems = _matches(arena, w, tokens, stem_T, of_stem_U, states_TH, matrix(w.stem_gap))
    pairs_PG = zeros(arena, nodes * nodes, PAIR_WIDTH)
    _add_matches(pairs_PG, words, nodes)
    _add_matches(pairs_PG, stems, nodes)
    for found in _comparisons(arena, tokens, w.compare.rows):
        add_row(pairs_PG, found[0], matrix(w.compare), found[1], float(found[2]))
    return Pairs(pairs_PG, words, stems)


@kernel
def word_weights(arena: Arena, w: Weights, tokens: Tokens) -> Array:
    weight_U, weights_V1 = doubles(arena, len(tokens.term_T)), matrix(w.match_weights)
    for token in range(len(weight_U)):
        known = known_word(tokens, token, len(weights_V1))
        weight_U[token] = weights_V1[known, 0] * tokens.columns_TC[token, IS_MATCHED]
    return weight_U


@kernel
def _stem_weights(arena: Arena, w: Weights, tokens: Tokens, weight_T: Array) -> tuple[Array, Array]:
    """Return each token's stem, and each stem's weight: 0, unless it has several forms here."""
    weight_U = doubles(arena, len(weight_T))
    if not w.stem_gap.rows:
        return tokens.term_T, weight_U
    stem_T = first_of_each(arena, tokens.columns_TC[:, STEM])
    has_forms_U = integers(arena, len(stem_T), 0)
    for token, stem in enumerate(stem_T):
        has_forms_U[stem] |= tokens.term_T[token] != tokens.term_T[stem]
    for token, stem in enumerate(stem_T):
        weight_U[stem] = max(weight_U[stem], weight_T[token] * has_forms_U[stem])
    return stem_T, weight_U


@kernel
def _matches(
    arena: Arena,
    w: Weights,
    tokens: Tokens,
    term_T: Array,
    weight_U: Array,
    states_TH: Array,
    gaps: Array,
) -> Matches:
    found = mentions(arena, tokens, term_T, weight_U, w.max_matches)
    means_MH = zeros(arena, len(found.node_M), WIDTH)
    for token, mention in enumerate(found.mention_T):
        if mention >= 0:
            add_row(means_MH, mention, states_TH, token, 1 / found.size_M[mention])
    left_MG = linear(arena, w.match_left, means_MH)
    return Matches(found, means_MH, left_MG, linear(arena, w.match_right, means_MH), gaps)


@kernel
def _gap(left: int, right: int) -> int:
    return min(max(right - left, -GAP), GAP) + GAP


@kernel
def _match(matches: Matches, left: int, right: int) -> Vector:
    gap = load(matches.gaps, _gap(left, right), 0)
    return relu(load(matches.left_MG, left, 0) + load(matches.right_MG, right, 0) + gap)


@kernel
def _add_matches(pairs_PG: Array, matches: Matches, nodes: int) -> None:
    found = matches.mentions
    for left, node in enumerate(found.node_M):
        weight = found.weight_M[left]
        for right in range(found.first_M[left], found.end_M[left]):
            if right != left:
                pair = node * nodes + found.node_M[right]
                accumulate(pairs_PG, pair, 0, _match(matches, left, right) * weight)


@kernel
def _comparisons(arena: Arena, tokens: Tokens, rows: int) -> Array:
    """List each two values of one kind: their pair, their vector's row, and which is larger."""
    nodes, values = len(tokens.slot_N), 0
    ranks_NV = integer_rows(arena, nodes, rows // VALUES_PER_KIND)
    for token, node in enumerate(tokens.node_T):
        slot = tokens.columns_TC[token, VALUE_SLOT]
        if slot:
            ranks_NV[node, slot - 1] = tokens.columns_TC[token, VALUE_RANK]
            values += 1
    found, size = integer_rows(arena, values * min(values, nodes * VALUES_PER_KIND), 3), 0
    for row in range(rows):
        own = row // VALUES_PER_KIND
        other = own - own % VALUES_PER_KIND + row % VALUES_PER_KIND
        for i in range(nodes):
            for j in range(nodes if ranks_NV[i, own] else 0):
                if ranks_NV[j, other] and ranks_NV[j, other] != ranks_NV[i, own]:
                    found[size, 0], found[size, 1] = i * nodes + j, row
                    found[size, 2] = 1 if ranks_NV[i, own] > ranks_NV[j, other] else -1
                    size += 1
    return found[:size]


@kernel
def add_pairs_gradient(
    arena: Arena, w: Weights, tokens: Tokens, d_states_TH: Array, done: Pairs, d_pairs_PG: Array
) -> None:
    nodes = len(tokens.slot_N)
    _add_matches_gradient(arena, w, w.match_gap, d_states_TH, done.words, d_pairs_PG, nodes)
    _add_matches_gradient(arena, w, w.stem_gap, d_states_TH, done.stems, d_pairs_PG, nodes)
    if w.compare.gradient:
        for found in _comparisons(arena, tokens, w.compare.rows):
            add_row(gradient(w.compare), found[1], d_pairs_PG, found[0], float(found[2]))


@kernel
def _add_matches_gradient(
    arena: Arena,
    w: Weights,
    gaps: Layer,
    d_states_TH: Array,
    matches: Matches,
    d_pairs_PG: Array,
    nodes: int,
) -> None:
    found, size = matches.mentions, len(matches.left_MG)
    d_left_MG, d_right_MG = zeros(arena, size, PAIR_WIDTH), zeros(arena, size, PAIR_WIDTH)
    d_gaps = gradient(gaps) if gaps.gradient else zeros(arena, gaps.rows, PAIR_WIDTH)
    for left, node in enumerate(found.node_M):
        d_left = full(0)
        for right in range(found.first_M[left], found.end_M[left]):
            if right != left:
                d_pair = load(d_pairs_PG, node * nodes + found.node_M[right], 0)
                d_sum = if_less(0, _match(matches, left, right), d_pair * found.weight_M[left], 0)
                d_left += d_sum
                accumulate(d_right_MG, right, 0, d_sum)
                accumulate(d_gaps, _gap(left, right), 0, d_sum)
        accumulate(d_left_MG, left, 0, d_left)
    d_means_MH = linear_gradient(arena, w.match_left, matches.means_MH, d_left_MG)
    add_linear_gradient(d_means_MH, w.match_right, matches.means_MH, d_right_MG)
    for token, mention in enumerate(found.mention_T):
        if mention >= 0:
            add_row(d_states_TH, token, d_means_MH, mention, 1 / found.size_M[mention])
