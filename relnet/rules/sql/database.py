"""A database in which rules run, with limits on their time and memory."""

import functools
import itertools
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import duckdb

from relnet.errors import RuleError
from relnet.logs.config import LogConfig
from relnet.logs.database import connect
from relnet.rules.sql.macros import definitions
from relnet.runtime.patience import PATIENCE, Impatient, impatient

SECONDS, SECONDS_A_MEGABYTE = 5.0, 0.5  # That a statement may take.
SHORT_MIB = 256  # The memory for a rule on a short story.

_MAX_PREPARED = 256
_thread = threading.local()


class Database:
    """One thread at a time may use it. It closes when it is collected."""

    def __init__(self, memory_mib: int = LogConfig.memory_mib) -> None:
        self._memory_mib, self._closing = memory_mib, ExitStack()
        self.connection = self._closing.enter_context(connect(memory_mib))
        self.connection.execute("SET enable_progress_bar = false")
        self._macros, self._prepared = set[str](), dict[str, str]()
        self._numbers = itertools.count()

    def __del__(self) -> None:
        self._closing.close()

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> duckdb.DuckDBPyConnection:
        """Run a statement of our own."""
        self.define(sql)
        return self.connection.execute(sql, parameters)

    def define(self, sql: str) -> None:
        for definition in definitions(sql, self._macros):
            self.connection.execute(definition)
            while (
                self._prepared
            ):  # After a change of the catalogue, each would be planned every time.
                self.connection.execute(f"DEALLOCATE {self._prepared.popitem()[1]}")

    def run(self, sql: str, arguments: Sequence[str], characters: int = 0) -> list[Any]:
        """Run a rule's statement on a story of this size. Each argument is a constant in SQL.

        A prepared statement that reads no table is planned only once, which saves most of its time.
        """
        if len(self._prepared) >= _MAX_PREPARED:
            self.execute(f"DEALLOCATE {self._prepared.pop(next(iter(self._prepared)))}")
        if (name := self._prepared.pop(sql, None)) is None:
            with impatient(None), self.limited():  # Or this thread might never get to keep it.
                self.execute(f"PREPARE {(name := f'rule_{next(self._numbers)}')} AS {sql}")
        self._prepared[sql], given = name, f"({', '.join(arguments)})" if arguments else ""
        with self.limited(characters):
            return self.connection.execute(f"EXECUTE {name}{given}").fetchall()

    @contextmanager
    def limited(self, characters: int = 0) -> Iterator[None]:
        """Stop what takes too long in the block, and turn DuckDB's errors into a `RuleError`."""
        seconds, patience = SECONDS + SECONDS_A_MEGABYTE * characters / 1e6, PATIENCE.get()
        try:
            with _watch(os.getpid()).until(self.connection, min(patience or seconds, seconds)):
                yield
        except duckdb.InterruptException:
            if patience:
                raise Impatient from None
            raise RuleError(f"it was stopped after {seconds:.0f} s, which is its limit") from None
        except duckdb.OutOfMemoryException:
            raise RuleError(f"it needs over {self._memory_mib} MiB, which is its limit") from None
        except duckdb.Error as error:
            raise RuleError(str(error).partition("\n\nLINE ")[0].strip()) from None


def scratch(use: str = "running") -> Database:
    """Return this thread's own for one use, for short stories. It keeps none of their rows."""
    own: dict[tuple[int, str], Database] = vars(_thread).setdefault("databases", {})
    if (key := (os.getpid(), use)) not in own:
        own[key] = Database(SHORT_MIB)
        own[key].execute("SET threads = 1; SET max_temp_directory_size = '0B'")
    return own[key]


class _Watch:
    """One thread interrupts whatever is overdue, since starting a timer takes as long as a rule."""

    _POLL_SECONDS = 0.02

    def __init__(self) -> None:
        self._deadlines: dict[duckdb.DuckDBPyConnection, float] = {}
        self._lock, self._has_work = threading.Lock(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def until(self, connection: duckdb.DuckDBPyConnection, seconds: float) -> Iterator[None]:
        with self._lock:
            self._deadlines[connection] = time.monotonic() + seconds
            self._has_work.set()
        try:
            yield
        finally:
            with self._lock:
                del self._deadlines[connection]

    def _watch(self) -> None:
        while self._has_work.wait():
            time.sleep(self._POLL_SECONDS)
            with self._lock:
                for connection, deadline in self._deadlines.items():
                    if deadline < time.monotonic():
                        connection.interrupt()
                if not self._deadlines:
                    self._has_work.clear()


@functools.cache
def _watch(process: int) -> _Watch:
    """A forked process has none of its parent's threads."""
    return _Watch()
