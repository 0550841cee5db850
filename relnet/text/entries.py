"""A story's entries: a log's events, a changelog's releases, a chat's turns.

No format is known by name. The lines that start entries are told by how they begin, which must
recur. Any other line belongs to the entry before it. Where nothing recurs, as in prose, each
sentence is an entry, together with any lines that are indented under it.
"""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from relnet.text.lines import (
    BLANK,
    BULLET,
    GIVEN,
    INDENTED,
    LABEL,
    PLAIN,
    QUOTED,
    TIME,
    VALUE,
    WITHIN_LINE,
)
from relnet.text.story import Log, Story

SAMPLE = 2_000  # A story's first sentences decide, so that it is split alike however it grows.
_MIN_SHARE = 0.15  # Of the lines at the margin, that start entries.


class Entries:
    """Of a log that may grow. `header` is the lead of an entry's first line, if one recurs."""

    def __init__(self, log: Log, header: str | None) -> None:
        self.header, self.starts = header, array("I")
        self._bodies = array("I")  # The first sentence of each entry's second line.
        self._leads, self._done, self._boundaries = log.leads, 0, Boundaries(header)

    @staticmethod
    def of(story: Story) -> "Entries":
        notes, sampled = story.log.indexes, min(len(story), SAMPLE)
        if find_header in notes:
            header = notes[find_header]
        elif (key := (find_header, sampled)) in notes:
            header = notes[key]
        else:
            header = notes[key] = find_header(story.log.leads[:sampled])
        if (Entries, header) not in notes:
            notes[Entries, header] = Entries(story.log, header)
        entries: Entries = notes[Entries, header]
        entries._extend(len(story))
        return entries

    def rearranged(self, story: Story, spans: Sequence[range]) -> Story:
        """Return the story with its entries in this order."""
        other = story.rearranged(at for span in spans for at in span)
        other.log.indexes[find_header] = self.header
        return other

    def around(self, sentence: int, length: int) -> range:
        """Return the sentences of this one's entry, in a story of this length."""
        after = bisect_right(self.starts, sentence)
        end = self.starts[after] if after < len(self.starts) else length
        return range(self.starts[after - 1], min(end, length))

    def count(self, length: int) -> int:
        return bisect_right(self.starts, length - 1)

    def spans(self, length: int) -> Iterator[range]:
        starts = self.starts[: self.count(length)]
        return map(range, starts, [*starts[1:], length])

    def is_in_body(self, sentence: int) -> bool:
        """Say whether it is on a later line of its entry than the first."""
        start = self.starts[bisect_right(self.starts, sentence) - 1]
        return bisect_right(self._bodies, sentence) > bisect_right(self._bodies, start)

    def has_bodies(self, length: int) -> bool:
        return bool(self._bodies) and self._bodies[0] < length

    def _extend(self, length: int) -> None:
        boundaries = self._boundaries
        for at in range(self._done, length):
            was_in_body = boundaries.is_in_body
            if boundaries.starts_entry(self._leads[at]):
                self.starts.append(at)
            elif boundaries.is_in_body and not was_in_body:
                self._bodies.append(at)
        self._done = max(self._done, length)


class Boundaries:
    """Takes the lead of each sentence in turn."""

    def __init__(self, header: str | None) -> None:
        self._header, self._is_open = header, False
        self.is_in_body = False  # The latest is on a later line of its entry than the first.

    def starts_entry(self, lead: str) -> bool:
        header, lead = self._header, lead.removeprefix(BLANK)
        if lead == WITHIN_LINE:
            return not (self._is_open and (header is not None or self.is_in_body))
        is_header = lead != INDENTED if header is None else header in (lead, _kind(lead))
        self.is_in_body = self._is_open and not is_header
        self._is_open |= is_header
        return not self.is_in_body


def _kind(lead: str) -> str:
    """Take away a lead's own word or mark."""
    return lead[-1] if lead.endswith((LABEL, VALUE, BULLET)) else lead


def find_header(leads: Sequence[str]) -> str | None:
    """A time at the start of a line is the surest sign, and then a lead that opens paragraphs.

    Otherwise take the first kind of lead that recurs.
    """
    counts, kinds = Counter(leads), Counter[str]()
    for lead, count in counts.items():
        kinds[_kind(lead.removeprefix(BLANK))] += count
    uncounted = (WITHIN_LINE, INDENTED, BULLET, QUOTED)
    least = _MIN_SHARE * sum(count for kind, count in kinds.items() if kind not in uncounted)
    common = [k for k, count in kinds.items() if k not in (PLAIN, *uncounted) and count >= least]
    if surest := next((kind for kind in common if kind in (TIME, GIVEN)), None):
        return surest
    first = leads[0].removeprefix(BLANK) if leads else PLAIN
    own = counts[first] + (opening := counts[BLANK + first])
    is_opener = first not in (PLAIN, INDENTED, QUOTED) and 0 < opening >= own - 1 > 0
    if (
        is_opener
    ):  # Its word counts if other lines are of its kind, as "End-Date:" and "Start-Date:".
        kind = _kind(first)
        others = sum(
            n
            for lead, n in counts.items()
            if lead != first and lead[:1] != BLANK and _kind(lead) == kind
        )
        return first if 2 * others >= own else kind
    return min(common, key=lambda kind: kinds[kind] < 2, default=None)
