"""Cutting tokens again for one question, so that a part of one can be matched or given.

A token is cut around any value of the question that it holds. It is also cut where training's
answers were found: around ids of their shape, or at the separators that stood beside them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import msgspec

from relnet.text.cases import Case
from relnet.text.parts import bare, is_part, may_be_part, places_of, shape_of
from relnet.text.tokeniser import Sentence, Tokeniser, word_of

_MIN_CASES = 3
_MAX_SHAPES = 15
_SEPARATORS = "/@=?&#:-_.+~,"


@dataclass(frozen=True, slots=True)
class Recut(Sentence):
    @property
    def key(self) -> str:
        return f"{self.role} {self.starts} {self.ends}\0{self.text}"


class Recutter(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    shapes: tuple[str, ...] = ()
    separators: str = ""

    @classmethod
    def learn(cls, cases: Sequence[Case]) -> Self:
        shapes, separators = Counter[str](), Counter[str]()
        for case in cases:
            words = {word for one in case.story for word in one.words} if case.answer else set()
            for part in set(case.answer_words) - words:
                for whole, start, end in _within(bare(part), words):
                    if (shape := shape_of(part)) and "0" in shape:
                        shapes[bare(shape)] += 1
                    else:
                        separators.update({whole[start - 1 : start], whole[end : end + 1]} - {""})
                    break
        # A short answer turns up within some other word by chance, but seldom beside one separator.
        least = max(_MIN_CASES, len(cases) // 10)
        return cls(
            tuple(sorted(s for s, n in shapes.most_common(_MAX_SHAPES) if n >= _MIN_CASES)),
            "".join(sorted(mark for mark, count in separators.items() if count >= least)),
        )

    def recut(
        self, sentences: Sequence[Sentence], question: Sentence, tokeniser: Tokeniser
    ) -> list[Sentence]:
        """A value that stands by itself in one sentence is not looked for `loosely` in others."""
        asked = {
            bare(word): not any(word in one.words for one in sentences)
            for word in filter(may_be_part, question.words)
        }
        if not (asked or self.shapes or self.separators):
            return list(sentences)
        return [self._recut(one, asked, question.words, tokeniser) for one in sentences]

    def shaped_parts(self, word: str) -> Iterator[tuple[int, int]]:
        for found in self._pattern.finditer(word) if self.shapes else ():
            if is_part(word, *found.span(), loosely=True):
                yield found.span()

    def _recut(
        self, one: Sentence, asked: dict[str, bool], kept: Collection[str], tokeniser: Tokeniser
    ) -> Sentence:
        joined = " ".join(one.words)
        missing = {
            part: loosely
            for part, loosely in asked.items()
            if part in joined and part not in map(bare, one.words)
        }
        if not (missing or self.shapes or self.separators):
            return one
        cuts = {
            at: edges
            for at, word in enumerate(one.words)
            if not word.isalpha() and word not in kept
            if (edges := self._edges(bare(word), missing))
        }
        if not cuts:
            return one
        tokens = []
        for at, (word, start, end) in enumerate(zip(one.words, one.starts, one.ends, strict=True)):
            # Folding seldom changes a value's length, and then the offsets would not hold.
            if at not in cuts or len(bare(word)) != len(one.text[start:end].removesuffix(".")):
                tokens.append((word, start, end))
                continue
            for first, last in pairwise([start, *(start + edge for edge in cuts[at]), end]):
                piece = one.text[first:last]
                if token := piece.strip(_SEPARATORS):
                    first += piece.index(token)
                    tokens.append((word_of(token, tokeniser.keep_case), first, first + len(token)))
        return Recut(one.text, *zip(*tokens, strict=True))

    def _edges(self, word: str, asked: dict[str, bool]) -> list[int]:
        spans = [
            s for part, loosely in asked.items() for s in places_of(part, word, loosely=loosely)
        ]
        if spans := spans or list(self.shaped_parts(word)):
            return sorted({edge for span in spans for edge in span})
        return [at for at, mark in enumerate(word) if mark in self.separators]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        shapes = sorted(self.shapes, key=len, reverse=True)
        return re.compile("|".join(re.escape(one).replace("0", r"(?<!\d)\d++") for one in shapes))


def _within(part: str, words: Collection[str]) -> Iterator[tuple[str, int, int]]:
    for whole in sorted(word for word in words if part in word):
        yield from ((whole, *span) for span in places_of(part, whole, loosely=True))
