"""A condition on `text` that takes the entries of one pattern.

A rule should not read the column `pattern`, since the same entry may get another pattern in
another log, or once its log has grown.
"""

import re
from collections.abc import Iterator

from relnet.answering.whole_log import WholeLog
from relnet.logs.sql import literal
from relnet.logs.templates import SHOWN_MASK
from relnet.rules.shapes import escaped

_LETTERS = re.compile(r"[^\W\d_]+")
_LONGEST = 1_000  # Characters of a pattern that are used.
_MAX_EXCLUDED = 3
_END = r"[\s\]]*(?:\n|$)"  # A bracket closes a folded line.


def condition_for(log: WholeLog, pattern: str) -> str:
    """Return the simplest that is exact on this log. If none is, it reads `pattern` after all."""
    own = f"pattern = {literal(pattern)}"

    # A line that syslog folded has a pattern of its own, but belongs with the message within it.
    other = f"NOT {own} AND repeats = 1"

    def is_exact(condition: str) -> bool:
        return not log.has_any(f"if({condition}, {other}, {own})")

    complete = list[str]()
    for one in _candidates(pattern):
        if is_exact(one):
            return one
        if not log.has_any(f"{own} AND NOT {one}"):
            complete.append(one)
    for one in complete:  # It may also take a few other patterns, with more words.
        others = log.rows(f"SELECT DISTINCT pattern FROM entries WHERE {one} AND {other}")
        excluded = [next(_candidates(text), "false") for (text,) in sorted(others)]
        narrowed = " AND NOT ".join([one, *excluded])
        if len(others) <= _MAX_EXCLUDED and is_exact(narrowed):
            return narrowed
    return own


def _candidates(pattern: str) -> Iterator[str]:
    """Each has all of the pattern's words, so that it is likely to hold for other logs too."""
    pieces = pattern[:_LONGEST].split(SHOWN_MASK)
    if not (worded := [one.strip() for one in pieces if _LETTERS.search(one)]):
        return
    if len(worded) == 1:
        yield f"contains(text, {literal(worded[0])})"
    spelt = [escaped(one) for one in pieces]
    expressions = [
        ".*".join(map(escaped, worded)),
        r"\S*".join(spelt).replace(" ", r"\s+"),
        r"\S*".join(spelt).replace(" ", r"\s+") + _END,
        ".*".join(spelt).replace(" ", r"\s*") + _END,
        # Messages with the same words share a pattern, and JSON escapes some of their marks.
        "(?s)" + ".*".join(_LETTERS.findall(" ".join(worded))),
    ]
    yield from (f"regexp_matches(text, {literal(one)})" for one in expressions[len(worded) == 1 :])
