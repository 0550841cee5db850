"""From the beam of one query to its ranked answers."""

import math
from collections.abc import Callable, Hashable, Sequence

from relnet.answerer import Candidates
from relnet.networks.recurrent.constants import BEAM
from relnet.networks.recurrent.lists import completed, is_listed
from relnet.networks.recurrent.spec import RecurrentSpec
from relnet.networks.recurrent.spelling import Item, spell
from relnet.networks.recurrent.symbols import Symbols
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
    spec: RecurrentSpec,
) -> Candidates:
    """The three sequences are one example's rows of `search.Beams`."""
    ranked = _merge(symbols, answers, log_probs, unordered)

    def items_at(place: int) -> list[Item]:
        return spell_answer(symbols, excerpt, answers[place], sources[place], spec)

    if is_listed(
        excerpt, spec.complete_lists, symbols.vocabulary
    ):  # Any of its items gives the same list.
        ranked = _pooled(ranked, lambda place: tuple(item.text for item in items_at(place)))
    spelt = list(map(items_at, list(ranked)[:count]))
    rest = 1 - sum(ranked.values())
    logits = [math.log(share) if share else -math.inf for share in ranked.values()]
    logits.append(math.log(rest) if rest > _ROUNDING else -math.inf)
    return Candidates(
        [tuple(item.text for item in items) for items in spelt],
        logits + [-math.inf] * (BEAM - len(ranked)),
        [item.span for item in spelt[0] if item.span],
    )


def spell_answer(
    symbols: Symbols,
    excerpt: Excerpt,
    ids: Sequence[int],
    sources: Sequence[int],
    spec: RecurrentSpec,
) -> list[Item]:
    items = spell(symbols, excerpt, ids, sources, spec=spec)
    return (
        completed(excerpt, items)
        if is_listed(excerpt, spec.complete_lists, symbols.vocabulary)
        else items
    )


def _merge(
    symbols: Symbols, answers: Sequence[Sequence[int]], log_probs: Sequence[float], unordered: bool
) -> dict[int, float]:
    """Return each answer's best place in the beam, with its probability, likeliest first.

    The orders of a set are one answer.
    """
    shares = {at: math.exp(one) for at, one in enumerate(log_probs) if one > -math.inf}
    if len(answers[0]) == 1:  # Single symbols all differ.
        return shares
    order = sorted if unordered else list
    return _pooled(shares, lambda place: tuple(order(symbols.items(answers[place]))))


def _pooled(shares: dict[int, float], key: Callable[[int], Hashable]) -> dict[int, float]:
    firsts: dict[Hashable, int] = {}
    pooled: dict[int, float] = {}
    for place, share in shares.items():
        first = firsts.setdefault(key(place), place)
        pooled[first] = pooled.get(first, 0.0) + share
    return dict(sorted(pooled.items(), key=lambda pair: -pair[1]))
