"""Version 1 of the tokeniser's rules. Archives that name it depend on it, so it never changes."""

import functools
import re
import unicodedata
from collections.abc import Iterator

# The stops and question marks of Chinese and Japanese, Devanagari, Arabic and Urdu, Armenian,
# Ethiopic, Myanmar and Khmer.
_OTHER_ENDS = "。\uff61\uff01\uff1f।॥\u061f\u06d4\u0589\u1362\u1367\u104b\u17d4"
_CONSONANT = "[b-df-hj-np-tv-xz]"
# Abbreviations are told by their shape, and never by their letter case, which users do not keep.
_INNER_STOP = (
    r"[.\uff0e](?=\d)"  # 3.5
    r"|\b[^\W\d_]\.(?=[^\W\d_]\.)"  # The first stop of p.m.
    # A contraction keeps its word's last letter: Dr, Mrs, Sgt, Hr. Units and acronyms, such as kg
    # and TV, seldom end so, but for those that follow a number: 3 ft, 5 lbs.
    rf"|\b{_CONSONANT}{{1,2}}r\.|(?<!\d\s)\b{_CONSONANT}{{1,2}}[st]\."
)
_ENDS = rf".\uff0e!?{_OTHER_ENDS}"
# In atomic stretches, so that matching keeps no record of each letter. The simpler `++` never
# returns on Debian 12's Python, 3.11.2.
_STRETCH = rf"(?>(?:{_INNER_STOP}|[^{_ENDS}\r\n]){{1,500}})"
_SENTENCE = re.compile(rf"{_STRETCH}+[{_ENDS}]?", re.IGNORECASE)
_THIRTY_MARKS = re.compile(r"[^\w\x00-\x7f]{30}")
_WORD_START = re.compile(r"[^\W_]")


def find_sentences(text: str) -> Iterator[tuple[int, int]]:
    """Split at line ends and sentence-ending punctuation, but not within "Dr. Lee" or "3.5"."""
    return (
        (found.end() - len(found[0].lstrip()), found.start() + len(found[0].rstrip()))
        for found in _SENTENCE.finditer(text)
        if has_words(found[0])
    )


def word_spans(sentence: str) -> list[tuple[int, int]]:
    """Find the words and numbers, without punctuation."""
    return [found.span() for found in _word_pattern().finditer(sentence)]


def has_words(text: str) -> bool:
    return _WORD_START.search(text) is not None


def fold(text: str, keep_case: bool = False) -> str:
    """Remove differences of how accents are encoded and, unless it is kept, of letter case."""
    cased = text if keep_case else text.casefold()
    if cased.isascii():
        return cased
    # Normalising is quadratic in a run of combining marks. Unicode's stream-safe form breaks
    # such runs up with a joiner, and no real word has one that long.
    return unicodedata.normalize("NFC", _THIRTY_MARKS.sub("\\g<0>\u034f", cased))


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, so alone it would cut most Indic words apart.
    kinds = "".join(unicodedata.category(chr(code))[0] for code in range(0x20000))
    # As ranges, because past U+FFFF a character class is searched one entry at a time.
    marks = "".join(f"{chr(run.start())}-{chr(run.end() - 1)}" for run in re.finditer("M+", kinds))
    joiner = r"[\u200c\u200d](?=\w)"  # Part of a word's spelling in Persian and in Indic scripts.
    inside = rf"(?![\x00-\x7f])(?:[{marks}]|{joiner})|(?<=\d)[.,](?=\d)"
    sign = r"(?:(?<![\w.])[-\u2212]?\.?(?=\d))?"  # -5 and .5 are not 5, but bay-5 is in bay 5.
    return re.compile(rf"{sign}[^\W_]+(?:(?:{inside})[^\W_]*)*")
