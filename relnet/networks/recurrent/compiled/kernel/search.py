"""Beam search for the likeliest answers.

Shapes: C candidates, K answers side by side, Y symbols of an answer.
"""

import math
from typing import NamedTuple

import numpy as np

from relnet.networks.recurrent.compiled.kernel.decoder import (
    END,
    Choices,
    advance,
    extend_path,
    next_log_probs,
    rows_of,
    start,
)
from relnet.networks.recurrent.compiled.kernel.memory import (
    Arena,
    Array,
    Weights,
    copy_row,
    doubles,
    empty,
    integer_rows,
    integers,
)
from relnet.networks.recurrent.compiled.kernel.simd import kernel

_ENDED = -1


class Beams(NamedTuple):
    """Likeliest first. Places that hold no answer have a log-probability of minus infinity."""

    answers_KY: Array  # Padded after their end.
    sources_KY: Array
    log_probs_K: Array
    row_K: Array  # In the decoder's `Progress`, or `_ENDED`.


@kernel
def search(arena: Arena, w: Weights, choices: Choices) -> Beams:
    """An answer that has not ended within `max_symbols` is cut off there."""
    beams, longer = _no_beams(arena, w), _no_beams(arena, w)
    rows = w.beam if w.max_symbols > 1 else 1
    progress, spare, going = start(arena, choices, rows), start(arena, choices, rows), 1
    beams.log_probs_K[0], beams.row_K[0] = 0, 0
    parent_K, symbol_K = integers(arena, w.beam, 0), integers(arena, w.beam, 0)
    path_C, used = empty(arena, 1, len(choices.symbols_C))[0], arena.next
    for length in range(w.max_symbols):
        before = rows_of(progress, 0, going)
        log_probs_KC = next_log_probs(arena, w, choices, before)
        from_K, candidate_K = _best(arena, choices, beams, log_probs_KC, longer.log_probs_K)
        going = 0
        for k, candidate in enumerate(candidate_K):
            copy_row(longer.answers_KY, k, beams.answers_KY, from_K[k])
            copy_row(longer.sources_KY, k, beams.sources_KY, from_K[k])
            longer.row_K[k] = _ENDED
            if candidate != _ENDED:
                row, symbol = beams.row_K[from_K[k]], choices.symbols_C[candidate]
                source = extend_path(path_C, choices, before, row, log_probs_KC[row], symbol)
                longer.answers_KY[k, length] = symbol
                longer.sources_KY[k, length] = source - w.class_ids.rows
                if candidate != END:
                    longer.row_K[k], parent_K[going], symbol_K[going] = going, row, symbol
                    going += 1
        beams, longer = longer, beams
        if not going or length + 1 == w.max_symbols:
            break
        after = rows_of(spare, 0, going)
        advance(arena, w, choices, after, before, log_probs_KC, parent_K, symbol_K)
        progress, spare, arena.next = spare, progress, used
    return beams


@kernel
def _no_beams(arena: Arena, w: Weights) -> Beams:
    log_probs_K = doubles(arena, w.beam)
    for k in range(w.beam):
        log_probs_K[k] = -math.inf
    answers_KY = integer_rows(arena, w.beam, w.max_symbols)
    sources_KY = integer_rows(arena, w.beam, w.max_symbols)
    return Beams(answers_KY, sources_KY, log_probs_K, integers(arena, w.beam, _ENDED))


@kernel
def _best(
    arena: Arena, choices: Choices, beams: Beams, log_probs_KC: Array, totals_K: Array
) -> tuple[Array, Array]:
    """Fill in the best totals after one more symbol, and return each one's answer and candidate."""
    from_K, candidate_K = integers(arena, len(totals_K), 0), integers(arena, len(totals_K), _ENDED)
    for k in range(len(totals_K)):
        totals_K[k] = -math.inf
    for k, row in enumerate(beams.row_K):
        if row == _ENDED:  # It has one way on.
            _offer(totals_K, from_K, candidate_K, beams.log_probs_K[k], k, row)
            continue
        merged_C, whole = doubles(arena, len(choices.leader_C)), 0.0
        for at, leader in enumerate(choices.leader_C):
            if log_probs_KC[row, at] > -math.inf:
                probability = math.exp(np.float64(log_probs_KC[row, at]))
                merged_C[leader] += probability
                whole += probability
        for at, merged in enumerate(merged_C):
            if merged > 0:
                total = beams.log_probs_K[k] + math.log(merged / whole)
                _offer(totals_K, from_K, candidate_K, total, k, at)
    return from_K, candidate_K


@kernel
def _offer(
    totals_K: Array, from_K: Array, candidate_K: Array, total: float, parent: int, candidate: int
) -> None:
    """Insert one into the sorted best."""
    at = len(totals_K) - 1
    if not total > totals_K[at]:
        return
    while at and total > totals_K[at - 1]:
        at -= 1
        totals_K[at + 1], from_K[at + 1] = totals_K[at], from_K[at]
        candidate_K[at + 1] = candidate_K[at]
    totals_K[at], from_K[at], candidate_K[at] = total, parent, candidate
