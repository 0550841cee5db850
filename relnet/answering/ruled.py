"""A network with rules in front of it. The network gets the questions that have none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import msgspec
import numpy as np

from relnet.answerer import Answerer, Candidates, LearntRule, Obstacle, Ruling, Saved, Words
from relnet.data.examples import Answer
from relnet.doubts import Doubt
from relnet.networks.encoder.pretrained import Encoder
from relnet.rules.blanks import parts_of
from relnet.rules.book import Book
from relnet.rules.columns import Column
from relnet.rules.describing import present
from relnet.rules.index import Index
from relnet.rules.routing import Route, Router
from relnet.rules.ruling import Verdict, apply
from relnet.text.excerpt import Excerpt
from relnet.text.order import oldest_first
from relnet.text.query import Query
from relnet.text.story import Story
from relnet.text.tokeniser import Tokeniser

MAX_EVIDENCE = 20  # Entries.

_FILE = "rules.json"
_REPLY_SECONDS = 1e-4
_MAX_GUESSED_FROM = 5_000  # Sentences.


@dataclass(frozen=True, slots=True, kw_only=True)
class _Answered(Excerpt):
    """A rule answers as it reads, so its excerpt is only the evidence."""

    candidates: Candidates

    @property
    def is_truncated(self) -> bool:
        return False


class RuledAnswerer(Answerer):
    def __init__(self, network: Answerer, book: Book) -> None:
        embed = partial(_embed, network.encoder) if network.encoder else None
        self.book, self._network, self._router = book, network, Router(book, embed)
        self.tokeniser, self.window = network.tokeniser, network.window
        self.encoder = network.encoder

    def index(self, story: Story) -> None:
        self._index(story)
        if not self.book.is_network_brief:
            self._network.index(story)

    def route(self, query: Query) -> Route | None:
        parts = parts_of(query.question.text, self.book.lexer)
        return self._router.route(parts, partial(self._index, query.story))

    def has_rule(self, query: Query) -> bool:
        return self.route(query) is not None

    def select(self, query: Query) -> Excerpt:
        if (route := self.route(query)) is None:
            return self._unruled(query)
        verdict = apply(route, index := self._index(query.story))
        has_drifted = Doubt.CHANGED_FORMAT in verdict.doubts
        if has_drifted and route.lesson.rule.quotes and not self.book.is_network_brief:
            return self._network.select(query)  # It may still find the answer, in other words.
        return _answered(replace(query, story=oldest_first(query.story)), index, verdict)

    def answer(
        self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool, explain: bool = False
    ) -> list[Candidates]:
        left = [one for one in excerpts if not isinstance(one, _Answered)]
        given = self._network.answer_all(left, count, unordered, explain)
        return [
            _first(one.candidates, count, explain) if isinstance(one, _Answered) else next(given)
            for one in excerpts
        ]

    def words(self, excerpt: Excerpt) -> Words:
        if isinstance(excerpt, _Answered):
            return Words((), excerpt.query.question.words, [], knows_question=True)
        return self._network.words(excerpt)

    def seconds(self, excerpt: Excerpt, *, explain: bool) -> float:
        if isinstance(excerpt, _Answered):
            return _REPLY_SECONDS
        return self._network.seconds(excerpt, explain=explain)

    def obstacle(self, excerpt: Excerpt, answer: Answer) -> Obstacle | None:
        return None if isinstance(excerpt, _Answered) else self._network.obstacle(excerpt, answer)

    def limits(self) -> list[str]:
        own = "A rule reads every entry, but only knows entries of the forms that training had."
        if self.book.is_network_brief:
            return [own, "Its network was hardly trained, so a question with no rule scores low."]
        return [own, "The network answers questions with no rule.", *self._network.limits()]

    def classes(self) -> Sequence[str]:
        return self._network.classes()

    def rules(self) -> list[LearntRule]:
        return list(map(present, self.book.lessons))

    def save(self) -> Saved:
        saved = self._network.save()
        return saved._replace(files={**saved.files, _FILE: msgspec.json.encode(self.book)})

    @property
    def reference(self) -> Answerer:
        return self._network.reference

    @property
    def is_compiled(self) -> bool:
        return self._network.is_compiled

    @property
    def uses_torch(self) -> bool:
        return self._network.uses_torch

    def _unruled(self, query: Query) -> Excerpt:
        """A guess of a network that was hardly trained is not worth indexing a long story for."""
        if not self.book.is_network_brief or len(query.story) <= _MAX_GUESSED_FROM:
            return self._network.select(query)
        latest = query.story.only(range(len(query.story))[-self.window :])
        excerpt = self._network.select(replace(query, story=latest))
        return replace(excerpt, is_compacted=True, may_lack_facts=True)

    def _index(self, story: Story) -> Index:
        return Index.of(self.book, oldest_first(story))


def with_saved_rules(network: Answerer, saved: Saved) -> Answerer:
    if _FILE not in saved.files:
        return network
    return RuledAnswerer(network, msgspec.json.decode(saved.files[_FILE], type=Book))


def _embed(encoder: Encoder, texts: Sequence[str]) -> np.ndarray:
    return encoder.meanings(list(map(Tokeniser().tokenise, texts)))


def _answered(query: Query, index: Index, verdict: Verdict) -> _Answered:
    """The evidence is the entries that settle the answer, and then the latest of the others.

    Each is shown by its first sentence, and by those that the answer is copied or worked out from.
    """
    result = verdict.result
    latest = result.entries[-MAX_EVIDENCE:][::-1].tolist()
    shown = islice(dict.fromkeys(chain(result.deciding, latest)), MAX_EVIDENCE)
    weights = {index.sentences(entry)[0]: 1.0 for entry in shown}
    sources = [quote.sentence for quote in result.quotes[:MAX_EVIDENCE]]
    if result.sources is not None:
        sources = list(_sentences(index, result.sources.take(slice(-MAX_EVIDENCE, None))))
    weights |= dict.fromkeys(sources, MAX_EVIDENCE if result.deciding else 1)
    indices = sorted(weights)
    candidates = Candidates(
        answers=list(verdict.scores),
        logits=(),
        spans=[query.story.span(one.sentence, one.start, one.end) for one in result.quotes],
        evidence=[weights[at] for at in reversed(indices)],
        ruling=Ruling(
            verdict.text, len(result.entries), list(verdict.scores.values()), verdict.doubts
        ),
    )
    return _Answered(query, indices, candidates=candidates)


def _sentences(index: Index, values: Column) -> Iterator[int]:
    """Yield the sentence of each value. An entry of only one need not be read again."""
    for entry, token in zip(values.entries.tolist(), values.tokens.tolist(), strict=True):
        own = index.sentences(entry)
        yield own[0] if len(own) == 1 else index.quote(entry, token, 1).sentence


def _first(given: Candidates, count: int, explain: bool) -> Candidates:
    return given._replace(
        answers=given.answers[:count],
        evidence=given.evidence if explain else None,
    )
