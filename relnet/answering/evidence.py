"""Choosing the sentences that an answer rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

from relnet.text.excerpt import Excerpt

_ALWAYS_SHOWN = 3
_NOTABLE_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class Evidence:
    index: int  # In the story as the user gave it, from 0.
    sentence: str
    weight: float  # Its share of the weight of all the sentences read.


def select_evidence(
    excerpt: Excerpt, weights: Sequence[float], *, keep_all: bool = False
) -> list[Evidence]:
    """Return the three weightiest sentences, and any other notable. Weights run newest first."""
    total, query = sum(weights) or 1.0, excerpt.query
    read = [
        Evidence(index=query.story.place(at), sentence=query.story[at].text, weight=weight / total)
        for at, weight in zip(reversed(excerpt.indices), weights, strict=True)
    ]
    read.sort(key=lambda evidence: -evidence.weight)
    shown = len(read) if keep_all else _ALWAYS_SHOWN
    return read[:shown] + [one for one in read[shown:] if one.weight >= _NOTABLE_SHARE]
