"""From the beam of one query to its ranked answers."""

import math
from collections.abc import Sequence

from relnet.models.interface import Candidates
from relnet.models.recurrent.constants import BEAM
from relnet.models.recurrent.spelling import spell
from relnet.models.recurrent.symbols import Items, Symbols
from relnet.text.excerpt import Excerpt

# Less than this is left over only by rounding, which differs with a query's batch-mates and which
# a high temperature would magnify into a visible part of the score.
_ROUNDING = 1e-12


def rank_beam(
    symbols: Symbols,
    excerpt: Excerpt,
    answers: Sequence[Sequence[int]],
    log_probs: Sequence[float],
    sources: Sequence[Sequence[int]],
    *,
    count: int,
    unordered: bool,
    complete_names: bool,
) -> Candidates:
    """The three sequences are one example's rows of `search.Beams`."""
    ranked = _merge(symbols, answers, log_probs, unordered)
    spelt = [
        spell(symbols, excerpt, answers[place], sources[place], complete_names=complete_names)
        for place in list(ranked)[:count]
    ]
    rest = 1 - sum(ranked.values())
    logits = [math.log(share) if share else -math.inf for share in ranked.values()]
    logits.append(math.log(rest) if rest > _ROUNDING else -math.inf)
    return Candidates(
        [tuple(item.text for item in items) for items in spelt],
        logits + [-math.inf] * (BEAM - len(ranked)),
        [item.span for item in spelt[0] if item.span],
    )


def _merge(
    symbols: Symbols, answers: Sequence[Sequence[int]], log_probs: Sequence[float], unordered: bool
) -> dict[int, float]:
    """Return each answer's best place in the beam, with its probability, likeliest first.

    The orders of a set are one answer.
    """
    if len(answers[0]) == 1:  # Single symbols all differ.
        return {at: math.exp(one) for at, one in enumerate(log_probs) if one > -math.inf}
    firsts: dict[Items, int] = {}
    shares: dict[int, float] = {}
    for place, log_prob in enumerate(log_probs):
        if log_prob > -math.inf:
            items = symbols.items(answers[place])
            first = firsts.setdefault(tuple(sorted(items)) if unordered else items, place)
            shares[first] = shares.get(first, 0.0) + math.exp(log_prob)
    if len(shares) == len(log_probs):  # None was merged, so the beam's own order stands.
        return shares
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))
