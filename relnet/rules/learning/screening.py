"""Trying a rule with every form at once. What passes here is then run properly.

C classes of forms, E entries, R rows of a column.
"""

from collections.abc import Sequence

import numpy as np

from relnet.rules import numbers
from relnet.rules.columns import Column
from relnet.rules.learning.forms import Forms
from relnet.rules.learning.labels import Label
from relnet.rules.lexer import DAY
from relnet.rules.rule import Field, Form, Rule
from relnet.rules.table import Table

_ANY = Form()


class Selection:
    """The entries that meet some conditions, for each label."""

    def __init__(
        self, table: Table, forms: Forms, labels: Sequence[Label], entries: Sequence[np.ndarray]
    ) -> None:
        self._table, self._labels, self._entries = table, labels, entries
        self.screen = forms.screen(np.concatenate(entries))
        ends = np.cumsum([len(own) for own in entries])
        self._takes = np.split(self.screen.takes_CE, ends[:-1], axis=1)
        self._rows: dict[tuple[Field, int], tuple[Column, np.ndarray]] = {}
        self.cells = self.screen.takes_CE.size  # A measure of the work so far.

    def misses(self, rule: Rule, allowed: int) -> np.ndarray | None:
        """Say which labels each class of forms gets wrong, or None if all miss too many."""
        wrong_LC = np.zeros((len(self._labels), len(self.screen.takes_CE)), bool)
        for at in range(len(self._labels)):
            wrong_LC[at] = ~self._agreeing(rule, at)
            if at >= allowed and (wrong_LC.sum(0) > allowed).all():
                return None
        return wrong_LC

    def _agreeing(self, rule: Rule, at: int) -> np.ndarray:
        label, takes_CE = self._labels[at], self._takes[at]
        if rule.operator == "any":
            answer, some = label.example.answer, takes_CE.any(1)
            return np.where(some, answer == rule.yes, answer == rule.empty)
        rows, takes_CR = None, takes_CE
        if rule.field:
            rows, takes_CR = self._taken(rule.field, at, rule, takes_CE)
        self.cells += takes_CR.size
        is_none = label.may_mean_none(rule.quotes)
        if not takes_CR.size or not (label.places if rule.quotes else label.number):
            return np.asarray(~takes_CR.any(1) & is_none)
        if rows and rule.quotes and label.keys[0] not in rows.keys:
            return np.asarray(~takes_CR.any(1) & is_none)
        if rows and rule.by:
            by, takes_CR = self._taken(rule.by, at, rule, takes_CE)
            takes_CR = takes_CR & np.isin(by.entries, rows.entries)
            agrees = _has_extreme(rule, takes_CR, by, rows, label) if takes_CR.size else False
        elif rows and rule.quotes:
            agrees = _quotes(rule, takes_CR, rows.keys, label.keys)
        else:
            assert label.number
            unit = numbers.worth(rule.style.unit, bool(rule.field and rule.field.is_binary))
            error = _numbers(rule, takes_CR, rows) / float(unit) - label.number.size
            agrees = np.abs(error) <= 0.5001 * 10.0 ** -(rule.style.places or 0)
        return np.where(takes_CR.any(1), agrees, is_none)

    def _taken(
        self, field: Field, at: int, rule: Rule, takes_CE: np.ndarray
    ) -> tuple[Column, np.ndarray]:
        if (field, at) not in self._rows:
            entries = self._entries[at]
            column = self._table.column(_ANY, field)
            firsts = column.entries.searchsorted(entries)
            counts = column.entries.searchsorted(entries, "right") - firsts
            places = np.arange(len(entries)).repeat(counts)
            kept = (firsts - counts.cumsum() + counts)[places] + np.arange(len(places))
            self._rows[field, at] = column.take(kept), places
        rows, places = self._rows[field, at]
        needs_size = field is rule.by or not (rule.quotes or rule.operator in ("count", "distinct"))
        if needs_size and (lacking := np.isnan(rows.sizes)).any():
            rows, places = rows.take(~lacking), places[~lacking]
        return rows, takes_CE[:, places]


def _numbers(rule: Rule, takes_CR: np.ndarray, rows: Column | None) -> np.ndarray:
    if rows is None or rule.operator == "count":
        return np.asarray(takes_CR.sum(1))
    match rule.operator:
        case "distinct":
            return np.asarray(np.count_nonzero(_tallies(takes_CR, rows.keys)[1], axis=1))
        case "sum":
            return np.asarray(takes_CR @ rows.sizes)
        case "mean":
            return np.asarray(takes_CR @ rows.sizes / np.maximum(takes_CR.sum(1), 1))
        case "greatest":
            return np.asarray(np.where(takes_CR, rows.sizes, -np.inf).max(1))
        case "least":
            return np.asarray(np.where(takes_CR, rows.sizes, np.inf).min(1))
    seconds = rows.sizes[_last(takes_CR)] - rows.sizes[takes_CR.argmax(1)]
    return np.asarray(np.where((seconds < 0) & (seconds > -DAY), seconds + DAY, seconds))


def _quotes(rule: Rule, takes_CR: np.ndarray, keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if rule.operator == "list":
        distinct, tallies = _tallies(takes_CR, keys)
        is_wanted = (distinct[:, None] == wanted).any(1)
        return np.asarray(((tallies > 0) == is_wanted).all(1) & (is_wanted.sum() == len(wanted)))
    if len(wanted) > 1:
        return np.zeros(len(takes_CR), bool)
    if rule.operator == "commonest":
        distinct, tallies = _tallies(takes_CR, keys)
        return np.asarray(tallies[:, distinct.searchsorted(wanted[0])] == tallies.max(1))
    chosen = takes_CR.argmax(1) if rule.operator == "first" else _last(takes_CR)
    return np.asarray(keys[chosen] == wanted[0])


def _has_extreme(
    rule: Rule, takes_CR: np.ndarray, by: Column, rows: Column, label: Label
) -> np.ndarray:
    sizes = by.sizes if rule.operator == "greatest" else -by.sizes
    entries = by.entries[np.where(takes_CR, sizes, -np.inf).argmax(1)]
    return np.asarray((entries[:, None] == rows.entries[rows.keys == label.keys[0]][:64]).any(1))


def _last(takes_CR: np.ndarray) -> np.ndarray:
    return np.asarray(takes_CR.shape[1] - 1 - takes_CR[:, ::-1].argmax(1))


def _tallies(takes_CR: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys, and how often each class takes each."""
    order = keys.argsort()
    starts = np.flatnonzero(np.append(True, keys[order][1:] != keys[order][:-1]))
    return keys[order[starts]], np.add.reduceat(takes_CR[:, order], starts, 1, np.int32)
