"""The times that `--since` and `--until` name."""

import functools
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from relnet.errors import InputError, quote
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.gaps import in_year
from relnet.logs.order import DAY
from relnet.logs.sql import literal
from relnet.logs.stamps import NO_DATE, NO_YEAR, Stamp, whole_stamp
from relnet.logs.zones import offset_at

_SPAN_PART = re.compile(r"\d+(?:\.\d+)? ?[a-z]+")
_SKEW = timedelta(minutes=10)


class Window(NamedTuple):
    """In UTC. It holds `since`, and ends just before `until`."""

    since: datetime | None = None
    until: datetime | None = None

    @property
    def condition(self) -> str:
        since = f"time >= {literal(self.since)}" if self.since else "true"
        return f"{since} AND time < {literal(self.until)}" if self.until else since


def is_relative(*bounds: str | None) -> bool:
    """Say whether any of them counts back from now."""
    return any(isinstance(parse_bound("", one), timedelta) for one in bounds)


def is_ahead(time: datetime) -> bool:
    """Say whether it is further in the future than a clock's error would explain."""
    return time > datetime.now(UTC).replace(tzinfo=None) + _SKEW


@functools.lru_cache(2**8)
def parse_bound(flag: str, text: str | None) -> Stamp | timedelta | None:
    if text is None:
        return None
    import humanfriendly

    span = text.strip().lower().removesuffix(" ago")
    try:
        if not _SPAN_PART.sub("", span).strip() and (parts := _SPAN_PART.findall(span)):
            seconds = sum(map(humanfriendly.parse_timespan, parts))
            return min(timedelta(seconds=seconds), 200 * 365 * DAY)
    except (humanfriendly.InvalidTimespan, OverflowError):
        pass
    if stamp := whole_stamp(text.strip()):
        return stamp
    raise InputError(
        f"{flag} takes a time such as '2026-03-12 09:00' or a span such as 15m, got {quote(text)}"
    )


def find_window(
    config: LogConfig, zone: tzinfo, order: DateOrder, last_time: Callable[[], datetime | None]
) -> Window:
    """A time with no date or no year is the latest such before the log's end, or after `since`."""
    now = datetime.now(UTC).replace(tzinfo=None)

    def candidates(flag: str, text: str | None) -> list[datetime]:
        """Return the moments that it may name, in order."""
        if not isinstance(bound := parse_bound(flag, text), Stamp):
            return [] if bound is None else [now - bound]
        if (moment := bound.moment(order) or bound.moment(bound.usual_order)) is None:
            raise InputError(f"{flag} is no real time in the order {order}: {quote(text)}")
        clocks = [moment]
        if moment.year == NO_DATE.year:
            day = datetime.combine(last_time() or now, moment.time())
            clocks = [day + n * DAY for n in range(-2, 3)]
        elif moment.year == NO_YEAR:
            year = (last_time() or now).year
            clocks = [in_year(moment, year + n) for n in range(-1, 2)]
        return [one - offset_at(bound.zone or zone, one) for one in clocks]

    starts, ends = candidates("--since", config.since), candidates("--until", config.until)
    since, until = next(iter(starts), None), next(iter(ends), None)
    if len(starts) > 1:
        since = max(one for one in starts if one <= (last_time() or now))
    if len(ends) > 1:
        last = last_time() or now
        later = [one for one in ends if since and one > since]
        until = later[0] if later else min(ends, key=lambda one: abs(one - last))
    if since and until and until <= since:
        raise InputError(f"--until must come after --since, but they are {until} and {since} UTC")
    return Window(since, until)
