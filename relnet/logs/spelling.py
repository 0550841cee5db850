"""One way of writing a time, and the SQL that reads it."""

from typing import NamedTuple

from relnet.logs.sql import literal

_SINCE_1875 = 3 * 10**15  # Microseconds. Added to an epoch time, they make it positive.
_EPOCH = (
    r"CASE WHEN regexp_full_match(stamp, '\d{10}(\.\d+|(\d{3})*)|1\.\d+e\+09') THEN make_timestamp("
    "try_cast(rpad(replace(split_part(stamp, 'e', 1), '.', ''), 16, '0') AS BIGINT)) END"
)


class Spelling(NamedTuple):
    """How DuckDB reads all the stamps that are written like one."""

    format: str  # For strptime. It is empty for an epoch time.
    filler: str = ""  # What is put in front of the stamp, for the year or the day that it lacks.
    zone: str = ""  # As written.
    rewrite: tuple[tuple[str, str], ...] = ()  # Regular expressions, each with its replacement.

    @property
    def sql(self) -> str:
        """It gives the time as written in the column `stamp`, or null for another spelling."""
        if not self.format:
            return _EPOCH
        text = "stamp"
        for pattern, replacement in self.rewrite:
            text = f"regexp_replace({text}, {literal(pattern)}, {literal(replacement)})"
        text = f"{literal(self.filler)} || {text}" if self.filler else text
        read = f"try_strptime({text}, {literal(self.format)})"
        if "%n" in self.format:  # A cast would round, perhaps into the next second.
            read = f"make_timestamp((epoch_ns({read}) + {_SINCE_1875}000) // 1000 - {_SINCE_1875})"
        if self.zone:  # A log may have many offsets, and a failure costs ten times a success.
            return f"CASE WHEN contains(stamp, {literal(self.zone)}) THEN {read} END"
        return read
