"""A Relation Network of a few weights, which says which mention of a choice counts.

Its objects are a story's mentions. A logistic regression gives the chance that one sets the answer,
and the only relation is that a later one overrides an earlier. Twenty chats are enough
to learn that, where the recurrent network would learn them by heart. The two are then weighed.

A turn is an entry of the story, such as a chat's message.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from relnet.networks.recurrent.mentions.finding import Match
from relnet.text.excerpt import Excerpt
from relnet.text.tokeniser import Mention

Features = dict[str, float]  # A name is a kind of feature, and then what it is of.

# The mean and the deviation of each kind's weights before any data, in log-odds.
PRIORS: dict[str, tuple[float, float]] = {
    "EXACT": (3, 1.5),
    "CLOSE": (2, 1.5),
    "LOOSE": (0, 1.5),
    "NEARER": (0.5, 1.5),
    "NEAR": (-0.5, 1.5),
    "speaker": (0, 2),  # A turn's first word.
    "word": (0, 2),
    "neighbour": (0, 1),
    "weaker": (-1.5, 1.5),  # The turn mentions another choice more surely.
    "second": (0, 1),  # It has already mentioned another.
    "subject": (0, 3),  # It has a word that fills a slot of the question.
    # These are of a turn that may imply a choice, as "whatever" implies "any".
    "implied": (-6, 2),
    "cue": (0, 1.5),
    "said": (1, 1.5),  # The turn mentions it.
    "other": (-2, 2),  # Or another.
    "settled": (-1, 2),  # Its speaker has mentioned another before.
    "asked": (2, 2),  # It, or the turn before, has one of the question's own words.
    "topic": (2, 2),  # Or a word that is often beside the list's choices.
    "meaning": (8, 5),  # Its cosine with the question, or that of the turn before.
}
STEM = 5  # Characters, which the forms of a word mostly share.
_FIRM = (Match.EXACT, Match.CLOSE)
_DOUBT = {Match.EXACT: 0, Match.CLOSE: 0, Match.LOOSE: 1, Match.NEARER: 1, Match.NEAR: 2}
MOST_LIKELY = 1 - 1e-4
_OF_STRANGER = 0.6  # The most that a mention by an unknown speaker counts.


class Turn(NamedTuple):
    words: Sequence[str]
    mentions: Sequence[Mention]  # Counted through the whole turn.
    places: Sequence[int]  # Its sentences in the excerpt.
    meaning: float  # Its cosine with the question, if there is an encoder.

    @property
    def stems(self) -> set[str]:
        return {word[:STEM] for word in self.words}


class Source(NamedTuple):
    """A mention that may set the answer, or a turn that may imply it."""

    key: str
    features: Features
    turn: Turn
    mention: Mention | None = None


def turns_of(excerpt: Excerpt, linked: Excerpt, meanings: Sequence[float] = ()) -> list[Turn]:
    """`meanings` has each sentence's cosine with the question."""
    sentences, read, turns = excerpt.sentences, linked.sentences, []
    entries: Sequence[object] = excerpt.entries or range(len(sentences))
    for _, group in groupby(range(len(sentences)), entries.__getitem__):
        places, words, mentions = list(group), list[str](), list[Mention]()
        for at in places:
            shift = len(words)
            mentions += (
                x._replace(first=x.first + shift, stop=x.stop + shift) for x in read[at].mentions
            )
            words += sentences[at].words
        turns.append(
            Turn(words, mentions, places, max(meanings[at] for at in places) if meanings else 0)
        )
    return turns


class Cues(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What counting showed of one question."""

    implied: tuple[str, ...] = ()  # The choices that a turn may set without a mention.
    shared: frozenset[str] = frozenset()  # Those of them that other questions have too.
    asked: frozenset[str] = frozenset()  # The stems of its words, but not those of all questions.
    topic: dict[str, float] = {}  # How surely each stem shows that a turn is about it.

    def candidates(
        self, listed: str, subject: Container[str], turns: Sequence[Turn]
    ) -> Iterator[Source]:
        """Yield them in the order of the story. `subject` has the words in the question's slots."""
        settled, before = dict[str, set[str]](), Features()
        for turn in turns:
            words, stems = turn.words, turn.stems
            common: Features = {f"speaker {words[0]}": 1}
            common["subject"] = any(word in subject for word in words)
            about: Features = {
                "asked": not self.asked.isdisjoint(stems),
                "topic": max(self.topic.get(stem, 0) for stem in stems),
                "meaning": turn.meaning,
            }
            earlier = settled.setdefault(words[0], set())
            for key in self.implied:
                own = (
                    common
                    | about
                    | before
                    | {f"implied {key}": 1, "settled": bool(earlier - {key})}
                )
                own |= {f"cue {key} {stem}": len(stems) ** -0.25 for stem in stems}
                own["other"] = any(one.key != key for one in turn.mentions)
                if marks := [Match(one.mark) for one in turn.mentions if one.key == key]:
                    own |= {"said": 1, f"{min(marks).name} implied": 1}
                yield Source(key, own, turn)
            # A mention of a shared choice does not say which question it answers. Its turn may.
            for one in (one for one in turn.mentions if one.key not in self.shared):
                yield Source(one.key, common | _of_mention(one, turn, listed), turn, one)
            earlier.update(one.key for one in turn.mentions if one.mark in _FIRM)
            before = {f"{name} before": value for name, value in about.items()}


def _of_mention(one: Mention, turn: Turn, listed: str) -> Features:
    words, others = [*turn.words, ""], [x for x in turn.mentions if x.key != one.key]
    sides = f"before {words[one.first - 1]}", f"after {words[one.stop]}"
    return {
        Match(one.mark).name: 1,
        f"word {words[one.first]} {one.key}": 1,
        **{f"neighbour {side}": 1 for side in sides},
        **{f"neighbour {side} {listed}": 1 for side in sides},
        "weaker": any(_DOUBT[Match(x.mark)] < _DOUBT[Match(one.mark)] for x in others),
        "second": any(x.first < one.first and x.mark in _FIRM for x in others),
    }


def prior_of(name: str) -> tuple[float, float]:
    return PRIORS[name.partition(" ")[0]]


class Tracked(NamedTuple):
    chances: dict[str, float]  # Of each choice. The empty key stands for none.
    sources: list[tuple[float, Source]]  # The chance of each that it is the one that counts.


class Tracker(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    cues: dict[str, Cues] = {}  # By question. One whose answers are lists has none.
    weights: dict[str, float] = {}  # Any other feature has the mean of its prior.
    speakers: frozenset[str] = frozenset()  # If the same few start nearly every turn.
    share: float = 1.0  # Its weight beside the recurrent network, which has the rest.

    def track(self, candidates: Sequence[Source]) -> Tracked:
        tracked, left = Tracked(defaultdict(float), []), 1.0
        for one in reversed(candidates):
            log_odds = sum(
                self._weight(name) * value for name, value in one.features.items() if value
            )
            is_stranger = self.speakers and one.turn.words[0] not in self.speakers
            most = _OF_STRANGER if is_stranger else MOST_LIKELY
            chance = left * min(0.5 + 0.5 * math.tanh(log_odds / 2), most)
            tracked.chances[one.key] += chance
            tracked.sources.append((chance, one))
            left -= chance
        tracked.chances[""] = left
        return tracked

    def _weight(self, name: str) -> float:
        weight = self.weights.get(name)
        return prior_of(name)[0] if weight is None else weight
