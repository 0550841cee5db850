"""The entries of a text whose lines have no times in front: a changelog, a chat or prose.

They are found as a model finds them, which is far slower than a log's are.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, islice, pairwise

from relnet.logs.batches import WITHIN_ENTRY, Batch
from relnet.logs.stamps import Stamp, find_stamp
from relnet.text import lines
from relnet.text.entries import SAMPLE, Boundaries, find_header
from relnet.text.sentences import ends_in_stop
from relnet.text.tokeniser import Tokeniser

_SAMPLE_CHARACTERS = 500_000
_HEADER_LINES = 5  # An entry's time is in one of these, or in its last.


class StorySplitter:
    """A part's first block decides for all of it."""

    def __init__(self, first: str, entry_start: str | None) -> None:
        self._entry_start, first = entry_start, first[:_SAMPLE_CHARACTERS]
        blocks = list(islice(lines.blocks(first, entry_start), SAMPLE))
        leads = [lead for _, _, lead in blocks]
        self._header = lines.GIVEN if entry_start else find_header(leads)
        stops = sum(ends_in_stop(first[start:end].rstrip()) for start, end, _ in blocks)
        self._is_prose = self._header is None and 2 * stops > len(blocks)
        self._boundaries = Boundaries(self._header)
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
        is_talk = self._header in (None, lines.LABEL)  # There a time is only talked about.
        batch.given = {"stamp": [""] * len(batch) if is_talk else list(_stamps(entries))}
        return text[: cuts[0] if cuts else len(text)].rstrip() or None, batch


def _stamps(entries: Sequence[str]) -> Iterator[str]:
    """Past an entry's first line, only a date with a time of day counts as its own."""
    for entry in entries:
        first, *rest = entry.split("\n")
        found = (_stamp_in(line) for line in (*rest[-1:], *rest[: _HEADER_LINES - 1]))
        own = _stamp_in(first)
        if not (own and own.form.is_certain):
            own = next((one for one in found if one and one.form.is_certain), own)
        is_dated = own and (own.form.is_certain or not (own.form.is_whole or ":" in own.text))
        yield own.text if own and is_dated else ""


def _stamp_in(line: str) -> Stamp | None:
    return find_stamp(line, within=200) if _may_have_date(line) else None


def _may_have_date(line: str) -> bool:
    """Most lines have no year and no clock, and are spared the search."""
    return any(sign in line for sign in ("19", "20", ":"))
