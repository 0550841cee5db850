"""Finding the rule that a question asks for, and the values to run it with."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from relnet.doubts import Doubt
from relnet.rules.blanks import Part, joined
from relnet.rules.book import Asked, Book, Lesson
from relnet.rules.columns import key_of
from relnet.rules.index import Index
from relnet.rules.lexer import hashes
from relnet.rules.pricing import are_alike
from relnet.rules.wordings import BLANK, MAX_PARTS, Likeness, Wording, fill, is_like
from relnet.text.values import TIME_KINDS, Kind

Embed = Callable[[Sequence[str]], np.ndarray]  # Gives each text a vector of length 1.

_CLEAR_LIKENESS, _CLEAR_LEAD = 0.5, 0.1  # Of a new wording to a known one, and over the next best.
_REWORDED = (Doubt.NEW_QUESTION_WORDING,)
_UNTAUGHT = (*_REWORDED, Doubt.UNTAUGHT_QUESTION)
_FOUND_BONUS = 0.15
_FEW_LABELS = 30  # From which the network will not have learnt a kind of question either.
_LOOSE = (Kind.WORD, Kind.ID, Kind.VERSION, Kind.NUMBER, Kind.AMOUNT)  # One may stand for another.


class Route(NamedTuple):
    lesson: Lesson
    blanks: list[Part]
    doubts: tuple[Doubt, ...]  # That the question means this rule.


class Router:
    def __init__(self, book: Book, embed: Embed | None = None) -> None:
        self._book, self._embed = book, embed
        ruled = [(asked, lesson) for lesson in book.lessons for asked in lesson.wordings]
        known: list[tuple[Asked, Lesson | None]] = [*ruled, *((one, None) for one in book.others)]
        self._known = sorted(known, key=lambda one: -sum(w != BLANK for w in one[0].words))
        self._bags = [_bag(asked, lesson) for asked, lesson in self._known]
        kinds = [{w for asked in lesson.wordings for w in asked.words} for lesson in book.lessons]
        kinds += [set(asked.words) for asked in book.others]
        self._likeness = Likeness(kinds)
        self._vectors = embed([_text(asked.words) for asked, _ in self._known]) if embed else None

    def route(self, parts: Sequence[Part], read: Callable[[], Index]) -> Route | None:
        """Return None for a question that is the network's. `read` is called only if need be."""
        if len(parts) > MAX_PARTS:
            return None
        for asked, lesson in self._known:
            blanks = fill(asked.words, parts)
            if blanks is not None and is_like(blanks, asked.blanks):
                is_usual = all(map(_suits, blanks, asked.blanks))
                doubts = () if is_usual else (Doubt.UNUSUAL_VALUE,)
                return Route(lesson, blanks, doubts) if lesson else None
        return self._nearest(parts, read)

    def _nearest(self, parts: Sequence[Part], read: Callable[[], Index]) -> Route | None:
        options = [
            (at, blanks, words, bonus)
            for at, (asked, lesson) in enumerate(self._known)
            for blanks, words, bonus in self._readings(asked, lesson, parts, read)
        ]
        if not options:
            return None
        likeness = np.array(
            [self._likeness.cosine(words, self._bags[at]) for at, _, words, _ in options]
        )
        if self._embed and self._vectors is not None:
            texts = list(dict.fromkeys(_text(words) for _, _, words, _ in options))
            vectors = dict(zip(texts, self._embed(texts), strict=True))
            cosines = [vectors[_text(words)] @ self._vectors[at] for at, _, words, _ in options]
            likeness = (likeness + 2 * np.array(cosines)) / 3
        scores = likeness + [bonus for *_, bonus in options]
        nearest, blanks, words, bonus = options[best := int(scores.argmax())]
        asked, lesson = self._known[nearest]
        if lesson is None:
            return None
        others = scores[[self._known[at][1] is not lesson for at, *_ in options]]
        lead = scores[best] - others.max(initial=0)
        if likeness[best] >= _CLEAR_LIKENESS and lead >= _CLEAR_LEAD and bonus >= 0:
            return Route(lesson, blanks, _UNTAUGHT if _swaps(words, asked, lesson) else _REWORDED)
        is_best_guess = self._book.is_network_brief or lesson.labels < _FEW_LABELS
        return Route(lesson, blanks, _UNTAUGHT) if is_best_guess else None

    def _readings(
        self, asked: Asked, lesson: Lesson | None, parts: Sequence[Part], read: Callable[[], Index]
    ) -> Iterator[tuple[list[Part], Wording, float]]:
        """Yield the best way to fill a wording's blanks from a question that is worded otherwise.

        With it come the question's own wording, and a bonus if the story has those values.
        """
        values = [(at, at + 1) for at, part in enumerate(parts) if part.is_value]
        if lesson is None:
            yield [], _without(parts, values), 0
            return
        missing = len(asked.blanks) - len(values)
        longest = max(
            (n for own in asked.blanks for kind, n in own if kind == Kind.WORD), default=0
        )
        names = [
            (start, end)
            for start in range(len(parts))
            for end in range(start + 1, min(start + longest, len(parts)) + 1)
            if not any(part.is_value for part in parts[start:end])
        ]
        ways = []
        for chosen in combinations(names, missing) if 0 <= missing <= 1 else ():
            spans = sorted([*values, *chosen])
            blanks = [joined(parts[start:end]) for start, end in spans]
            if not all(map(_suits, blanks, asked.blanks)):
                blanks.reverse()
            if all(map(_suits, blanks, asked.blanks)):
                found = [_is_found(lesson, at, blank, read()) for at, blank in enumerate(blanks)]
                named = [w for start, end in chosen for p in parts[start:end] for w in p.words]
                is_wording = any(word in self._likeness for word in named)
                bonus = 0 if all(found) and not is_wording else -_FOUND_BONUS * (1 + missing)
                ways.append((bonus, not is_wording, len(named) * all(found), spans, blanks))
        if ways:
            bonus, *_, spans, blanks = max(ways, key=lambda way: way[:4])
            yield blanks, _without(parts, spans), bonus


def _bag(asked: Asked, lesson: Lesson | None) -> list[str]:
    words = [word for word in dict.fromkeys(asked.words) if word != BLANK]
    tests = [test for pattern in lesson.rule.form.has for test in pattern] if lesson else []
    formed = (test.value for test in tests if test.aspect == "word")
    return words + [word for word in formed if not any(are_alike(word, own) for own in words)]


def _swaps(words: Wording, nearest: Asked, lesson: Lesson) -> bool:
    """A new word in place of a known one may be its opposite, which no likeness can tell."""

    def lacks(these: Iterable[str], among: Sequence[str]) -> bool:
        return any(not any(are_alike(word, other) for other in among) for word in these)

    taught = [word for asked in lesson.wordings for word in asked.words]
    return lacks(words, taught) and lacks(nearest.words, words)


def _suits(blank: Part, known: Sequence[tuple[str, int]]) -> bool:
    kinds = [kind for kind, _ in known]
    if blank.unit:
        return blank.sort in kinds or Kind.NUMBER in kinds
    if blank.kind in TIME_KINDS:
        return any(kind in TIME_KINDS for kind in kinds)
    if blank.kind in kinds or (blank.is_value and blank.kind not in _LOOSE and Kind.ID in kinds):
        return True
    return blank.is_value and blank.kind in _LOOSE and any(kind in _LOOSE for kind in kinds)


def _is_found(lesson: Lesson, at: int, blank: Part, index: Index) -> bool:
    rule = lesson.rule
    condition = next((one for one in rule.conditions if one.blank == at), None)
    if condition is None or condition.comparison != "=" or blank.precision:
        return blank.size is not None
    if condition.field is None:
        return bool(index.passing(rule.form)[index.having(blank.words, index.entries)].any())
    return key_of(hashes(blank.words)) in index.column(rule.form, condition.field).keys


def _without(parts: Sequence[Part], spans: Sequence[tuple[int, int]]) -> Wording:
    words = [" ".join(part.words) for part in parts]
    for start, end in reversed(spans):
        words[start:end] = [BLANK]
    return tuple(words)


def _text(wording: Wording) -> str:
    return " ".join("x" if word == BLANK else word for word in wording) + "?"
