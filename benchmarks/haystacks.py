"""Hiding a bAbI story's facts in a long text: in novels, or among other people's events."""

import random
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

from benchmarks.rewrites import PEOPLE
from relnet.data.examples import Example
from relnet.text.tokeniser import Tokeniser, single_spaced

TOKENS_PER_WORD = 1.3
_MIN_TOKENS = 10  # BABILong leaves shorter sentences out.
_RENAMED = re.compile(rf"\b(?:{'|'.join(PEOPLE)}|apple|football|milk)\b", re.IGNORECASE)


class Prose:
    """The sentences of some novels, one after another and then round again."""

    def __init__(self, novels: Iterable[Path]) -> None:
        texts = (path.read_text(encoding="utf-8") for path in novels)
        found = (single_spaced(t[a:b]) for t in texts for a, b in Tokeniser().sentence_spans(t))
        self._sentences = [s for s in found if len(s.split()) * TOKENS_PER_WORD >= _MIN_TOKENS]
        self._ends = list(accumulate(len(s.split()) for s in self._sentences * 2))

    def run(self, tokens: int, rng: random.Random) -> list[str]:
        """Return at least this many tokens, from a random sentence on."""
        count = len(self._sentences)
        rounds, words = divmod(round(tokens / TOKENS_PER_WORD), self._ends[count - 1])
        start = rng.randrange(count) + 1
        once = (self._sentences * 2)[start : start + count]
        rest = bisect_left(self._ends, self._ends[start - 1] + words) - start + 1
        return once * rounds + once[:rest]


def other_events(stories: Sequence[Example], count: int, rng: random.Random) -> list[str]:
    """Return events in the same words and rooms, but with new people and things in each story."""
    events: list[str] = []
    while len(events) < count:
        events += _renamed(rng.choice(stories).query.context, rng)
    return events[:count]


def _renamed(story: Iterable[str], rng: random.Random) -> list[str]:
    names: dict[str, str] = {}

    def rename(found: re.Match[str]) -> str:
        syllables = (rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(4))
        name = names.setdefault(found[0], "".join(syllables))
        return name.title() if found[0].istitle() else name

    return [_RENAMED.sub(rename, sentence) for sentence in story]


def bury(example: Example, filler: Sequence[str], rng: random.Random) -> list[str]:
    """Put each of the story's sentences, in order, at a random boundary of the filler."""
    facts, story, done = example.query.context, list[str](), 0
    for fact, place in zip(facts, sorted(rng.randint(0, len(filler)) for _ in facts), strict=True):
        story += [*filler[done:place], fact]
        done = place
    return [*story, *filler[done:]]
