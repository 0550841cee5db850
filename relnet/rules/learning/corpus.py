"""The training examples that rules are learnt from, with their stories in one table."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from relnet.data.examples import Example
from relnet.rules.blanks import parts_of
from relnet.rules.lexer import DateOrder, Lexer, shape_of
from relnet.rules.table import Table
from relnet.text.entries import Entries
from relnet.text.order import oldest_first
from relnet.text.quantities import DecimalMark, is_ambiguous, learn_decimal_mark
from relnet.text.story import Story
from relnet.text.values import Kind

_MAX_EXAMPLES = 1_000
_MAX_SENTENCES = 300_000  # Past this, no more stories are taken once there are a few.
_MIN_STORIES = 3
_SAMPLE = 3_000  # Sentences from which the way to read numbers and dates is learnt.
_MAX_SHAPES, _MIN_SHAPED = 8, 3


class Corpus:
    def __init__(self, examples: Sequence[Example], lexer: Lexer | None = None) -> None:
        self.examples = _sample(examples)
        stories = {_key(e.query.story): oldest_first(e.query.story) for e in self.examples}
        texts, starts, places, spans = list[str](), list[int](), list[int](), {}
        for key, story in stories.items():
            entries = Entries.of(story)
            own = entries.starts[: entries.count(len(story))]
            spans[key] = range(len(starts), len(starts) + len(own))
            starts += [len(texts) + start for start in own]
            texts += [sentence.text for sentence in story]
            places += story.log.places[: len(story)]
        self.lexer = lexer or _learn_lexer(self.examples, texts)
        self.table = Table(self.lexer, texts, starts, places)
        self.entries = [spans[_key(example.query.story)] for example in self.examples]
        self.questions = [parts_of(e.query.question.text, self.lexer) for e in self.examples]

    def is_quoted(self, example: int, words: tuple[str, ...]) -> bool:
        return len(self.table.places(words, self.entries[example])) > 0


def _key(story: Story) -> tuple[int, int]:
    return id(story.log), len(story)


def _sample(examples: Sequence[Example]) -> list[Example]:
    """A question that is repeated with the same story and answer is no further evidence."""
    distinct = {(_key(e.query.story), e.query.question.text, e.answer): e for e in examples[::-1]}
    unique = list(distinct.values())[::-1]
    kept, stories, sentences = list[int](), set[tuple[int, int]](), 0
    for at in random.Random(0).sample(range(len(unique)), min(len(unique), _MAX_EXAMPLES)):
        story = unique[at].query.story
        if _key(story) not in stories:
            if sentences + len(story) > _MAX_SENTENCES and len(stories) >= _MIN_STORIES:
                continue
            stories.add(_key(story))
            sentences += len(story)
        kept.append(at)
    return [unique[at] for at in sorted(kept)]


def _learn_lexer(examples: Sequence[Example], sentences: Sequence[str]) -> Lexer:
    plain, sample = Lexer(), sentences[:: 1 + len(sentences) // _SAMPLE]
    tokens = [(s[t.start : t.end], plain.kinds[t.kind]) for s in sample for t in plain.tokens(s)]
    orders = [Lexer(date_order=order) for order in get_args(DateOrder)]
    dated = [s[:80] for s in sentences[:: 1 + len(sentences) // 200]]
    words = [text for text, kind in tokens if kind != Kind.ADDRESS]
    labels = [word for one in examples for item in one.answer for word in plain.words(item)]
    # Where only labels leave doubt, 1.250 is more likely a worked-out decimal than over a thousand.
    likeliest: DecimalMark = "" if any(map(is_ambiguous, words)) else "."
    return Lexer(
        _learn_shapes(examples),
        learn_decimal_mark(words) or learn_decimal_mark(labels) or likeliest,
        min(orders, key=lambda lexer: _date_spread(lexer, dated)).date_order,
    )


def _date_spread(lexer: Lexer, sentences: Sequence[str]) -> float:
    """Read in the right order, the dates of neighbouring entries lie closest together."""
    days = [day for sentence in sentences if (day := lexer.seconds(sentence))]
    return float(np.abs(np.diff(days)).sum())


def _learn_shapes(examples: Sequence[Example]) -> tuple[str, ...]:
    """Return the shapes of the ids and addresses that questions and answers often have."""
    plain, values = Lexer(), dict[str, None]()
    for example in examples:
        for text in (example.query.question.text, *example.answer):
            parts = (p for p in parts_of(text, plain) if p.kind in (Kind.ID, Kind.ADDRESS))
            values |= dict.fromkeys(part.words[0] for part in parts)
    shapes = Counter(shape_of(value) for value in values if _is_telling(shape_of(value)))
    return tuple(shape for shape, n in shapes.most_common(_MAX_SHAPES) if n >= _MIN_SHAPED)


def _is_telling(shape: str) -> bool:
    """One that starts with a number, as "0.0-0" does, is too like a part of other values."""
    return shape == "0.0.0.0" or (shape[:2].isalpha() and "0" in shape)
