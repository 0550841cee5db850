"""A long story as the table `entries`, in a database of its own. It can grow."""

import threading
from collections.abc import Collection, Sequence
from typing import Any

from relnet.logs.database import COLUMNS
from relnet.logs.table import Text
from relnet.rules.sql.database import Database
from relnet.rules.sql.hoisting import Hoister
from relnet.rules.sql.loading import ALWAYS, load, loaded, unload
from relnet.rules.sql.statements import Statement
from relnet.rules.sql.table_entries import TableEntries

# When it grows, so many of its first and last characters are read again with the new ones. They
# show its layout and its header, and its last entry may go on.
_HEAD, _TAIL = 2**14, 2**15


class LongEntries(TableEntries):
    """Its first question reads the table as it was loaded, and later ones a faster copy."""

    def __init__(self, text: str, entry_start: str | None, columns: Collection[str]) -> None:
        self._entry_start, self.columns = entry_start, ALWAYS | set(columns)
        self._database, self._lock = Database(), threading.RLock()
        self._listed = ", ".join(name for name in COLUMNS if name in self.columns)
        self._remembered = {}
        table = load(self._database, read := Text(text), entry_start, self.columns)
        self._order, self._is_reordered = table.date_order, table.is_reordered
        self._head, self._tail = text[: text.rfind("\n", 0, _HEAD) + 1], _tail_of(text)
        self._lines, self._length, self.characters = read.line_feeds + 1, table.length, len(text)
        self._database.execute(f"CREATE VIEW story AS SELECT {self._listed} FROM whole")

    @property
    def is_new(self) -> bool:
        return not (self._remembered or self._hoister)

    @property
    def _last(self) -> int:
        return self._length

    def run(
        self, statement: Statement, arguments: Sequence[str], *, is_question: bool = True
    ) -> tuple[Any, ...]:
        with self._lock:
            if is_question and not self.is_new and (statement, *arguments) not in self._remembered:
                self._stored()
            return super().run(statement, arguments)

    def hoisted(self, statement: Statement) -> str:
        """Store what it works out from each entry alone, and return SQL that reads that."""
        with self._lock:
            return self._stored().rewritten(statement, self.characters)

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
