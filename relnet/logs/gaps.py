"""The year, or the whole date, of stamps that leave it out.

Such a stamp is first read in `NO_YEAR` or on `NO_DATE`. Each part of the log is then moved as late
as it can be with no entry in the future. The year or the day turns wherever time steps far back.
"""

import calendar
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from relnet.logs.order import DAY, YEAR
from relnet.logs.sql import literal, look_up
from relnet.logs.stamps import NO_DATE, NO_YEAR

if TYPE_CHECKING:  # The server's supervisor checks windows, and needs no DuckDB.
    from duckdb import DuckDBPyConnection

_LEAP_DAY = date(NO_YEAR, 2, 29)
_BREAK = 45 * DAY  # With no entry for longer, a stretch of the calendar ends.


class Gap(NamedTuple):
    year: int  # That such stamps are first read with.
    period: timedelta
    add: str  # DuckDB's function for so many periods.
    max_turns: int  # A part that seems to have more is not in order.


GAPS = Gap(NO_YEAR, YEAR, "to_years", 10), Gap(NO_DATE.year, DAY, "to_days", 400)


class Range(NamedTuple):
    first: datetime
    last: datetime


class _End(NamedTuple):
    """A part's latest time, and how many turns come before it and before any 29 February."""

    time: datetime
    turns: int = 0
    leap_turns: int | None = None


def shift(
    db: "DuckDBPyConnection", gap: Gap, written: str, ranges: dict[int, Range], now: datetime
) -> str:
    """Return SQL for what to add to `written`, given the range of such times in each part."""
    rows = f"""(
        FROM (SELECT part, position, {written} AS t FROM in_order)
        WHERE t >= '{gap.year}-01-01' AND t < '{gap.year + 1}-01-01'
    )"""
    ends, turns = {part: _End(one.last) for part, one in ranges.items()}, "0"
    if any(_needs_a_closer_look(gap, one) for one in ranges.values()):
        steps = _steps(db, gap, rows, most := gap.max_turns * len(ranges))
        if sum(step for _, step in steps) > most or len(steps) > 10 * most:
            periods = _periods(gap, _End(datetime(gap.year, 1, 1)), now)
            is_future = f"{written} + {gap.add}({periods}) > {literal(now)}"
            return f"{gap.add}({periods} - ({is_future})::INTEGER)"  # Each entry by itself.
        totals = zip(steps, accumulate(step for _, step in steps), strict=True)
        cases = [f"WHEN position >= {at} THEN {total}" for (at, _), total in totals]
        turns = f"CASE {' '.join(reversed(cases))} ELSE 0 END" if cases else "0"
        found = db.execute(f"""
            SELECT part, arg_max(last, turns), max(turns), max(turns) FILTER (has_leap_day) FROM (
                SELECT part, {turns} AS turns, max(t) AS last,
                    bool_or(t::DATE = '{_LEAP_DAY}') AS has_leap_day
                FROM {rows} GROUP BY ALL
            ) GROUP BY part
        """)
        ends = {part: _End(*end) for part, *end in found.fetchall()}
    periods_by_part = (
        _periods(gap, ends[at], now) if at in ends else 0 for at in range(max(ends) + 1)
    )
    return f"{gap.add}({look_up(periods_by_part, 'part')} + {turns})"


def end_of_parts(moments: Iterable[datetime], now: datetime) -> datetime:
    """Return the time that no part may pass, given some times with no year from all of them.

    If they make one stretch of the calendar, all belong before its end. Otherwise a part from
    December could follow one from January.
    """
    times = sorted(moments)
    ends = [a for a, b in pairwise([*times, *(one + YEAR for one in times[:1])]) if b - a > _BREAK]
    if len(ends) != 1:
        return now
    return min(in_year(ends[0], latest_year(ends[0], now)) + DAY, now)


def in_year(moment: datetime, year: int) -> datetime:
    """29 February is 1 March in a year that lacks it."""
    return moment.replace(year=year, day=1) + (moment.day - 1) * DAY


def latest_year(moment: datetime, now: datetime) -> int:
    """Return the latest year in which a day and a time are not in the future."""
    return now.year - (moment > now.replace(year=moment.year))


def _needs_a_closer_look(gap: Gap, times: Range) -> bool:
    first, last = times
    return last - first > gap.period / 4 or first.date() <= _LEAP_DAY <= last.date()


def _steps(db: "DuckDBPyConnection", gap: Gap, rows: str, most: int) -> list[tuple[int, int]]:
    """Return the position of each turn, with 1.

    A step forward of nearly the whole period is to an entry that was written late, just after a
    turn. It has -1.
    """
    period = gap.period // timedelta(microseconds=1)
    return db.execute(f"""
        SELECT position, CASE WHEN t < before THEN 1 ELSE -1 END
        FROM (SELECT *, lag(t) OVER () AS before, lag(part) OVER () AS part_before FROM {rows})
        WHERE epoch_us(t) - epoch_us(before) NOT BETWEEN {-period // 4} AND {period // 50 * 49}
            AND part = part_before
        ORDER BY position LIMIT {10 * most + 1}
    """).fetchall()


def _periods(gap: Gap, end: _End, now: datetime) -> int:
    if gap.period == DAY:
        return (now - datetime.combine(NO_DATE, end.time.time())).days - end.turns
    year = latest_year(end.time, now)
    while end.leap_turns is not None and not calendar.isleap(year - end.turns + end.leap_turns):
        year -= 1
    return year - NO_YEAR - end.turns
