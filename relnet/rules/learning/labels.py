"""Labelled questions as the search sees them, and how much each tells about a rule."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from relnet.data.examples import Example
from relnet.rules.learning.corpus import Occurrence, Passage, key_of
from relnet.rules.learning.program import Style
from relnet.rules.questions import Part, words_of
from relnet.text.characters import fold
from relnet.text.quantities import DecimalMark, number
from relnet.text.values import kind_of

T = TypeVar("T")

_MAX_BITS = 20.0  # No one label counts for more.
_MAX_WORDS = 12  # In an item that may be a field.
_NUMBER = re.compile(r"([^\w\-]{0,2})(-?\d{1,24}(?:[.,' \u00a0\u202f]\d{1,12}){0,8})(\D{0,24})")
_CLOCK = re.compile(r"(\d{1,4}):(\d\d):(\d\d)")


class Number(NamedTuple):
    """A number as a label has it, in the label's own unit."""

    size: float
    style: Style


@dataclass(frozen=True, eq=False)
class Label:
    example: Example
    passage: Passage
    values: Sequence[Part]  # The question's.
    items: tuple[tuple[str, ...], ...]  # The words of each item of the answer.
    keys: np.ndarray  # The items, as a column has them.
    places: Sequence[Sequence[Occurrence]]  # Of each item in the story, if it has them all.
    number: Number | None
    bits: float  # How unlikely it is that an arbitrary rule gives this answer.

    @classmethod
    def of(
        cls, example: Example, passage: Passage, values: Sequence[Part], mark: DecimalMark
    ) -> "Label":
        answer = example.answer
        items, keys = tuple(map(words_of, answer)), np.array(list(map(key_of, answer)), np.int64)
        places = [passage.find(item) if len(item.split()) <= _MAX_WORDS else [] for item in answer]
        places = places if all(places) and all(items) else []
        own, ways = _read(answer[0], mark) if len(answer) == 1 else None, []
        if own:  # A small number is likelier than a large one.
            digits = abs(own.size) * 10 ** (own.style.places or 0)
            ways.append(math.log2((digits + 1) * (digits + 2)))
        if places:  # A quote is one of its kind in the story.
            ways.append(len(places) * math.log2(passage.kinds[kind_of(items[0][0])] + 1))
        return cls(
            example, passage, values, items, keys, places, own, min([*(ways or [1]), _MAX_BITS])
        )

    def may_mean_none(self, quotes: bool) -> bool:
        """Say whether this could be how the labels answer when nothing matches."""
        if self.number:
            return self.number.size == 0
        return len(self.items) <= 1 and not (quotes and self.places)


def surprisals(labels: Sequence[Label]) -> np.ndarray:
    """Return the code length of each label under the no-rule baseline.

    An answer that recurs is soon expected, so ten counts of 1 say little.
    """
    seen, bits = Counter[object](), []
    for at, label in enumerate(labels):
        bits.append(-math.log2((seen[label.items] + 2**-label.bits) / (at + 1)))
        seen[label.items] += 1
    totals = Counter[object]()
    for own, label in zip(bits, labels, strict=True):
        totals[label.items] += own  # type: ignore[assignment]
    return np.array([min(totals[one.items] / seen[one.items], one.bits) for one in labels])


def common_style(numbers: Sequence[Number]) -> Style:
    """Take each part of the style by a vote. A bare 0 has none, since it often has no unit."""
    styles = [one.style for one in numbers if one.size] or [Style(places=0)]
    prefix, suffix = _commonest([(one.prefix, one.suffix) for one in styles], ("", ""))
    places = {style.places or 0 for style in styles}
    return Style(
        prefix=prefix,
        suffix=suffix,
        places=max(places),
        pads=any(style.pads for style in styles) or (len(places) == 1 and 0 not in places),
        point=_commonest([style.point for style in styles if style.point], "."),
        thousands=_commonest([one.style.thousands for one in numbers if abs(one.size) >= 1000], ""),
        clock=_commonest([style.clock for style in styles], 0),
    )


def _read(label: str, mark: DecimalMark) -> Number | None:
    if clock := _CLOCK.fullmatch(label):
        seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
        return Number(seconds, Style(clock=min(len(clock[1]), 2), places=0))
    if not (found := _NUMBER.fullmatch(label.strip())):
        return None
    prefix, digits, suffix = found.groups()
    size = number(fold(digits), mark)
    places, marks = max(0, -int(size.as_tuple().exponent)), re.findall(r"(?<=\d)\D", digits)
    point = marks.pop() if places else ""
    if len(set(marks)) > 1 or (marks and not re.search(r"\D\d{3}(?:\D|$)", digits)):
        return None  # Such as a version or an address.
    pads = bool(places) and digits.endswith("0")
    return Number(float(size), Style(1, prefix, suffix, places, pads, point, "".join(marks[:1])))


def _commonest(values: Sequence[T], default: T) -> T:
    return Counter(values).most_common(1)[0][0] if values else default
