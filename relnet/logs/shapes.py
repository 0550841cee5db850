"""Masking the values in messages, which leaves a log of millions of lines with a few shapes."""

import re
import string
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from relnet.errors import warn_of_log
from relnet.logs.batches import WITHIN_ENTRY
from relnet.logs.headers import strip_headers
from relnet.logs.templates import MARKS, MASK, SHOWN_MASK, WORD, mine

MAX_SHAPES = 100_000  # Past them, as in free text, a new one gets the pattern "<*>".

_IN_FIELD = "\x02"  # In front of a message that was a field, and so has no header.
_LONGEST = 1_000  # Bytes of a line that count.
_FURTHER_LINES = re.compile(f"{WITHIN_ENTRY}.*")
_ONLY_A_TIME = re.compile(rf"(\n[\d :.,/TZ+\[\]-]++){WITHIN_ENTRY}")  # The message is below it.
# With its query, if it has one. The slash of "I/O" starts none.
_PATH = re.compile(rb"""/(?<![A-Za-z\x80-\xff]/)[^\s"'()\[\]{},;|?]*+(?:\?[^\s"']*+)?""")
_MARK, _LETTER, _DIGIT, _OTHER = range(4)  # Kinds of byte. All but marks are parts of words.
_KIND_OF = dict.fromkeys(f"{MARKS} \t\r\n{_IN_FIELD}", _MARK) | dict.fromkeys(string.digits, _DIGIT)
_KINDS = bytes(_KIND_OF.get(chr(n), _LETTER if chr(n).isalpha() else _OTHER) for n in range(256))
# A block with more shapes than this has names or ids without digits. A word that so few of those
# shapes have is masked too, where that makes them alike.
_MANY_SHAPES, _RARE_WORD, _MIN_ALIKE = 2_000, 10, 5

Shape = tuple[int, str]  # With the number of words before its time.


class Shapes:
    """Numbers the shapes of a log. Threads may share it."""

    def __init__(self) -> None:
        self._numbers: dict[Shape, int] = {(0, _IN_FIELD + MASK): 0}
        self._lock, self._is_full = threading.Lock(), False

    def numbers(self, entries: str, messages: str | None, depth: int) -> str:
        """Take a line for each entry, and give one. A message in a field stands for its entry."""
        text = entries
        if WITHIN_ENTRY in text:
            text = _FURTHER_LINES.sub("", _ONLY_A_TIME.sub(r"\1 ", f"\n{text}")[1:])
        if messages is not None:
            pairs = zip(messages.split("\n"), text.split("\n"), strict=True)
            text = "\n".join([_IN_FIELD + message if message else own for message, own in pairs])
        lines = _with_zeros(text).split(b"\n")
        distinct = dict.fromkeys(lines)
        shapes = _masked(b"\n".join([line[:_LONGEST] for line in distinct])).split("\n")
        fewer = _without_rare_words(set(shapes))
        with self._lock:
            known = {x: str(self._number((depth, fewer.get(x, x)))) for x in dict.fromkeys(shapes)}
        numbers = dict(zip(distinct, map(known.__getitem__, shapes), strict=True))
        return "\n".join(map(numbers.__getitem__, lines))

    def patterns(self, counts: Mapping[int, int]) -> tuple[list[str], list[int]]:
        """Given each shape's entries, return the patterns, and the place of each shape's there."""
        if self._is_full:
            warn_of_log(
                f"the log has over {MAX_SHAPES:,} shapes of message; the rest are {SHOWN_MASK}"
            )
        weights = {shape: counts.get(number, 0) for shape, number in self._numbers.items()}
        plain = {shape: n for shape, n in weights.items() if not shape[1].startswith(_IN_FIELD)}
        stripped, messages = strip_headers(plain), Counter[str]()
        own = [stripped.get(shape, shape[1].removeprefix(_IN_FIELD)) for shape in weights]
        for message, weight in zip(own, weights.values(), strict=True):
            messages[message] += weight
        found = mine(messages)
        places = {pattern: at for at, pattern in enumerate(sorted(set(found.values())))}
        return list(places), [places[found[message]] for message in own]

    def _number(self, shape: Shape) -> int:
        if len(self._numbers) < MAX_SHAPES:
            return self._numbers.setdefault(shape, len(self._numbers))
        self._is_full |= shape not in self._numbers
        return self._numbers.get(shape, 0)


def _with_zeros(text: str) -> bytes:
    """Make the digits of values 0. Most lines are then alike, and need be masked only once."""
    data = f"\n{text}\n".encode()
    codes = np.frombuffer(data, np.uint8)
    return bytes((codes - (codes - ord("0")) * _value_digits(_kinds(data)))[1:-1].data)


def _masked(lines: bytes) -> str:
    """Put `MASK` for each path, and for each word with a digit.

    A regular expression would take several times as long as these passes over arrays, and would
    keep other threads waiting.
    """
    data = b"\n" + _PATH.sub(b"0", lines.replace(b"://", b"0/")) + b"\n"
    in_word = (kinds := _kinds(data)) != _MARK
    edges = np.flatnonzero(in_word[1:] != in_word[:-1]) + 1
    has_digit = np.logical_or.reduceat(_value_digits(kinds), edges[::2])
    starts, ends = edges[::2][has_digit], edges[1::2][has_digit]
    # What is kept and what is dropped alternate. A masked word keeps its first byte, as the mask.
    cuts = np.column_stack([starts + 1, ends]).ravel()
    is_kept = np.repeat(
        np.arange(len(cuts) + 1) % 2 == 0, np.diff(cuts, prepend=0, append=len(data))
    )
    codes = np.frombuffer(data, np.uint8).copy()
    codes[starts] = ord(MASK)
    return bytes(codes[is_kept][1:-1].data).decode(errors="ignore")


def _kinds(data: bytes) -> NDArray[np.uint8]:
    """Characters of three bytes are marks: most are of scripts that put no space between words."""
    kinds = np.frombuffer(data.translate(_KINDS), np.uint8)
    if not data.isascii():
        kinds, starts = kinds.copy(), np.flatnonzero(np.frombuffer(data, np.uint8) >> 4 == 0xE)
        kinds[np.minimum(starts[:, None] + np.arange(3), len(data) - 1)] = _MARK
    return kinds


def _value_digits(kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """One digit at the end of a word is part of a name, such as ssh2."""
    is_digit: NDArray[np.bool_] = kinds == _DIGIT
    is_digit[1:-1] &= (kinds[:-2] != _LETTER) | (kinds[2:] != _MARK)
    return is_digit


def _without_rare_words(shapes: Collection[str]) -> dict[str, str]:
    """Return a shape with more masks for some of them."""
    words = {one: WORD.findall(one) for one in shapes} if len(shapes) > _MANY_SHAPES else {}
    counts = Counter(word for own in words.values() for word in own)
    alike = defaultdict[str, list[str]](list)
    for shape, own in words.items():
        rare = {word for word in own if counts[word] < _RARE_WORD}
        if rare and 2 * len(rare) < len(own):
            alike[_masking(rare, shape)].append(shape)
    return {one: fewer for fewer, own in alike.items() if len(own) >= _MIN_ALIKE for one in own}


def _masking(words: set[str], shape: str) -> str:
    return WORD.sub(lambda word: MASK if word[0] in words else word[0], shape)
