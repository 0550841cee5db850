"""DuckDB, set up so that a query can reach nothing but its tables."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import duckdb

from relnet.errors import InputError, RelnetError
from relnet.runtime.resource_limits import allowed_cores, allowed_memory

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
        except RuntimeError as error:  # DuckDB wraps what a signal's handler raised.
            if isinstance(error.__cause__, KeyboardInterrupt | SystemExit):
                raise error.__cause__ from None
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
    with explained():
        statements = db.extract_statements(sql)
        if [one.type for one in statements] != [duckdb.StatementType.SELECT]:
            raise InputError(f"give one SELECT, and no other statement; {_describe_table()}")
        db.sql(sql)  # It binds the names, and runs nothing.
    ((plan,),) = db.execute("SELECT json_serialize_plan(?, optimize := true)", [sql]).fetchall()
    db.execute("RESET disabled_optimizers; DROP TABLE entries")
    read, names = set[str](), list(COLUMNS)

    def note(node: dict[str, object]) -> dict[str, object]:
        if node.get("error") is True:
            read.update(names)
        elif node.get("type") == "LOGICAL_GET" and node.get("names") == names:
            indexes = node.get("column_indexes")
            assert isinstance(indexes, list)
            read.update(names[one["index"]] for one in indexes if one["index"] < len(names))
        return node

    json.loads(plan, object_hook=note)
    return read


@contextmanager
def explained() -> Iterator[None]:
    """Turn the faults of a user's query into an `InputError`."""
    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except duckdb.Error as error:
        raise InputError(f"{str(error).strip()}\n{_describe_table()}") from None


def _describe_table() -> str:
    return f"the table is entries({_SCHEMA})"
