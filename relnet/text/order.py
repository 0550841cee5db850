"""Putting a story's entries in the order in which they were written, oldest first."""

import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise, takewhile

from relnet.text.characters import plain_spaces
from relnet.text.entries import Entries
from relnet.text.lines import BLANK, LABEL, QUOTED, WITHIN_LINE
from relnet.text.story import Story
from relnet.text.times import Moment, moments

_RUN = 4  # Entries in a row whose times are read, at the start, in the middle and at the end.
_HEADER_SENTENCES = 5  # An entry's time is in one of these, or in its last.
_MIN_TIMED, _MIN_FALLING = 0.5, 0.75  # Shares of those entries, and of the steps between them.
# A longer step may have passed midnight or New Year, where the text has no date or no year.
_MAX_CLOCK_STEP, _MAX_DATE_STEP = timedelta(hours=4), timedelta(days=183)
_AMBIGUOUS_DATE = re.compile(r"\d(?<![\d/.-]\d)\d?[-/.]\d\d?[-/.]\d\d")
_READINGS = ((True, False), (False, False), (False, True))  # Is the day first, and is the year?
_COUNTER = re.compile(r"\W{0,3}(?:\w{1,12}: )?(\d{6} \d{6}|1\d{9}(?:\d{3})?)\b")  # Or a Unix time.

Timed = tuple[str, Moment]  # With the text that has it.


def time_steps(story: Story) -> tuple[int, int]:
    """Count how often the time rises from one entry to the next, and how often it falls.

    Dates such as 05/06 are read in the way that gives the fewest falls.
    """
    entries = Entries.of(story)
    if entries.header in (None, LABEL):  # A time in prose or in a chat is only talked about.
        return 0, 0
    count = entries.count(len(story))
    places = {first + step for first in (0, count // 2 - 1, count - _RUN) for step in range(_RUN)}
    spans = [
        entries.around(entries.starts[at], len(story)) for at in sorted(places) if 0 <= at < count
    ]
    read = story.log.sentences
    texts = [[read[at].text for at in (*span[:_HEADER_SENTENCES], span[-1])] for span in spans]
    counters = list(takewhile(bool, (_COUNTER.match(plain_spaces(own[0])) for own in texts)))
    if len(counters) == len(texts):
        numbers = [int(found[1].replace(" ", "")) for found in counters if found]
        return sum(a < b for a, b in pairwise(numbers)), sum(a > b for a, b in pairwise(numbers))
    is_ambiguous = any(_AMBIGUOUS_DATE.search(own[0]) for own in texts)
    steps = [_steps(texts, *reading) for reading in (_READINGS if is_ambiguous else _READINGS[:1])]
    return min(steps, key=lambda own: own[1])


def oldest_first(story: Story) -> Story:
    """Return the story itself, unless its times fall or it ends by quoting what it replies to."""
    length, known = story.log.indexes.get(oldest_first, (0, None))
    if length != len(story):
        known = _rearranged(story)
        story.log.indexes[oldest_first] = len(story), known
    return story if known is None else known


def _rearranged(story: Story) -> Story | None:
    entries, length = Entries.of(story), len(story)
    rises, falls = time_steps(story)
    if falls and falls >= _MIN_FALLING * (rises + falls):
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


def _steps(entries: Sequence[Sequence[str]], day_first: bool, year_first: bool) -> tuple[int, int]:
    times = [one for texts in entries if (one := _time_of(texts, day_first, year_first))]
    signs = [_sign(*pair) for pair in pairwise(times) if len(times) >= _MIN_TIMED * len(entries)]
    return signs.count(1), signs.count(-1)


def _time_of(texts: Sequence[str], day_first: bool, year_first: bool) -> Timed | None:
    """Past its first sentence, only a date with a clock time counts as an entry's own."""
    for at, text in enumerate(texts):
        found = next(moments(text, day_first=day_first, year_first=year_first), None)
        if found and (not at or (found.date and found.time)):
            return text, found
    return None


def _sign(earlier: Timed, later: Timed) -> int:
    """A clock alone decides only after the same text, which may be a day that was not parsed."""
    (text, first), (later_text, second) = earlier, later
    step = second.when - first.when
    if first.date and second.date:
        is_clear = second.has_year or abs(step) <= _MAX_DATE_STEP
    else:
        start = first.time[0] if first.time and not (first.date or second.date) else None
        is_clear = start is not None and text[:start] == later_text[:start]
        is_clear = is_clear and abs(step) <= _MAX_CLOCK_STEP
    return is_clear * ((step > timedelta()) - (step < timedelta()))
