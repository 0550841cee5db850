"""What a book's rules need of one story, worked out once so that each question is quick.

The story is read a block of entries at a time, and only the columns that rules use are kept.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from relnet.rules.book import Book
from relnet.rules.columns import Column, GrowingColumn, Quote, runs
from relnet.rules.lexer import hashes
from relnet.rules.rule import Field, Form
from relnet.rules.table import Table
from relnet.text.entries import Entries
from relnet.text.story import Story

RECENT = 2**16  # The latest entries of a story, on which alone a rule is compared with its rivals.

_QUOTED = 64  # Sentences whose tokens are kept.
_BLOCK, _SMALL_BLOCK = 2**14, 2**8  # Entries. A small one is read again when the story grows.


class _Block(NamedTuple):
    first: int  # Entry.
    words: np.ndarray  # Empty, unless a rule looks for the question's words anywhere in an entry.
    firsts: np.ndarray  # Each entry's first word, and then their number.
    sentence_firsts: np.ndarray  # Each sentence's first word.


class Index:
    """Of a story that is oldest first. It keeps what it can of `earlier`, a shorter state of it."""

    def __init__(self, book: Book, story: Story, earlier: "Index | None" = None) -> None:
        self.lexer, self._story = book.lexer, story
        self._tokens = lru_cache(_QUOTED)(self.lexer.tokens)  # Rivals quote the same sentences.
        found = Entries.of(story)
        starts = np.array(found.starts, np.int32)[: found.count(len(story))]
        self.starts = np.append(starts, np.int32(len(story)))  # Each entry's first sentence.
        self.entries = range(len(starts))
        self.recent = self.entries[-RECENT:]
        chosen = [lesson.rule for lesson in book.lessons]
        rules = [rule for lesson in book.lessons for rule in lesson.rules]
        forms = {rule.form: list[np.ndarray]() for rule in rules}
        columns = {(rule.form, field): GrowingColumn() for rule in rules for field in rule.fields}
        self._blocks, done = earlier._settled() if earlier else ([], 0)
        if earlier and done:
            for form, masks in forms.items():
                masks.append(earlier.passing(form)[:done])
            for key, growing in columns.items():
                growing.extend(earlier.column(*key).within(range(done)))
        for first in range(done, max(1, len(starts)), _BLOCK):
            table = self._table(first, min(first + _BLOCK, len(starts)))
            for form, masks in forms.items():
                masks.append(table.passing(form))
            needed = rules if first + _BLOCK > self.recent.start else chosen
            for key in {(rule.form, field) for rule in needed for field in rule.fields}:
                column = table.column(*key)
                columns[key].extend(column._replace(entries=column.entries + first))
            needs_words = any(c.field is None for rule in needed for c in rule.conditions)
            words = table.words if needs_words else np.zeros(0, table.words.dtype)
            self._blocks.append(_Block(first, words, table.firsts, table.sentence_firsts()))
        self._forms = {form: np.concatenate(masks) for form, masks in forms.items()}
        self._columns = {key: growing.finished() for key, growing in columns.items()}

    @staticmethod
    def of(book: Book, story: Story) -> "Index":
        key, known = (book, Entries.of(story).header), story.log.indexes
        earlier: Index | None = known.get(key)
        if earlier and len(earlier._story) > len(story):
            return Index(book, story)
        if earlier is None or len(earlier._story) < len(story):
            earlier = known[key] = Index(book, story, earlier)
        return earlier

    def passing(self, form: Form) -> np.ndarray:
        return self._forms[form]

    def column(self, form: Form, field: Field) -> Column:
        return self._columns[form, field]

    def having(self, words: Sequence[str], entries: range) -> np.ndarray:
        found, run = [np.zeros(0, np.intp)], hashes(words)
        for first, own, firsts, _ in self._blocks:
            at = runs(own, run)
            entry = firsts.searchsorted(at, "right") - 1
            found.append(first + entry[at + len(run) <= firsts[entry + 1]])
        every = np.concatenate(found)
        return every[(every >= entries.start) & (every < entries.stop)]

    def quote(self, entry: int, token: int, width: int) -> Quote:
        """Only its own sentence is read again, since one entry may be a whole book."""
        block = self._blocks[bisect_right(self._blocks, entry, key=lambda one: one.first) - 1]
        word = np.int32(block.firsts[entry - block.first] + token)
        at = int(block.sentence_firsts.searchsorted(word, "right")) - 1
        sentence, token = int(self.starts[block.first]) + at, int(word - block.sentence_firsts[at])
        tokens = self._tokens(text := self._story[sentence].text)
        start, end = tokens[token].start, tokens[token + width - 1].end
        return Quote(text[start:end], sentence, start, end, self._story.place(sentence))

    def sentences(self, entry: int) -> range:
        return range(self.starts[entry], self.starts[entry + 1])

    def _settled(self) -> tuple[list[_Block], int]:
        """Return the blocks that stay as the story grows, and their entries. The last may grow."""
        *whole, last = self._blocks
        first, words, firsts, _ = last
        if len(firsts) <= _SMALL_BLOCK:
            return whole, first
        settled = last._replace(words=words[: firsts[-2]], firsts=firsts[:-1])
        return [*whole, settled], len(self.entries) - 1

    def _table(self, first: int, last: int) -> Table:
        start, end = self.starts[first], self.starts[last]
        texts = [sentence.text for sentence in self._story.log.sentences[start:end]]
        return Table(self.lexer, texts, self.starts[first:last] - start, range(start, end))
