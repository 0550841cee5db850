"""The columns `position` and `time`, as SQL over the stamps of the loaded table `raw`.

A stamp alone may not give its time. The order of a date's parts, a missing year, and which pass
through a repeated hour is meant, all depend on the stamps around it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import accumulate

from duckdb import DuckDBPyConnection

from relnet.errors import quote, warn_of_log
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.gaps import GAPS, Range, end_of_parts, in_year, latest_year, shift
from relnet.logs.loading import Loaded
from relnet.logs.order import YEAR, choose_date_order, runs_newest_first
from relnet.logs.spelling import Spelling
from relnet.logs.sql import first_of, look_up
from relnet.logs.stamps import NO_DATE, NO_YEAR, whole_stamp, zone_of
from relnet.logs.zones import in_utc, parse_zone

_SKEW = timedelta(minutes=10)  # By which the writer's clock may be ahead of ours.
_MAX_ROUNDS, _LEARNT_A_ROUND = 8, 500  # Of looking for stamps that no spelling reads yet.


class Timeline:
    """From the sampled stamps alone, it makes the views `placed` and `in_order`.

    Both are `raw` with `position`, and the second has its rows in that order.
    """

    def __init__(self, db: DuckDBPyConnection, loaded: Loaded, config: LogConfig) -> None:
        self._db, self._sizes, self._given_order = db, loaded.sizes, config.date_order
        self._already_read = loaded.spelling
        self.zone = parse_zone(config.timezone)
        # A log with no zone is often in that of the machine that reads it, which may be ahead.
        clocks = [datetime.now(self.zone), *[datetime.now()] * (self.zone is UTC)]
        self._now = max(one.replace(tzinfo=None) for one in clocks) + _SKEW
        found = [(part, stamp) for part, text in loaded.stamps if (stamp := whole_stamp(text))]
        self._stamps = [stamp for _, stamp in found]
        self._choose_order()
        moments: list[list[datetime]] = [[] for _ in self._sizes]
        for part, stamp in found:
            moments[part] += filter(None, [stamp.moment(self.order)])
        self._latest = {gap.year: self._now for gap in GAPS}  # That a time with this gap can be.
        if len(moments) > 1:
            yearless = (one for own in moments for one in own if one.year == NO_YEAR)
            self._latest[NO_YEAR] = end_of_parts(yearless, self._now)
        signs = [-1 if runs_newest_first(own) else 1 for own in moments]
        parts = self._oldest_first([own[::sign] for own, sign in zip(moments, signs, strict=True)])
        is_in_order = parts == sorted(parts) and -1 not in signs  # As the rows were loaded.
        self.ordering = "" if is_in_order else "ORDER BY position"
        position = self._position(parts, signs)
        db.execute(f"""
            CREATE VIEW placed AS SELECT *, {position} AS position FROM raw;
            CREATE VIEW in_order AS FROM placed {self.ordering}
        """)

    @property
    def has_zoneless(self) -> bool:
        return any(one.format and not zone_of(one.zone) for one in self._spellings)

    @property
    def is_order_guessed(self) -> bool:
        return self._unclear is not None

    @property
    def has_numbered_dates(self) -> bool:
        """Its dates are spelt so that `order` matters."""
        return any(one.is_ambiguous for one in self._stamps)

    def time(self) -> str:
        """Return the expression over `placed`. It needs every entry's stamp, and reads them all."""
        ranges = self._read_every_stamp()
        if unclear := self._unclear:
            moment = unclear.moment(self.order)
            assert moment
            day = f"{moment.day} {moment:%B %Y}".removesuffix(f" {NO_YEAR}")
            warn_of_log(
                f"the order of the date's parts in {quote(unclear.text)} cannot be told. It was "
                f"taken as {self.order}, so that is {day}; --date-order gives another"
            )
        if NO_DATE.year in ranges:
            warn_of_log("the log's times have no date, so its end is put in the last 24 hours")
        shifts = {
            str(gap.year): shift(
                self._db, gap, self._written(), ranges[gap.year], self._latest[gap.year]
            )
            for gap in GAPS
            if gap.year in ranges
        }
        clocks = defaultdict[tzinfo, list[str]](list)
        for spelling in self._spellings:
            clock = self._read(spelling)
            clock += f" + {added}" if (added := shifts.get(spelling.filler[:4])) else ""
            clocks[(zone_of(spelling.zone) or self.zone) if spelling.format else UTC].append(clock)
        times = (in_utc(self._db, first_of(own), zone) for zone, own in clocks.items())
        return f"{first_of(times)}::TIMESTAMP"

    def _choose_order(self) -> None:
        given = self._given_order
        chosen = (DateOrder(given), None) if given else choose_date_order(self._stamps, self._now)
        self.order, self._unclear = chosen
        counts = Counter(one.spelling(self.order) for one in self._stamps if one.moment(self.order))
        counts.update(filter(None, [self._already_read]))
        # strptime's %Y would also take a year of two digits.
        self._spellings = sorted(counts, key=lambda one: ("%y" not in one.format, -counts[one]))

    def _oldest_first(self, moments: Sequence[list[datetime]]) -> list[int]:
        """Order the parts by their first times. Those with no dates come first, by name."""

        def first(part: int) -> datetime:
            if not moments[part] or moments[part][0].year == NO_DATE.year:
                return datetime.min
            start, end = moments[part][0], moments[part][-1]
            if start.year != NO_YEAR:
                return start
            return in_year(end, latest_year(end, self._latest[NO_YEAR])) - (end - start) % YEAR

        filled = [at for at, size in enumerate(self._sizes) if size]
        return sorted(filled, key=first)

    def _position(self, parts: Sequence[int], signs: Sequence[int]) -> str:
        rows, bases, done = [0, *accumulate(self._sizes)], [1] * len(signs), 0
        for at in parts:
            bases[at] = done + (1 - rows[at] if signs[at] > 0 else rows[at + 1])
            done += self._sizes[at]
        return f"{look_up(bases, 'part')} + {look_up(signs, 'part')} * rowid"

    def _read(self, spelling: Spelling) -> str:
        return "written" if spelling == self._already_read else spelling.sql

    def _written(self) -> str:
        """Each stamp's time as written: without its zone, and with a gap where it has one."""
        return f"{first_of(map(self._read, self._spellings))}::TIMESTAMP"

    def _read_every_stamp(self) -> dict[int, dict[int, Range]]:
        """Learn the spellings that the sample lacked. Return ranges, by first year and by part."""
        for rounds_left in reversed(range(_MAX_ROUNDS)):
            rows = self._db.execute(f"""
                SELECT part, count(*) - count(t), min(t), max(t)
                FROM (SELECT part, {self._written()} AS t FROM raw
                      WHERE stamp IS NOT NULL OR written IS NOT NULL)
                GROUP BY part, t < '{NO_YEAR}-01-01', t < '{NO_YEAR + 1}-01-01'
            """).fetchall()
            if not (unread := sum(row[1] for row in rows)):
                break
            texts = self._db.execute(f"""
                SELECT DISTINCT stamp FROM raw WHERE stamp IS NOT NULL AND {self._written()} IS NULL
                ORDER BY hash(stamp) LIMIT {_LEARNT_A_ROUND}
            """).fetchall()
            known = set(self._spellings)
            if rounds_left:
                self._stamps += filter(None, (whole_stamp(text) for (text,) in texts))
                self._choose_order()
            if known == set(self._spellings):
                is_ordered = any(one.is_ambiguous for one in self._stamps)
                warn_of_log(
                    f"{unread:,} of the entries have no time, since their stamps are no real times"
                    f"{f' in the order {self.order}' * is_ordered}, such as {quote(texts[0][0])}"
                )
                break
        ranges = defaultdict[int, dict[int, Range]](dict)
        for part, _, first, last in rows:
            if first:
                ranges[first.year][part] = Range(first, last)
        return ranges
