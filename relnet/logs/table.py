"""The table `entries` of one log."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from relnet.errors import warn_of_log
from relnet.files.parts import LogFile, log_files
from relnet.files.text import PIECE_BYTES, LineDecoder, whole_lines
from relnet.logs.batches import Batch
from relnet.logs.config import LogConfig
from relnet.logs.database import COLUMNS, set_list
from relnet.logs.entries import EntryReader
from relnet.logs.fields import fields_sql
from relnet.logs.loading import Loader
from relnet.logs.merging import merge
from relnet.logs.progress import Progress
from relnet.logs.sql import look_up
from relnet.logs.timeline import Timeline
from relnet.logs.window import Window, find_window, is_ahead, is_relative, parse_bound
from relnet.logs.zones import parse_zone

if TYPE_CHECKING:
    from relnet.logs.shapes import Shapes

Log = str | os.PathLike[str]

_COMBINING = re.compile("[\u0300-\u036f\u1160-\u11ff\u3099\u309a]")
_MANY = re.compile(r"[^\w\s\x00-\x7f]{200}")  # Normalising a run of marks takes quadratic time.
_NOT_LOADED = "error('relnet did not load a column that this query needs')"
# These are over the view `placed`.
KIND = "getvariable('kinds')[shape + 1]"
_OWN_FIELDS = f"coalesce(cells::JSON, CASE WHEN cells IS NULL THEN {fields_sql('text')} END)"
FIELDS = f"""CASE WHEN stream IS NULL THEN {_OWN_FIELDS} ELSE
    list_transform([coalesce({_OWN_FIELDS}, '{{}}')], lambda own: CASE
        WHEN json_exists(own, 'stream') THEN own
        ELSE json_merge_patch(own, json_object('stream', stream))
    END)[1] END"""


class Text:
    """A log that is already in memory."""

    size, part = 0, None

    def __init__(self, text: str, name: str = "") -> None:
        self._text, self.name, self.line_feeds = text, name, 0

    def __str__(self) -> str:
        return "the story"

    def blocks(self) -> Iterator[tuple[str, int]]:
        """Yield whole lines, with the number of their line feeds."""
        start, self.line_feeds = 0, 0
        while start < len(self._text):
            end = self._text.find("\n", start + PIECE_BYTES) + 1 or len(self._text)
            block = self._text[start:end].replace("\0", "")
            if not block.isascii() and _COMBINING.search(block) and not _MANY.search(block):
                block = unicodedata.normalize("NFC", block)  # As a question's values are.
            self.line_feeds += (count := block.count("\n"))
            yield block, count
            start = end


class Table:
    """Loading it makes two views: `entries`, and `whole`, which is not narrowed to the window.

    Only the `wanted` columns are worked out, and to read another is an error. `whole` also has
    `place`, which is `position` before logs are merged, and with patterns `kind`, which numbers
    them. A `window` stands in for that of the config.
    """

    def __init__(
        self,
        db: DuckDBPyConnection,
        log: Log | Text | Sequence[LogFile | Text],
        config: LogConfig,
        wanted: Collection[str],
        progress: Progress,
        window: Window | None = None,
    ) -> None:
        _check(config)
        self._db, self._config = db, config
        log = log_files(log) if isinstance(log, str | os.PathLike) else log
        self._files: Sequence[LogFile | Text] = [log] if isinstance(log, Text) else log
        self._read = 0  # Bytes.
        self.patterns: list[str] = []  # By `kind`.
        has_several = len({file.part.place.log for file in self._files if file.part}) > 1
        if has_several or config.since is not None or config.until is not None:
            wanted = {*wanted, "time", "position"}
        shapes = None
        if "pattern" in wanted:
            from relnet.logs.shapes import Shapes  # Only patterns need numpy.

            shapes = Shapes()
        total = sum(file.size for file in self._files)
        progress.stage("reading", lambda: total and self._read / total)
        loaded = Loader(db, wanted, shapes).load(self._batches(), len(self._files))
        timeline = Timeline(db, loaded, config)
        self.length = sum(loaded.sizes)
        self.is_reordered, self.zone = bool(timeline.ordering), timeline.zone
        progress.stage("reading times")
        values = {
            "position": "position",
            "part": look_up((file.name for file in self._files), "part"),
            "time": timeline.time() if "time" in wanted else "NULL",
            "fields": FIELDS,
            "pattern": f"getvariable('patterns')[{KIND} + 1]",
        }
        self.date_order, self.is_order_guessed = timeline.order, timeline.is_order_guessed
        self.has_zoneless = timeline.has_zoneless
        self.has_numbered_dates = timeline.has_numbered_dates
        rows, ordering = "placed", timeline.ordering and "ORDER BY place"
        if has_several and merge(db, values["time"]):
            values["position"], rows = "rank", "placed JOIN merged USING (position)"
            ordering = "ORDER BY position"
        if shapes:
            progress.stage("finding patterns")
            self._mine(shapes)
        columns = ", ".join(
            f"({values.get(name, name) if name in wanted else _NOT_LOADED})::{kind} AS {name}"
            for name, kind in COLUMNS.items()
        )
        more = f"placed.position AS place, {KIND if shapes else 'NULL'} AS kind"
        db.execute(f"CREATE VIEW whole AS SELECT {columns}, {more} FROM {rows}")
        last_time = cache(lambda: db.execute("SELECT max(time) FROM whole").fetchall()[0][0])
        self.window = window or find_window(config, timeline.zone, timeline.order, last_time)
        db.execute(f"""
            CREATE VIEW entries AS SELECT {", ".join(COLUMNS)} FROM whole
            WHERE {self.window.condition} {ordering}
        """)
        if self.window != Window():
            self._warn_of_window()

    def _batches(self) -> Iterator[tuple[int, Batch]]:
        reader = EntryReader(self._config.entry_start)
        for part, file in enumerate(self._files):
            blocks = file.blocks() if isinstance(file, Text) else self._blocks(file)
            for batch in reader.read(blocks, str(file)):
                yield part, batch

    def _blocks(self, file: LogFile) -> Iterator[tuple[str, int]]:
        before, decoder = self._read, LineDecoder(str(file))
        with file.open() as opened:
            for block in whole_lines(opened, decoder):
                self._read = before + (opened.tell() if file.size else 0)
                yield block
        if warning := decoder.warning():
            warn_of_log(warning)

    def _mine(self, shapes: "Shapes") -> None:
        counts = dict(self._db.execute("SELECT shape, count(*) FROM raw GROUP BY shape").fetchall())
        self.patterns, kinds = shapes.patterns(counts)
        set_list(self._db, "patterns", "VARCHAR", self.patterns)
        set_list(self._db, "kinds", "INTEGER", kinds)

    def _warn_of_window(self) -> None:
        ((inside, untimed, first, last),) = self._db.execute(f"""
            SELECT count(*) FILTER ({self.window.condition}), count(*) - count(time),
                min(time), max(time)
            FROM whole
        """).fetchall()
        if untimed:
            warn_of_log(f"--since and --until leave out the entries with no time: {untimed:,}")
        is_by_clock = is_relative(self._config.since, self._config.until)
        if inside and is_by_clock and self.has_zoneless and is_ahead(last):
            warn_of_log(f"the log runs to {last} UTC, which is still to come; give its --timezone")
        if first and not inside:
            warn_of_log(
                f"no entry is within --since and --until; the log runs from {first} to {last} UTC. "
                "If its times are in another zone, give --timezone"
            )


def _check(config: LogConfig) -> None:
    """Refuse a slip before the log is read."""
    parse_zone(config.timezone)
    parse_bound("--since", config.since)
    parse_bound("--until", config.until)
    if config.entry_start is not None:
        from relnet.text.lines import check_entry_start

        check_entry_start(config.entry_start)
