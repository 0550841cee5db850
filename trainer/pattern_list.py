"""A log's patterns, for a person to read."""

import math
import sys
from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.console import Console
from rich.text import Text

from relnet.logs.slots import Values
from relnet.logs.summary import BUCKETS, Pattern
from relnet.logs.templates import SHOWN_MASK
from trainer.output import printable
from trainer.rows import can_draw

_BARS, _PLAIN_BARS = "·▁▂▃▄▅▆▇█", " .,:;ox%#"
_PIPED_WIDTH = 160
_MAX_NEW = 100
_PLACES, _VALUES, _LONGEST_VALUE, _LONGEST_NAME = 3, 3, 40, 20  # That are shown.
_PATTERN_LINES = 3
_MAIN_PLACES = 8  # For a pattern that has most of the entries, as an access log's has.
_MIN_SHOWN = 0.14  # The share of a place's entries that its commonest values must have.


def print_patterns(found: Sequence[Pattern], top: int, *, marks_new: bool) -> None:
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH, highlight=False)
    total = sum(one.count for one in found)
    shown = [*found[:top], *[one for one in found[top:] if one.is_new][:_MAX_NEW]]
    console.print(_heading(found, total, marks_new))
    for one in shown:
        console.print()
        console.print(*_block(one, console, total, len(f"{found[0].count:,}")), sep="\n")
    if hidden := len(found) - len(shown):
        entries = _counted(total - sum(one.count for one in shown), "entry", "entries")
        more = f"{_counted(hidden, 'more kind', 'more kinds')}, with {entries}"
        console.print(Text(f"\n{more}: --top {len(found)} shows all.", "dim"))


def _heading(found: Sequence[Pattern], total: int, marks_new: bool) -> Text:
    kinds = _counted(len(found), "kind", "kinds")
    heading = Text(f"{_counted(total, 'entry', 'entries')} of {kinds}", "bold")
    if marks_new:
        heading.append(f", {sum(one.is_new for one in found):,} of them new")
    if times := [time for one in found for time in (one.first, one.last) if time]:
        heading.append(f", {_span(min(times), max(times))} UTC", "not bold")
    return heading


def _block(one: Pattern, console: Console, total: int, digits: int) -> Iterator[Text]:
    """The count and the pattern, and under them a line each for times, an example and values."""
    lead = Text.assemble(
        (f"{one.count:>{digits},}", "bold"), (f" {_share(one.count, total):>4}  ", "dim")
    )
    indent, width = " " * len(lead), max(console.width - len(lead), 20)
    pattern = Text(_safe(one.pattern) or "(an empty message)", "bold")
    pattern.highlight_words([SHOWN_MASK], "cyan not bold")
    if one.is_new:
        pattern = Text.assemble(("NEW", "bold reverse yellow"), " ", pattern)
    lines = list(pattern.wrap(console, width))
    if len(lines) > _PATTERN_LINES:
        lines[_PATTERN_LINES - 1 :] = [Text(" ").join(lines[_PATTERN_LINES - 1 :])]
    details = []
    if one.first and one.last:
        details.append(
            Text.assemble((_sparkline(one.timeline), "green"), f"  {_span(one.first, one.last)}")
        )
    if one.events != one.count:
        details.append(Text(f"{one.events:,} events, with the repeats that syslog folded"))
    details.append(Text(_safe(one.example), "dim"))
    places = list(filter(_is_telling, one.values))
    places = places[: _MAIN_PLACES if 2 * one.count > total else _PLACES]
    names = max((len(place.name[:_LONGEST_NAME]) for place in places), default=0)
    details += (_values(place, names) for place in places)
    for at, line in enumerate([*lines, *details]):
        line.rstrip()
        line.truncate(width, overflow="ellipsis" if can_draw() else "crop")
        yield (Text(indent) if at else lead) + line


def _is_telling(place: Values) -> bool:
    """A constant says no more than the example does, and nor do values that hardly recur."""
    shown = sum(count for _, count in place.commonest[:_VALUES])
    return place.distinct > 1 and place.commonest[0][1] > 1 and shown >= _MIN_SHOWN * place.entries


def _values(place: Values, width: int) -> Text:
    line = Text.assemble((f"{_safe(place.name[:_LONGEST_NAME]):{width}}  ", "cyan"))
    for at, (value, count) in enumerate(place.commonest[:_VALUES]):
        shown = Text(_safe(value) or '""')
        shown.truncate(_LONGEST_VALUE, overflow="ellipsis" if can_draw() else "crop")
        line += Text.assemble(", " * bool(at), shown, (f" {_share(count, place.entries)}", "dim"))
    if more := place.distinct - len(place.commonest[:_VALUES]):
        line.append(", and others" if more > 1 else ", and another", "dim")
    return line


def _sparkline(counts: Sequence[int]) -> str:
    """Each has its own scale. A step with any entry has a bar."""
    bars, most = _BARS if can_draw() else _PLAIN_BARS, max(counts, default=0) or 1
    return "".join(bars[math.ceil((len(bars) - 1) * n / most)] for n in counts).ljust(BUCKETS)


def _span(first: datetime, last: datetime) -> str:
    start, end = f"{first:%Y-%m-%d %H:%M:%S}", f"{last:%Y-%m-%d %H:%M:%S}"
    return start if start == end else f"{start} to {end[11:] if start[:10] == end[:10] else end}"


def _share(count: int, total: int) -> str:
    share = count / total
    return "<1%" if share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _safe(text: str) -> str:
    return printable(text.replace("\t", " "))
