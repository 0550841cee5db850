"""The wordings that a model was taught, and how any other question stands to them.

"Whose ticket is INC-7?" is put to the network as it is, but an encoder finds the nearest taught
wording, which its score depends on. A question that is no paraphrase of one is untaught.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import groupby, zip_longest
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from relnet.rules.paraphrases import MAX_SUGGESTED, Paraphrases, latest_text
from relnet.rules.slots import suits
from relnet.rules.wordings import BLANK
from relnet.text.excerpt import Rewording
from relnet.text.memo import Memo
from relnet.text.query import Query
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.values import Kind, is_value, kind_of
from relnet.text.wording import Wording

if TYPE_CHECKING:
    from relnet.networks.encoder.pretrained import Encoder

_STOPS = set(".?!\u3002\uff1f")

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
    # Many of training's questions had a wording of their own, so it has learnt to read new ones.
    is_free: bool | None = None  # Format 3 did not record it.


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
        self.is_free = wording.limit > 0 if phrasings.is_free is None else phrasings.is_free
        self._recent: Memo[Cut] = Memo()

    def wordings(self) -> list[str]:
        """Return the taught questions, the commonest first, as in "Who owns <id>?"."""
        return [
            one.filled([f"<{'name' if kind == Kind.WORD else kind}>" for kind in one.kinds])
            for one in self._known.values()
        ]

    def find(self, question: Sentence) -> Phrasing | None:
        return self._known.get(self.cut(question).phrasing.key)

    def suggestions(self, question: Sentence) -> list[str]:
        key, shown = (
            _key(self.cut(question).phrasing),
            zip(self._known.values(), self.wordings(), strict=True),
        )
        ranked = sorted(shown, key=lambda one: -self._paraphrases.overlap(key, _key(one[0])))
        return [text for _, text in ranked[:MAX_SUGGESTED]]

    def reword(self, query: Query) -> tuple[Query, Rewording | None, bool]:
        """Return the query to answer, its nearest wording if it is new, and if it is untaught."""
        asked, paraphrases = query.question, self._paraphrases
        own, blanks = self.cut(asked)
        if self._is_known(query) or (self.is_free and not self._wording.is_new(asked)):
            return query, None, False
        key, kinds = _key(own), self._kinds
        options = [x for x in self._known.values() if _take(x, own)]
        for one in sorted(options, key=lambda one: -paraphrases.overlap(key, _key(one)))[:1]:
            is_restated = paraphrases.restates(key, kinds[one])
            if is_restated or (not self.is_free and paraphrases.extends(key, kinds[one])):
                taught = self._tokenise(one.filled(blanks))
                return replace(query, question=taught), Rewording(asked, taught), not is_restated
        nearest = self.nearest(asked) or Rewording(asked, asked)
        if self.is_free:
            return query, nearest, self._wording.novelty(asked) == 1
        rivals = {kinds[one] for one in options}
        best = sorted(options, key=lambda one: -paraphrases.likeness(key, _key(one)))[:1]
        is_same = any(paraphrases.rewords(key, kinds[one], rivals, query.story) for one in best)
        return query, nearest, not is_same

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
        return Rewording(asked, texts[best], float(likeness[best]), float(lead))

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

    def _is_known(self, query: Query) -> bool:
        """A new name may have no capital to be known by, but then the story has it."""
        asked, own = query.question, self.cut(query.question).phrasing
        if (known := self._known.get(own.key)) and _take(known, own):
            return True
        if not self._wording.novelty(asked):
            return True
        new = [word for word in asked.words if word not in self._wording.words]
        key = tuple(word for word, _ in groupby("" if x in new else x for x in asked.words))
        is_named = (known := self._known.get(key)) and set(known.kinds) == {Kind.WORD}
        text = latest_text(query.story) if is_named and not any(map(is_value, new)) else ""
        runs = (" ".join(run) for is_new, run in groupby(asked.words, new.__contains__) if is_new)
        return bool(text) and all(name in text for name in runs)

    @cached_property
    def _kinds(self) -> dict[Phrasing, int]:
        """Number the kinds of question. A wording with no group is a kind of its own."""
        names = {one: one if one.group is None else one.group for one in self._known.values()}
        numbers = {name: at for at, name in enumerate(dict.fromkeys(names.values()))}
        return {one: numbers[name] for one, name in names.items()}

    @cached_property
    def _paraphrases(self) -> Paraphrases:
        kinds = [list[Key]() for _ in set(self._kinds.values())]
        for one, kind in self._kinds.items():
            kinds[kind].append(_key(one))
        return Paraphrases(kinds, self._encoder)


def _key(phrasing: Phrasing) -> Key:
    return tuple(word or BLANK for word in phrasing.key)


def _take(known: Phrasing, asked: Phrasing) -> bool:
    """Say whether a taught wording's blanks can take a question's values."""
    pairs = zip(asked.kinds, known.kinds, strict=False)
    return len(known.kinds) == len(asked.kinds) and all(suits(a, [b]) for a, b in pairs)


def _gap(text: Sentence, at: int) -> set[str]:
    """Return the characters in front of a token, back to the one before it."""
    return set(text.text[text.ends[at - 1] : text.starts[at]])
