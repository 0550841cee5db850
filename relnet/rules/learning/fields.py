"""The fields that a search tries: ways to describe tokens by what stands beside them."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from relnet.rules.lexer import KINDS
from relnet.rules.pricing import Pricing
from relnet.rules.rule import MAX_WIDTH, Field, Pattern, Test
from relnet.rules.table import Table
from relnet.text.values import Kind

_WORD = KINDS.index(Kind.WORD)
_MAX_SPOTS = 10  # Surroundings in which a known value is looked at.
_MAX_VALUE_SPOTS, _MAX_WORD_SPOTS = 24, 12
_MAX_RANK = 12
_MAX_TOKENS = 200_000  # Of the entries in which surroundings are counted.


class Fields:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._behaviour = functools.cache(self._behaviour_of)

    def holding(self, places: Sequence[Sequence[tuple[np.ndarray, int]]]) -> list[Field]:
        """Describe known values. Each label gives some tokens where one starts, and its width."""
        spots, labels = dict[int, dict[int, int]](), Counter[int]()
        for own in places:
            seen = dict[int, None]()
            for at, width in own:
                keys, firsts = np.unique(self._surroundings(at, width), return_index=True)
                for first, key in sorted(zip(firsts.tolist(), keys.tolist(), strict=True)):
                    spots.setdefault(key, {}).setdefault(width, int(at[first]))
                    seen[key] = None
            labels.update(list(seen))
        is_one_token = all(width == 1 for own in places for _, width in own)
        found = (
            field
            for key, _ in labels.most_common(_MAX_SPOTS)
            for width, at in spots[key].items()
            for field in self._describing(at, width, most_tests=2, may_vary=not is_one_token)
        )
        return list(dict.fromkeys(found))

    def varying(self, entries: np.ndarray) -> list[Field]:
        """Describe the commonest places in these entries that hold values, or differing words."""
        table, wanted = self._table, np.zeros(len(self._table), bool)
        wanted[entries] = True
        at = np.flatnonzero(wanted[table.entry])[:_MAX_TOKENS]
        keys = self._surroundings(at, 1)
        _, firsts, which, counts = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        varies = np.bincount(which, table.words[at] != table.words[at[firsts]][which]) > 0
        order = np.lexsort((firsts, -counts))
        is_word = table.kinds[at[firsts[order]]] == _WORD
        values, words = order[~is_word], order[is_word & varies[order]]
        found = list[Field]()
        for spot in at[firsts[[*values[:_MAX_VALUE_SPOTS], *words[:_MAX_WORD_SPOTS]]]].tolist():
            found += self._describing(spot, 1, most_tests=1, may_vary=False)
            if table.kinds[spot] == _WORD and (width := self._width_to_mark(spot)) > 1:
                found += self._describing(spot, width, most_tests=1, may_vary=True)
        return list(dict.fromkeys(found))

    def distinct(self, fields: Iterable[Field], pricing: Pricing) -> list[Field]:
        """Return the cheapest of those that find the same tokens, cheapest first."""
        cheapest: dict[int, Field] = {}
        for field in sorted(dict.fromkeys(fields), key=pricing.field):
            cheapest.setdefault(self._behaviour(field), field)
        return list(cheapest.values())

    def _behaviour_of(self, field: Field) -> int:
        at, widths = self._table.locate(field)
        return hash((at.tobytes(), widths.tobytes()))

    def _surroundings(self, at: np.ndarray, width: int) -> np.ndarray:
        """Hash each token's kind and marks, and the words or the kinds of value on either side."""
        table = self._table
        keys = table.kinds[at].astype(np.int64)
        for offset in (-1, width):
            kinds = table.beside("kind", at, offset)
            keys = keys * 1_000_003 + np.where(
                kinds == _WORD, table.beside("word", at, offset), kinds
            )
        keys = keys * 1_000_003 + table.beside("before", at, 0)
        return np.asarray(keys * 1_000_003 + table.beside("after", at, width - 1))

    def _width_to_mark(self, at: int) -> int:
        marked = (n for n in range(MAX_WIDTH) if self._table.test(at, n, "after"))
        return next(marked, 0) + 1

    def _describing(self, at: int, width: int, most_tests: int, may_vary: bool) -> Iterator[Field]:
        table = self._table
        before = [self._neighbour(at, -1), table.test(at, 0, "before"), self._word(at, -2)]
        after = [self._neighbour(at, width), table.test(at, width - 1, "after")]
        after += [self._word(at, width + 1)]
        shapes = [(width, None, before + after)] if width < MAX_WIDTH else []
        ends = table.test(at + width - 1, 0, "after"), self._neighbour(at + width - 1, 1)
        ranges = [(1, end, before) for end in ends if end and may_vary]
        kind = Test(0, "kind", table.lexer.kinds[table.kinds[at]])
        for own_width, until, around in [*shapes, *ranges]:
            tests = [test for test in around if test]
            choices: list[Pattern] = [
                c for n in range(most_tests + 1) for c in combinations(tests, n)
            ]
            if around[0] and (pair := after[0]) and pair in tests:
                choices.append((around[0], pair))
            for chosen in choices:
                for start in filter(None, [(kind, *chosen), chosen]):
                    yield from self._ranked(Field(start, own_width, until), at)

    def _ranked(self, field: Field, at: int) -> Iterator[Field]:
        table = self._table
        found = table.find(field.start) if not field.until else table.locate(field)[0]
        entry = table.entry[at]
        first, own, end = found.searchsorted([table.firsts[entry], at, table.firsts[entry + 1]])
        ranks = [None, int(own - first), *[-1] * int(own == end - 1)]
        for rank in ranks:
            if rank is None or rank <= _MAX_RANK:
                yield Field(field.start, field.width, field.until, rank)

    def _neighbour(self, at: int, offset: int) -> Test | None:
        return self._word(at, offset) or self._table.test(at, offset, "kind")

    def _word(self, at: int, offset: int) -> Test | None:
        kind = self._table.test(at, offset, "kind")
        return self._table.test(at, offset, "word") if kind and kind.value == Kind.WORD else None
