"""A query's rows as a table. rich would hold them all, and take a millisecond for each."""

import json
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice

from rich.cells import cell_len

from trainer.output import printable

_MEASURED = 1_000  # Rows that set the columns' widths. A longer cell below them juts out.
_WIDEST = 120  # Likewise for a longer cell among them.


def print_rows(names: Sequence[str], rows: Iterator[Sequence[object]]) -> None:
    """Nothing is cut short, and each row is one line."""
    first = list(islice(rows, _MEASURED))
    header, columns = list(map(printable, names)), list(zip(names, *first, strict=True))
    widths = [min(max(cell_len(_cell(one)) for one in own), _WIDEST) for own in columns]
    is_number = [any(type(one) in (int, float, Decimal) for one in own) for own in columns]

    def line(cells: Sequence[str]) -> str:
        gaps = (" " * (width - cell_len(one)) for one, width in zip(cells, widths, strict=True))
        padded = zip(cells, gaps, is_number, strict=True)
        return "  ".join(gap + one if right else one + gap for one, gap, right in padded).rstrip()

    rule = "\N{BOX DRAWINGS LIGHT HORIZONTAL}" if can_draw() else "-"
    print(line(header), "  ".join(rule * width for width in widths), sep="\n")
    sys.stdout.writelines(f"{line(list(map(_cell, row)))}\n" for row in chain(first, rows))


def can_draw() -> bool:
    """Say whether standard output has the characters for lines and bars."""
    return (sys.stdout.encoding or "").lower().startswith("utf")


def _cell(value: object) -> str:
    if isinstance(value, dict | list):
        from relnet.logs.values import table_value

        value = json.dumps(table_value(value), ensure_ascii=False, default=str)
    return "NULL" if value is None else printable(str(value)).replace("\t", "\\t")
