"""The entries of a log's parts in one table, which follows them as they grow, come and go."""

import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol

from relnet.errors import quiet_logs
from relnet.logs.config import LogConfig
from relnet.logs.database import COLUMNS
from relnet.logs.merging import merge_keys
from relnet.logs.progress import Progress
from relnet.logs.sql import literal, look_up
from relnet.logs.table import Table, Text
from relnet.logs.window import Window
from relnet.logs.zones import on_clocks
from relnet.rules.sql.database import Database
from relnet.rules.sql.hoisting import Hoister
from relnet.rules.sql.loading import ALWAYS, unload

# `rise` orders the entries of one part, and `key` those of several logs.
OWN_COLUMNS = {"number": "INTEGER", "rise": "INTEGER", "key": "TIMESTAMP", "utc": "TIMESTAMP"}
MAX_REMEMBERED = 256  # Results of statements.

# When a part grows, so many of its first lines, and of those before its last entry, are read again
# with the new ones. They show its layout and its header, and its last entry may go on.
_HEAD, _TAIL = 100, 100
_STRAY = timedelta(minutes=10)  # A time so far ahead of those after it must not hold them back.
_BATCH_CHARACTERS = 2**24
_LEAST_DELETED = 20_000  # Rows, from which the table may be copied to free their memory.


class PartText(Protocol):
    name: str
    number: int  # It stays through a renaming.
    lines: int
    characters: int

    def text(self, first: int = 1, end: int | None = None) -> str: ...


class Run(NamedTuple):
    number: int
    first: int
    end: int | None  # None is the end of the part.


@dataclass
class _Loaded:
    name: str
    lines: int = 0
    last_line: int = 0  # That of its last entry.
    rise: int = 0  # Likewise.
    time: datetime | None = None  # Likewise.
    key: datetime = datetime.min
    can_grow: bool = False  # It does not run newest first.


class PartsTable:
    """Its table is `story`. Positions rise, but may not start at 1."""

    def __init__(self, config: LogConfig, columns: Collection[str], *, is_merged: bool) -> None:
        self.columns, self.is_merged, self._config = ALWAYS | set(columns), is_merged, config
        self.database, self.lock = Database(config.memory_mib), threading.RLock()
        kinds = {name: kind for name, kind in COLUMNS.items() if name in self.columns}
        listed = ", ".join(f"{name} {kind}" for name, kind in (kinds | OWN_COLUMNS).items())
        # By default, DuckDB would keep as much freed memory as the text takes.
        self.database.execute(f"""
            SET allocator_flush_threshold = '1MB';
            SET allocator_bulk_deallocation_flush_threshold = '1MB';
            CREATE TABLE story ({listed})
        """)
        self.hoister, self.remembered = Hoister(self.database), dict[object, Any]()
        self.characters = self._last = self._deleted = 0
        self.has_zoneless, self.date_order = False, config.date_order
        self._parts = dict[int, _Loaded]()

    def update(self, parts: Sequence[PartText]) -> timedelta:
        """Return by how much the earliest new entry is older than the latest that it had."""
        with self.lock:
            latest = max((one.key for one in self._parts.values()), default=datetime.min)
            self.characters = sum(one.characters for one in parts)
            for number in self._parts.keys() - {one.number for one in parts}:
                self._drop(number)
            first_new, order = self._last + 1, self.date_order
            for one in parts:
                self._follow(one)
            for batch in _batches([x for x in parts if x.number not in self._parts and x.lines]):
                self._insert(batch, [one.text() for one in batch])
            if order not in (None, self.date_order):
                for number in list(self._parts):
                    self._drop(number)
                self.update(parts)
                return timedelta.max
            earliest = self._reorder(parts, first_new) if self._last >= first_new else None
            self._compact()
            return max(latest - earliest, timedelta()) if earliest else timedelta()

    def fetch(self, sql: str) -> list[Any]:
        with self.lock:
            return self.database.execute(sql).fetchall()

    def remember(self, sql: str) -> list[Any]:
        """As `fetch`, but it runs once until the table changes."""
        with self.lock:
            if sql not in self.remembered:
                if len(self.remembered) >= MAX_REMEMBERED:
                    self.remembered.clear()
                self.remembered[sql] = self.fetch(sql)
            found: list[Any] = self.remembered[sql]
            return found

    def runs(self, window: Window, after: dict[int, int] | None = None) -> list[Run]:
        """Return the lines of its entries, oldest first, with each part's header before its first.

        `after` gives, for some parts, the lines that are not wanted.
        """
        done = after or {}
        numbers = [x for x, own in self._parts.items() if own.lines > done.get(x, 0)]
        lines = f"[{', '.join(str(done.get(x, 0)) for x in numbers)}]::BIGINT[]"
        inside = window.condition.replace("time", "utc")
        rows = self.fetch(f"""
            SELECT number, min(line), if(bool_or(ending IS NULL), NULL, max(ending)), min(first)
            FROM (
                SELECT *, rise - row_number() OVER (ORDER BY position) AS island FROM (
                    SELECT number, line, rise, position, utc,
                        lead(line) OVER (PARTITION BY number ORDER BY line, rise) AS ending,
                        min(line) OVER (PARTITION BY number) AS first
                    FROM story WHERE line > ({lines})[list_position({numbers}::INT[], number)]
                        AND number IN (SELECT number FROM story WHERE {inside})
                ) WHERE {inside}
            ) GROUP BY number, island ORDER BY min(position)
        """)
        found, seen = list[Run](), set[int]()
        for number, first, end, first_entry in rows:
            found += [Run(number, done.get(number, 0) + 1, first_entry)] * (number not in seen)
            found.append(Run(number, first, end))
            seen.add(number)
        return found

    def _follow(self, part: PartText) -> None:
        """Add the new lines of one that it has, or drop that so that it is read whole."""
        if (own := self._parts.get(part.number)) is None:
            return
        if own.name != part.name and "part" in self.columns:
            self._change(
                f"UPDATE story SET part = {literal(part.name)} WHERE number = {part.number}"
            )
        own.name = part.name
        if own.lines != part.lines:
            start = max(_HEAD + 1, own.last_line - _TAIL)
            again = own.can_grow and part.text(1, _HEAD + 1) + part.text(start)
            if not (again and self._insert([part], [again], start - _HEAD - 1)):
                self._drop(part.number)

    def _drop(self, number: int) -> None:
        del self._parts[number]
        self._change(f"DELETE FROM story WHERE number = {number}")

    def _change(self, sql: str) -> None:
        self._deleted += self.fetch(sql)[0][0]
        self.remembered.clear()

    def _insert(self, parts: Sequence[PartText], texts: Sequence[str], shift: int = 0) -> bool:
        """A part that it has comes alone. Say whether its last entry was read as before."""
        before, db = self._parts.get(parts[0].number), self.database
        named = [Text(text, str(at)) for at, text in enumerate(texts)]
        try:
            table = self._load(named)
            new = f"(FROM whole WHERE line + {shift} >= {before.last_line if before else 0})"
            found = self.fetch(f"""
                SELECT part::INT, min(position), max(position), min(line), max(line),
                    arg_min(line, position) <= arg_max(line, position),
                    arg_min_null(time, position), arg_max_null(time, position)
                FROM {new} GROUP BY ALL ORDER BY 1
            """)
            if before:
                # Its time may depend on earlier lines, as in an hour that the clocks repeat.
                same = before.last_line - shift, True, before.time
                if [(one[3], *one[5:7]) for one in found] != [same]:
                    return False
                if found[0][7] and before.key - found[0][7] > _STRAY:
                    return False
                own = f"number = {parts[0].number} AND line >= {before.last_line}"
                self._change(f"DELETE FROM story WHERE {own}")
            loaded = [replace(before) if before else _Loaded(one.name) for one in parts]
            positions, rises = [0] * len(parts), [0] * len(parts)
            for at, first, last, _, last_line, is_forwards, _, time in found:
                positions[at], self._last = self._last + 1 - first, self._last + 1 + last - first
                rises[at] = (before.rise if before else 1) - first
                loaded[at].rise, loaded[at].last_line = last + rises[at], last_line + shift
                loaded[at].can_grow, loaded[at].time = is_forwards, time
            values = {
                "position": f"position + {look_up(positions, 'part::INT')}",
                "part": look_up((one.name for one in parts), "part::INT"),
                "line": f"line + {shift}",
                "time": on_clocks("time", table.zone),  # As a rule reads a time with no zone.
                "number": look_up((one.number for one in parts), "part::INT"),
                "rise": f"position + {look_up(rises, 'part::INT')}",
                "key": f"greatest(key, {literal(loaded[0].key)})" if self.is_merged else "NULL",
                "utc": "time",
            }
            names = [*(name for name in COLUMNS if name in self.columns), *OWN_COLUMNS]
            listed = ", ".join(f"{values.get(x, x)} AS new_{x}" for x in names)
            keys = f"JOIN ({merge_keys(new)}) USING (position)" * self.is_merged
            renamed = ", ".join(f"new_{name} AS {name}" for name in names)
            rows = f"SELECT {renamed} FROM (SELECT {listed} FROM {new} {keys})"
            self.hoister.insert(rows, sum(map(len, texts)))
        finally:
            unload(db)
        self.remembered.clear()
        self.has_zoneless |= table.has_zoneless
        for part, own_loaded, text in zip(parts, loaded, texts, strict=True):
            own_loaded.lines, self._parts[part.number] = text.count("\n") + shift, own_loaded
        return True

    def _load(self, texts: Sequence[Text]) -> Table:
        """A guess at the order of a date's parts holds until some dates settle it."""
        wanted, db = {*self.columns, "part", "time"}, self.database
        with quiet_logs():
            table = Table(db.connection, texts, self._config, wanted, Progress(False))
            guess = self.date_order
            if table.is_order_guessed and guess not in (None, table.date_order):
                unload(db)
                config = replace(self._config, date_order=guess)
                return Table(db.connection, texts, config, wanted, Progress(False))
        if table.has_numbered_dates:
            self.date_order = table.date_order
            if not table.is_order_guessed:
                self._config = replace(self._config, date_order=table.date_order)
        return table

    def _reorder(self, parts: Sequence[PartText], first_new: int) -> datetime | None:
        """New rows were numbered last. Move any that belong earlier, and return their least key."""
        new = self.fetch(
            f"SELECT number, min(key), max(key) FROM story WHERE position >= {first_new} "
            "GROUP BY number ORDER BY min(position)"
        )
        ranks = {one.number: at for at, one in enumerate(parts) if one.lines}
        earliest: datetime | None = None
        if self.is_merged:
            earliest = min(first for _, first, _ in new)
            later = f"key >= {literal(earliest)}"
            for number, _, last in new:
                self._parts[number].key = last
        else:
            own = [ranks[number] for number, *_ in new]
            numbers = [number for number, rank in ranks.items() if rank > min(own)]
            if own == sorted(own) and len(numbers) < len(own):
                return None
            later = f"number IN {numbers}"
        self._change(f"""
            UPDATE story SET position = moved.position FROM (
                WITH start AS (
                    SELECT least(min(position), {first_new}) AS first FROM story WHERE {later}
                ), ranks AS (
                    SELECT unnest({[*ranks]}) AS number, unnest({[*ranks.values()]}) AS rank
                )
                SELECT story.rowid AS row,
                    first - 1 + row_number() OVER (ORDER BY key, rank, rise) AS position
                FROM story JOIN ranks USING (number), start WHERE position >= first
            ) AS moved WHERE story.rowid = moved.row AND story.position != moved.position
        """)
        return earliest

    def _compact(self) -> None:
        """DuckDB keeps what was deleted or updated in memory."""
        if (
            self._deleted > _LEAST_DELETED
            and self._deleted > self.fetch("SELECT count(*) FROM story")[0][0] / 4
        ):
            self.database.execute(
                "CREATE TABLE kept AS FROM story; DROP TABLE story; "
                "ALTER TABLE kept RENAME TO story"
            )
            self._deleted = 0


def _batches(parts: Sequence[PartText]) -> Iterator[list[PartText]]:
    batch, size = list[PartText](), 0
    for one in parts:
        if batch and size + one.characters > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(one)
        size += one.characters
    yield from [batch] * bool(batch)
