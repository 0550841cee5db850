"""Regular expressions that would find a value, given one place where it stands.

Each is what comes before the value, a class of values, and what comes after. They are RE2's.
"""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from relnet.rules.learning.describing import quoted
from relnet.rules.shapes import escaped

NUMBER = r"-?\d+(?:[.,]\d+)*"
SIZE = r"\d[\d.,]* ?(?:(?i:[kmgtp]i?b|b|(?:[a-z]{4})?bytes?)|[KMGT])\b"
DURATION = (
    r"(?:\d[\d.,]* ?(?i:[mnuµμ]?s|[mhd]|mins?|secs?|(?:[a-z]*second|minute|hour|day|week)s?) ?)+\b"
)
ADDRESS = r"\d+\.\d+\.\d+\.\d+"
AMOUNT = r"-?\p{Sc}?\d+(?:[.,']\d+|[ \x{a0}\x{202f}]\d{3}\b)*(?: ?[%\p{Sc}])?"
TIME = (
    r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?|\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?"
)

_WORD, _TOKEN = r"[\pL\pN_]+", r"[\pL\pN]+(?:[-_.@+][\pL\pN]+)*"
_IN_PYTHON = {
    r"[\pL\pN_]": r"\w",
    r"[\pL\pN]": r"[^\W_]",
    r"[%\p{Sc}]": "[%$\xa2-\xa5\u20a0-\u20c0]",
    r"\p{Sc}": "[$\xa2-\xa5\u20a0-\u20c0]",
    r"\x{a0}\x{202f}": "\xa0\u202f",
    r"\b": r"(?a:\b)",
}
# The word or number that is nearest to a value, and the gap between. In a script without spaces,
# two characters stand for a word.
_NEAREST = r"([\W_]*)([^\W\d_\u0e00-\uffff]+|[^\W\d_]{1,2}|\d+|)"
_NEIGHBOURS = re.compile(_NEAREST * 2)
_CONTEXT, _MAX_GAP, _MAX_NTH = 80, 4, 14


class Piece(NamedTuple):
    regex: str
    words: str
    bits: float
    anchors: tuple[str, ...] = ()


class Expression(NamedTuple):
    regex: str
    noun: str
    place: str  # Such as: after "from".
    bits: float
    anchors: tuple[str, ...]


def in_python(regex: str) -> re.Pattern[str]:
    """Return nearly the same expression. It only serves to tell candidates apart."""
    for own, other in _IN_PYTHON.items():
        regex = regex.replace(own, other)
    return re.compile(regex)


def expressions(text: str, start: int, end: int, *, is_thorough: bool) -> Iterator[Expression]:
    """If `is_thorough`, try both sides together, and let the value have any number of words."""
    before, after = (
        list(_side(text, start, is_before=True)),
        list(_side(text, end, is_before=False)),
    )
    sides: list[tuple[Piece | None, Piece | None]] = [(None, None)]
    sides += [*((one, None) for one in before), *((None, one) for one in after)]
    sides += product(before[: 2 + is_thorough], after[: 1 + is_thorough])
    for value, (left, right) in product(_classes(text, start, end, is_thorough), sides):
        is_telling, pieces = bool(value.anchors), [one for one in (left, right) if one]
        is_text = value.words == "text"
        if (
            (is_text and not left)
            or (value.regex.endswith("+?") and not right)
            or not (pieces or is_telling)
        ):
            continue
        edge = r"\b" * (not left and text[start].isascii() and text[start].isalnum() and is_telling)
        regex = f"{left.regex if left else edge}({value.regex}){right.regex if right else ''}"
        bits = (
            value.bits
            + sum(one.bits for one in pieces)
            + (0.5 * (len(pieces) - 1) if pieces else 0.75)
        )
        place = " and ".join(one.words for one in pieces)
        anchors = tuple(word for one in pieces for word in one.anchors)
        is_multiline = any(
            one.regex.startswith("^") or one.regex.endswith(r"\s*$") for one in pieces
        )
        yield Expression("(?m)" * is_multiline + regex, value.words, place, bits, anchors)


def _classes(text: str, start: int, end: int, is_thorough: bool) -> Iterator[Piece]:
    """One that has `anchors` is telling enough to need nothing beside it."""
    value, following = text[start:end], text[end : end + 1]

    def fits(regex: str) -> bool:
        return in_python(regex).fullmatch(value) is not None

    telling = [(ADDRESS, "IP address"), (SIZE, "size"), (DURATION, "duration")]
    if own := next((one for one in telling if fits(one[0])), None):
        yield Piece(*own, 0.25, ("",))
    elif own := next(((x, "number") for x in (NUMBER, AMOUNT) if fits(x)), None):
        is_amount = re.search(r"[^-\d.,' \xa0\u202f]", value)
        yield Piece(own[0], "amount" if is_amount else "number", 0.25)
    elif any(map(str.isdigit, value)):
        like = f"value like {re.sub('[0-9]+', '0', value)}"
        yield from (Piece(x, like, 0.6 + n / 4, ("",)) for n, x in enumerate(_shapes(value)))
    if own and not is_thorough:
        return
    mark = following if following.strip() and not following.isalnum() else ""
    but = "\\" * (mark in ("\\", "]", "[", "^", "-")) + mark
    if len(value.split()) == 1:
        if following.isalnum():  # In a script without spaces, it ends at what first follows.
            yield Piece(r"\S+?", "value", 0.5)
        elif mark not in value or not mark:
            yield Piece(rf"[^\s{but}]+" if mark else r"\S+", "value", 0.5)
        yield from [Piece(x, "word", 1) for x in (_TOKEN, _WORD) if fits(x)][: 1 + is_thorough]
    else:
        yield Piece(
            r"\S+" + r" \S+" * (len(value.split()) - 1), f"run of {len(value.split())} words", 1.75
        )
    if is_thorough and mark and mark not in value:
        yield Piece(rf"[^{but}\n]+", "text", 1.25)
    elif is_thorough:
        yield Piece(".+?", "text", 1)


def _shapes(value: str) -> Iterator[str]:
    """With any digits; then with any letters and digits after its start; then with any letters."""
    digits = re.sub(r"\d+", r"\\d+", escaped(value))
    yield re.sub(r"_-?(?=\\d)", "_-?", digits)
    if (prefix := re.match(r"[A-Za-z]+[-_]", value)) and value.isascii():
        yield prefix[0] + r"[\w-]+"
    if not value[0].isalpha() and re.search("[A-Za-z]", value):
        yield re.sub(r"(?<!\\)[A-Za-z]+", lambda run: _letters(run[0]), digits)


def _letters(word: str) -> str:
    return "[A-Z][a-z]+" if word.istitle() and len(word) > 1 else "[A-Za-z]+"


def _side(text: str, at: int, *, is_before: bool) -> Iterator[Piece]:
    """Yield what stands on one side of a value, the nearest first."""
    line_start, line_end = text.rfind("\n", 0, at) + 1, (text + "\n").find("\n", at)
    own = text[line_start:at][::-1] if is_before else text[at:line_end]
    found = _NEIGHBOURS.match(own[:_CONTEXT])
    assert found
    gap, word, second_gap, second = (one[:: -1 if is_before else 1] for one in found.groups())
    side, step = ("after", -1) if is_before else ("before", 1)

    def piece(parts: list[str], words: str, bits: float, *anchors: str) -> Piece:
        return Piece(
            "".join(parts[::step]), f"{side} {words}", bits, tuple(map(str.lower, anchors))
        )

    def edge(word: str) -> str:
        return r"\b" * word.isascii()

    is_near, marks = len(gap.strip()) <= _MAX_GAP, gap[::step][:_MAX_GAP][::step]
    shown = quoted(f"{word}{gap}".strip() if is_before else f"{gap}{word}".strip())
    if word.isalpha() and is_near:
        yield piece([_gap(gap), word, edge(word)], shown, 0.75, word)
    if not word and is_near:
        ends = [
            _gap(gap.lstrip() if is_before else gap.rstrip()),
            r"^\s*" if is_before else r"\s*$",
        ]
        yield Piece(
            "".join(ends[::step]), f"at the {'start' if is_before else 'end'} of a line", 1.4
        )
    if marks.strip():
        nearest = marks.lstrip() if is_before else marks.rstrip()
        yield piece([_gap(nearest)], quoted(marks.strip()), 1.5)
    if word.isdigit() and gap and is_near:
        yield piece([_gap(gap), r"\d"], "a number", 2.25)
    if second.isalpha() and is_near and len(second_gap.strip()) <= _MAX_GAP:
        both = [
            _gap(gap),
            word if word.isalpha() else r"\d+",
            _gap(second_gap),
            second,
            edge(second),
        ]
        words = quoted(
            "".join([gap, word if word.isalpha() else "0", second_gap, second][::step]).strip()
        )
        yield piece(both, words, 1.25, *filter(str.isalpha, (word, second)))
    chunks = own[:_CONTEXT].split()[bool(own[:1].strip()) :]
    if len(chunks) > 1 and chunks[1].isalpha() and not gap.strip():
        far = chunks[1][::step]
        yield piece([r"\s+\S+\s+", far, edge(far)], f"the word {side} {quoted(far)}", 2.25, far)
    if is_before and 0 < (nth := len(own.split()) - bool(own[:1].strip())) <= _MAX_NTH:
        within = re.match(r"\S*", own)[0][::-1]  # type: ignore[index]
        if not any(map(str.isalnum, within)):
            regex = rf"^\s*(?:\S+ +){{{nth}}}{escaped(within)}"
            yield Piece(regex, f"that is word {nth + 1} of its line", 2.4 + nth / 20)


def _gap(gap: str) -> str:
    return re.sub(r"\s+", lambda run: r"\s+" if run[0].isascii() else run[0], escaped(gap))
