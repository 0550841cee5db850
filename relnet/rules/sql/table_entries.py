"""Running statements on entries that stand in the table `story`, or on a window of those."""

import threading
from collections.abc import Collection, Sequence
from typing import Any

from relnet.errors import RuleError
from relnet.logs.sql import literal
from relnet.logs.window import Window
from relnet.rules.sql.database import Database
from relnet.rules.sql.hoisting import Hoister
from relnet.rules.sql.loading import Located
from relnet.rules.sql.parts_table import MAX_REMEMBERED, OWN_COLUMNS, PartsTable
from relnet.rules.sql.statements import RECENT, Statement, unmatched


class TableEntries:
    characters: int
    columns: frozenset[str]
    _database: Database
    _lock: threading.RLock
    _length: int
    _remembered: dict[object, Any]
    _hoister: Hoister | None = None
    # What its rows are, with a {} for each of these constants, and what tells them from others.
    _rows, _bounds, identity = "FROM story", tuple[str, ...](), tuple[object, ...]()

    @property
    def is_new(self) -> bool:
        """It has not yet been asked, so a statement should pass over what it can."""
        return False

    @property
    def _last(self) -> int:
        """The position of its latest entry."""
        raise NotImplementedError

    def __len__(self) -> int:
        return self._length

    @property
    def texts(self) -> list[str]:
        """Those of its latest entries."""
        rows = self._rows.format(*self._bounds)
        sql = f"SELECT text FROM ({rows}) WHERE position > {self._last - RECENT} ORDER BY position"
        with self._lock:
            return [text for (text,) in self._database.execute(sql).fetchall()]

    def unmatched(self, pattern: str, wanted: Sequence[str]) -> tuple[int, Located | None]:
        """Count the entries that match each of `wanted` and not `pattern`, and give the last."""
        own = unmatched(pattern, len(wanted))
        number, line, text = self.run(own, list(map(literal, wanted)), is_question=False)
        return number, Located(line, text) if number else None

    def run(
        self, statement: Statement, arguments: Sequence[str], *, is_question: bool = True
    ) -> tuple[Any, ...]:
        with self._lock:
            if (key := (statement, *arguments, *self.identity)) not in self._remembered:
                if len(self._remembered) >= MAX_REMEMBERED:
                    self._remembered.clear()
                self._remembered[key] = self._run(statement, arguments)
            row: tuple[Any, ...] = self._remembered[key]
            return row

    def locate(self, positions: Collection[int]) -> dict[int, Located]:
        return {at: Located(*rest) for at, *rest in self._at(positions, "line, text")}

    def _at(self, positions: Collection[int], columns: str) -> list[Any]:
        listed = ", ".join(str(int(at)) for at in positions or [0])
        sql = (
            f"SELECT position, {columns} FROM story WHERE position IN ({listed}) ORDER BY position"
        )
        with self._lock:
            return self._database.execute(sql).fetchall()

    def _run(self, statement: Statement, arguments: Sequence[str]) -> tuple[Any, ...]:
        hoister, first = self._hoister, len(arguments) + 1
        own = hoister.rewritten(statement, self.characters) if hoister else statement.sql
        rows = self._rows.format(*(f"${first + 1 + at}" for at in range(len(self._bounds))))
        sql = f"""WITH entries AS NOT MATERIALIZED ({rows}),
            recent AS NOT MATERIALIZED (FROM ({rows}) WHERE position > ${first})
            FROM ({own}) WHERE ${first} IS NOT NULL"""
        given = [*arguments, f"{self._last - RECENT}::BIGINT", *self._bounds]
        try:
            row: tuple[Any, ...] = self._database.run(sql, given, self.characters)[0]
        except RuleError as error:
            if not hoister or own == statement.sql or not str(error).startswith("Binder Error"):
                raise
            hoister.give_up(statement)  # As where it groups by a part of an expression.
            return self._run(statement, arguments)
        return row


class WindowEntries(TableEntries):
    """The entries of a log's parts within a window. It holds until their table next changes."""

    def __init__(self, table: PartsTable, window: Window) -> None:
        self.characters, self.columns = table.characters, frozenset(table.columns)
        self._database, self._lock, self._hoister = table.database, table.lock, table.hoister
        self._remembered = table.remembered
        tests = {"utc >= {}": window.since, "utc < {}": window.until}
        inside = " AND ".join(test for test, bound in tests.items() if bound) or "true"
        self._rows = f"SELECT * EXCLUDE ({', '.join(OWN_COLUMNS)}) FROM story WHERE {inside}"
        self._bounds = tuple(literal(bound) for bound in window if bound)
        # A window that slides with the clock keeps its answers until an entry enters or leaves.
        ((self._length, self._latest, *ends),) = table.remember(f"""
            SELECT count(*), coalesce(max(position), 0), min(utc), max(utc)
            FROM story WHERE {inside.format(*self._bounds)}
        """)
        self.identity = self._length, *ends

    @property
    def _last(self) -> int:
        return int(self._latest)

    def unmatched(self, pattern: str, wanted: Sequence[str]) -> tuple[int, Located | None]:
        """Most often a window has no odd entry at all, which then holds for every question."""
        if wanted and len(self) <= RECENT and not super().unmatched(pattern, [])[0]:
            return 0, None
        return super().unmatched(pattern, wanted)

    def places(self, positions: Collection[int]) -> list[tuple[int, int, int, str]]:
        """Return the position, the part's number, the line and the text of each, oldest first."""
        return self._at(positions, "number, line, text")
