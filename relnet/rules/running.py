"""Running a rule on entries, for one question."""

import functools
import operator
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from relnet.rules.blanks import Part
from relnet.rules.columns import Column, Quote, Reading, key_of, tally
from relnet.rules.lexer import DAY, hashes
from relnet.rules.numbers import exact, scaled, total, worth, write
from relnet.rules.rule import Condition, Field, Form, Order, Rule
from relnet.text.query import MAX_ITEMS
from relnet.text.values import TIME_KINDS, Kind

_COMPARE = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_ORDERS: dict[Order, Callable[[Quote], Any]] = {
    "text": lambda quote: quote.place,
    "sorted": lambda quote: quote.text.casefold(),
    "numeric": lambda quote: re.sub(r"\d+", lambda run: run[0].zfill(30), quote.text.casefold()),
}
_NO_YEAR = 6 * 366 * DAY  # A date that names no year falls before this.


class Result(NamedTuple):
    answer: tuple[str, ...]
    entries: np.ndarray  # Those that it took.
    quotes: Sequence[Quote] = ()  # Where the answer's items stand, if they are copied.
    deciding: Sequence[int] = ()  # The entries that settle it, where only a few do.
    ties: int = 1  # How many different answers it could as well have given.
    is_cut: bool = False
    skipped: int = 0  # Entries that it would have taken, if they had had its fields.
    sources: Column | None = None  # The values that a number was worked out from.


def run(rule: Rule, reading: Reading, entries: range, blanks: Sequence[Part]) -> Result:
    kept = select(rule.form, rule.conditions, reading, entries, blanks)
    if rule.field is None:
        taken = entries.start + np.flatnonzero(kept)
        found = rule.yes if rule.operator == "any" else (write(Decimal(len(taken)), rule.style),)
        return Result(found if len(taken) else rule.empty, taken)
    result = _from_fields(rule, rule.field, reading, entries, kept)
    return result._replace(skipped=int(np.count_nonzero(kept)) - len(result.entries))


def _from_fields(
    rule: Rule, own: Field, reading: Reading, entries: range, kept: np.ndarray
) -> Result:
    def rows_of(field: Field, has_size: bool) -> Column:
        column = reading.column(rule.form, field).within(entries)
        column = column if kept.all() else column.where(kept.take(column.entries - entries.start))
        return column.where(column.sizes == column.sizes) if has_size else column  # NaN is unequal.

    rows = rows_of(own, not rule.quotes and rule.operator not in ("count", "distinct"))
    by = rows_of(rule.by, has_size=True) if rule.by else rows
    if rule.by and not np.array_equal(by.entries, rows.entries):
        by = by.where(np.isin(by.entries, rows.entries, kind="table"))
    taken = np.append(by.entries[:1], by.entries[1:][by.entries[1:] > by.entries[:-1]])
    if not len(taken):
        return Result(rule.empty, taken)
    if rule.quotes:
        return _quoted(rule, reading, rows, by, taken)
    size, deciding = _worked_out(rule, rows)
    answer = write(size, rule.style, own.is_binary)
    sources = rows.take(np.array(deciding)) if deciding else rows
    return Result((answer,), taken, deciding=rows.entries[deciding].tolist(), sources=sources)


def is_absent(rule: Rule, reading: Reading, entries: range) -> bool:
    """Say whether no entry has the rule's form, or none of those has one of its fields."""
    columns = (reading.column(rule.form, field).within(entries) for field in rule.fields)
    has_form = reading.passing(rule.form)[entries.start : entries.stop].any()
    return not (has_form and all(len(column.entries) for column in columns))


def select(
    form: Form,
    conditions: Sequence[Condition],
    reading: Reading,
    entries: range,
    blanks: Sequence[Part],
) -> np.ndarray:
    """Say of each of the entries whether it has the form and meets the conditions."""
    kept = reading.passing(form)[entries.start : entries.stop].copy()
    for (field, _), group in groupby(conditions, _compared):
        own = list(group)
        if field is None:
            found = reading.having(blanks[own[0].blank].words, entries)
        else:
            column = reading.column(form, field).within(entries)
            found = column.entries.compress(_meeting(own, field, column, blanks))
        meets = np.zeros(len(entries), bool)
        meets[found - entries.start] = True
        kept &= meets
    return kept


def _compared(condition: Condition) -> tuple[Field | None, int | None]:
    """The two ends of a range apply to the same occurrence of their field."""
    return condition.field, condition.blank if condition.comparison == "=" else None


def _meeting(
    conditions: Sequence[Condition], field: Field, column: Column, blanks: Sequence[Part]
) -> np.ndarray:
    tests, bounds, times = [], {}, functools.cache(functools.partial(_times, column.sizes))
    for condition in conditions:
        blank = blanks[condition.blank]
        if condition.comparison == "=" and blank.kind not in TIME_KINDS:
            tests.append(column.keys == key_of(hashes(blank.words)))
            continue
        sizes, bound = _comparable(blank, field, column.sizes, times)
        tests.append(_COMPARE[condition.comparison](sizes, bound))
        if blank.kind == Kind.TIME and blank.date is None:
            bounds[condition.comparison[0]] = bound
    is_overnight = bounds.get(">", 0) > bounds.get("<", DAY)  # From 23:00 to 01:00.
    return np.asarray(functools.reduce(operator.or_ if is_overnight else operator.and_, tests))


def _times(sizes: np.ndarray, precision: float, is_clock: bool) -> np.ndarray:
    """Round times down to a precision. A clock has no date."""
    if is_clock:
        days = np.floor(days := sizes / DAY, out=days)
        sizes = np.subtract(sizes, np.multiply(days, DAY, out=days), out=days)
    if precision == 1:
        return np.asarray(np.floor(sizes))
    return np.floor(sizes / precision) * precision if precision else sizes.round(5)


def _comparable(
    blank: Part, field: Field, sizes: np.ndarray, times: Callable[[float, bool], np.ndarray]
) -> tuple[np.ndarray, float]:
    """Return the entries' sizes and the question's, in the same unit and precision."""
    if blank.size is None:
        return sizes, np.nan
    if blank.kind not in TIME_KINDS:
        unit = np.array(float(worth(blank.unit or field.unit)))
        return sizes, float(scaled(np.array(blank.size), unit, field.is_binary))
    latest = np.nanmax(sizes, initial=0) if blank.date else 0
    if blank.date is None or (latest < DAY and blank.kind == Kind.TIME):
        return times(blank.precision, True), round(blank.size, 5)
    day = blank.date.toordinal() * DAY
    if min(day, latest) < _NO_YEAR and latest >= DAY:
        month = datetime(datetime.fromordinal(int(latest // DAY)).year, blank.date.month, 1)
        day = (month.toordinal() + blank.date.day - 1) * DAY
    return times(blank.precision, False) if blank.precision else sizes, day + blank.size


def _worked_out(rule: Rule, rows: Column) -> tuple[Decimal, list[int]]:
    """Return the number, and the rows that settle it if only a few do."""
    sizes = rows.sizes
    match rule.operator:
        case "sum":
            return total(sizes), []
        case "mean":
            return total(sizes) / len(sizes), []
        case "least" | "greatest":
            row = int(sizes.argmin() if rule.operator == "least" else sizes.argmax())
            return exact(sizes[row]), [row]
        case "duration":
            seconds = exact(sizes[-1]) - exact(sizes[0])
            return (seconds + DAY if -DAY < seconds < 0 else seconds), [0, -1]
        case "distinct":
            return Decimal(len(tally(rows.keys)[0])), []
    return Decimal(len(sizes)), []


def _quoted(rule: Rule, reading: Reading, rows: Column, by: Column, taken: np.ndarray) -> Result:
    ties, chosen = 1, np.array([0 if rule.operator == "first" else len(rows.keys) - 1])
    if rule.operator in ("least", "greatest"):
        best = by.sizes == (by.sizes.min() if rule.operator == "least" else by.sizes.max())
        holders = np.flatnonzero(np.isin(rows.entries, by.entries[best], kind="table"))
        if len(same := holders[rows.sizes[holders] == by.sizes[best][0]]):
            holders = same  # The field is the size itself, and its entry may have others.
        chosen, ties = holders[:1], len(np.unique(rows.keys[holders]))
    elif rule.operator == "commonest":
        firsts, counts = tally(rows.keys)
        chosen, ties = firsts[counts.argmax(0, keepdims=True)], int((counts == counts.max()).sum())
    elif rule.operator == "list":
        chosen = tally(rows.keys)[0]
    first = rows.take(chosen[:MAX_ITEMS])
    places = zip(first.entries.tolist(), first.tokens.tolist(), first.widths.tolist(), strict=True)
    quotes = [reading.quote(*place) for place in places]
    if rule.order != "time":
        quotes.sort(key=_ORDERS[rule.order])
    answer = tuple(quote.text for quote in quotes)
    return Result(answer, taken, quotes, first.entries.tolist(), ties, len(chosen) > MAX_ITEMS)
