"""The entries of a text whose lines have no times in front: a changelog, a chat or prose.

They are found as a model finds them, which is far slower than a log's are.
"""

import re
from itertools import accumulate, compress, islice, pairwise

from relnet.logs.batches import WITHIN_ENTRY, Batch
from relnet.logs.stamps import find_stamp
from relnet.text import lines
from relnet.text.entries import SAMPLE, Boundaries, find_header
from relnet.text.sentences import ends_in_stop
from relnet.text.tokeniser import Tokeniser

_SAMPLE_CHARACTERS, _TIMES_SAMPLED = 500_000, 50
_MAY_HAVE_DATE = re.compile(r"(?:19|20)\d\d|\d:\d\d")
_MAX_RECORD_LINES = 50
_HEADER_LINES = 5  # An entry's time is in one of these, or in its last.


class StorySplitter:
    """A part's first block decides for all of it."""

    def __init__(self, first: str, entry_start: str | None) -> None:
        first = first[:_SAMPLE_CHARACTERS]
        self._entry_start = entry_start = entry_start or _whole_lines(first)
        blocks = list(islice(lines.blocks(first, entry_start), SAMPLE))
        leads = [lead for _, _, lead in blocks]
        self._header = lines.GIVEN if entry_start else find_header(leads)
        stops = sum(ends_in_stop(first[start:end].rstrip()) for start, end, _ in blocks)
        self._is_prose = self._header is None and 2 * stops > len(blocks)
        self._boundaries = Boundaries(self._header)
        self._has_times: bool | None = None
        is_timed = self._header in (None, lines.TIME, lines.JSON)
        opening = [lead.removeprefix(lines.BLANK) for lead in leads if lead.startswith(lines.BLANK)]
        # As the commits of `git log` do, whose later lines have times too.
        self.opens_paragraphs = not is_timed and len(opening) > 0 and leads[0] in opening

    def split(self, block: Batch) -> tuple[str | None, Batch]:
        """Return the text that belongs to an earlier entry, and the block's own entries."""
        text = block.text
        if self._is_prose:
            starts, _, leads = Tokeniser().find_sentences(text)
        else:
            found = list(lines.blocks(text, self._entry_start))
            starts, leads = (
                [text.rfind("\n", 0, a) + 1 for a, _, _ in found],
                [x for *_, x in found],
            )
        cuts = list(dict.fromkeys(compress(starts, map(self._boundaries.starts_entry, leads))))
        entries = [text[a:b].rstrip() for a, b in pairwise([*cuts, len(text)])]
        rows = accumulate(text.count("\n", a, b) for a, b in pairwise([0, *cuts]))
        joined = "\n".join(entry.replace("\n", WITHIN_ENTRY) for entry in entries)
        batch = Batch(joined, [block.lines[row] for row in rows])
        if self._has_times is None:  # In prose or a chat, a time is only talked about.
            some = [] if self._header in (None, lines.LABEL) else entries[:_TIMES_SAMPLED]
            self._has_times = 2 * sum(map(bool, map(_stamp_of, some))) >= max(len(some), 1)
        batch.given = {
            "stamp": list(map(_stamp_of, entries)) if self._has_times else [""] * len(batch)
        }
        return text[: cuts[0] if cuts else len(text)].rstrip() or None, batch


def _whole_lines(text: str) -> str | None:
    """Return a pattern for every line, if each ends in a stop and the header would be a value.

    Such lines are events, as "ORD-1 was sent." is, though together they look like a paragraph. A
    short text in which few lines start with a value is one record instead, such as an invoice.
    """
    own = [line for line in text.split("\n", SAMPLE)[:SAMPLE] if line.strip()]
    if len(own) < 2 or not all(ends_in_stop(line.rstrip()) for line in own[:-1]):
        return None
    with_value = sum(lead.endswith(lines.VALUE) for line in own for *_, lead in lines.blocks(line))
    if len(own) <= _MAX_RECORD_LINES and 2 * with_value <= len(own):
        return None
    header = find_header([lead for *_, lead in islice(lines.blocks(text), SAMPLE)])
    return r"\S" if header and header.endswith(lines.VALUE) else None


def _stamp_of(entry: str) -> str:
    """A date with a time of day is taken first. A date alone counts only in the first line."""
    first, *rest = entry.split("\n")
    own = (first, *rest[-1:], *rest[: _HEADER_LINES - 1])
    stamps = [find_stamp(one, within=200) if _MAY_HAVE_DATE.search(one) else None for one in own]
    if whole := next((one for one in stamps if one and one.form.is_certain), None):
        return whole.text
    date = stamps[0]
    return date.text if date and not date.form.is_whole and ":" not in date.text else ""
