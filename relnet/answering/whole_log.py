"""A log that stays loaded, on which rules and queries from anywhere run under a rule's limits."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from relnet.data.examples import Answer
from relnet.errors import quiet_logs
from relnet.files.parts import LogFile
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.database import COLUMNS, run_for_user
from relnet.logs.progress import Progress
from relnet.logs.querying import QueryResult, decoded
from relnet.logs.ranges import files_within
from relnet.logs.summary import NEEDED, Pattern, patterns_of
from relnet.logs.table import Table, Text
from relnet.logs.zones import on_clocks
from relnet.rules.rule import Rule
from relnet.rules.running import Values, answer_of, arguments_of
from relnet.rules.sql.database import Database
from relnet.rules.sql.statements import plain_query, statement

SHOWN_ENTRIES = 5

_MAX_SHOWN = 2_000  # Characters of an entry.


class Entry(NamedTuple):
    text: str
    part: str
    line: int


class Outcome(NamedTuple):
    answer: Answer
    matches: int
    entries: list[Entry]  # The latest few that it took, oldest first.
    is_cut: bool
    has_unusual_value: bool  # One could not be given the type that the SQL needs.


class _Loaded(NamedTuple):
    database: Database
    table: Table
    characters: int
    warnings: list[str]


class WholeLog:
    """It is read on first use. Threads may share it."""

    def __init__(
        self, log: Sequence[LogFile] | Text, config: LogConfig, progress: bool | None = False
    ) -> None:
        self.config, self._progress = config, progress
        self._log = log
        self.files: Sequence[LogFile] = () if isinstance(log, Text) else log
        self._lock = threading.RLock()
        self._patterns: list[Pattern] | None = None
        self._read: _Loaded | None = None

    @property
    def warnings(self) -> list[str]:
        """What had to be assumed or left out, if it has been read."""
        return self._read.warnings if self._read else []

    @property
    def date_order(self) -> DateOrder:
        """That of its dates, and so of those in a question."""
        with self._using() as loaded:
            return loaded.table.date_order

    @property
    def patterns(self) -> list[Pattern]:
        with self._using() as (database, table, *_):
            if self._patterns is None:
                self._patterns = patterns_of(database.connection, table)
            return self._patterns

    @contextmanager
    def _using(self) -> Iterator[_Loaded]:
        with self._lock:
            self._read = self._read or self._load()
            yield self._read

    def _load(self) -> _Loaded:
        database = Database(self.config.memory_mib)
        with Progress(self._progress) as shown, quiet_logs() as warnings:
            log, window, wanted = self._log, None, {*COLUMNS, *NEEDED}
            if not isinstance(log, Text):
                log, window, *_ = files_within(log, self.config)
            table = Table(database.connection, log, self.config, wanted, shown, window)
        # A served rule reads a time with no zone as it is written, so this one must too.
        database.execute(f"""
            ALTER VIEW entries RENAME TO in_utc;
            CREATE VIEW entries AS
            SELECT * REPLACE ({on_clocks("time", table.zone)} AS time) FROM in_utc
        """)
        ((size,),) = database.execute("SELECT sum(strlen(text)) FROM whole").fetchall()
        return _Loaded(database, table, size or 0, warnings)

    def materialise(self) -> None:
        """Work out each entry's time, fields and pattern once, and not again for every query."""
        sql = """CREATE TABLE materialised AS FROM entries;
            CREATE OR REPLACE VIEW entries AS FROM materialised"""
        with self._using() as (database, *_):  # It takes seconds, and Ctrl-C must stop it.
            run_for_user(database.connection, lambda: database.execute(sql))

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        """Run a statement of our own, which may hold clauses that have been checked."""
        with self._using() as (database, _, size, _), database.limited(size):
            return database.execute(sql, parameters).fetchall()

    def has_any(self, condition: str) -> bool:
        return bool(self.rows(f"SELECT 1 FROM entries WHERE {condition} LIMIT 1"))

    def query(self, sql: str, most: int) -> QueryResult:
        """Its times are in UTC, as those of `relnet query` are."""
        checked = plain_query(sql, most)
        with self._using() as (database, _, size, _), database.limited(size):
            found = database.execute(f"WITH entries AS (FROM in_utc) {checked}")
            names, types = ([str(one[at]) for one in found.description] for at in (0, 1))
            return QueryResult(names, decoded(found.fetchall(), types))

    def run(self, rule: Rule, values: Values) -> Outcome:
        own = statement(rule, is_long=True)
        arguments, is_unusual = arguments_of(own, values)
        with self._using() as (database, _, size, _):
            ((rows, (matches, _, latest, _), _),) = database.run(own.sql, arguments, size)
        answer, is_cut = answer_of(rows or [], rule.select, is_written=True)
        shown = ", ".join(map(str, [0, *sorted(latest or ())[-SHOWN_ENTRIES:]]))
        entries = self.rows(f"""
            SELECT left(text, {_MAX_SHOWN}), part, line FROM whole
            WHERE position IN ({shown}) ORDER BY position
        """)
        return Outcome(answer, matches, list(map(Entry._make, entries)), is_cut, is_unusual)
