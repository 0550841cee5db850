"""A text's wording: its words, with a blank for each name and value.

Reports group questions by their wording. A model keeps the wordings of training as runs of three
words, so that it can tell a new name from new words: "Who owns INC-2?" is familiar after "Who owns
INC-1?", and "Who runs INC-1?" is not.
"""

import functools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Self

import msgspec

from relnet.text.blanks import Phrase, Template, find_blanks
from relnet.text.cases import Case, frequent
from relnet.text.excerpt import Excerpt
from relnet.text.memo import Memo
from relnet.text.names import NAMING_TERMS, Names, capitals
from relnet.text.tokeniser import Sentence
from relnet.text.values import shapes, shapes_with_names

# A name that starts with a capital, or is in a text without case; and one in lower case.
NAME, LOWER_NAME, _EDGE = "<Name>", "<name>", "<edge>"
_NAMING = {NAME, LOWER_NAME, *NAMING_TERMS}
_MAX_PARTICLES = 2  # Within a name, as in "Ana de la Cruz".
_MAX_TRIGRAMS = 20_000

OTHER_WORDINGS = "(other wordings)"
# Free text has as many wordings as questions. Past this many groups, the rare ones are pooled.
_MAX_GROUPS, _MIN_GROUP, _OPENING_WORDS = 30, 5, 2

Form = list[tuple[str, range]]  # Each word or kind, with the tokens that it stands for.


class Reading(NamedTuple):
    is_new: bool
    names: list[tuple[str, frozenset[str]]]  # Each name's or id's place, as "is <Name>", and words.


class Wording(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    words: frozenset[str]  # Frequent ones that are not names.
    capitalised: frozenset[str]  # Those of them that training has with a capital.
    trigrams: frozenset[str] = frozenset()
    limit: float = 0  # The share of new trigrams that a familiar text may have.
    numbered_names: bool = False  # Ruth83 may stand where training had a name.

    @classmethod
    def learn(
        cls, examples: Sequence[Collection[Sentence]], valid: Sequence[Sentence], names: Names
    ) -> Self:
        """`examples` holds the texts of each training example."""
        texts = Counter(text for example in examples for text in example)
        shaped = functools.cache(shapes)
        words = frequent([[w for text in example for w in shaped(text)] for example in examples])
        kept = frozenset(word for word in words if word not in names)
        capitalised = {word for text in texts for word, is_capital in capitals(text) if is_capital}
        bare = cls(words=kept, capitalised=kept & capitalised, numbered_names=True)
        counts: Counter[str] = Counter()
        for text, times in texts.items():
            for trigram in _trigrams(bare.form(text)):
                # A name with capitals may stand wherever one in lower case does.
                counts.update(dict.fromkeys([trigram, trigram.replace(LOWER_NAME, NAME)], times))
        trigrams = frozenset(trigram for trigram, _ in counts.most_common(_MAX_TRIGRAMS))
        wording = msgspec.structs.replace(bare, trigrams=trigrams)
        # In free text every sentence is partly new, and validation says by how much.
        shares = sorted(map(functools.cache(wording.novelty), valid))
        return msgspec.structs.replace(wording, limit=shares[int(0.98 * (len(shares) - 1))])

    def is_new(self, text: Sentence) -> bool:
        return self.read(text).is_new

    def read(self, text: Sentence) -> Reading:
        """Unlike `form` and `novelty`, this is remembered for a while."""
        if reading := self._recent.get(text.key):
            return reading
        form = self._familiar_form(text)
        names = [
            (f"{form[at - 1][0] if at else ''} {kind}", frozenset(text.words[own.start : own.stop]))
            for at, (kind, own) in enumerate(form)
            if kind in _NAMING
        ]
        return self._recent.put(text.key, Reading(self._novelty(form) > self.limit, names))

    @functools.cached_property
    def _recent(self) -> Memo[Reading]:
        return Memo()

    def novelty(self, text: Sentence) -> float:
        return self._novelty(self._familiar_form(text))

    def _familiar_form(self, text: Sentence) -> Form:
        form = self.form(text, own := shapes(text))
        if self.numbered_names and (named := shapes_with_names(text)) != own:
            return min(form, self.form(text, named), key=self._novelty)
        return form

    def _novelty(self, form: Form) -> float:
        return (len(form) - sum(map(self.trigrams.__contains__, _trigrams(form)))) / len(form)

    def form(self, text: Sentence, own: Sequence[str] = ()) -> Form:
        """`own` takes the place of the text's `shapes`."""
        has_case, characters, words, usual = text.has_case, text.text, text.words, self.words
        form: Form = []
        for at, (shape, start) in enumerate(zip(own or shapes(text), text.starts, strict=True)):
            is_capital = has_case and characters[start].isupper()
            # "Will Price" is a name, though "will" and "price" are known words.
            is_word = shape in usual and not (
                is_capital and at > 0 and shape not in self.capitalised
            )
            if is_word or shape != words[at]:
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


def _trigrams(form: Form) -> Iterator[str]:
    words = [_EDGE, *[word for word, _ in form], _EDGE]
    return map(" ".join, zip(words, words[1:], words[2:], strict=False))


def question_templates(excerpts: Sequence[Excerpt]) -> list[str]:
    """Return each question's wording. Letter case and punctuation do not tell two apart.

    Only these questions are consulted. A model's own words would hide the new wordings, which are
    those that it gets wrong.
    """
    templates = find_blanks([Case(one.sentences, one.asked) for one in excerpts])
    shown: dict[Phrase, str] = {}
    for one in templates.values():
        shown.setdefault(one.key, one.text())
    return [shown[templates[excerpt.asked].key] for excerpt in excerpts]


def wording_groups(excerpts: Sequence[Excerpt]) -> list[str]:
    """As `question_templates`, but of many wordings the rare ones go by their first words."""
    groups = question_templates(excerpts)
    if len(sizes := Counter(groups)) <= _MAX_GROUPS:
        return groups
    openings: dict[Phrase, str] = {}
    for at, excerpt in enumerate(excerpts):
        if sizes[groups[at]] < _MIN_GROUP:
            bare = Template(excerpt.asked, 1)
            opening = tuple(bare.keys[:_OPENING_WORDS])
            groups[at] = openings.setdefault(opening, bare.text(_OPENING_WORDS))
    sizes = Counter(groups)
    return [group if sizes[group] >= _MIN_GROUP else OTHER_WORDINGS for group in groups]
