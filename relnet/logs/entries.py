"""From the text of one part of a log to its entries."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, compress
from typing import TYPE_CHECKING

from relnet.files.text import MAX_LINE_BYTES
from relnet.logs.arrays import as_json_lines, is_array
from relnet.logs.batches import WITHIN_ENTRY, Batch, sample_lines
from relnet.logs.delimited import delimited, find_header
from relnet.logs.folds import unfold
from relnet.logs.layout import Layout
from relnet.logs.terminal import without_codes
from relnet.logs.wrappers import breaks, find_wrapper, unwrapped

if TYPE_CHECKING:
    from relnet.logs.stories import StorySplitter

# Shares of the lines at the margin that start as entries do. Below the first, the text is no log.
_MIN_STARTS, _SURE_STARTS = 0.15, 0.9
_MIN_TIMED_STARTS = 0.015  # For a log with whole times in front, which may be nearly all traces.
# Lines. With so many at the margin of a sample and no start, the text has stopped being a log.
_MIN_SAMPLE = 100
_AT_MARGIN = r"\S"
_BREAK = "\ufeff"  # It marks lines for a moment. A byte-order mark is never kept in a text.
_NOT_BLANK = re.compile(r"(?m)^[^\S\n]*\S")
_FURTHER_WITH_DIGITS = re.compile(
    rf"{WITHIN_ENTRY}(?![ \t])(?=[^\n\0]{{0,160}}?\d[\d:]\d)([^\n\0]{{1,99999}})"
)
_SAME_DIGIT, _MAX_MISSED = str.maketrans("123456789", "0" * 9), 50
_LINE_ENDS = re.compile(f"[\n{WITHIN_ENTRY}]")
# Blank lines within an entry are matched too, and kept, so that no run is searched twice.
_BLANK_END = re.compile(rf"{WITHIN_ENTRY}(?:[ \t\0]*+(?=\n|\Z)|[ \t]*+(\0)[ \t\0]*+)")


class EntryReader:
    """Reads the parts of a log. One that starts as the last did is spared finding its layout."""

    def __init__(self, entry_start: str | None) -> None:
        self._entry_start, self._layout = entry_start, Layout()

    def read(self, blocks: Iterable[tuple[str, int]], part: str) -> Iterator[Batch]:
        """Each block is whole lines, with the number of its line feeds."""
        lines = _numbered(blocks)
        if (first := next(lines, None)) is None:
            return
        unread: Iterable[Batch] = chain([first], lines)
        sample = sample_lines(first.text)
        if unwrap := find_wrapper(sample):
            unread = unwrapped(unread, unwrap)
        elif is_array(first):
            unread = as_json_lines(unread, part)
        elif self._entry_start is None and (header := find_header(first)):
            yield from delimited(unread, header, part)
            return
        is_alike = self._layout.usual and all(re.match(self._layout.usual, x) for x in sample[:5])
        splitter = _Splitter(self._entry_start, self._layout if is_alike else Layout())
        before = None
        for batch in _whole_entries(unread, splitter):
            unfold(batch, before)
            self._layout, before = batch.layout, batch
            yield batch


def _numbered(blocks: Iterable[tuple[str, int]]) -> Iterator[Batch]:
    """A lone carriage return ends a line only where nothing else does. Progress bars use it too."""
    line = 1
    for text, count in blocks:
        if "\r" in text and count:
            text = text.replace("\r\n", "\n")
        elif "\r" in text:
            text, count = text.replace("\r", "\n"), text.count("\r")
        count += not text.endswith("\n")
        # Files that were joined end to end have a byte-order mark at each join.
        text = without_codes(text.removesuffix("\n").replace("\ufeff", ""))
        yield Batch(text, range(line, line := line + count))


def _whole_entries(blocks: Iterable[Batch], splitter: "_Splitter") -> Iterator[Batch]:
    """A batch waits for the next block, whose first lines may belong to its last entry."""
    waiting = None
    for block in blocks:
        rest, batch = splitter.split(block)
        if rest is not None and waiting and len(waiting.text) < MAX_LINE_BYTES:
            waiting.text += WITHIN_ENTRY + rest.replace("\n", WITHIN_ENTRY)
        elif rest and rest.strip():  # No entry comes before, so each line at the margin starts one.
            yield from _finished(waiting)
            waiting = _by_start(_first_lines(block, rest), _AT_MARGIN, keeps_first=True)[1]
        if batch:
            yield from _finished(waiting)
            waiting = batch
    yield from _finished(waiting)


def _finished(batch: Batch | None) -> Iterator[Batch]:
    """Blank lines belong to an entry only if more of it follows."""
    if batch:
        if WITHIN_ENTRY in batch.text:
            batch.text = _BLANK_END.sub(lambda run: run[0] if run[1] else "", batch.text)
        yield batch


class _Splitter:
    def __init__(self, entry_start: str | None, layout: Layout) -> None:
        self._entry_start, self._layout, self._is_log = entry_start, layout, False
        self._story: StorySplitter | None = None
        self._last: Batch | None = None

    def split(self, block: Batch) -> tuple[str | None, Batch]:
        """Return the lines before the block's first entry, if any, and its entries."""
        sample = sample_lines(block.text)
        layout = self._layout = self._extended(sample)
        margin = [line for line in sample if layout.is_indented or line[0] not in " \t"]
        is_start = re.compile(layout.start, re.ASCII).match
        share = sum(map(bool, map(is_start, margin))) / max(len(margin), 1)
        if self._entry_start is not None:
            rest, batch = self._story_splitter(block).split(block)
            del batch.given["stamp"]
            rows = {line: at for at, line in enumerate(block.lines)} if block.given else {}
            batch.given = {k: [own[rows[n]] for n in batch.lines] for k, own in block.given.items()}
        elif self._is_log or self._starts_as_log(block, share):
            self._is_log = True
            has_ended = not share and len(margin) >= _MIN_SAMPLE
            rest, batch = _by_start(block, _AT_MARGIN if has_ended else layout.start)
            # The sample misses rare kinds of first line, which would join the entry before.
            if (
                missed := _may_start_entries(rest or "", batch.text)
                if len(batch) < len(block)
                else []
            ):
                self._layout = layout.extended(missed, out_of=block.lines[-1])
            if self._layout is not layout:
                layout = self._layout
                rest, batch = _by_start(block, layout.start)
            if block.given and len(batch) < len(block) and not has_ended:
                rest, batch = _by_start_or_break(block, layout.start, self._last)
        elif block.given:  # A runtime's lines are events, whatever they look like.
            rest, batch = _by_start_or_break(block, _AT_MARGIN, self._last)
        else:
            return self._story_splitter(block).split(block)
        batch.layout, self._last = layout, block
        return rest, batch

    def _extended(self, sample: list[str]) -> Layout:
        """A later block of a few lines is no sample of the log, and may be just a stack trace."""
        if not sample or (self._is_log and len(sample) < _MIN_SAMPLE):
            return self._layout
        return self._layout.extended(sample)

    def _starts_as_log(self, block: Batch, share: float) -> bool:
        least = _MIN_TIMED_STARTS if self._layout.has_time_in_front else _MIN_STARTS
        if share >= _SURE_STARTS or share < least or block.given:
            return share >= least
        return not self._story_splitter(block).opens_paragraphs

    def _story_splitter(self, block: Batch) -> "StorySplitter":
        from relnet.logs.stories import StorySplitter  # It is slow to import, and logs need none.

        self._story = self._story or StorySplitter(block.text, self._entry_start)
        return self._story


def _by_start(block: Batch, start: str, *, keeps_first: bool = False) -> tuple[str | None, Batch]:
    """Split lines into entries that begin with a match. With `keeps_first`, so does the first."""
    is_start, other_line = _compiled(start)
    text, rest, skipped = block.text, None, 0
    if not (first := (_NOT_BLANK if keeps_first else is_start).search(text)):
        return text, Batch("", [])
    if first.start():
        rest, text = text[: first.start() - 1], text[first.start() :]
        skipped = rest.count("\n") + 1
    text, further = other_line.subn(WITHIN_ENTRY, text)
    if not further:
        return rest, Batch(
            text, block.lines[skipped:], {k: x[skipped:] for k, x in block.given.items()}
        )
    kept = [False] * skipped + [True, *map("\n".__eq__, _LINE_ENDS.findall(text))]
    given = {name: list(compress(own, kept)) for name, own in block.given.items()}
    return rest, Batch(text, list(compress(block.lines, kept)), given)


def _by_start_or_break(block: Batch, start: str, last: Batch | None) -> tuple[str | None, Batch]:
    """Split a runtime's lines. One that was not written with the line before is a start too."""
    lines = zip(breaks(block, last), block.text.split("\n"), strict=True)
    text = "\n".join(
        [_BREAK + line if is_apart and line.strip() else line for is_apart, line in lines]
    )
    rest, batch = _by_start(replace(block, text=text), f"(?:{_BREAK}|{start})")
    batch.text = batch.text.replace(_BREAK, "")
    return rest, batch


def _may_start_entries(rest: str, entries: str) -> list[str]:
    """Return a few further lines that have digits early on, and that start differently."""
    texts = f"\n{rest}".replace("\n", WITHIN_ENTRY), entries
    found = (line for text in texts for line in _FURTHER_WITH_DIGITS.findall(text))
    by_start = {line[:12].translate(_SAME_DIGIT): line for line in found}
    return list(by_start.values())[:: len(by_start) // _MAX_MISSED + 1]


def _first_lines(block: Batch, text: str) -> Batch:
    count = text.count("\n") + 1
    return Batch(
        text, block.lines[:count], {name: own[:count] for name, own in block.given.items()}
    )


@functools.cache
def _compiled(start: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(f"(?m:^){start}", re.ASCII), re.compile(f"\n(?!{start})", re.ASCII)
