"""Trying a program with many forms at once, on arrays. Its SQL must give the same answers.

C classes of forms, E entries, R rows of a column, K different keys.
"""

import functools
import operator
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relnet.rules.learning import writing
from relnet.rules.learning.corpus import Column, Corpus, key_of
from relnet.rules.learning.labels import Label
from relnet.rules.learning.program import SLOT_NAMES, Condition, Field, Program
from relnet.rules.running import arguments_of
from relnet.rules.sql.statements import positions

_COMPARE = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class Tried(NamedTuple):
    """For each class of forms."""

    has_rows: np.ndarray
    agrees: np.ndarray  # With the label, where it has rows.
    error: np.ndarray | None = None  # Of a number, before it is rounded.


def meeting(corpus: Corpus, condition: Condition, label: Label) -> np.ndarray:
    """Say of each entry of the label's story whether it meets the condition."""
    field, passage = condition.field, label.passage
    asked, first = [label.values[slot] for slot in condition.slots], passage.entries.start
    if field is None:
        found = corpus.having(asked[0].text, passage)
    elif field.time:
        own = positions(writing.condition(condition))
        given = arguments_of(own, dict(zip(SLOT_NAMES, label.values, strict=False)))[0]
        found = first - 1 + np.array(passage.table.run(own, given)[0] or [], np.intp)
    else:
        column = corpus.column(field, passage)
        if condition.comparisons == ("=",):
            meets = column.keys == key_of(asked[0].text)
        elif condition.comparisons == ("LIKE",):
            start, digits = asked[0].text.lower().rstrip("x"), asked[0].text.lower().count("x")
            codes = (
                [f"{start}{n:0{digits}}" for n in range(10**digits)] if 0 < digits < 4 else [start]
            )
            meets = np.isin(column.keys, list(map(key_of, codes)))
        else:
            bounds = (corpus.number(condition.asked, one.text) for one in asked)
            tests = zip(condition.comparisons, bounds, strict=True)
            meets = np.all([_COMPARE[how](column.sizes, bound) for how, bound in tests], 0)
        found = column.entries[meets]
    mask = np.zeros(len(passage.entries), bool)
    mask[found - first] = True
    return mask


class Selection:
    """The entries of one label's story that meet some conditions, and the forms that take each."""

    def __init__(
        self, corpus: Corpus, label: Label, entries_E: np.ndarray, takes_CE: np.ndarray
    ) -> None:
        self._corpus, self._label, self._entries, self._takes = corpus, label, entries_E, takes_CE
        self._rows: dict[tuple[Field, bool], tuple[Column, np.ndarray]] = {}
        self.cells = 0  # A measure of the work so far.

    def may_give(self, program: Program) -> bool:
        """Say quickly whether any form could give the label, from some of these entries."""
        label, operator = self._label, program.operator
        if not (label.places if program.quotes else label.number or operator == "any"):
            return False
        if program.field is None:
            return len(self._entries) > 0
        rows = self._rows_of(program.field, program.needs_size)[0]
        if program.quotes or not len(rows.keys):
            return all(key in rows.keys for key in label.keys) and len(rows.keys) > 0
        assert label.number
        wanted, slack = (
            label.number.size * program.style.divisor,
            _slack(program) * program.style.divisor,
        )
        if not program.needs_size:
            return operator == "count" or wanted <= len(rows.keys)
        if operator in ("least", "greatest") or (
            operator == "percentile" and not program.interpolates
        ):
            return bool(np.abs(rows.sizes - wanted).min() <= slack)
        low, high = rows.sizes.min(), rows.sizes.max()
        if operator == "duration":
            return bool(abs(wanted) <= high - low + slack)
        return bool(
            (operator == "sum" and low < 0)
            or low - slack <= wanted <= (high + slack if operator != "sum" else np.inf)
        )

    @functools.cached_property
    def has_folds(self) -> bool:
        return bool((self._corpus.repeats[self._entries] > 1).any())

    def tried(self, program: Program) -> Tried:
        label, takes_CE = self._label, self._takes
        if program.folds == "none":
            takes_CE = takes_CE & (self._corpus.repeats[self._entries] == 1)
        if program.base:
            takes_CE = takes_CE & self._corpus.mask(program.base)[self._entries]
        rows, takes_CR = Column(self._entries, self._entries, self._entries), takes_CE
        if program.field:
            rows, places = self._rows_of(program.field, program.needs_size)
            if program.by:
                rows, places = self._sized_by(program, rows, places)
            takes_CR = takes_CE[:, places]
        self.cells += takes_CR.size
        has_rows = np.asarray(takes_CR.any(1))
        if program.operator == "any":
            return Tried(has_rows, np.full(len(has_rows), label.example.answer == program.yes))
        if not takes_CR.size or not (label.places if program.quotes else label.number):
            return Tried(has_rows, np.zeros(len(has_rows), bool))
        weights = self._weights(program, rows.entries)
        if program.quotes:
            return Tried(has_rows, _quotes(program, takes_CR, rows, weights, label))
        assert label.number
        if program.operator == "share":
            numbers = takes_CR @ weights / self._whole(program)
        else:
            numbers = _numbers(program, takes_CR, rows, weights, _rank(program, label))
        with np.errstate(invalid="ignore"):
            error = np.abs(numbers / program.style.divisor - label.number.size)
        return Tried(has_rows, error <= _slack(program), error)

    def _weights(self, program: Program, entries: np.ndarray) -> np.ndarray:
        repeats = self._corpus.repeats[entries]
        own = {"each": repeats, "none": repeats == 1, "once": repeats > -1}[program.folds]
        return np.asarray(own, np.float64)

    def _whole(self, program: Program) -> float:
        """Count the entries of which a share is taken."""
        every = self._label.passage.entries
        entries = self._entries if program.is_share_of_asked else np.arange(every.start, every.stop)
        if program.base:
            entries = entries[self._corpus.mask(program.base)[entries]]
        return max(1.0, float(self._weights(program, entries).sum()))

    def _rows_of(self, field: Field, needs_size: bool) -> tuple[Column, np.ndarray]:
        """Return the field's rows in these entries, and the place of each one's entry."""
        if (field, needs_size) not in self._rows:
            column = self._corpus.column(field, self._label.passage)
            places = self._entries.searchsorted(column.entries)
            kept = np.append(self._entries, -1)[places] == column.entries
            kept &= ~np.isnan(column.sizes) if needs_size else True
            self._rows[field, needs_size] = column.take(kept), places[kept]
        return self._rows[field, needs_size]

    def _sized_by(
        self, program: Program, rows: Column, places: np.ndarray
    ) -> tuple[Column, np.ndarray]:
        """Give each row the size of its entry's `by`, which is the field or occurs only once."""
        assert program.by
        assert program.field
        by, by_places = self._rows_of(program.by, needs_size=True)
        if program.by.value == program.field.value:
            return by, by_places
        sizes = np.full(len(self._entries), np.nan)
        sizes[by_places] = by.sizes
        kept = ~np.isnan(sizes[places])
        return rows._replace(sizes=sizes[places]).take(kept), places[kept]


def missed(
    program: Program, selections: Sequence[Selection], labels: Sequence[Label], allowed: int
) -> np.ndarray | None:
    """Say which labels each class of forms gets wrong, or None if all miss too many."""
    if (
        program.folds != "each"
        and program.operator != "share"
        and not any(x.has_folds for x in selections)
    ):
        return None
    pairs, hopeless = list(zip(selections, labels, strict=True)), 0
    for selection, label in pairs[: 2 * allowed + 1]:
        hopeless += not (label.may_mean_none(program.quotes) or selection.may_give(program))
        if hopeless > allowed:
            return None
    wrong, counts = [], np.zeros(1, np.int8)
    for at, (selection, label) in enumerate(pairs):
        has_rows, agrees, _ = selection.tried(program)
        is_none = label.may_mean_none(program.quotes)
        if program.operator == "any":
            is_none = label.example.answer == program.empty
        wrong.append(~np.where(has_rows, agrees, is_none))
        counts = counts + wrong[-1].astype(np.int8)
        if at >= allowed and np.min(counts) > allowed:
            return None
    return np.array(wrong)


def _slack(program: Program) -> float:
    """By so much may a label be off through rounding."""
    return 0.5001 * 10.0 ** -(program.style.places or 0)


def _rank(program: Program, label: Label) -> float:
    if program.slot is None:
        return program.rank
    digits = re.search(r"\d{1,3}(?:\.\d+)?", label.values[program.slot].text)
    rank = float(digits[0]) if digits else 1
    return min(rank / 100, 1) if program.operator == "percentile" else rank


def _numbers(
    program: Program, takes_CR: np.ndarray, rows: Column, weights: np.ndarray, rank: float
) -> np.ndarray:
    match program.operator:
        case "count":
            return np.asarray(takes_CR @ weights)
        case "distinct":
            return np.asarray(np.count_nonzero(_tallies(takes_CR, rows.keys)[1], axis=1))
        case "sum":
            return np.asarray(takes_CR @ (rows.sizes * weights))
        case "mean":
            return np.asarray(takes_CR @ (rows.sizes * weights) / np.maximum(takes_CR @ weights, 1))
        case "greatest":
            return np.asarray(np.where(takes_CR, rows.sizes, -np.inf).max(1))
        case "least":
            return np.asarray(np.where(takes_CR, rows.sizes, np.inf).min(1))
        case "percentile":
            return _percentile(takes_CR, rows.sizes, rank, program.interpolates)
    return np.asarray((rows.sizes[_last(takes_CR)] - rows.sizes[takes_CR.argmax(1)]).round(6))


def _percentile(
    takes_CR: np.ndarray, sizes: np.ndarray, rank: float, interpolates: bool
) -> np.ndarray:
    order = sizes.argsort()
    seen_CR = takes_CR[:, order].cumsum(1, dtype=np.int32)

    def nth(places_C: np.ndarray) -> np.ndarray:
        return np.asarray(sizes[order][(seen_CR > places_C[:, None]).argmax(1)])

    if not interpolates:
        return nth(np.maximum(np.ceil(seen_CR[:, -1] * rank - 1e-9) - 1, 0))
    places_C = (seen_CR[:, -1] - 1) * rank
    low, high = nth(np.floor(places_C)), nth(np.ceil(places_C))
    return np.asarray(low + (high - low) * (places_C % 1))


def _quotes(
    program: Program, takes_CR: np.ndarray, rows: Column, weights: np.ndarray, label: Label
) -> np.ndarray:
    wanted, none = label.keys, np.zeros(len(takes_CR), bool)
    if not all(key in rows.keys for key in wanted):
        return none
    if program.operator == "list":
        keys_K, tallies_CK = _tallies(takes_CR, rows.keys)
        return np.asarray(((tallies_CK > 0) == (keys_K[:, None] == wanted).any(1)).all(1))
    if program.operator == "commonest":
        amounts = weights * rows.sizes if program.by else weights
        return _are_top(takes_CR, rows.keys, amounts, wanted, int(_rank(program, label)))
    if len(wanted) > 1:
        return none
    if program.by:
        sizes = rows.sizes if program.operator == "greatest" else -rows.sizes
        return np.asarray(rows.keys[np.where(takes_CR, sizes, -np.inf).argmax(1)] == wanted[0])
    chosen = takes_CR.argmax(1) if program.operator == "first" else _last(takes_CR)
    return np.asarray(rows.keys[chosen] == wanted[0])


def _are_top(
    takes_CR: np.ndarray, keys: np.ndarray, amounts: np.ndarray, wanted: np.ndarray, count: int
) -> np.ndarray:
    """Of values that tie, the one that occurs first is ahead."""
    agrees = np.zeros(len(takes_CR), bool)
    able = np.flatnonzero(takes_CR[:, keys == wanted[0]].any(1) & (len(wanted) <= count))
    takes_CR = takes_CR[able]
    keys_K, tallies_CK = _tallies(takes_CR * amounts if (amounts != 1).any() else takes_CR, keys)
    which_R = keys_K.searchsorted(keys)
    for key in wanted:
        own_K, most_C1 = keys_K == key, tallies_CK.max(1, keepdims=True)
        leads = (tallies_CK[:, own_K] == most_C1)[:, 0] & (most_C1[:, 0] > 0)
        able, takes_CR, tallies_CK = able[leads], takes_CR[leads], tallies_CK[leads]
        first = keys[(takes_CR & (tallies_CK == most_C1[leads])[:, which_R]).argmax(1)] == key
        able, takes_CR, tallies_CK = able[first], takes_CR[first], tallies_CK[first] * ~own_K
    agrees[able] = (len(wanted) == count) | ~tallies_CK.any(1)
    return agrees


def _last(takes_CR: np.ndarray) -> np.ndarray:
    return np.asarray(takes_CR.shape[1] - 1 - takes_CR[:, ::-1].argmax(1))


def _tallies(amounts_CR: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys, and how much each class takes of each."""
    order, kind = keys.argsort(), np.int32 if amounts_CR.dtype == bool else None
    starts = np.flatnonzero(np.append(True, keys[order][1:] != keys[order][:-1]))
    return keys[order[starts]], np.add.reduceat(amounts_CR[:, order], starts, 1, kind)
