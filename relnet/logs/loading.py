"""Putting batches of entries into the table `raw`, on every core and in order."""

import threading
from collections import deque
from collections.abc import Collection, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from duckdb import DuckDBPyConnection

from relnet.logs.batches import Batch, spread_lines
from relnet.logs.folds import repeats_sql
from relnet.logs.layout import Layout
from relnet.logs.sql import first_of
from relnet.runtime.resource_limits import allowed_cores

if TYPE_CHECKING:
    from relnet.logs.shapes import Shapes

Lists = dict[str, str]  # By a column's name: its values, a line each.

_RAW = {
    "part": "INTEGER",
    "stamp": "VARCHAR",
    "line": "BIGINT",
    "text": "VARCHAR",
    "cells": "VARCHAR",
    "stream": "VARCHAR",
    "repeats": "INTEGER",
    "shape": "INTEGER",
    "message": "VARCHAR",
}
# What each column of `entries` is made from.
_SOURCES = {"fields": ("text", "cells", "stream"), "pattern": ("shape",), "time": ("stamp",)}
_SAMPLED = 32  # Entries of a batch, whose stamps are read even if no column needs them.
_MAX_THREADS = 16  # One thread splits the text, and cannot keep more busy.


class _Sampled(NamedTuple):
    part: int
    layout: Layout
    text: str = ""
    stamp: str = ""  # If it was given.


class Loader:
    """It stores only what the wanted columns need, since time and memory go into each."""

    def __init__(
        self, db: DuckDBPyConnection, wanted: Collection[str], shapes: "Shapes | None"
    ) -> None:
        self._db, self._shapes, self._sampled = db, shapes, list[_Sampled]()
        needed = {source for name in wanted for source in _SOURCES.get(name, (name,))}
        self._columns = [name for name in _RAW if name in {"part", *needed}]
        db.execute(f"CREATE TABLE raw ({', '.join(f'{x} {_RAW[x]}' for x in self._columns)})")

    def load(self, batches: Iterable[tuple[int, Batch]]) -> None:
        """Each batch comes with the number of its part."""
        threads = min(allowed_cores(), _MAX_THREADS)
        waiting, previous = deque[Future[None]](), None
        with ThreadPoolExecutor(threads) as pool:
            for part, batch in batches:
                self._sampled += _sample(part, batch)
                done = threading.Event()
                waiting.append(pool.submit(self._insert, part, batch, previous, done))
                previous = done
                if len(waiting) > threads + 1:
                    waiting.popleft().result()
            for one in waiting:
                one.result()

    def sampled_stamps(self) -> list[tuple[int, str]]:
        """Return some from all over the log, in the order of its text, each with its part."""
        found = []
        for layout, alike in groupby(self._sampled, lambda one: one.layout):
            parts, _, texts, stamps = zip(*alike, strict=True)
            lists = {"text": "\n".join(texts), "stamp": "\n".join(stamps)}
            read = self._db.execute(f"SELECT {_stamp(layout, lists)} FROM {_rows(lists)}", lists)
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
                values = self._values(part, batch, lists)
                db.begin()
                db.execute(f"INSERT INTO raw SELECT {values} FROM {_rows(lists)}", lists)
                if previous:
                    previous.wait()
                db.commit()
        finally:
            done.set()

    def _values(self, part: int, batch: Batch, lists: Lists) -> str:
        values = {name: f"nullif({name}, '')" for name in lists} | {
            "part": str(part),
            "stamp": _stamp(batch.layout, lists),
            "line": "line::BIGINT" if "line" in lists else f"n + {batch.lines[0] - 1}",
            "text": "replace(shown, chr(0), chr(10))" if "shown" in lists else "text",
            "repeats": repeats_sql("text"),
        }
        return ", ".join(values.get(name, "NULL") for name in self._columns)


def _sample(part: int, batch: Batch) -> list[_Sampled]:
    if any(stamps := batch.given.get("stamp", [])):
        some = [*stamps[:: len(stamps) // _SAMPLED + 1], stamps[-1]]
        return [_Sampled(part, Layout(), stamp=one) for one in some]
    return [_Sampled(part, batch.layout, one) for one in spread_lines(batch.text, _SAMPLED)]


def _stamp(layout: Layout, lists: Lists) -> str:
    return first_of([*["nullif(stamp, '')"] * ("stamp" in lists), layout.stamp_sql("text")])


def _shape_lists(db: DuckDBPyConnection, shapes: "Shapes", layout: Layout, lists: Lists) -> Lists:
    texts, messages = {"text": lists.get("shown", lists["text"])}, lists.get("message")
    if messages is None and (message := layout.message_sql("text")):
        first_line = f"split_part(coalesce({message}, ''), chr(10), 1)"
        joined = f"SELECT string_agg({first_line}, chr(10) ORDER BY n) FROM {_rows(texts)}"
        ((messages,),) = db.execute(joined, texts).fetchall()
    found = {"shape": shapes.numbers(texts["text"], messages, layout.depth)}
    return found if messages is None else found | {"message": messages}


def _rows(lists: Lists) -> str:
    """Return a subquery with a numbered row for each line of these parameters.

    Splitting a parameter itself would take three times as long, since DuckDB would plan with it.
    """
    parameters = ", ".join(f"${name} AS {name}" for name in lists)
    split = ", ".join(f"unnest(string_split({name}, chr(10))) AS {name}" for name in lists)
    text = "replace(text, chr(0), chr(10))" if "\0" in lists["text"] else "text"
    return f"""(
        SELECT * REPLACE ({text} AS text), row_number() OVER () AS n
        FROM (SELECT {split} FROM (SELECT {parameters}))
    )"""
