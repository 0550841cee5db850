"""Putting batches of entries into the table `raw`, on every core and in order."""

import threading
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from duckdb import DuckDBPyConnection

from relnet.logs.batches import Batch, spread_lines
from relnet.logs.config import DateOrder
from relnet.logs.folds import repeats_sql
from relnet.logs.layout import Layout
from relnet.logs.spelling import Spelling
from relnet.logs.sql import filled
from relnet.logs.stamps import whole_stamp
from relnet.runtime.resource_limits import allowed_cores

if TYPE_CHECKING:
    from relnet.logs.shapes import Shapes

Lists = dict[str, str]  # By a column's name: its values, a line each.

_RAW = {
    "part": "INTEGER",
    "stamp": "VARCHAR",
    "written": "TIMESTAMP",
    "line": "BIGINT",
    "text": "VARCHAR",
    "cells": "VARCHAR",
    "stream": "VARCHAR",
    "repeats": "INTEGER",
    "shape": "INTEGER",
    "message": "VARCHAR",
}
# What each column of `entries` is made from.
_SOURCES = {
    "fields": ("text", "cells", "stream"),
    "pattern": ("shape",),
    "time": ("stamp", "written"),
}
# Entries whose stamps are read whatever is wanted: of the parts' first batches, and of a later one.
_SAMPLED_FIRST, _SAMPLED_LATER = 64, 2
_MAX_THREADS = 16  # One thread splits the text, and cannot keep more busy.


class _Sampled(NamedTuple):
    part: int
    layout: Layout
    text: str = ""
    stamp: str = ""  # If it was given.


class Loaded(NamedTuple):
    sizes: list[int]  # The rows of each part.
    stamps: list[tuple[int, str]]  # Some from all over, in the order of the rows, with their parts.
    spelling: Spelling | None  # The column `written` has the times of the stamps that are spelt so.


class Loader:
    """It stores only what the wanted columns need, since time and memory go into each."""

    def __init__(
        self, db: DuckDBPyConnection, wanted: Collection[str], shapes: "Shapes | None"
    ) -> None:
        self._db, self._shapes, self._keeps_stamps = db, shapes, "stamp" in wanted
        self._spelling: Spelling | None = None
        needed = {source for name in wanted for source in _SOURCES.get(name, (name,))}
        self._columns = [name for name in _RAW if name in {"part", *needed}]
        db.execute(f"CREATE TABLE raw ({', '.join(f'{x} {_RAW[x]}' for x in self._columns)})")

    def load(self, batches: Iterable[tuple[int, Batch]], parts: int) -> Loaded:
        """Each batch comes with the number of its part."""
        threads, sizes, sampled = min(allowed_cores(), _MAX_THREADS), [0] * parts, list[_Sampled]()
        waiting, previous = deque[Future[None]](), None
        with _own_threads(self._db), ThreadPoolExecutor(threads) as pool:
            for part, batch in batches:
                count = _SAMPLED_LATER if sizes[part] else max(_SAMPLED_FIRST // parts, 8)
                sampled += _sample(part, batch, count)
                if previous is None and "written" in self._columns:
                    self._spelling = _usual_spelling(self._stamps(sampled))
                sizes[part] += len(batch)
                done = threading.Event()
                waiting.append(pool.submit(self._insert, part, batch, previous, done))
                previous = done
                if len(waiting) > threads + 1:
                    waiting.popleft().result()
            for one in waiting:
                one.result()
        return Loaded(sizes, self._stamps(sampled), self._spelling)

    def _stamps(self, sampled: Iterable[_Sampled]) -> list[tuple[int, str]]:
        found = []
        for layout, alike in groupby(sampled, lambda one: one.layout):
            parts, _, texts, stamps = zip(*alike, strict=True)
            lists = {"text": "\n".join(texts), "stamp": "\n".join(stamps)}
            read = self._db.execute(f"SELECT stamp FROM {_with_stamps(layout, lists)}", lists)
            found += [(at, one) for at, (one,) in zip(parts, read.fetchall(), strict=True) if one]
        return found

    def _insert(
        self, part: int, batch: Batch, previous: threading.Event | None, done: threading.Event
    ) -> None:
        """Rows take their places as they are committed, so only that waits for the batch before."""
        try:
            with closing(self._db.cursor()) as db:
                lists = {"text": batch.text} | {k: "\n".join(own) for k, own in batch.given.items()}
                if self._shapes:
                    lists |= _shape_lists(db, self._shapes, batch.layout, lists)
                if not isinstance(batch.lines, range) and "line" in self._columns:
                    lists["line"] = "\n".join(map(str, batch.lines))
                db.begin()
                db.execute(f"INSERT INTO raw {self._select(part, batch, lists)}", lists)
                if previous:
                    previous.wait()
                db.commit()
        finally:
            done.set()

    def _select(self, part: int, batch: Batch, lists: Lists) -> str:
        values = {name: f"nullif({name}, '')" for name in lists} | {
            "part": str(part),
            "stamp": "stamp" if self._keeps_stamps else "CASE WHEN written IS NULL THEN stamp END",
            "written": "written",
            "line": "line::BIGINT"
            if "line" in lists
            else f"row_number() OVER () + {batch.lines[0] - 1}",
            "text": "replace(shown, chr(0), chr(10))" if "shown" in lists else "text",
            "repeats": repeats_sql("text"),
        }
        written = self._spelling.sql if self._spelling else "NULL"
        rows = f"(SELECT *, {written} AS written FROM {_with_stamps(batch.layout, lists)})"
        return f"SELECT {', '.join(values.get(name, 'NULL') for name in self._columns)} FROM {rows}"


@contextmanager
def _own_threads(db: DuckDBPyConnection) -> Iterator[None]:
    """Within the block, each statement runs on the thread that gives it, in order."""
    db.execute("SET threads = 1")
    yield
    db.execute(f"SET threads = {allowed_cores()}")


def _usual_spelling(sampled: Iterable[tuple[int, str]]) -> Spelling | None:
    """A date whose order is in doubt cannot be read until all of the log has been seen."""
    stamps = [one for _, text in sampled if (one := whole_stamp(text))]
    counts = Counter(one.spelling(DateOrder.YMD) for one in stamps if not one.is_ambiguous)
    return counts.most_common(1)[0][0] if counts else None


def _sample(part: int, batch: Batch, count: int) -> list[_Sampled]:
    if any(stamps := batch.given.get("stamp", [])):
        some = [*stamps[:: len(stamps) // count + 1], stamps[-1]]
        return [_Sampled(part, Layout(), stamp=one) for one in some]
    return [_Sampled(part, batch.layout, one) for one in spread_lines(batch.text, count)]


def _with_stamps(layout: Layout, lists: Lists) -> str:
    rows, ways = _rows(lists), layout.stamps_sql("text")
    if "stamp" not in lists:
        rows = f"(SELECT *, {ways.pop(0) if ways else 'NULL'} AS stamp FROM {rows})"
    found = filled(rows, "stamp", ways)
    return f"(SELECT * REPLACE (nullif(stamp, '') AS stamp) FROM {found})"


def _shape_lists(db: DuckDBPyConnection, shapes: "Shapes", layout: Layout, lists: Lists) -> Lists:
    texts, messages = {"text": lists.get("shown", lists["text"])}, lists.get("message")
    if messages is None and (ways := layout.messages_sql("text")):
        rows = filled(f"(SELECT *, '' AS message FROM {_rows(texts)})", "message", ways)
        first_line = "split_part(coalesce(message, ''), chr(10), 1)"
        joined = f"SELECT string_agg({first_line}, chr(10)) FROM {rows}"
        ((messages,),) = db.execute(joined, texts).fetchall()
    found = {"shape": shapes.numbers(texts["text"], messages, layout.depth)}
    return found if messages is None else found | {"message": messages}


def _rows(lists: Lists) -> str:
    """Return a subquery with a row for each line of these parameters.

    Splitting a parameter itself would take three times as long, since DuckDB would plan with it.
    """
    parameters = ", ".join(f"${name} AS {name}" for name in lists)
    split = ", ".join(f"unnest(string_split({name}, chr(10))) AS {name}" for name in lists)
    text = "replace(text, chr(0), chr(10))" if "\0" in lists["text"] else "text"
    return f"(SELECT * REPLACE ({text} AS text) FROM (SELECT {split} FROM (SELECT {parameters})))"
