"""From the time on the clocks of some zone to UTC."""

import re
import zoneinfo
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, NamedTuple

from relnet.errors import InputError, quote
from relnet.logs.order import DAY
from relnet.logs.sql import literal
from relnet.logs.stamps import zone_of

if TYPE_CHECKING:  # The server's supervisor needs only `parse_zone`.
    from duckdb import DuckDBPyConnection


class _Transition(NamedTuple):
    at: datetime  # The first time on the clock that has only the new offset.
    before: timedelta  # These two are offsets.
    after: timedelta


def parse_zone(name: str) -> tzinfo:
    if (name := name.strip()).upper() in ("UTC", "Z"):
        return UTC
    if re.fullmatch(r"(?i)(?:UTC)?[+-](?:0?\d|1[0-4])(?::?[0-5]\d)?", name):
        return zone_of(name.upper()) or UTC
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"{quote(name)} is not a time zone; give one such as Europe/Berlin, UTC or +02:00"
        ) from None


def offset_at(zone: tzinfo, clock: datetime) -> timedelta:
    """In an hour that the clocks show twice, it is the offset of the first pass."""
    return zone.utcoffset(clock) or timedelta()


def in_utc(db: "DuckDBPyConnection", clock: str, zone: tzinfo) -> str:
    """Return SQL that takes the zone's offset from `clock`, an expression over `placed`."""
    if (fixed := zone.utcoffset(None)) is not None:
        return f"{clock} - {literal(fixed)}" if fixed else clock
    ((first, last),) = db.execute(
        f"SELECT min(t), max(t) FROM (SELECT {clock} t FROM placed)"
    ).fetchall()
    if first is None:
        return clock
    cases, final = [], offset_at(zone, last)
    for at, before, final in _transitions(zone, first, last):
        if final < before:
            again = _second_pass(db, clock, at - (before - final), at)
            cases.append(f"WHEN t < {literal(at)} AND ({again}) THEN {literal(final)}")
        cases.append(f"WHEN t < {literal(at)} THEN {literal(before)}")
    offset = f"CASE {' '.join(cases)} ELSE {literal(final)} END" if cases else literal(final)
    return f"list_transform([{clock}], lambda t: t - {offset})[1]"  # So it is worked out once.


def on_clocks(time: str, zone: tzinfo) -> str:
    """Return SQL for what the zone's clocks show at a time in UTC."""
    if (fixed := zone.utcoffset(None)) is not None:
        return f"{time} + {literal(fixed)}" if fixed else time
    return f"timezone({literal(str(zone))}, timezone('UTC', {time}))"


def _transitions(zone: tzinfo, first: datetime, last: datetime) -> Iterator[_Transition]:
    for days in range(-1, (last - first).days + 2):
        day = first.replace(microsecond=0) + days * DAY
        before, after = offset_at(zone, day), offset_at(zone, day + DAY)
        if before != after:
            yield _Transition(_first_with(after, zone, day), before, after)


def _first_with(offset: timedelta, zone: tzinfo, day: datetime) -> datetime:
    def has_changed(seconds: int) -> bool:
        return offset_at(zone, day + timedelta(seconds=seconds)) == offset

    return day + timedelta(seconds=bisect_left(range(86_401), True, key=has_changed))


def _second_pass(db: "DuckDBPyConnection", clock: str, start: datetime, end: datetime) -> str:
    """Return a condition for the entries of a repeated hour that follow the step back."""
    found = db.execute(f"""
        SELECT min(position) FILTER (t < before - INTERVAL 5 MINUTES), max(position) FROM (
            SELECT *, lag(t) OVER (PARTITION BY part ORDER BY position) AS before
            FROM (SELECT part, position, {clock} AS t FROM placed)
            WHERE t >= {literal(start)} AND t < {literal(end)}
        ) GROUP BY part
    """).fetchall()
    return " OR ".join(f"position BETWEEN {a} AND {b}" for a, b in found if a) or "false"
