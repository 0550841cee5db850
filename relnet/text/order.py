"""Putting a story's entries in the order in which they were written, oldest first."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from relnet.text.entries import LABEL, Entries
from relnet.text.lines import BLANK, QUOTED, WITHIN_LINE
from relnet.text.story import Story
from relnet.text.times import Moment, moments

_SAMPLE = 9  # Entries in a row, from the start, the middle and the end, whose times are read.
_HEADER_SENTENCES = 3  # An entry's time is in one of these, or in its last.
_MIN_SHARE = 0.75  # Of the entries that have a time, and of the steps that go one way.
_HALF_DAY, _HALF_YEAR = timedelta(hours=12), timedelta(days=183)


def time_steps(story: Story, *, day_first: bool) -> tuple[int, int]:
    """Count how often the time rises from one entry to the next, and how often it falls."""
    entries = Entries.of(story)
    if entries.header in (None, LABEL):  # A time in prose or in a chat is only talked about.
        return 0, 0
    spans = list(entries.spans(len(story)))
    firsts = (0, len(spans) // 2 - 1, len(spans) - _SAMPLE // 3)
    places = {first + step for first in firsts for step in range(_SAMPLE // 3)}
    chosen = [spans[at] for at in sorted(places) if 0 <= at < len(spans)]
    times = [time for span in chosen if (time := _time_of(story, span, day_first))]
    if len(times) < _MIN_SHARE * len(chosen):
        return 0, 0
    signs = [_sign(*pair) for pair in pairwise(times)]
    return signs.count(1), signs.count(-1)


def oldest_first(story: Story, *, day_first: bool) -> Story:
    """Return the story itself, unless its times fall or it ends by quoting what it replies to."""
    length, known = story.log.indexes.get((oldest_first, day_first), (0, None))
    if length != len(story):
        known = _rearranged(story, day_first)
        story.log.indexes[oldest_first, day_first] = len(story), known
    return story if known is None else known


def _rearranged(story: Story, day_first: bool) -> Story | None:
    entries, length = Entries.of(story), len(story)
    rises, falls = time_steps(story, day_first=day_first)
    if falls and falls >= _MIN_SHARE * (rises + falls):
        return entries.rearranged(story, list(entries.spans(length))[::-1])
    if 0 < (quoted := _quoted_from(story.log.leads, length)) < length:
        return entries.rearranged(story, [range(quoted, length), range(quoted)])
    return None


def _quoted_from(leads: Sequence[str], length: int) -> int:
    first = length
    for at in reversed(range(length)):
        if (lead := leads[at].removeprefix(BLANK)) == QUOTED:
            first = at
        elif lead != WITHIN_LINE:
            break
    return first


def _time_of(story: Story, entry: range, day_first: bool) -> Moment | None:
    """Past its first sentence, only a date with a clock time counts as an entry's own."""
    places = dict.fromkeys([*entry[:_HEADER_SENTENCES], entry[-1]])
    found = [next(moments(story[at].text, day_first=day_first), None) for at in places]
    whole = (one for one in found if one and one.date and one.time)
    return found[0] or next(whole, None)


def _sign(earlier: Moment, later: Moment) -> int:
    """A long step may have passed midnight or New Year, where the text has no date or no year."""
    step = later.when - earlier.when
    longest = _HALF_YEAR if later.date else _HALF_DAY
    if bool(earlier.date) != bool(later.date) or (not later.has_year and abs(step) > longest):
        return 0
    return (step > timedelta()) - (step < timedelta())
