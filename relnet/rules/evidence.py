"""Where a rule's entries and its answer stand in the story as the user gave it."""

import re
import threading
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from relnet.rules.running import Result
from relnet.rules.sql.loading import Located
from relnet.text.story import Span, Story
from relnet.text.turns import Turn

MAX_EVIDENCE = 20  # Entries.

_MAX_SEARCHED = 200  # Entries, for the items of a rule that does not say where they are.
_COUNTING = threading.Lock()
# From the most telling: not a part of a longer value, not of a longer word, and anywhere.
_EDGES = (
    (r"(?<!\w)(?<!\w[-.:/])", r"(?!\w|[-.:/]\w)"),
    (r"(?<![^\W_])", r"(?![^\W_])"),
    ("", ""),
)


class _Place(NamedTuple):
    part: int
    start: int
    end: int


class Quote(NamedTuple):
    sentence: int
    span: Span


def quotes(story: Story, result: Result, *, is_written: bool) -> list[Quote]:
    """Find each item in the entry that it came from, or else in the latest entry that has it."""
    positions = result.taken[:_MAX_SEARCHED] if is_written else result.sources
    if not (positions and result.answer):
        return []
    lines, located, found = _Lines(story), result.locate(positions), list[Quote]()
    for at, item in enumerate(result.answer):
        own = positions if is_written else positions[at : at + 1]
        holders = (located[one] for one in own if item in located[one].text)
        # A written rule's number is more likely worked out than copied.
        edges = _EDGES[: 1 if is_written and not item[:1].isalpha() else None]
        if place := next((x for one in holders for x in lines.find(one, item, edges)), None):
            found.append(lines.quote(place))
    return found


def weights(story: Story, result: Result, copied: list[Quote]) -> dict[int, float]:
    """Weigh the entries that settle the answer, and then the latest of the others, by sentence.

    Each is shown by its first sentence, and by those that the answer is copied or worked out from.
    """
    shown = list(islice(dict.fromkeys(chain(result.sources, result.taken)), MAX_EVIDENCE))
    lines, located = _Lines(story), result.locate(shown)
    first = {at: lines.quote(next(lines.places(located[at]))).sentence for at in shown}
    weighed = dict.fromkeys(first.values(), 1.0)
    for at in [] if copied else [one for one in result.sources if one in first] or shown:
        texts = own if isinstance(own := result.read.get(at), list) else [own]
        found = (
            next(lines.find(located[at], one, _EDGES), None) for one in texts[:MAX_EVIDENCE] if one
        )
        read = [lines.quote(place).sentence for place in found if place] or [first[at]]
        weighed |= dict.fromkeys(read, MAX_EVIDENCE if result.sources else 1)
    return weighed | dict.fromkeys((one.sentence for one in copied[:MAX_EVIDENCE]), MAX_EVIDENCE)


class _Lines:
    """The lines of a story's parts, which are the items of a list or the additions to a text."""

    def __init__(self, story: Story) -> None:
        """What it counts is kept with the story, for later questions and states."""
        self._story, parts = story, story.parts
        with _COUNTING:
            counted = story.notes.setdefault(_Lines, (array("q", [1]), array("q", [0]), {}))
            # Each part's first line and character, and the starts of the lines of those in use.
            self._first_lines, self._offsets, self._starts = counted
            for part in parts[len(self._offsets) - 1 :]:
                self._first_lines.append(self._first_lines[-1] + part.count("\n") + 1)
                self._offsets.append(self._offsets[-1] + len(part) + 1)

    def places(self, entry: Located) -> Iterator[_Place]:
        """Yield each line of an entry. Several sentences of prose may share one."""
        for number, own in enumerate(entry.text.split("\n"), entry.line):
            part = min(bisect_right(self._first_lines, number), len(self._offsets) - 1) - 1
            text = self._story.log.parts[part]
            if part not in self._starts:
                ends = re.finditer("\n" if "\n" in text else "\r", text)
                self._starts[part] = array("q", [0, *(one.end() for one in ends), len(text) + 1])
            starts = self._starts[part]
            row = min(number - self._first_lines[part], len(starts) - 2)
            start, end = starts[row], starts[row + 1] - 1
            if (within := text.find(own, start, end)) >= 0:
                start, end = within, within + len(own)
            yield _Place(part, start, end)

    def find(
        self, entry: Located, item: str, edges: tuple[tuple[str, str], ...]
    ) -> Iterator[_Place]:
        for before, after in edges:
            for part, start, end in self.places(entry):
                text, at = self._story.log.parts[part], start - 1
                while (at := text.find(item, at + 1, end)) >= 0:
                    last = at + len(item)
                    if re.compile(before).match(text, at) and re.compile(after).match(text, last):
                        yield _Place(part, at, last)

    def quote(self, place: _Place) -> Quote:
        story, (part, start, end) = self._story, place
        text = story.log.parts[part]
        shift = self._offsets[part] if not story.is_list else 0
        shift -= text.role_length if isinstance(text, Turn) else 0

        def end_of(sentence: int) -> tuple[int, int]:
            span = story.span(sentence, 0, len(story[sentence].text))
            return span.index * story.is_list, span.end

        wanted = part * story.is_list, start + shift
        at = min(bisect_right(range(len(story)), wanted, key=end_of), len(story) - 1)
        span = Span(index=story.place(at), start=max(0, start + shift), end=max(0, end + shift))
        return Quote(at, span)
