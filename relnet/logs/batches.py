"""Text on its way into the table. Whole blocks are passed on, since Python is slow line by line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from relnet.logs.layout import Layout

# Within an entry, lines are parted by a NUL, which the reader never lets into a text.
WITHIN_ENTRY = "\0"

_LINE = re.compile(r"(?m)^[^\S\n]*\S.*")
_RUNS, _RUN, _FIRST_RUN, _LONGEST_SAMPLED = 8, 15, 100, 100_000


@dataclass
class Batch:
    """Entries, or the lines that they are still to be made of."""

    text: str  # A line for each, with no line end after the last.
    lines: Sequence[int]  # Where each starts in its file.
    # Other columns, where the text does not hold them: `stamp`, `stream`, `cells`, `message`, and
    # `shown` in place of the text. Each has a value for every entry, with no line end in it.
    given: dict[str, list[str]] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)

    def __len__(self) -> int:
        return len(self.lines)


def sample_lines(text: str) -> list[str]:
    """Return a few runs of lines that are not blank, from the text's start to its end."""
    starts = [text.rfind("\n", 0, len(text) * run // _RUNS) + 1 for run in range(_RUNS)]
    starts.append(text.rfind("\n") + 1)
    runs = (islice(_LINE.finditer(text, at), _RUN if at else _FIRST_RUN) for at in starts)
    found = {line.start(): line[0][:_LONGEST_SAMPLED] for run in runs for line in run}
    return [found[start] for start in sorted(found)]


def spread_lines(text: str, count: int) -> list[str]:
    """Return about so many lines at even distances, with the first and the last."""
    starts = dict.fromkeys(
        text.rfind("\n", 0, len(text) * n // count) + 1 for n in range(count + 1)
    )
    return [text[start : text.find("\n", start) % (len(text) + 1)] for start in starts]
