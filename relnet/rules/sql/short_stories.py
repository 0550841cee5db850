"""A short story as the table `entries`, which a statement is given as one parameter."""

import functools
import re
from collections.abc import Collection, Sequence
from datetime import timedelta
from itertools import pairwise
from typing import Any

import msgspec

from relnet.logs.batches import WITHIN_ENTRY
from relnet.logs.config import DateOrder
from relnet.logs.database import COLUMNS
from relnet.logs.entries import EntryReader
from relnet.logs.folds import may_have_folds
from relnet.logs.order import step
from relnet.logs.sql import literal
from relnet.logs.stamps import find_stamp
from relnet.logs.table import FIELDS, Text
from relnet.rules.sql.database import scratch
from relnet.rules.sql.loading import ALWAYS, Located, loaded
from relnet.rules.sql.sharing import shared
from relnet.rules.sql.statements import Statement

Row = dict[str, Any]

_NEEDS_TABLE = frozenset({"time", "stamp", "pattern"})
_STEPS = 4  # From one stamp to another, that show which way a text runs.
_compiled = functools.lru_cache(2**8)(re.compile)  # Python's own cache is soon full of values.


class ShortEntries:
    """Loading a table would take ten times as long as the answer, so that is done only for what
    needs it: times, patterns, folds, and a text that may run newest first."""

    def __init__(self, text: str, entry_start: str | None) -> None:
        self._text, self._entry_start, self.characters = text, entry_start, len(text)
        self._batches = list(EntryReader(entry_start).read(Text(text).blocks(), "the story"))
        self._loaded, self._unmatched = frozenset[str](), dict[str, list[Located]]()
        self.rows: list[Row] = []
        for batch in self._batches:
            texts = batch.given.get("shown") or batch.text.split("\n")
            more = {name: batch.given[name] for name in ("cells", "stream") if name in batch.given}
            for at, (line, own) in enumerate(zip(batch.lines, texts, strict=True)):
                row = {"position": len(self.rows) + 1, "line": line, "repeats": 1, "part": ""}
                row |= {name: values[at] or None for name, values in more.items()}
                self.rows.append(row | {"text": own.replace(WITHIN_ENTRY, "\n")})

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def texts(self) -> list[str]:
        return [row["text"] for row in self.rows]

    def unmatched(self, pattern: str, wanted: Sequence[str]) -> tuple[int, Located | None]:
        """Count the entries that match each of `wanted` and not `pattern`, and give the last."""
        if pattern not in self._unmatched:
            is_known = _compiled(pattern).match
            odd = (Located(x["line"], x["text"]) for x in self.rows if not is_known(x["text"]))
            self._unmatched[pattern] = sorted(odd)
        own = [x for x in self._unmatched[pattern] if all(re.search(y, x.text) for y in wanted)]
        return len(own), own[-1] if own else None

    def with_columns(self, columns: Collection[str]) -> list[Row]:
        """Return the rows. Unless `position` is among the columns, it may just follow the text."""
        needs = set(_NEEDS_TABLE.intersection(columns))
        if not self.has_stamps:
            needs &= {"pattern"}
        if "repeats" in columns and may_have_folds(self._text):
            needs.add("repeats")
        if "position" in columns and self.has_stamps and not (self._loaded or self._direction):
            needs.add("position")
        if not needs <= self._loaded:
            self._load(self._loaded | needs | {"position", "repeats"})
        elif "position" in columns and self.has_stamps and not self._loaded and self._direction < 0:
            self.rows = [row | {"position": at} for at, row in enumerate(self.rows[::-1], 1)]
            self._direction = 1
        return self.rows

    def run(
        self, statement: Statement, arguments: Sequence[str], sought: Sequence[str] = ()
    ) -> tuple[Any, ...]:
        """It is given only the entries that hold each of the `sought` texts, in any case."""
        rows = self.with_columns(statement.columns)
        for text in sought:
            rows = [row for row in rows if text.casefold() in row["text"].casefold()]
        sql = f"WITH entries AS ({_given(statement)}) FROM ({shared(statement).sql})"
        row: tuple[Any, ...] = scratch().run(sql, [*arguments, _as_json(rows, statement)])[0]
        return row

    @property
    def has_stamps(self) -> bool:
        return any(any(b.given.get("stamp", ())) or b.layout.has_stamps for b in self._batches)

    @functools.cached_property
    def _direction(self) -> int:
        """Return 1 or -1 if a few of its stamps show which way it runs, and otherwise 0."""
        given = [one for batch in self._batches for one in batch.given.get("stamp", ()) if one]
        texts = given or [row["text"] for row in self.rows]
        places = {n * (len(texts) - 1) // _STEPS for n in range(_STEPS + 1)}
        stamps = [find_stamp(texts[at], within=200) for at in sorted(places)]
        orders = list(DateOrder)[: None if any(one and one.is_ambiguous for one in stamps) else 1]
        readings = ([one.moment(order) if one else None for one in stamps] for order in orders)
        steps = [
            step(*pair) for own in readings if all(own) for pair in pairwise(filter(None, own))
        ]
        if len(texts) < 2 or (steps and min(steps) >= timedelta()):
            return 1
        return -1 if steps and max(steps) < timedelta() else 0

    def _load(self, wanted: frozenset[str]) -> None:
        database, columns = scratch("loading"), sorted(wanted | ALWAYS | {"fields"} & self._given)
        with loaded(database, self._text, self._entry_start, columns):
            listed = ", ".join(f"{name}::VARCHAR" if name == "time" else name for name in columns)
            found = database.execute(f"SELECT {listed} FROM whole ORDER BY place").fetchall()
        names = ["cells" if name == "fields" else name for name in columns]
        self.rows = [dict(zip(names, row, strict=True), part="") for row in found]
        self._loaded = wanted

    @property
    def _given(self) -> set[str]:
        has_own = any(b.given.keys() & {"cells", "stream"} for b in self._batches)
        return {"fields"} if has_own else set()


def run_many(
    stories: Sequence[ShortEntries], statement: Statement, arguments: Sequence[str]
) -> list[tuple[Any, ...]]:
    """As `run` on each, but several times as fast. An answer's rows may lose their order."""
    rows = [
        row | {"story": at}
        for at, story in enumerate(stories)
        for row in story.with_columns(statement.columns)
    ]
    count = f"${len(arguments) + 2}::INT"
    sql = f"""WITH given AS MATERIALIZED ({_given(statement, "story")})
        SELECT answers.* FROM (SELECT unnest(range({count})) AS number) AS stories, LATERAL (
            WITH entries AS (SELECT * EXCLUDE story FROM given WHERE story = stories.number)
            FROM ({shared(statement).sql})
        ) AS answers ORDER BY stories.number"""
    given = [*arguments, _as_json(rows, statement, "story"), str(len(stories))]
    return scratch().run(sql, given, sum(story.characters for story in stories))


def _stored(statement: Statement, *more: str) -> dict[str, str]:
    """Return the types of what the parameter holds."""
    kinds = {name: COLUMNS[name] for name in COLUMNS if name in {"position", *statement.columns}}
    if kinds.pop("fields", None):
        kinds |= dict.fromkeys(("text", "cells", "stream"), "VARCHAR")
    return kinds | dict.fromkeys(more, "INTEGER")


@functools.lru_cache(2**8)
def _given(statement: Statement, *more: str) -> str:
    types = literal(msgspec.json.encode([_stored(statement, *more)]).decode())
    parameter = f"${len(statement.parameters) + 1}::VARCHAR"
    names = [name for name in COLUMNS if name in {"position", *statement.columns}]
    listed = (f"({FIELDS})::JSON AS fields" if name == "fields" else name for name in names)
    rows = f"SELECT unnest(from_json({parameter}, {types}), max_depth := 2)"
    rows = f"SELECT {', '.join([*listed, *more])} FROM ({rows})"
    for columns in shared(statement).layers:
        rows = f"SELECT *, {', '.join(columns)} FROM ({rows})"
    return rows


def _as_json(rows: Sequence[Row], statement: Statement, *more: str) -> str:
    names = list(_stored(statement, *more))
    return literal(msgspec.json.encode([{n: row.get(n) for n in names} for row in rows]).decode())
