"""Where an entry's message starts: after the columns that nearly all entries have in front.

Those are its time, host, level, thread and logger, but none is known by name.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

from relnet.logs.templates import MASK, with_dates_masked

# A column is a word, but spaces within square brackets do not end it.
COLUMN = re.compile(r"[\s|]*+((?:\[[^\[\]]{0,120}\]|[^\s|])++)")

_NEARLY_ALL, _MAX_COLUMNS = 0.9, 12
# In brackets, a tag such as "sshd:", a value, or only marks. What is quoted or has "=" is none.
_FIELD = re.compile(rf"""[\[<].*|[^"'=]*(?::|{MASK}[^"'=]*)|\W+""")
_LETTERS = re.compile(r"[^\W\d_]{2}")

Shape = tuple[int, str]  # With the number of words before its time.


def strip_headers(weights: Mapping[Shape, int]) -> dict[Shape, str]:
    """Return each shape's message. Shapes that start differently may be of different programs."""
    groups = defaultdict[object, dict[Shape, str]](dict)
    for shape in weights:
        depth, text = shape
        rest = with_dates_masked("".join(text.split(None, depth)[depth:]))
        groups[depth, rest.lstrip()[:1] if rest.lstrip()[:1] in f"[{MASK}" else ""][shape] = rest
    return {
        shape: one for group in groups.values() for shape, one in _strip(group, weights).items()
    }


def _strip(rests: dict[Shape, str], weights: Mapping[Shape, int]) -> dict[Shape, str]:
    messages, enough = dict[Shape, str](), _NEARLY_ALL * sum(map(weights.__getitem__, rests))
    for _ in range(_MAX_COLUMNS):
        columns = {shape: _next_field(rest) for shape, rest in rests.items()}
        # An entry whose header has ended does not speak against the others'.
        if sum(weights[x] for x in (*messages, *(x for x in columns if columns[x]))) < enough:
            break
        for shape, column in columns.items():
            rest = rests.pop(shape)
            if column is None or column[1].endswith(":"):  # A tag, such as "sshd[1]:", comes last.
                messages[shape] = rest[column.end() :] if column else rest
            else:
                rests[shape] = rest[column.end() :]
    return {shape: text.lstrip(" \t|") for shape, text in (messages | rests).items()}


def _next_field(text: str) -> re.Match[str] | None:
    """Return the first column, if it does not read as the start of a message and one is left.

    A name, such as a host's or a logger's, counts if a field that is no mere value follows it.
    """
    if not (column := COLUMN.match(text)) or not _LETTERS.search(text, column.end()):
        return None
    if _is_field(column[1]) or text.startswith("|", column.end()):
        return column
    following = COLUMN.match(text, column.end())
    if following and following[1] == MASK:  # Such as a process's number.
        following = COLUMN.match(text, following.end())
    if following and _is_field(following[1]) and following[1].strip(f"{MASK}(),"):
        return column if _LETTERS.search(text, following.end()) else None
    return None


def _is_field(column: str) -> bool:
    return (column.isalpha() and column.isupper()) or _FIELD.fullmatch(column) is not None
