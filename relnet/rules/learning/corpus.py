"""The labelled stories in one table. DuckDB works out each field and predicate that is tried."""

import functools
import random
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate, islice
from typing import NamedTuple

import msgspec
import numpy as np

from relnet.data.examples import Example
from relnet.logs.config import DateOrder
from relnet.logs.order import choose_date_order
from relnet.logs.sql import literal
from relnet.logs.stamps import find_stamp
from relnet.logs.table import FIELDS
from relnet.rules.learning.program import ENTRY_TIME, Field, Form, Predicate
from relnet.rules.questions import words_of
from relnet.rules.running import entries_of
from relnet.rules.sql.database import Database
from relnet.rules.sql.short_stories import ShortEntries
from relnet.text.story import Story
from relnet.text.values import kind_of

_MAX_EXAMPLES = 1_000
_MAX_SENTENCES = 150_000  # Past this, no more stories are taken once there are a few.
_MIN_STORIES = 3
_MAX_OCCURRENCES, _MAX_COUNTED = 500, 100_000
_STRUCTURED = re.compile(r'[^{\n]{0,200}\{"|[\w.]+=')
_UNSPACED = "\u0e00"  # From Thai on, a script may have no spaces between its words.


class Column(NamedTuple):
    """A row for each occurrence of a field, oldest first."""

    entries: np.ndarray
    keys: np.ndarray  # Values that differ only in their case have equal keys.
    sizes: np.ndarray  # NaN for what has none.

    def take(self, rows: np.ndarray | slice) -> "Column":
        return Column(*(values[rows] for values in self))

    def within(self, entries: range) -> "Column":
        return self.take(slice(*self.entries.searchsorted([entries.start, entries.stop])))


class Occurrence(NamedTuple):
    entry: int
    start: int
    end: int


class Passage:
    """One story of the corpus."""

    def __init__(self, story: Story, entry_start: str | None, first: int) -> None:
        is_short = sum(map(len, story.parts)) < _MAX_COUNTED
        known = entries_of(story, entry_start) if is_short else None
        self.table = (
            known if isinstance(known, ShortEntries) else ShortEntries(story.text, entry_start)
        )
        self.rows = self.table.with_columns(["position", "repeats"])
        self.entries = range(first, first + len(self.rows))
        texts = [_lower(row["text"]) for row in self.rows]
        self._text, self._starts = "\n".join(texts), [0, *accumulate(len(x) + 1 for x in texts)]
        self.find = functools.cache(self._find)

    def has(self, text: str) -> bool:
        return next(self._occurrences(text), None) is not None

    @functools.cached_property
    def seconds(self) -> np.ndarray:
        """Each entry's time, or NaN."""
        times = [row.get("time") or "NaT" for row in self.table.with_columns(["time", "stamp"])]
        return np.asarray(
            (np.array(times, "M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        )

    @functools.cached_property
    def kinds(self) -> Counter[str]:
        """How many different words it has of each kind, and under "" how many in all."""
        words = words_of(self._text[:_MAX_COUNTED])
        return Counter[str](map(kind_of, set(words))) + Counter({"": len(words)})

    def _find(self, text: str) -> list[Occurrence]:
        return list(islice(self._occurrences(text), _MAX_OCCURRENCES))

    def _occurrences(self, text: str) -> Iterator[Occurrence]:
        """Yield where it stands, other than within a longer word or number."""
        whole, text, at = self._text, _lower(text), -1
        while text and (at := whole.find(text, at + 1)) >= 0:
            end = at + len(text)
            if not (
                _joins(whole[max(at - 1, 0) : at + 1] * (at > 0))
                or _joins(whole[end - 1 : end + 1])
            ):
                entry = bisect_right(self._starts, at) - 1
                yield Occurrence(
                    self.entries[entry], at - self._starts[entry], end - self._starts[entry]
                )


class Corpus:
    def __init__(self, examples: Sequence[Example], entry_start: str | None) -> None:
        self.examples, self.entry_start = _sample(examples), entry_start
        passages, count = dict[tuple[int, int], Passage](), 0
        for story in (example.query.story for example in self.examples):
            if _key(story) not in passages:
                passages[_key(story)] = own = Passage(story, entry_start, count)
                count = own.entries.stop
        self.passages = [passages[_key(example.query.story)] for example in self.examples]
        self._rows = rows = [row for passage in passages.values() for row in passage.rows]
        self.texts: list[str] = [row["text"] for row in rows]
        self.repeats = np.array([row["repeats"] for row in rows], np.int64)
        structured = sum(bool(row.get("cells") or _STRUCTURED.match(row["text"])) for row in rows)
        self.has_fields = 2 * structured > len(rows)
        self.whole = functools.lru_cache(2**11)(self._whole)
        self.column = functools.lru_cache(2**13)(self._column)
        self.mask = functools.lru_cache(2**11)(self._mask)
        self.number = functools.cache(self._number)

    @functools.cached_property
    def date_order(self) -> DateOrder:
        """That of the stories' dates, which the questions' are taken to share."""
        some = self.texts[:: 1 + len(self.texts) // 50]
        stamps = [one for text in some if (one := find_stamp(text, within=40))]
        return choose_date_order(stamps, datetime.now())[0]

    @functools.cached_property
    def _database(self) -> Database:
        names, database = ("text", "cells", "stream"), Database()
        data = msgspec.json.encode([{name: row.get(name) for name in names} for row in self._rows])
        types = literal(msgspec.json.encode([dict.fromkeys(names, "VARCHAR")]).decode())
        database.execute("SET threads = 1")
        database.execute(
            f"""CREATE TABLE entries AS
            SELECT row_number() OVER () - 1 AS entry, text,
                ({FIELDS if self.has_fields else "NULL"})::JSON AS fields
            FROM (SELECT unnest(from_json(data, {types}), max_depth := 2)
                FROM (SELECT ? AS data))""",
            [data.decode()],
        )
        return database

    def fields_of(self, entries: Sequence[int]) -> list[str | None]:
        sql = "SELECT entry, fields FROM entries WHERE entry IN (SELECT unnest(?))"
        found = dict(self._database.execute(sql, [list(entries)]).fetchall())
        return list(map(found.get, entries))

    def passing(self, form: Form) -> np.ndarray:
        """Say of each entry whether it has this form."""
        passes = np.full(len(self.texts), not form.is_either)
        for one in form.has:
            passes = passes | self.mask(one) if form.is_either else passes & self.mask(one)
        for one in form.lacks:
            passes &= ~self.mask(one)
        return passes

    def having(self, text: str, passage: Passage) -> np.ndarray:
        """Return the entries that have this value anywhere."""
        own = passage.entries
        return self._entries(
            f"entry BETWEEN {own.start} AND {own.stop - 1} AND has(text, {literal(text)})"
        )

    def _mask(self, predicate: Predicate) -> np.ndarray:
        mask = np.zeros(len(self.texts), bool)
        mask[self._entries(predicate.sql)] = True
        return mask

    def _entries(self, condition: str) -> np.ndarray:
        found = self._database.execute(f"SELECT entry FROM entries WHERE {condition}")
        return np.asarray(found.fetchnumpy()["entry"], np.intp)

    def _number(self, template: str, text: str) -> float:
        ((size,),) = self._database.execute(
            f"SELECT {template.replace('{}', literal(text))}"
        ).fetchall()
        return np.nan if size is None else float(size)

    def _whole(self, field: Field) -> Column:
        value = f"unnest({field.value})" if field.is_many else field.value
        size = field.size.replace("{}", "value") or "NULL"
        found = self._database.execute(f"""
            SELECT entry, lower(value) AS key, coalesce(({size})::DOUBLE, 'NaN') AS size
            FROM (SELECT entry, {value} AS value FROM entries OFFSET 0) WHERE value <> ''
        """).fetchnumpy()
        keys = np.fromiter(map(hash, found["key"]), np.int64, len(found["key"]))
        return Column(np.asarray(found["entry"], np.intp), keys, np.asarray(found["size"]))

    def _column(self, field: Field, passage: Passage) -> Column:
        first = passage.entries.start
        if field == ENTRY_TIME:
            timed = np.flatnonzero(~np.isnan(passage.seconds))
            return Column(first + timed, timed.astype(np.int64), passage.seconds[timed])
        if field.end is None:
            return self.whole(field).within(passage.entries)
        ids = self.column(Field(field.value, ""), passage)
        ends = ids.take(self.mask(field.end)[ids.entries])
        # In one sorted array, an id's ends lie together, in order.
        numbers = np.unique(ids.keys, return_inverse=True)[1] * len(self.texts)
        own, closing = (
            numbers + ids.entries,
            np.sort(numbers[self.mask(field.end)[ids.entries]] + ends.entries),
        )
        later = np.append(closing, -1)[closing.searchsorted(own, "right")]
        has_ended = later // len(self.texts) == own // len(self.texts)
        if field.is_open:
            return ids.take(~has_ended)
        ids, seconds = ids.take(has_ended), passage.seconds
        sizes = seconds[later[has_ended] % len(self.texts) - first] - seconds[ids.entries - first]
        return ids._replace(sizes=sizes.round(6))


def key_of(text: str) -> int:
    return hash(text.lower())


def _lower(text: str) -> str:
    """Offsets must hold, and a few capitals are longer in lower case."""
    lower = text.lower()
    return lower if len(lower) == len(text) else "".join(one.lower()[0] for one in text)


def _joins(pair: str) -> bool:
    return len(pair) == 2 and pair.isalnum() and max(pair) < _UNSPACED


def _key(story: Story) -> tuple[int, int]:
    return id(story.log), len(story)


def _sample(examples: Sequence[Example]) -> list[Example]:
    """A question that is repeated with the same story and answer is no further evidence."""
    distinct = {(_key(e.query.story), e.query.question.text, e.answer): e for e in examples[::-1]}
    unique = list(distinct.values())[::-1]
    kept, stories, sentences = list[int](), set[tuple[int, int]](), 0
    for at in random.Random(0).sample(range(len(unique)), min(len(unique), _MAX_EXAMPLES)):
        story = unique[at].query.story
        if _key(story) not in stories:
            if sentences + len(story) > _MAX_SENTENCES and len(stories) >= _MIN_STORIES:
                continue
            stories.add(_key(story))
            sentences += len(story)
        kept.append(at)
    return [unique[at] for at in sorted(kept)]
