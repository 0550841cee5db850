"""Choosing the sentences that share most with a question, each with its entry's first and last."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from relnet.text.index import Found, Keys, SearchWeights, StoryIndex
from relnet.text.values import NAMING_KINDS, Kind, kind_of

_LEAST_SHARE = 0.6  # Of the best sentence's score, for another to count as a match.
_CANDIDATE_KEYS = 3  # Only sentences with one of the question's rarest words are scored.


def rank(
    index: StoryIndex,
    question: Keys,
    length: int,
    sizes: tuple[int, int],
    rules: SearchWeights,
    entry_of: Callable[[int], range],
    is_wanted: Callable[[int], bool],
) -> Found:
    """Choose among the first `length` sentences. `sizes` are the usual number and the most.

    The best matches come first, up to the usual number, and then other mentions of the subject, up
    to twice that. Of their entries' other sentences, all that `is_wanted` are added, and then any
    that the usual number leaves room for.
    """
    (usual, window), rows = sizes, bisect_left(index.indices, length)
    mentions = {key: found for key in question if (found := index.mentions(key, rows))}
    if not mentions:
        return Found([], is_complete=False)
    subject = subject_of(question, mentions)
    direct = mentions[subject][: -rules.scanned - 1 : -1]
    # A sentence without the question's id is about something else, whatever words it shares.
    rarest = [subject] if is_id(subject) else sorted(mentions, key=lambda key: len(mentions[key]))
    candidates = {
        row for key in rarest[:_CANDIDATE_KEYS] for row in mentions[key][-rules.scanned :]
    }
    scores = _scores(mentions, question, rows, candidates)
    least = _LEAST_SHARE * max(scores.values())
    best = sorted((row for row in scores if scores[row] >= least), key=lambda r: (-scores[r], -r))
    chosen: dict[int, None] = {}

    def add(candidates: Iterable[int], most: int) -> None:
        for row in candidates:
            group = [one for one in index.group(row, rows, rules, entry_of) if one not in chosen]
            if len(chosen) + len(group) > min(most, window) and chosen:
                break
            chosen.update(dict.fromkeys(group if len(group) <= window else [row]))

    add(best, usual)
    add(direct, 2 * usual)
    entries = dict.fromkeys(entry_of(index.indices[row]) for row in chosen)
    others = [row for entry in entries for row in index.rows_in(entry) if row not in chosen]
    wanted = [row for row in others if is_wanted(index.indices[row])]
    chosen.update(dict.fromkeys(wanted[: window - len(chosen)]))
    room = max(0, min(usual, window) - len(chosen))
    chosen.update(dict.fromkeys([row for row in others if row not in chosen][:room]))
    is_complete = len(direct) < rules.scanned and all(row in chosen for row in (*direct, *wanted))
    return Found([index.indices[row] for row in sorted(chosen)], is_complete)


def subject_of(question: Keys, mentions: Mapping[str, Sequence[int]]) -> str:
    """Of the question's keys that the story has, an id comes first, and then the weightiest."""
    return max(mentions, key=lambda key: (is_id(key), question[key], -len(mentions[key])))


def is_id(key: str) -> bool:
    """Say whether a key names one thing by its form. A plain number or a date names many."""
    return " " not in key and kind_of(key) in (*NAMING_KINDS, Kind.VERSION)


def _scores(
    mentions: Mapping[str, Sequence[int]], question: Keys, rows: int, candidates: set[int]
) -> dict[int, float]:
    """A row scores the inverse document frequency of each word of the question that it has."""
    scores: dict[int, float] = defaultdict(float)
    for key, own in mentions.items():
        worth = math.sqrt(question[key]) * math.log(1 + rows / len(own))
        for row in candidates:
            if (at := bisect_left(own, row)) < len(own) and own[at] == row:
                scores[row] += worth
    return scores
