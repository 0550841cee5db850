"""Finding the rule that a question asks for, and the values to run it with."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from relnet.doubts import Doubt
from relnet.rules.questions import Part, Question, words_of
from relnet.rules.rule import Rule, RuleSet, Slot, Wording
from relnet.rules.wordings import BLANK, MAX_WORDS, Key, Likeness, are_alike, blanked, key_of, match
from relnet.text.values import TIME_KINDS, Kind

if TYPE_CHECKING:
    import numpy as np

Embed = Callable[[Sequence[str]], "np.ndarray"]  # Gives each text a vector of length 1.
Finds = Callable[[Rule, dict[str, Part]], bool]  # Says whether the story has these values.

_CLEAR_LIKENESS, _CLEAR_LEAD = 0.5, 0.1  # Of a new wording to a known one, and over the next best.
_REWORDED = (Doubt.NEW_QUESTION_WORDING,)
_UNTAUGHT = (*_REWORDED, Doubt.UNTAUGHT_QUESTION)
_FOUND_BONUS = 0.15
_FEW_LABELS = 30  # From which the network will not have learnt a kind of question either.
_LOOSE = (Kind.WORD, Kind.ID, Kind.VERSION, Kind.NUMBER, Kind.AMOUNT)  # One may stand for another.
_MEASURES = ("size", "duration")


class Route(NamedTuple):
    rule: Rule
    values: dict[str, Part]  # By slot.
    doubts: tuple[Doubt, ...]  # That the question means this rule.


class _Option(NamedTuple):
    known: int
    values: dict[str, Part]
    key: Key  # The question's own.
    bonus: float


class Router:
    def __init__(self, rule_set: RuleSet, embed: Embed | None = None) -> None:
        self._set, self._embed = rule_set, embed
        known: list[tuple[Wording, Rule | None]] = [
            *((wording, rule) for rule in rule_set.rules for wording in rule.wordings),
            *((wording, None) for wording in rule_set.others),
        ]
        self._known = sorted(known, key=lambda one: len(one[0].slots) - len(key_of(one[0])))
        kinds = [{w for one in rule.wordings for w in key_of(one)} for rule in rule_set.rules]
        self._likeness = Likeness([*kinds, *map(key_of, rule_set.others)])
        self._vectors = embed([_text(key_of(one)) for one, _ in self._known]) if embed else None
        self.exact = functools.lru_cache(2**10)(self._exact)

    def route(self, text: str, finds: Finds) -> Route | None:
        """Return None for a question that is the network's."""
        is_known, route = self.exact(text)
        return route if is_known else self._nearest(Question(text, self._set.date_order), finds)

    def _exact(self, text: str) -> tuple[bool, Route | None]:
        """Say whether that settles it, and give its route."""
        if len((question := Question(text, self._set.date_order)).words) > MAX_WORDS:
            return True, None
        for wording, rule in self._known:
            if (values := match(wording, question)) is not None:
                is_usual = all(_suits(values[slot.name], slot) for slot in wording.slots)
                doubts = () if is_usual else (Doubt.UNUSUAL_VALUE,)
                return True, Route(rule, values, doubts) if rule else None
        return False, None

    def _nearest(self, question: Question, finds: Finds) -> Route | None:
        options = [x for at in range(len(self._known)) for x in self._options(at, question, finds)]
        if not options:
            return None
        likeness = [
            self._likeness.cosine(one.key, _bag(*self._known[one.known])) for one in options
        ]
        if self._embed and self._vectors is not None:
            texts = list(dict.fromkeys(_text(one.key) for one in options))
            vectors = dict(zip(texts, self._embed(texts), strict=True))
            cosines = [vectors[_text(one.key)] @ self._vectors[one.known] for one in options]
            likeness = [(a + 2 * b) / 3 for a, b in zip(likeness, cosines, strict=True)]
        scores = [own + one.bonus for own, one in zip(likeness, options, strict=True)]
        best = options[first := scores.index(max(scores))]
        wording, rule = self._known[best.known]
        if rule is None:
            return None
        others = (
            s for s, x in zip(scores, options, strict=True) if self._known[x.known][1] is not rule
        )
        lead = scores[first] - max([0, *others])
        if likeness[first] >= _CLEAR_LIKENESS and lead >= _CLEAR_LEAD and best.bonus >= 0:
            doubts = _UNTAUGHT if _swaps(best.key, wording, rule) else _REWORDED
            return Route(rule, best.values, doubts)
        is_best_guess = self._set.network != "whole" or rule.labels < _FEW_LABELS
        return Route(rule, best.values, _UNTAUGHT) if is_best_guess else None

    def _options(self, known: int, question: Question, finds: Finds) -> Iterator[_Option]:
        """Yield the best way to fill a wording's slots from a question that is worded otherwise."""
        (wording, rule), parts = self._known[known], question.parts
        values = [(at, at + 1) for at, part in enumerate(parts) if part.is_value]
        if rule is None:
            yield _Option(known, {}, blanked(parts, values), 0)
            return
        missing = len(wording.slots) - len(values)
        named = (one for one in wording.slots if Kind.WORD in (one.kinds or [Kind.WORD]))
        longest = max((slot.words for slot in named), default=0)
        names = [
            (start, end)
            for start in range(len(parts))
            for end in range(start + 1, min(start + longest, len(parts)) + 1)
            if not any(part.is_value for part in parts[start:end])
        ]
        ways = []
        for chosen in combinations(names, missing) if 0 <= missing <= 1 else ():
            spans = sorted([*values, *chosen])
            given = [question.joined(parts[start:end]) for start, end in spans]
            if not all(map(_suits, given, wording.slots)):
                given.reverse()
            if all(map(_suits, given, wording.slots)):
                own = {slot.name: part for slot, part in zip(wording.slots, given, strict=True)}
                words = [w for start, end in chosen for p in parts[start:end] for w in p.words]
                is_wording = any(word in self._likeness for word in words)
                key = blanked(parts, spans)
                # Asking the story is slow, and cannot help a wording with no word in common.
                may_be = bool(self._embed) or self._likeness.cosine(key, _bag(wording, rule)) > 0
                is_found = not is_wording and may_be and (not own or finds(rule, own))
                bonus = 0 if is_found else -_FOUND_BONUS * (1 + missing)
                option = _Option(known, own, key, bonus)
                ways.append(((bonus, not is_wording, len(words) * is_found, spans), option))
        if ways:
            yield max(ways, key=lambda way: way[0])[1]


@functools.lru_cache(2**10)
def _bag(wording: Wording, rule: Rule | None) -> list[str]:
    words = [word for word in dict.fromkeys(key_of(wording)) if word != BLANK]
    sought = (word for phrase in (rule.phrases if rule else ()) for word in words_of(phrase))
    return words + [word for word in sought if not any(are_alike(word, own) for own in words)]


def _swaps(key: Key, nearest: Wording, rule: Rule) -> bool:
    """A new word in place of a known one may be its opposite, which no likeness can tell."""

    def lacks(these: Iterable[str], among: Sequence[str]) -> bool:
        return any(not any(are_alike(word, other) for other in among) for word in these)

    taught = [word for wording in rule.wordings for word in key_of(wording)]
    return lacks(key, taught) and lacks(key_of(nearest), key)


def _suits(value: Part, slot: Slot) -> bool:
    kind, kinds = value.kind, slot.kinds
    if not kinds or kind in kinds:
        return True
    if kind in _MEASURES or kind in TIME_KINDS:
        return any(one in kinds for one in ([Kind.NUMBER] if kind in _MEASURES else TIME_KINDS))
    return value.is_value and any(one in kinds for one in (_LOOSE if kind in _LOOSE else [Kind.ID]))


def _text(key: Key) -> str:
    return " ".join("x" if word == BLANK else word for word in key) + "?"
