"""Path features, as `relnet.networks.recurrent.paths` defines them. They have no gradient.

Shapes: N nodes, T tokens, U terms, M mentions in the story, F features.
"""

from relnet.networks.recurrent.compiled.kernel.memory import Arena, Array, doubles, empty, integers
from relnet.networks.recurrent.compiled.kernel.simd import kernel
from relnet.networks.recurrent.compiled.kernel.tokens import Tokens
from relnet.networks.recurrent.constants import PATH_FEATURES, PATH_FLOOR


@kernel
def path_features(arena: Arena, tokens: Tokens, weight_U: Array, slots: int) -> Array:
    """Return (N, F)."""
    nodes, asked = len(tokens.slot_N), tokens.starts_N[1]  # Terms under `asked` are the question's.
    term_M, node_M, sentences_U = _story_mentions(arena, tokens)
    reach_N, joins_N = doubles(arena, nodes), doubles(arena, nodes)
    used = arena.next
    for slot in range(1, min(asked + 1, slots)):
        arena.next = used
        direct_N, sent_U = doubles(arena, nodes), doubles(arena, len(weight_U))
        for mention, term in enumerate(term_M):
            if term < asked and min(term + 1, slots - 1) == slot:
                direct_N[node_M[mention]] += weight_U[term] ** 2 / sentences_U[term]
        for mention, term in enumerate(term_M):
            sent_U[term] += direct_N[node_M[mention]]
        for mention, term in enumerate(term_M):
            if term >= asked and direct_N[node_M[mention]] == 0:
                bridge = weight_U[term] ** 2 / max(sentences_U[term] - 1, 1)
                reach_N[node_M[mention]] += sent_U[term] * bridge
        for node in range(nodes):
            joins_N[node] += direct_N[node]
    for node in range(nodes):
        joins_N[node] *= reach_N[node]
    features_NF = empty(arena, nodes, PATH_FEATURES)
    for feature, values_N in enumerate((reach_N, joins_N)):
        largest = 0.0
        for value in values_N:
            largest = max(largest, value)
        for node, value in enumerate(values_N):
            features_NF[node, feature] = value / (largest + PATH_FLOOR)
    return features_NF


@kernel
def _story_mentions(arena: Arena, tokens: Tokens) -> tuple[Array, Array, Array]:
    """Return each mention's term and node, and how many sentences hold each term."""
    size, found = len(tokens.term_T), 0
    term_M, node_M = integers(arena, size, 0), integers(arena, size, 0)
    sentences_U, last_node_U = integers(arena, size, 0), integers(arena, size, 0)
    for token in range(tokens.starts_N[1], size):
        term, node = tokens.term_T[token], tokens.node_T[token]
        if last_node_U[term] != node:
            last_node_U[term], term_M[found], node_M[found] = node, term, node
            sentences_U[term] += 1
            found += 1
    return term_M[:found], node_M[:found], sentences_U
