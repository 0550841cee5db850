"""The wordings that training had, so that a text in other words can be told from a new name.

A text's form is its words, with each name and value replaced by its kind. Training's forms are kept
as runs of three. So "Who owns INC-2?" is familiar after "Who owns INC-1?", and "Who runs INC-1?" is
not.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import msgspec

from relnet.text.memo import Memo
from relnet.text.names import frequent, shapes
from relnet.text.tokeniser import Sentence
from relnet.text.values import Kind

# A name that starts with a capital, or is in a text without case; and one in lower case.
NAME, LOWER_NAME, _EDGE = "<Name>", "<name>", "<edge>"
_NAMING = (NAME, LOWER_NAME, f"<{Kind.ID}>", f"<{Kind.ADDRESS}>")
_MAX_PARTICLES = 2  # Within a name, as in "Ana de la Cruz".
_MIN_ALTERNATIVES = 3
_MAX_TRIGRAMS = 20_000

Form = list[tuple[str, range]]  # Each word or kind, with the tokens that it stands for.


class Reading(NamedTuple):
    is_new: bool
    names: list[tuple[str, frozenset[str]]]  # Each name's or id's place, as "is <Name>", and words.


class Wording(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    words: frozenset[str]  # Frequent ones that are not names.
    capitalised: frozenset[str]  # Those of them that training has with a capital.
    trigrams: frozenset[str] = frozenset()
    limit: float = 0  # The share of new trigrams that a familiar text may have.

    @classmethod
    def learn(
        cls, examples: Sequence[Collection[Sentence]], valid: Sequence[Sentence], names: set[str]
    ) -> Self:
        """`examples` holds the texts of each training example."""
        texts = Counter(text for example in examples for text in example)
        shaped = functools.cache(shapes)
        words = frequent([[w for text in example for w in shaped(text)] for example in examples])
        capitals = {word for text in texts for word, is_capital in _cases(text) if is_capital}
        bare = cls(words=frozenset(words - names), capitalised=frozenset(capitals & words - names))
        counts: Counter[str] = Counter()
        for text, times in texts.items():
            for trigram in _trigrams(bare.form(text)):
                # Where "the kitchen" may stand, so may "the Old Mill".
                counts.update(dict.fromkeys([trigram, trigram.replace(LOWER_NAME, NAME)], times))
        kept = frozenset(trigram for trigram, _ in counts.most_common(_MAX_TRIGRAMS))
        wording = msgspec.structs.replace(bare, trigrams=kept)
        # In free text every sentence is partly new, and validation says by how much.
        shares = sorted(map(functools.cache(wording.novelty), valid))
        return msgspec.structs.replace(wording, limit=shares[int(0.98 * (len(shares) - 1))])

    def is_new(self, text: Sentence) -> bool:
        return self.read(text).is_new

    def read(self, text: Sentence) -> Reading:
        """Unlike `form` and `novelty`, this is remembered for a while."""
        if reading := self._recent.get(text.text):
            return reading
        form = self.form(text)
        names = [
            (f"{before} {kind}", frozenset(text.words[tokens.start : tokens.stop]))
            for (before, _), (kind, tokens) in pairwise([("", range(0)), *form])
            if kind in _NAMING
        ]
        return self._recent.put(text.text, Reading(self._novelty(form) > self.limit, names))

    @functools.cached_property
    def _recent(self) -> Memo[Reading]:
        return Memo()

    def novelty(self, text: Sentence) -> float:
        return self._novelty(self.form(text))

    def _novelty(self, form: Form) -> float:
        trigrams = list(_trigrams(form))
        return sum(trigram not in self.trigrams for trigram in trigrams) / len(trigrams)

    def form(self, text: Sentence) -> Form:
        has_case = text.text not in (text.text.lower(), text.text.upper())
        form: Form = []
        for at, (shape, start) in enumerate(zip(shapes(text), text.starts, strict=True)):
            is_capital = has_case and text.text[start].isupper()
            # "Will Price" is a name, though "will" and "price" are known words.
            is_word = shape in self.words and not (
                is_capital and at > 0 and shape not in self.capitalised
            )
            if is_word or shape != text.words[at]:
                form.append((shape, range(at, at + 1)))
                continue
            kind = LOWER_NAME if has_case and not is_capital else NAME
            kinds, joined = [one for one, _ in form[-2:]], 0
            if kinds[-1:] == [kind]:
                joined = 1
            elif kinds == [NAME, LOWER_NAME] and len(form[-1][1]) <= _MAX_PARTICLES:
                joined = 2
            first = form[-joined][1].start if joined else at
            form[len(form) - joined :] = [(kind, range(first, at + 1))]
        return form


def _cases(text: Sentence) -> Iterator[tuple[str, bool]]:
    if text.text not in (text.text.lower(), text.text.upper()):
        yield from zip(text.words, (text.text[at].isupper() for at in text.starts), strict=True)


def _trigrams(form: Form) -> Iterator[str]:
    words = [_EDGE, *(word for word, _ in form), _EDGE]
    return (" ".join(words[at : at + 3]) for at in range(len(form)))


def proper_names(texts: Collection[Sentence]) -> set[str]:
    """Return the words that have a capital within a sentence, and are never without one."""
    cases = [list(_cases(text)) for text in texts]
    within = {word for of_text in cases for word, is_capital in of_text[1:] if is_capital}
    return within - {word for of_text in cases for word, is_capital in of_text if not is_capital}


def interchangeable(texts: Collection[Sentence], candidates: Collection[str]) -> set[str]:
    """Return the candidates that share their neighbours with several others."""
    fillers: dict[tuple[str, str], set[str]] = defaultdict(set)
    for text in texts:
        words = [_EDGE, *shapes(text), _EDGE]
        for before, word, after in zip(words, words[1:], words[2:], strict=False):
            if word in candidates:
                fillers[before, after].add(word)
    return {w for words in fillers.values() if len(words) >= _MIN_ALTERNATIVES for w in words}
