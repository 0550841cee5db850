"""A log's patterns: each kind of entry, with its count, its times, an example and its values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection

from relnet.logs.config import LogConfig
from relnet.logs.database import connect, set_list
from relnet.logs.progress import Progress
from relnet.logs.slots import Entry, Values, find_values
from relnet.logs.sql import literal
from relnet.logs.table import FIELDS, KIND, Log, Table

BUCKETS = 20
SAMPLED = 10_000  # Entries whose values are read, shared among the patterns.
NEEDED = ("time", "stamp", "text", "fields", "pattern", "repeats", "message")

_LONGEST_TEXT = 4_000  # Characters of an example.


@dataclass(frozen=True, kw_only=True)
class Pattern:
    pattern: str  # As the table's column has it.
    count: int  # Of entries.
    events: int  # The sum of their `repeats`.
    first: datetime | None  # In UTC.
    last: datetime | None
    is_new: bool  # With `since`: no entry before that time is of this kind.
    timeline: list[int]  # Its entries in equal steps, from the first time of all to the last.
    example: str  # One of its first entries.
    values: list[Values]


def patterns(
    log: Log,
    *,
    since: str | datetime | timedelta | None = None,
    until: str | datetime | timedelta | None = None,
    timezone: str = LogConfig.timezone,
    date_order: str | None = None,
    entry_start: str | None = None,
    memory_mib: int = LogConfig.memory_mib,
    progress: bool | None = None,
) -> list[Pattern]:
    """Return the kinds of entry in a log, commonest first. It is a file or a folder, on disk or S3.

    The options are those of `relnet patterns`. A `progress` bar is shown by default in a terminal.
    """
    config = LogConfig.from_options(locals())
    with connect(config.memory_mib) as db, Progress(progress) as shown:
        table = Table(db, log, config, NEEDED, shown)
        shown.stage("counting")
        return patterns_of(db, table)


def patterns_of(db: DuckDBPyConnection, table: Table) -> list[Pattern]:
    """The table needs the `NEEDED` columns."""
    since_time, inside = table.window.since, table.window.condition
    # Each time is worked out once, and the table of these few columns is small.
    db.execute(f"""
        CREATE TABLE kinds AS
        SELECT kind, place, time, repeats, {inside} AS is_inside FROM whole
    """)
    is_old = f"bool_or(time < {literal(since_time)})" if since_time else "true"
    rows = db.execute(f"""
        SELECT kind, count(*) FILTER (is_inside) AS entries, sum(repeats) FILTER (is_inside),
            min(time) FILTER (is_inside), max(time) FILTER (is_inside), {is_old},
            min(place) FILTER (is_inside) AS first_place
        FROM kinds GROUP BY kind HAVING entries > 0 ORDER BY entries DESC, first_place
    """).fetchall()
    times = [time for row in rows for time in row[3:5] if time]
    timelines = _timelines(db, min(times), max(times)) if times else {}
    samples = _samples(db, {row[0]: (row[1], row[6]) for row in rows})
    return [
        Pattern(
            pattern=table.patterns[kind],
            count=count,
            events=events,
            first=first,
            last=last,
            is_new=not was_seen,
            timeline=timelines.get(kind, []),
            example=samples[kind][0].text,
            values=find_values(table.patterns[kind], samples[kind]),
        )
        for kind, count, events, first, last, was_seen, _ in rows
    ]


def _timelines(db: DuckDBPyConnection, first: datetime, last: datetime) -> dict[int, list[int]]:
    step = (last - first) // timedelta(microseconds=1) // BUCKETS + 1
    timelines = defaultdict[int, list[int]](lambda: [0] * BUCKETS)
    for kind, bucket, count in db.execute(f"""
        SELECT kind, (epoch_us(time) - epoch_us({literal(first)})) // {step}, count(*)
        FROM kinds WHERE is_inside AND time IS NOT NULL GROUP BY ALL
    """).fetchall():
        timelines[kind][bucket] = count
    return dict(timelines)


def _samples(db: DuckDBPyConnection, kinds: dict[int, tuple[int, int]]) -> dict[int, list[Entry]]:
    """Given each kind's count and first place, return that entry and others from all over."""
    each = _share([count for count, _ in kinds.values()])
    every = [kinds.get(kind, (1, 0)) for kind in range(max(kinds, default=0) + 1)]
    set_list(db, "one_in", "BIGINT", [-(-count // each) for count, _ in every])
    set_list(db, "first", "BIGINT", [first for _, first in every])
    db.execute("""
        CREATE TABLE sampled AS SELECT place FROM kinds WHERE is_inside AND (
            place = getvariable('first')[kind + 1]
            OR hash(place) % getvariable('one_in')[kind + 1]::UBIGINT = 0
        )
    """)
    samples = defaultdict[int, list[Entry]](list)
    for kind, *entry in db.execute(f"""
        SELECT {KIND}, left(text, {_LONGEST_TEXT}), stamp, left(message, {_LONGEST_TEXT}),
            CASE WHEN message IS NOT NULL AND strlen(text) < 100_000 THEN {FIELDS} END
        FROM (FROM placed SEMI JOIN sampled ON position = place) ORDER BY position
    """).fetchall():
        samples[kind].append(Entry(*entry))
    return samples


def _share(counts: Sequence[int]) -> int:
    """Return the most entries to take of one kind. What rare kinds leave goes to the others."""
    left = SAMPLED
    for done, count in enumerate(sorted(counts)):
        if count > (share := left // (len(counts) - done)):
            return max(share, 1)
        left -= count
    return max(counts, default=1)
