"""The one tokeniser: text into sentences, sentences into words. It knows no language."""

import functools
import re
import unicodedata

# A stop before a digit is a decimal point.
_SENTENCE_END = re.compile(r"(?<=[!?。\uff01\uff1f।])|(?<=\.)(?!\d)|[\r\n]")
_THIRTY_MARKS = re.compile(r"[^\w\x00-\x7f]{30}")
_WORD_START = re.compile(r"[^\W_]")


def split_sentences(text: str) -> list[str]:
    """Split at sentence-ending punctuation and at line ends."""
    return [part.strip() for part in _SENTENCE_END.split(text) if has_words(part)]


def split_words(sentence: str) -> list[str]:
    """Return the case-folded words and numbers, without punctuation."""
    return _word_pattern().findall(fold(sentence))


def has_words(text: str) -> bool:
    return _WORD_START.search(text) is not None


def fold(text: str) -> str:
    """Remove differences of letter case and of how accents are encoded."""
    # Normalising is quadratic in a run of combining marks. Unicode's stream-safe form breaks
    # such runs up with a joiner, and no real word has one that long.
    return unicodedata.normalize("NFC", _THIRTY_MARKS.sub("\\g<0>\u034f", text.casefold()))


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, so alone it would cut most Indic words apart.
    first_two_planes = map(chr, range(0x20000))
    marks = "".join(char for char in first_two_planes if unicodedata.category(char)[0] == "M")
    return re.compile(rf"[^\W_]+(?:(?:(?![\x00-\x7f])[{marks}]|(?<=\d)[.,](?=\d))[^\W_]*)*")
