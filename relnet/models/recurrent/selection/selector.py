"""Choosing the sentences of a story that a model reads."""

import random
from array import array
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal, Self

import msgspec

from relnet.models.recurrent.selection.background import Background, Fit
from relnet.models.recurrent.selection.links import Links
from relnet.models.recurrent.selection.pronouns import Pronouns
from relnet.text.cases import Case
from relnet.text.excerpt import Excerpt
from relnet.text.index import Found, Keys, SearchWeights, StoryIndex
from relnet.text.names import Names
from relnet.text.query import Query
from relnet.text.story import Log, Story
from relnet.text.tokeniser import Sentence
from relnet.text.values import NAMING_KINDS, kind_of

# These bound the time of learning. Recurring forms show in fewer examples than names do.
_MAX_EXAMPLES, _MAX_FORM_EXAMPLES, _MAX_SENTENCES = 20_000, 2_000, 400_000
_PASSAGE = 400  # The most sentences of one story that an example is learnt from.

Labelled = tuple[Query, Sequence[str]]  # With the items of its answer.


class Selector(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    """An archive records this, so that its model always reads what it did in training."""

    method: Literal["latest", "search"] = "latest"
    window: Annotated[int, msgspec.Meta(ge=1, le=1_024)]  # The most sentences to read.
    links: Links | None = None
    background: Background | None = None
    pronouns: Pronouns | None = None
    search: SearchWeights = SearchWeights()

    def __post_init__(self) -> None:
        if (self.method == "search") != (self.links is not None):
            raise ValueError("the search method needs links, and no other has them")

    @classmethod
    def learn(cls, examples: Sequence[Labelled], window: int) -> tuple[Self, Names]:
        """Learn to search. The names that this finds are of use to the rest of the model too."""
        sample = _sample(examples, _MAX_FORM_EXAMPLES, lambda query: len(query.story))
        background = Background.learn([query for query, _ in sample], window)
        plain = cls(window=window, background=background)
        sample = _sample(examples, _MAX_EXAMPLES, lambda query: min(len(query.story), _PASSAGE))
        cases = [Case.of(plain._passage(query), query, items) for query, items in sample]
        names = Names(cases)
        links, pronouns = Links.learn(names), Pronouns.learn(cases, names)
        return cls(
            method="search", window=window, links=links, background=background, pronouns=pronouns
        ), names

    def select(self, query: Query) -> Excerpt:
        excerpt = self._choose(query)
        if not (self.pronouns and self.pronouns.openings):
            return excerpt
        resolved = self.pronouns.resolve(query.story.log.sentences, excerpt.indices)
        return Excerpt(query, excerpt.indices, excerpt.may_lack_facts, resolved=resolved)

    def _choose(self, query: Query) -> Excerpt:
        length = len(query.story)
        if self.links is None or length <= self.window:
            return Excerpt.latest(query, self.window)
        keys, usual = self.links.keys(query.question), self.links.usual_length
        found = self.index(query.story).search(keys, length, self.window, usual, self.search)
        if not found.indices:
            found = Found(list(range(length)[-min(usual, self.window) :]), is_complete=False)
        return Excerpt(query, found.indices, may_lack_facts=not found.is_complete)

    def index(self, story: Story) -> StoryIndex:
        """Return the story's index, having added any sentences that are new."""
        return self._indexer(story.log).index(len(story))

    def _passage(self, query: Query) -> Sequence[Sentence]:
        """Return the sentences that can be chosen, or if they are many, those around the latest
        mention of the question's rarest word."""
        story = query.story
        places: Sequence[int] = range(len(story))
        if self.background is not None and len(story) > self.window:
            indices = self.index(story).indices
            places = indices[: bisect_left(indices, len(story))] or places
        if len(places) > _PASSAGE:
            mentions = filter(None, (story.mentions([word]) for word in query.question.words))
            middle = bisect_left(places, min(mentions, key=len, default=places)[-1])
            places = places[: max(_PASSAGE, middle + _PASSAGE // 2)][-_PASSAGE:]
        return list(map(story.log.sentences.__getitem__, places))

    def can_find(self, words: Sequence[str], story: Story) -> bool:
        """Say whether a sentence that can be chosen has this run of words."""
        places = story.holding(words)
        if self.background is not None and len(story) > self.window:
            index = self.index(story)
            if index.indices and index.indices[0] < len(story):
                places = filter(index.has, places)
        return next(places, None) is not None

    def _indexer(self, log: Log) -> "_Indexer":
        if self._identity not in log.indexes:
            notes = log.sentence_notes.setdefault(self._identity, _Notes())
            log.indexes[self._identity] = _Indexer(self, log.sentences, notes)
        indexer: _Indexer = log.indexes[self._identity]
        return indexer

    @cached_property
    def _identity(self) -> object:
        return object()


def _sample(
    examples: Sequence[Labelled], most: int, size: Callable[[Query], int]
) -> list[Labelled]:
    sentences = sum(size(query) for query, _ in examples)
    count = min(len(examples), most, len(examples) * _MAX_SENTENCES // sentences + 1)
    return random.Random(0).sample(examples, count)


@dataclass
class _Notes:
    """By a sentence's text, and shared by the stories of one file."""

    fits: dict[str, Fit] = field(default_factory=dict)
    keys: dict[str, tuple[Keys, bool]] = field(default_factory=dict)


class _Indexer:
    """Keeps the indexes of a growing story: one without its doubtful sentences, and one with."""

    def __init__(self, selector: Selector, sentences: list[Sentence], notes: _Notes) -> None:
        self._background, self._links = selector.background, selector.links
        self._pronouns = selector.pronouns
        known = self._background.next if self._background else ()
        self._asked = [kind for kind in NAMING_KINDS if f"<{kind}>" in known]
        self._sentences, self._notes, self._fits = sentences, notes, bytearray()
        # For each length of the story: its foreign sentences less its doubtful ones.
        self._lead = array("q", [0])
        self._indexes = {Fit.FAMILIAR: (StoryIndex(), 0), Fit.DOUBTFUL: (StoryIndex(), 0)}

    def index(self, length: int) -> StoryIndex:
        for sentence in self._sentences[len(self._fits) : length]:
            if (fit := self._notes.fits.get(sentence.text)) is None:
                fit = self._notes.fits[sentence.text] = self._fit(sentence)
            self._fits.append(fit)
            self._lead.append(self._lead[-1] + (0, -1, 1)[fit])
        # In a story that is mostly other text, such as prose, a sentence that only half fits the
        # task's forms is probably prose too. Elsewhere it is probably an event in new words.
        worst = Fit.FAMILIAR if self._lead[length] > 0 else Fit.DOUBTFUL
        index, done = self._indexes[worst]
        for at in range(done, length):
            if self._fits[at] <= worst:
                index.add(at, *self._keys(self._sentences[at]))
        self._indexes[worst] = index, max(done, length)
        return index

    def _fit(self, sentence: Sentence) -> Fit:
        """If the task's sentences hold ids or addresses, any sentence with one is familiar."""
        fit = self._background.fit(sentence) if self._background else Fit.FAMILIAR
        names = (word for word in sentence.words if not word.isalpha())
        return Fit.FAMILIAR if fit and any(kind_of(word) in self._asked for word in names) else fit

    def _keys(self, sentence: Sentence) -> tuple[Keys, bool]:
        if self._links is None:
            return {}, False
        if sentence.text not in self._notes.keys:
            pronouns, stemmer = self._pronouns, self._links.stemmer
            needs_previous = pronouns is not None and pronouns.refers_back(sentence, stemmer)
            self._notes.keys[sentence.text] = self._links.keys(sentence), needs_previous
        return self._notes.keys[sentence.text]
