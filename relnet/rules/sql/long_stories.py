"""A long story as the table `entries`, in a database of its own. It can grow."""

import threading
from collections.abc import Collection, Sequence
from typing import Any

from relnet.errors import RuleError
from relnet.logs.database import COLUMNS
from relnet.logs.sql import literal
from relnet.logs.table import Text
from relnet.rules.sql.database import Database
from relnet.rules.sql.hoisting import Hoister
from relnet.rules.sql.loading import ALWAYS, Located, load, loaded, unload
from relnet.rules.sql.statements import RECENT, Statement, unmatched

# When it grows, so many of its first and last characters are read again with the new ones. They
# show its layout and its header, and its last entry may go on.
_HEAD, _TAIL = 2**14, 2**15
_MAX_REMEMBERED = 64


class LongEntries:
    """Its first question reads the table as it was loaded, and later ones a faster copy."""

    def __init__(self, text: str, entry_start: str | None, columns: Collection[str]) -> None:
        self._entry_start, self.columns = entry_start, ALWAYS | set(columns)
        self._database, self._lock = Database(), threading.RLock()
        self._listed = ", ".join(name for name in COLUMNS if name in self.columns)
        self._hoister: Hoister | None = None
        self._remembered: dict[tuple[object, ...], tuple[Any, ...]] = {}
        table = load(self._database, read := Text(text), entry_start, self.columns)
        self._order, self._is_reordered = table.date_order, table.is_reordered
        self._head, self._tail = text[: text.rfind("\n", 0, _HEAD) + 1], _tail_of(text)
        self._lines, self._length, self.characters = read.line_feeds + 1, table.length, len(text)
        self._database.execute(f"CREATE VIEW story AS SELECT {self._listed} FROM whole")

    @property
    def is_new(self) -> bool:
        return not (self._remembered or self._hoister)

    def __len__(self) -> int:
        return self._length

    @property
    def texts(self) -> list[str]:
        """Those of its latest entries."""
        sql = f"SELECT text FROM story WHERE position > {self._length - RECENT} ORDER BY position"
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
            if (key := (statement, *arguments)) not in self._remembered:
                if is_question and not self.is_new:
                    self._stored()
                if len(self._remembered) >= _MAX_REMEMBERED:
                    self._remembered.clear()
                self._remembered[key] = self._run(statement, arguments)
            return self._remembered[key]

    def _run(self, statement: Statement, arguments: Sequence[str]) -> tuple[Any, ...]:
        own, first = self.hoisted(statement) if self._hoister else statement.sql, len(arguments) + 1
        sql = f"""WITH entries AS NOT MATERIALIZED (FROM story),
            recent AS NOT MATERIALIZED (FROM story WHERE position > ${first})
            FROM ({own}) WHERE ${first} IS NOT NULL"""
        given = [*arguments, f"{self._length - RECENT}::BIGINT"]
        try:
            row: tuple[Any, ...] = self._database.run(sql, given, self.characters)[0]
        except RuleError as error:
            if own == statement.sql or not str(error).startswith("Binder Error"):
                raise
            self._stored().give_up(statement)  # As where it groups by a part of an expression.
            return self._run(statement, arguments)
        return row

    def hoisted(self, statement: Statement) -> str:
        """Store what it works out from each entry alone, and return SQL that reads that."""
        with self._lock:
            return self._stored().rewritten(statement, self.characters)

    def locate(self, positions: Collection[int]) -> dict[int, Located]:
        listed = ", ".join(str(int(at)) for at in [0, *positions])
        sql = f"SELECT position, line, text FROM story WHERE position IN ({listed})"
        with self._lock:
            return {at: Located(*rest) for at, *rest in self._database.execute(sql).fetchall()}

    def extend(self, text: str) -> bool:
        """Add lines, or say that the whole story must be read again."""
        with self._lock:
            if self._is_reordered or not self._append(text):
                return False
            ((self._length,),) = self._database.execute("SELECT count(*) FROM story").fetchall()
            self._tail, self._lines = _tail_of(f"{self._tail}\n{text}"), self._lines + _lines(text)
            self.characters += len(text) + 1
            self._remembered.clear()
            return True

    def _append(self, text: str) -> bool:
        """The entries of the last one's line are replaced, if they are read alike with the rest."""
        hoister, database = self._stored(), self._database
        first_line = self._lines - _lines(self._tail) + 1
        shift = first_line - _lines(self._head)
        time = "time" if "time" in self.columns else "NULL"
        last = database.execute(f"""
            SELECT position, line, {time} FROM story
            WHERE line = (SELECT line FROM story WHERE position = {self._length}) ORDER BY position
        """).fetchone()
        if last is None or last[1] < first_line:
            return False
        again = f"{self._head}{self._tail}\n{text}"
        with loaded(database, again, self._entry_start, self.columns, self._order) as table:
            new = f"(SELECT {self._listed} FROM whole WHERE line + {shift} >= {last[1]})"
            first = database.execute(f"SELECT line + {shift}, {time} FROM {new} ORDER BY position")
            if table.is_reordered or first.fetchone() != last[1:]:
                return False
            database.execute(f"DELETE FROM story WHERE position >= {last[0]}")
            position = f"{last[0] - 1} + row_number() OVER (ORDER BY position)"
            numbered = f"{position} AS position, line + {shift} AS line"
            hoister.insert(f"SELECT * REPLACE ({numbered}) FROM {new}", len(again))
        return True

    def _stored(self) -> Hoister:
        if self._hoister is None:
            self._database.execute(
                "CREATE TABLE kept AS FROM story; DROP VIEW story; ALTER TABLE kept RENAME TO story"
            )
            unload(self._database)
            self._hoister = Hoister(self._database)
        return self._hoister


def _tail_of(text: str) -> str:
    return text[text.find("\n", max(0, len(text) - _TAIL)) + 1 :]


def _lines(text: str) -> int:
    return text.count("\n") + 1
