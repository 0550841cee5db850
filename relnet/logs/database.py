"""DuckDB, set up so that a query can reach nothing but its tables."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import TypeVar

import duckdb

from relnet.errors import InputError, RelnetError
from relnet.runtime.resource_limits import allowed_cores, allowed_memory

Result = TypeVar("Result")

COLUMNS = {
    "position": "BIGINT",
    "part": "VARCHAR",
    "line": "BIGINT",
    "time": "TIMESTAMP",
    "stamp": "VARCHAR",
    "text": "VARCHAR",
    "fields": "JSON",
    "pattern": "VARCHAR",
    "repeats": "INTEGER",
}
_COLUMN_READ = re.compile(r'\{"index":(\d+),"child_indexes"')  # In a plan, which is nearly JSON.
_HINTS = {
    "Could not convert string": "try_cast gives null where a text is no number",
    "invalid timestamp field format": "for a time of day, compare time::TIME",
}
_SCHEMA = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())


@contextmanager
def connect(memory_mib: int) -> Iterator[duckdb.DuckDBPyConnection]:
    """What does not fit in memory goes to a private folder, which is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="relnet-") as scratch:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "threads": allowed_cores(),
            "memory_limit": f"{min(memory_mib, allowed_memory() // 2**21)}MiB",
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
        try:
            with closing(duckdb.connect(config=settings)) as db:
                db.execute("""
                    SET enable_external_access = false;
                    SET GLOBAL TimeZone = 'UTC';
                    SET enable_progress_bar = true;
                    SET enable_progress_bar_print = false;
                """)
                yield db
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            cause = str(error).partition("\n")[0]
            raise RelnetError(f"{cause}; raise --memory-mib, or make room in TMPDIR") from None
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # DuckDB's stand-in for what a signal raised.
                raise KeyboardInterrupt from None
            raise


def set_list(db: duckdb.DuckDBPyConnection, name: str, kind: str, values: Iterable[object]) -> None:
    """Make a list that SQL reads with getvariable. One text is bound far faster than its items."""
    lines = "\n".join(map(str, values))
    db.execute(f"SET VARIABLE {name} = string_split(?, chr(10))::{kind}[]", [lines])


def columns_read(db: duckdb.DuckDBPyConnection, sql: str) -> set[str]:
    """Check a query before any log is read, and return the columns of `entries` that it needs."""
    db.execute(f"CREATE TABLE entries ({_SCHEMA})")
    # Or DuckDB would see that the table is empty, and plan to read nothing.
    db.execute("SET disabled_optimizers = 'statistics_propagation'")
    statements = run_for_user(db, lambda: db.extract_statements(sql))
    if [one.type for one in statements] != [duckdb.StatementType.SELECT]:
        raise InputError(f"give one SELECT, and no other statement; {_describe_table()}")
    run_for_user(db, lambda: db.sql(sql))  # It binds the names, and runs nothing.
    ((plan,),) = db.execute("SELECT json_serialize_plan(?, optimize := true)", [sql]).fetchall()
    db.execute("RESET disabled_optimizers; DROP TABLE entries")
    if not plan.startswith('{"error":false'):
        return set(COLUMNS)
    read = set(map(int, _COLUMN_READ.findall(plan)))
    return {name for at, name in enumerate(COLUMNS) if at in read}


def run_for_user(db: duckdb.DuckDBPyConnection, step: Callable[[], Result]) -> Result:
    """Run a step of a user's query, and turn its faults into an `InputError`.

    It runs on another thread, since DuckDB would not stop for SIGTERM on this one.
    """
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(step)
        try:
            return running.result()
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            hints = (hint for sign, hint in _HINTS.items() if sign in str(error))
            raise InputError("\n".join([str(error).strip(), *hints, _describe_table()])) from None
        finally:
            while wait([running], timeout=0.05).not_done:
                db.interrupt()


def _describe_table() -> str:
    return f"the table is entries({_SCHEMA})"
