"""A story's entries: a log's events, a changelog's releases, a chat's turns.

No format is known by name. The lines that start entries are told by how they begin, which must
recur. Any other line belongs to the entry before it. Where nothing recurs, as in prose, each
sentence is an entry, together with any lines that are indented under it.
"""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from relnet.text.lines import BLANK, BULLET, GIVEN, INDENTED, PLAIN, QUOTED, TIME, WITHIN_LINE
from relnet.text.story import Log, Story

LABEL = ":"  # Any lead that ends in it.
_SAMPLE = 2_000  # A story's first sentences decide, so that it is split alike however it grows.
_MIN_SHARE = 0.15  # Of the lines at the margin, that start entries.


class Entries:
    """Of a log that may grow. `header` is the lead of an entry's first line, if one recurs."""

    def __init__(self, log: Log, header: str | None) -> None:
        self.header, self.starts = header, array("I")
        self._bodies = array("I")  # The first sentence of each entry's second line.
        self._leads, self._done, self._is_open = log.leads, 0, False
        self._is_in_body = False

    @staticmethod
    def of(story: Story) -> "Entries":
        notes, sampled = story.log.indexes, min(len(story), _SAMPLE)
        if _find_header in notes:
            header = notes[_find_header]
        elif (key := (_find_header, sampled)) in notes:
            header = notes[key]
        else:
            header = notes[key] = _find_header(story.log.leads[:sampled])
        if (Entries, header) not in notes:
            notes[Entries, header] = Entries(story.log, header)
        entries: Entries = notes[Entries, header]
        entries._extend(len(story))
        return entries

    def rearranged(self, story: Story, spans: Sequence[range]) -> Story:
        """Return the story with its entries in this order."""
        other = story.rearranged(at for span in spans for at in span)
        other.log.indexes[_find_header] = self.header
        return other

    def around(self, sentence: int, length: int) -> range:
        """Return the sentences of this one's entry, in a story of this length."""
        after = bisect_right(self.starts, sentence)
        end = self.starts[after] if after < len(self.starts) else length
        return range(self.starts[after - 1], min(end, length))

    def spans(self, length: int) -> Iterator[range]:
        starts = self.starts[: bisect_right(self.starts, length - 1)]
        return map(range, starts, [*starts[1:], length])

    def is_in_body(self, sentence: int) -> bool:
        """Say whether it is on a later line of its entry than the first."""
        start = self.starts[bisect_right(self.starts, sentence) - 1]
        return bisect_right(self._bodies, sentence) > bisect_right(self._bodies, start)

    def has_bodies(self, length: int) -> bool:
        return bool(self._bodies) and self._bodies[0] < length

    def _extend(self, length: int) -> None:
        header = self.header
        for at in range(self._done, length):
            lead = self._leads[at].removeprefix(BLANK)
            if lead == WITHIN_LINE:
                continues = self._is_open and (header is not None or self._is_in_body)
            else:
                is_header = lead != INDENTED if header is None else _is_a(lead, header)
                continues = self._is_open and not is_header
                self._is_open |= is_header
                if continues and not self._is_in_body:
                    self._bodies.append(at)
                self._is_in_body = continues
            if not continues:
                self.starts.append(at)
        self._done = max(self._done, length)


def _is_a(lead: str, header: str) -> bool:
    return lead.endswith(LABEL) if header == LABEL else lead == header


def _find_header(leads: Sequence[str]) -> str | None:
    """A time at the start of a line is the surest sign. Otherwise take the first that recurs."""
    counts: Counter[str] = Counter()
    for lead, count in Counter(leads).items():
        counts[LABEL if lead.endswith(LABEL) else lead.removeprefix(BLANK)] += count
    for lead in (WITHIN_LINE, INDENTED, BULLET, QUOTED):
        counts.pop(lead, 0)
    least = _MIN_SHARE * counts.total()
    common = [lead for lead, count in counts.items() if lead != PLAIN and count >= least]
    ranked = sorted(common, key=lambda lead: (lead not in (TIME, GIVEN), counts[lead] < 2))
    if ranked[:1] == [LABEL]:
        return _opening_label(leads) or LABEL
    return next(iter(ranked), None)


def _opening_label(leads: Sequence[str]) -> str | None:
    """Where all lines have labels, one of them may open each paragraph, and stand nowhere else."""
    opening = {lead[1:] for lead in leads if lead.startswith(BLANK) and lead.endswith(LABEL)}
    return opening.pop() if len(opening) == 1 and opening.isdisjoint(leads[1:]) else None
