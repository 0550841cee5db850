"""From the reader's word states to the decoder's choices, and the gradient of those states.

Shapes: N nodes, P = N N pairs, T tokens, U terms, H width, G pair width, F path features.
"""

from typing import NamedTuple

from relnet.networks.recurrent.compiled.kernel.decoder import Choices, choices_gradient, choices_of
from relnet.networks.recurrent.compiled.kernel.layers import (
    add_linear,
    add_row,
    add_row_gradient,
    layer_norm,
    layer_norm_gradient,
    linear,
    linear_gradient,
)
from relnet.networks.recurrent.compiled.kernel.matches import (
    Pairs,
    add_pairs_gradient,
    pair_features,
    word_weights,
)
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Weights,
    empty,
    matrix,
    zeros,
)
from relnet.networks.recurrent.compiled.kernel.paths import path_features
from relnet.networks.recurrent.compiled.kernel.relations import Relations, relate, relate_gradient
from relnet.networks.recurrent.compiled.kernel.simd import kernel
from relnet.networks.recurrent.compiled.kernel.tokens import Tokens, node_length, node_means
from relnet.networks.recurrent.compiled.layout import PAIR_WIDTH, WIDTH


class Nodes(NamedTuple):
    """What each node's input is made of."""

    means_NH: Array
    with_question_NG: Array
    paths_NF: Array
    sums_NH: Array  # The inputs, before their norm.


class Reasoning(NamedTuple):
    """The decoder's choices, and what the gradient needs of the way to them."""

    choices: Choices
    states_TH: Array
    pairs: Pairs
    nodes: Nodes
    relations: Relations


@kernel
def reason(arena: Arena, w: Weights, tokens: Tokens, states_TH: Array) -> Reasoning:
    weight_U = word_weights(arena, w, tokens)
    pairs = pair_features(arena, w, tokens, weight_U, states_TH)
    nodes = _nodes(arena, w, tokens, weight_U, states_TH, pairs.features_PG)
    inputs_NH = empty(arena, len(tokens.slot_N), WIDTH)
    layer_norm(inputs_NH, w.node_norm, nodes.sums_NH)
    relations = relate(arena, w, tokens, inputs_NH, pairs.features_PG)
    choices = choices_of(arena, w, tokens, states_TH, relations.nodes_NH)
    return Reasoning(choices, states_TH, pairs, nodes, relations)


@kernel
def _nodes(
    arena: Arena, w: Weights, tokens: Tokens, weight_U: Array, states_TH: Array, pairs_PG: Array
) -> Nodes:
    nodes, means_NH = len(tokens.slot_N), node_means(arena, tokens, states_TH)
    sums_NH = linear(arena, w.node_sentence, means_NH)
    paths_NF = path_features(arena, tokens, weight_U, w.question_slots if w.node_paths.rows else 0)
    with_question_NG = zeros(arena, nodes, PAIR_WIDTH)
    for node in range(nodes):
        add_row(with_question_NG, node, pairs_PG, node * nodes, 1.0)
        add_row(sums_NH, node, matrix(w.node_kind), min(node, 1), 1.0)
        for feature in range(w.node_paths.rows):
            add_row(sums_NH, node, matrix(w.node_paths), feature, float(paths_NF[node, feature]))
    add_linear(sums_NH, w.node_match, with_question_NG)
    return Nodes(means_NH, with_question_NG, paths_NF, sums_NH)


@kernel
def reason_gradient(
    arena: Arena, w: Weights, tokens: Tokens, done: Reasoning, d_question_1H: Array, d_keys: Array
) -> Array:
    """Return the gradient of the word states (T, H), given that of the choices."""
    choices, states_TH, pairs, (means_NH, with_question_NG, paths_NF, sums_NH), relations = done
    d_states_TH, d_NH = choices_gradient(
        arena, w, tokens, choices, states_TH, relations.nodes_NH, d_question_1H, d_keys
    )
    d_pairs_PG = relate_gradient(arena, w, tokens, relations, pairs.features_PG, d_NH)
    layer_norm_gradient(d_NH, w.node_norm, sums_NH)
    d_with_question_NG = linear_gradient(arena, w.node_match, with_question_NG, d_NH)
    for node in range(len(d_NH)):
        add_row(d_pairs_PG, node * len(d_NH), d_with_question_NG, node, 1.0)
        add_row_gradient(w.node_kind, min(node, 1), d_NH, node, 1.0)
        for feature in range(w.node_paths.rows):
            add_row_gradient(w.node_paths, feature, d_NH, node, float(paths_NF[node, feature]))
    d_means_NH = linear_gradient(arena, w.node_sentence, means_NH, d_NH)
    for token, node in enumerate(tokens.node_T):
        add_row(d_states_TH, token, d_means_NH, node, 1 / node_length(tokens, node))
    add_pairs_gradient(arena, w, tokens, d_states_TH, pairs, d_pairs_PG)
    return d_states_TH
