"""The wordings that a model was taught, and how any other question stands to them.

"Can you tell me who owns INC-7?" is put to the model as "Who owns INC-7?". "Whose ticket is INC-7?"
is put as it is, but an encoder finds the nearest taught wording, which its score depends on.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby, product, zip_longest
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from relnet.text.excerpt import Match, Rewording
from relnet.text.memo import Memo
from relnet.text.query import Query
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.values import Kind, is_value, kind_of
from relnet.text.wording import Wording

if TYPE_CHECKING:
    from relnet.networks.encoder.pretrained import Encoder

_MAX_BEFORE, _MAX_AFTER = 7, 3  # Words around a known wording, that may be left out.
_STOPS, _PAUSES = set(".?!\u3002\uff1f"), set(",;:\u2013\u2014\u3001\uff0c")
_SAME_MEANING = 0.95  # The likeness from which one more word is taken to have changed nothing.

Key = tuple[str, ...]  # A question's words, with an empty one for each blank.


class Phrasing(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One wording of training's questions."""

    key: Key
    around: tuple[str, ...]  # The text before, between and after its blanks.
    kinds: tuple[Kind, ...]  # Of its blanks.
    # Wordings of one group get the same answers. Without one, nothing new is matched to it.
    group: int | None = None
    answer_types: frozenset[str] = frozenset()  # Empty if it had too few labels to tell.

    def filled(self, blanks: Collection[str]) -> str:
        return "".join(a + b for a, b in zip_longest(self.around, blanks, fillvalue=""))


class Phrasings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What an archive holds of a phrasebook, besides the `Wording` of its questions."""

    known: tuple[Phrasing, ...] = ()
    fillers: frozenset[str] = frozenset()  # The words of the names in training's questions.


class Cut(NamedTuple):
    """A question as its own wording, and what stands in the blanks."""

    phrasing: Phrasing
    blanks: list[str]


class Phrasebook:
    def __init__(
        self,
        wording: Wording,
        phrasings: Phrasings,
        tokeniser: Tokeniser,
        encoder: "Encoder | None" = None,
    ) -> None:
        self._wording, self._fillers = wording, phrasings.fillers
        self._tokenise, self._encoder = tokeniser.tokenise, encoder
        self._known = {one.key: one for one in phrasings.known}
        self._recent: Memo[Cut] = Memo()

    def wordings(self) -> list[str]:
        """Return the taught questions, the commonest first, as in "Who owns <id>?"."""
        return [
            one.filled([f"<{'name' if kind == Kind.WORD else kind}>" for kind in one.kinds])
            for one in self._known.values()
        ]

    def find(self, question: Sentence) -> Phrasing | None:
        return self._known.get(self.cut(question).phrasing.key)

    def reword(
        self, query: Query, has_rule: Callable[[Query], bool]
    ) -> tuple[Query, Rewording | None]:
        """Return the query to answer, and if its wording is new, what that was matched with."""
        asked = query.question
        if self.find(asked):
            return query, None
        is_new = self._wording.is_new(asked)
        for text, match in self._without_padding(asked, needs_pause=not is_new):
            if not self._wording.novelty(inner := self._tokenise(text)):
                if known := self.find(inner):
                    inner = self._tokenise(known.filled(self.cut(inner).blanks))
                if match == Match.TOUCHING and self._means_the_same(asked, inner):
                    match = Match.PADDED
                return replace(query, question=inner), Rewording(asked, match, inner)
        if not is_new or has_rule(query):  # A rule is matched by what it does, too.
            return query, None
        return query, self.nearest(asked) or Rewording(asked, Match.NONE, asked)

    def nearest(self, asked: Sentence, without: Collection[Phrasing] = ()) -> Rewording | None:
        """Put a question in the wording that is most like it, of those with the same blanks."""
        own, blanks = self.cut(asked)
        options = [one for one in self.grouped if one.kinds == own.kinds and one not in without]
        if not (options and self._encoder):
            return None
        # With the same names in them all, or the names would count for more than the wording.
        texts = [self._tokenise(one.filled(blanks)) for one in options]
        vectors = self._encoder.meanings([asked, *texts])
        likeness = vectors[1:] @ vectors[0]
        best = int(likeness.argmax())
        others = likeness[np.array([one.group != options[best].group for one in options])]
        lead = likeness[best] - others.max() if len(others) else 0
        return Rewording(asked, Match.NEAREST, texts[best], float(likeness[best]), float(lead))

    def cut(self, question: Sentence) -> Cut:
        if cut := self._recent.get(question.key):
            return cut
        key, around, kinds, blanks, done = list[str](), list[str](), list[Kind](), list[str](), 0
        for is_blank, run in groupby(enumerate(self._blanks(question)), lambda pair: pair[1]):
            places = [at for at, _ in run]
            if not is_blank:
                key += (question.words[at] for at in places)
                continue
            start, end = question.starts[places[0]], question.ends[places[-1]]
            key.append("")
            around.append(question.text[done:start])
            blanks.append(question.text[start:end])
            kinds.append(kind_of(question.words[places[-1]]))
            done = end
        around.append(question.text[done:])
        phrasing = Phrasing(key=tuple(key), around=tuple(around), kinds=tuple(kinds))
        return self._recent.put(question.key, Cut(phrasing, blanks))

    @cached_property
    def grouped(self) -> list[Phrasing]:
        return [one for one in self._known.values() if one.group is not None]

    def _blanks(self, question: Sentence) -> list[bool]:
        """Say which tokens are values or names. A new name is known only by its capital."""
        has_case, usual = question.has_case, self._wording.capitalised
        return [
            is_value(word)
            or word in self._fillers
            or (
                has_case
                and question.text[question.starts[at]].isupper()
                and not (at == 0 or word in usual or _STOPS & _gap(question, at))
            )
            for at, word in enumerate(question.words)
        ]

    def _without_padding(self, asked: Sentence, needs_pause: bool) -> Iterator[tuple[str, Match]]:
        """Yield the question without some words at its ends, the fewest first.

        Those must be mostly words that no taught question has. One that stands right against the
        rest may still change it, as "original" would in front of "status of INC-7".
        """
        words, is_blank, count = asked.words, self._blanks(asked), len(asked.words)

        def match(left_out: range, edge: int, is_after: bool) -> Match | None:
            taught = sum(words[at] in self._wording.words for at in left_out)
            if any(is_blank[at] for at in left_out) or 2 * taught > len(left_out):
                return None
            if not left_out or (_STOPS | _PAUSES) & _gap(asked, edge):
                return Match.PADDED
            if needs_pause or (is_after and len(left_out) > 1):
                return None
            return Match.PADDED if len(left_out) > 1 else Match.TOUCHING

        for first, after in sorted(product(range(_MAX_BEFORE + 1), range(_MAX_AFTER + 1)), key=sum):
            if 0 < first + after < count - 1:
                end = count - after
                both = {match(range(first), first, False), match(range(end, count), end, True)}
                if None not in both:
                    text = asked.text[asked.starts[first] : asked.ends[end - 1]]
                    yield text, Match.TOUCHING if Match.TOUCHING in both else Match.PADDED

    def _means_the_same(self, first: Sentence, second: Sentence) -> bool:
        if self._encoder is None:
            return False
        vectors = self._encoder.meanings([first, second])
        return bool(vectors[0] @ vectors[1] >= _SAME_MEANING)


def _gap(text: Sentence, at: int) -> set[str]:
    """Return the characters in front of a token, back to the one before it."""
    return set(text.text[text.ends[at - 1] : text.starts[at]])
