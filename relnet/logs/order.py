"""What a sample of stamps shows: the order of a date's parts, and which way a text runs."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from relnet.logs.config import DateOrder
from relnet.logs.stamps import NO_DATE, NO_YEAR, Stamp

DAY, YEAR = timedelta(days=1), timedelta(days=366)

_MIN_FALLING = 0.75  # Of the steps from one time to the next, in a text that runs newest first.
# An order is ruled out if its times move this many times as far as another's, and by about a year.
# Then the number that it takes for the year changes daily.
_FAR_TIMES, _FAR = 100, timedelta(days=300)


class _Fit(NamedTuple):
    """How well an order fits. Less is better, field by field."""

    impossible: int
    is_future: bool
    distance: timedelta  # The sum of the steps from each time to the next.
    is_very_unusual: bool  # Six digits in a row nearly always have the year first, and dots last.
    age: int  # In years.
    is_unusual: bool


def choose_date_order(stamps: Sequence[Stamp], now: datetime) -> tuple[DateOrder, Stamp | None]:
    """Return the order, and if another fits too, a stamp that the two read differently."""
    if not (stamps := [one for one in stamps if one.is_ambiguous]):
        return DateOrder.DMY, None
    moments = {order: [one.moment(order) for one in stamps] for order in DateOrder}

    def fit(order: DateOrder) -> _Fit:
        valid = [one for one in moments[order] if one] or [now]
        is_unusual = order != stamps[0].usual_order
        return _Fit(
            impossible=moments[order].count(None),
            is_future=max(valid) > now + DAY,
            distance=sum((abs(step(*pair)) for pair in pairwise(valid)), timedelta()),
            is_very_unusual=is_unusual and bool(re.match(r"\d{6}|\d\d?\.", stamps[0].text)),
            age=now.year - max(valid).year,
            is_unusual=is_unusual,
        )

    fits = {order: fit(order) for order in DateOrder}
    best, *others = sorted(fits, key=fits.__getitem__)
    too_far = max(_FAR, _FAR_TIMES * fits[best].distance)
    for other in others:
        if fits[other][:2] == fits[best][:2] and fits[other].distance < too_far:
            readings = zip(stamps, moments[best], moments[other], strict=True)
            if unclear := next((stamp for stamp, a, b in readings if a and a != b), None):
                return best, unclear
    return best, None


def runs_newest_first(moments: Sequence[datetime]) -> bool:
    steps = [one for pair in pairwise(moments) if (one := step(*pair))]
    return sum(one < timedelta() for one in steps) >= _MIN_FALLING * len(steps) > 0


def step(earlier: datetime, later: datetime) -> timedelta:
    """Without a year or a date, a step back of over a quarter of that period is one forward."""
    period = {NO_DATE.year: DAY, NO_YEAR: YEAR}.get(earlier.year)
    if period is None or later.year != earlier.year:
        return later - earlier
    return (later - earlier + period / 4) % period - period / 4
