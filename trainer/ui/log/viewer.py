"""The entries of a log that pass the page's filters: counted, charted, grouped and listed."""

import functools
import math
import threading
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from relnet.answering.whole_log import WholeLog
from relnet.errors import InputError
from relnet.logs.querying import decoded
from relnet.rules.sql.statements import clause
from trainer.ui.log import patterns
from trainer.ui.log.clicks import (
    Clicks,
    all_of,
    entry_conditions,
    find_terms,
    pattern_conditions,
    select_of,
)
from trainer.ui.log.columns import column_of, has_unit
from trainer.ui.log.values import Line, first_line
from trainer.ui.requests import Json, Listing

PAGE = 100  # Entries at a time.
LONGEST = 4_000  # Characters of an entry that are shown.

_MAX_PATTERNS, _MAX_VALUES, _MAX_BARS, _SAMPLED = 200, 8, 150, 300
_DAY = 86_400_000
# The widths that the chart's bars may have, in milliseconds.
_STEPS = (
    *(1, 10, 100),
    *(unit * n for unit in (1_000, 60_000) for n in (1, 2, 5, 10, 15, 30)),
    *(3_600_000 * n for n in (1, 2, 3, 6, 12)),
)
_OWN_CLOCK = "as_written(time, stamp)"
_LISTED = {"all": "true", "taken": "is_taken", "others": "NOT is_taken"}


class LogViewer:
    """Threads may share it. It reads the log when it is made."""

    def __init__(self, log: WholeLog) -> None:
        log.materialise()
        self._log, self._lock = log, threading.Lock()
        self._condition_for = functools.cache(functools.partial(patterns.condition_for, log))
        self._matched = ""  # The query whose rows are in the table `matched`.
        is_zoned = log.has_any(f"{_OWN_CLOCK} <> time")
        self._clock = clock = _OWN_CLOCK if is_zoned else "time"  # The second is far quicker.
        ((self._size, self._first, self._last, self._parts),) = log.rows(f"""
            SELECT count(*), epoch_ms(min({clock})), epoch_ms(max({clock})), count(DISTINCT part)
            FROM entries
        """)

    def where(self, clicks: Clicks) -> str:
        on_patterns = pattern_conditions(clicks, self._condition_for)
        return all_of([*on_patterns, *entry_conditions(clicks, self._clock)])

    def select(self, clicks: Clicks) -> str:
        return select_of(clicks, self._clock)

    def view(self, asked: Listing, taken: str = "false") -> Json:
        """Entries that meet the condition `taken` are marked."""
        with self._lock:
            self._match(asked.clicks, taken)
            ((matches, events, marked),) = self._log.rows("""
                SELECT count(*), coalesce(sum(repeats), 0), count(*) FILTER (is_taken)
                FROM matched WHERE is_kept
            """)
            listed = {"all": matches, "taken": marked, "others": matches - marked}[asked.only]
            return {
                "size": self._size,
                "matches": matches,
                "events": events,
                "taken": marked,
                "listed": listed,
                "terms": [term for term, is_wanted in find_terms(asked.clicks) if is_wanted],
                "chart": self._chart(asked.clicks),
                **self._patterns(),
                **self._page(asked, listed),
            }

    def value(self, clicks: Clicks, position: int, number: int) -> Json:
        """Return the column of one of an entry's values, and what the chosen entries have in it."""
        lines = [line for _, line in self._entries([position])]
        if not (lines and number < len(lines[0].values)):
            raise InputError("relnet ui now has another log than this page shows; reload it")
        sample = self._log.rows(f"""
            SELECT left(text, {LONGEST}) FROM entries
            WHERE hash(position) % {self._size // _SAMPLED + 1} = 0
        """)
        column = column_of(lines[0], lines[0].values[number], [text for (text,) in sample])
        if column.numeric == "number" and self._log.has_any(has_unit(column)):
            column = replace(column, numeric="quantity")
        ((own,),) = self._log.rows(f"SELECT {column.sql} FROM entries WHERE position = {position}")
        with self._lock:
            self._match(clicks, "false")
            rows = self._log.rows(f"""
                SELECT value, sum(repeats), count(*) OVER (), sum(count(*)) OVER () FROM (
                    SELECT {column.sql} AS value, repeats FROM entries
                    SEMI JOIN (FROM matched WHERE is_kept) USING (position)
                ) WHERE value <> '' GROUP BY 1 ORDER BY value = ? DESC, 2 DESC, 1
                LIMIT {_MAX_VALUES}
            """, own)  # fmt: skip
        different, entries = rows[0][2:] if rows else (0, 0)
        commonest = sorted((row[:2] for row in rows), key=lambda row: -row[1])
        counts = {"commonest": commonest, "different": different, "entries": entries}
        return {"column": column, "value": own, **counts}

    def _match(self, clicks: Clicks, taken: str) -> None:
        """The table also has the entries of other patterns, so that those can still be chosen."""
        where = all_of(entry_conditions(clicks, self._clock))
        if slots := clause(where).slots:  # It also checks what the SQL can reach.
            raise InputError(f"write a value in place of ${slots[0]}; saving makes it a slot")
        is_kept = all_of(pattern_conditions(clicks, self._condition_for))
        query = f"""
            SELECT position, line, epoch_ms({self._clock}) AS time, pattern, repeats,
                ({is_kept}) IS TRUE AS is_kept, ({taken}\n) IS TRUE AS is_taken
            FROM entries WHERE ({where}\n)
        """
        if query != self._matched:
            self._log.rows(f"CREATE OR REPLACE TABLE matched AS {query}")
            self._matched = query

    def _chart(self, clicks: Clicks) -> Json | None:
        if self._first is None:
            return None
        first = self._first if clicks.since is None else clicks.since
        last = max(first, self._last if clicks.until is None else clicks.until - 1)
        least = (last - first + 1) / _MAX_BARS
        step = next((one for one in _STEPS if one >= least), math.ceil(least / _DAY) * _DAY)
        times = range(first // step * step, last + 1, step)
        counts, taken = [0] * len(times), [0] * len(times)
        for bar, *own in self._log.rows(f"""
            SELECT (time - ({times.start})) // {step}, count(*), count(*) FILTER (is_taken)
            FROM matched WHERE is_kept AND time IS NOT NULL GROUP BY 1
        """):
            counts[bar], taken[bar] = own
        return {"times": list(times), "step": step, "counts": counts, "taken": taken}

    def _patterns(self) -> Json:
        rows = self._log.rows(f"""
            SELECT pattern, count(*), count(*) OVER () FROM matched
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MAX_PATTERNS}
        """)
        return {"patterns": [row[:2] for row in rows], "pattern_count": rows[0][2] if rows else 0}

    def _page(self, asked: Listing, listed: int) -> Json:
        source = f"FROM matched WHERE is_kept AND {_LISTED[asked.only]}"
        start = min(asked.start, max(listed - 1, 0) // PAGE * PAGE)
        if asked.line:
            ((start,),) = self._log.rows(f"""
                SELECT count(*) {source} AND position < (
                    SELECT max(position) FROM (FROM matched ORDER BY abs(line - ?) LIMIT 1)
                )
            """, asked.line)  # fmt: skip
        is_taken = dict(
            self._log.rows(
                f"SELECT position, is_taken {source} ORDER BY position LIMIT {PAGE} OFFSET {start}"
            )
        )
        found = self._entries(list(is_taken))
        entries = [one | {"is_taken": is_taken[one["position"]]} for one, _ in found]
        return {"entries": entries, "start": start, "page": PAGE}

    def _entries(self, positions: list[int]) -> list[tuple[Json, Line]]:
        listed = ", ".join(map(str, [0, *positions]))
        rows = self._log.rows(f"""
            SELECT position, part, line, left(text, {LONGEST + 1}), stamp, pattern,
                CASE WHEN strlen(text) < 100_000 THEN fields END
            FROM entries WHERE position IN ({listed}) ORDER BY position
        """)
        return [self._entry(*row) for row in decoded(rows, [""] * 6 + ["JSON"])]

    def _entry(self, position: int, part: str, number: int, *content: Any) -> tuple[Json, Line]:
        """Every second of its `parts` is a value. JavaScript counts characters otherwise."""
        line, text = first_line(*content), content[0]
        text = text[:LONGEST] + "\N{HORIZONTAL ELLIPSIS}" * (len(text) > LONGEST)
        cuts = [0, *(edge for one in line.values for edge in one[:2]), len(text)]
        parts = [text[start:end] for start, end in pairwise(cuts)]
        file = part if self._parts > 1 else ""
        return {"position": position, "file": file, "line": number, "parts": parts}, line
