"""Exact arithmetic on sizes, and numbers written as the labels write them."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple, TypeVar

import numpy as np

from relnet.rules.lexer import clock_seconds
from relnet.rules.rule import Style
from relnet.text.characters import fold
from relnet.text.quantities import DecimalMark, number
from relnet.text.units import worth_of

T = TypeVar("T")

_MAX_PLACES = 9
_EXACT = 2**53  # A float holds every whole number below this.
_WIDE = Context(prec=400)  # Rounding never runs out of digits.
_NUMBER = re.compile(r"([^\w\-]{0,2})(-?\d{1,24}(?:[.,' \u00a0\u202f]\d{1,12}){0,8})(\D{0,24})")
_CLOCK = re.compile(r"(\d{1,4}):\d\d:\d\d")


class Written(NamedTuple):
    """A number as a label has it."""

    size: float
    style: Style


@functools.lru_cache(2**8)
def worth(unit: str, is_binary: bool = False) -> Decimal:
    plain = (worth_of(unit) if unit else None) or Decimal(1)
    powers = {Decimal(1000**power): Decimal(1024**power) for power in range(1, 6)}
    return powers.get(plain, plain) if is_binary else plain


def scaled(numbers: np.ndarray, units: np.ndarray, is_binary: bool) -> np.ndarray:
    """Multiply, so that 41 ms and 0.041 s come out as the same float."""
    for power in range(1, 6) if is_binary else ():
        units = np.where(units == 1000**power, 1024**power, units)
    sizes = numbers * units
    return np.asarray(
        np.where((units != 1) & (np.abs(sizes) < 1e6), sizes.round(_MAX_PLACES), sizes)
    )


def exact(size: float) -> Decimal:
    return Decimal(int(size)) if size == int(size) else Decimal(f"{size:.15g}")


def total(sizes: np.ndarray) -> Decimal:
    """Add up the decimals that these floats stand for."""
    for places in range(_MAX_PLACES + 1):
        whole = (sizes * 10**places).round()
        if np.abs(whole).sum() < _EXACT and (whole / 10**places == sizes).all():
            return Decimal(int(whole.sum())).scaleb(-places)
    distinct, counts = np.unique(sizes, return_counts=True)
    return sum((exact(s) * int(n) for s, n in zip(distinct, counts, strict=True)), Decimal(0))


def write(size: Decimal, style: Style, is_binary: bool = False) -> str:
    if style.clock:
        minutes, seconds = divmod(int(size.to_integral_value(ROUND_HALF_UP)), 60)
        return f"{minutes // 60:0{style.clock}}:{minutes % 60:02}:{seconds:02}"
    size /= worth(style.unit, is_binary)
    places = _MAX_PLACES if style.places is None else style.places
    text = f"{size.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, _WIDE) + 0:,f}"
    if "." in text and not style.pads:
        text = text.rstrip("0").removesuffix(".")
    text = text.translate({ord(","): style.thousands, ord("."): style.point})
    return f"{style.prefix}{text}{style.suffix}"


def read(label: str, mark: DecimalMark) -> Written | None:
    """Return a label's number in the label's own unit, if it is one number."""
    if clock := _CLOCK.fullmatch(label):
        return Written(clock_seconds(label), Style(clock=min(len(clock[1]), 2), places=0))
    if not (found := _NUMBER.fullmatch(label.strip())):
        return None
    prefix, digits, suffix = found.groups()
    size = number(fold(digits), mark)
    places = max(0, -int(size.as_tuple().exponent))
    marks = re.findall(r"(?<=\d)\D", digits)
    point = marks.pop() if places else ""
    unit = suffix.strip() if worth_of(suffix.strip()) else ""
    pads = bool(places) and digits.endswith("0")
    return Written(
        float(size), Style(unit, prefix, suffix, places, pads, point, "".join(marks[:1]))
    )


def common_style(labels: Sequence[Written], mark: DecimalMark) -> Style:
    """Take each part of the style by a vote. A bare 0 has none, since it often has no unit."""
    styles = [label.style for label in labels if label.size] or [Style(places=0)]
    unit, prefix, suffix = _commonest([(s.unit, s.prefix, s.suffix) for s in styles], ("", "", ""))
    large = [label.style.thousands for label in labels if abs(label.size) >= 1000]
    places = {style.places or 0 for style in styles}
    return Style(
        unit,
        prefix,
        suffix,
        places=max(places),
        pads=any(style.pads for style in styles) or (len(places) == 1 and 0 not in places),
        point=_commonest([style.point for style in styles if style.point], mark or "."),
        thousands=_commonest(large, ""),
        clock=_commonest([style.clock for style in styles], 0),
    )


def _commonest(values: Sequence[T], default: T) -> T:
    return Counter(values).most_common(1)[0][0] if values else default
