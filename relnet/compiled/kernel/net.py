"""From the reader's word states to the decoder's choices, and the gradient of those states.

Shapes: N nodes, P = N N pairs, T tokens, U terms, M mentions, H width, G pair width, V value slots.
"""

from typing import NamedTuple

from relnet.compiled.kernel.decoder import Choices, choices_gradient, choices_of
from relnet.compiled.kernel.layers import (
    add_linear,
    add_linear_gradient,
    add_row,
    layer_norm,
    layer_norm_gradient,
    linear,
    linear_gradient,
)
from relnet.compiled.kernel.memory import (
    Arena,
    Array,
    Weights,
    doubles,
    empty,
    integer_rows,
    integers,
    matrix,
    zeros,
)
from relnet.compiled.kernel.paths import add_paths
from relnet.compiled.kernel.relations import Relations, relate, relate_gradient
from relnet.compiled.kernel.simd import Vector, accumulate, if_less, kernel, load, relu
from relnet.compiled.kernel.tokens import (
    IS_MATCHED,
    STEM,
    VALUE_RANK,
    VALUE_SLOT,
    WORD,
    Mentions,
    Tokens,
    first_of_each,
    mentions,
    node_length,
    node_means,
)
from relnet.compiled.layout import PAIR_WIDTH, WIDTH
from relnet.models.recurrent.columns import VALUES_PER_KIND

_GAP = 3


class Matches(NamedTuple):
    mentions: Mentions
    left_MG: Array
    right_MG: Array
    gaps: Array


class Reasoning(NamedTuple):
    """The decoder's choices, and what the gradient needs of the way to them."""

    choices: Choices
    words: Matches
    stems: Matches
    pairs_PG: Array
    sums_NH: Array  # The nodes' inputs, before their norm.
    relations: Relations


@kernel
def reason(arena: Arena, w: Weights, tokens: Tokens, states_TH: Array) -> Reasoning:
    nodes = len(tokens.slot_N)
    weight_U = _word_weights(arena, w, tokens)
    words = _matches(arena, w, tokens, tokens.term_T, weight_U, states_TH, matrix(w.match_gap))
    stem_T, of_stem_U = _stem_weights(arena, w, tokens, weight_U)
    stems = _matches(arena, w, tokens, stem_T, of_stem_U, states_TH, matrix(w.stem_gap))
    pairs_PG = zeros(arena, nodes * nodes, PAIR_WIDTH)
    _add_matches(pairs_PG, words, nodes)
    _add_matches(pairs_PG, stems, nodes)
    _add_comparisons(arena, pairs_PG, tokens, matrix(w.compare))

    sums_NH = linear(arena, w.node_sentence, node_means(arena, tokens, states_TH))
    with_question_NG = zeros(arena, nodes, PAIR_WIDTH)
    for node in range(nodes):
        add_row(with_question_NG, node, pairs_PG, node * nodes, 1.0)
        add_row(sums_NH, node, matrix(w.node_kind), min(node, 1), 1.0)
    add_linear(sums_NH, w.node_match, with_question_NG)
    if w.node_paths.rows:
        add_paths(arena, sums_NH, matrix(w.node_paths), tokens, weight_U, w.question_slots)
    inputs_NH = empty(arena, nodes, WIDTH)
    layer_norm(inputs_NH, w.node_norm, sums_NH)

    relations = relate(arena, w, inputs_NH, pairs_PG, tokens.slot_N)
    choices = choices_of(arena, w, tokens, states_TH, relations.history[w.steps * nodes :])
    return Reasoning(choices, words, stems, pairs_PG, sums_NH, relations)


@kernel
def _word_weights(arena: Arena, w: Weights, tokens: Tokens) -> Array:
    weight_U, weights_V1 = doubles(arena, len(tokens.term_T)), matrix(w.match_weights)
    for token in range(len(weight_U)):
        word = tokens.columns_TC[token, WORD]
        known = word if word < len(weights_V1) else 0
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
    return Matches(found, left_MG, linear(arena, w.match_right, means_MH), gaps)


@kernel
def _match(matches: Matches, left: int, right: int) -> Vector:
    gap = load(matches.gaps, min(max(right - left, -_GAP), _GAP) + _GAP, 0)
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
def _add_comparisons(arena: Arena, pairs_PG: Array, tokens: Tokens, compare: Array) -> None:
    """Add a vector, times the sign of the difference, for each two values of one kind."""
    nodes, slots = len(tokens.slot_N), len(compare) // VALUES_PER_KIND
    ranks_NV = integer_rows(arena, nodes, slots)
    for token, node in enumerate(tokens.node_T):
        slot = tokens.columns_TC[token, VALUE_SLOT]
        if slot:
            ranks_NV[node, slot - 1] = tokens.columns_TC[token, VALUE_RANK]
    for row in range(len(compare)):
        own = row // VALUES_PER_KIND
        other = own - own % VALUES_PER_KIND + row % VALUES_PER_KIND
        for i in range(nodes):
            for j in range(nodes if ranks_NV[i, own] else 0):
                if ranks_NV[j, other] and ranks_NV[j, other] != ranks_NV[i, own]:
                    sign = 1.0 if ranks_NV[i, own] > ranks_NV[j, other] else -1.0
                    add_row(pairs_PG, i * nodes + j, compare, row, sign)


@kernel
def reason_gradient(
    arena: Arena, w: Weights, tokens: Tokens, done: Reasoning, d_question_1H: Array, d_keys: Array
) -> Array:
    """Return the gradient of the word states (T, H), given that of the choices."""
    nodes = len(tokens.slot_N)
    d_states_TH, d_NH = choices_gradient(arena, w, tokens, done.choices, d_question_1H, d_keys)
    d_pairs_PG = relate_gradient(arena, w, done.relations, done.pairs_PG, d_NH)
    layer_norm_gradient(d_NH, w.node_norm, done.sums_NH)
    d_with_question_NG = linear_gradient(arena, w.node_match, d_NH)
    for node in range(nodes):
        add_row(d_pairs_PG, node * nodes, d_with_question_NG, node, 1.0)
    d_means_NH = linear_gradient(arena, w.node_sentence, d_NH)
    for token, node in enumerate(tokens.node_T):
        add_row(d_states_TH, token, d_means_NH, node, 1 / node_length(tokens, node))
    _add_matches_gradient(arena, w, d_states_TH, done.words, d_pairs_PG, nodes)
    _add_matches_gradient(arena, w, d_states_TH, done.stems, d_pairs_PG, nodes)
    return d_states_TH


@kernel
def _add_matches_gradient(
    arena: Arena, w: Weights, d_states_TH: Array, matches: Matches, d_pairs_PG: Array, nodes: int
) -> None:
    found, size = matches.mentions, len(matches.left_MG)
    d_left_MG, d_right_MG = zeros(arena, size, PAIR_WIDTH), zeros(arena, size, PAIR_WIDTH)
    for left, node in enumerate(found.node_M):
        for right in range(found.first_M[left], found.end_M[left]):
            if right != left:
                d_pair = load(d_pairs_PG, node * nodes + found.node_M[right], 0)
                d_sum = if_less(0, _match(matches, left, right), d_pair * found.weight_M[left], 0)
                accumulate(d_left_MG, left, 0, d_sum)
                accumulate(d_right_MG, right, 0, d_sum)
    d_means_MH = linear_gradient(arena, w.match_left, d_left_MG)
    add_linear_gradient(d_means_MH, w.match_right, d_right_MG)
    for token, mention in enumerate(found.mention_T):
        if mention >= 0:
            add_row(d_states_TH, token, d_means_MH, mention, 1 / found.size_M[mention])
