"""An answer as the text of the page's box, and back.

It is read as a table's cell is, except that a comma between digits also separates items. A table
is a JSON list of rows.
"""

import json
import re

from relnet.data.examples import Answer, TableAnswer
from relnet.data.rows import Cells, read_label
from relnet.data.writing import answer_cell

# The group has a comma between digits, unless it is one of those in a number such as 1,250.50.
_COMMA = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?:\.\d+)?(?![.,]?\d)|(?<=\d)(,)(?=\d)")


def read_cell(cell: str) -> object:
    """Return a label for `RecordParser.answer_or_table`."""
    label = read_label(cell, Cells.TEXT, "")
    if not isinstance(label, tuple) or cell.lstrip().startswith(("('", '("')):
        return label
    return [piece for item in label for piece in _pieces(item)]


def as_cell(answer: Answer) -> str:
    """Return the text that `read_cell` reads as this answer."""
    if isinstance(answer, TableAnswer):
        return json.dumps(answer.rows, ensure_ascii=False)
    if any(len(_pieces(item)) > 1 for item in answer):
        return json.dumps(list(answer), ensure_ascii=False)
    return answer_cell(answer) or "[]"


def _pieces(item: str) -> list[str]:
    commas = [one.start() for one in _COMMA.finditer(item) if one[1]]
    return [item[a + 1 : b] for a, b in zip([-1, *commas], [*commas, len(item)], strict=True)]
