"""Finding a sentence's tokens, by the classes of their characters alone.

A token is a word, a value such as an id or an amount, a symbol, or one character of a script that
is written without spaces. Punctuation is no token.
"""

import re
from collections.abc import Callable, Sequence

import regex

from relnet.text.characters import Spans, fold, ignoring_invisible
from relnet.text.units import worth_of

# Korean has spaces, but joins particles to names, so it is also read a syllable at a time.
_UNSPACED = (
    r"[\p{L}&&[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\u30fc\uff70]]"
)
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--[\u02bc]]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
_MINUS = r"\-\u2212"
_SPACE_IN_AMOUNT = r"(?<=\d)\s(?=(?:\d{3}\s){0,4}\d{3}(?:,\d+)?\s?\p{Sc}(?!\s?\d))"
_JOINER = "|".join(
    [
        r"[\-\u2010\u2011_.@+&\uff0d\uff0e]{1,2}",  # INC-204, 4.18.1, a.lee@example.org, R&D
        r"(?<=\d)[:/,'\u2019\u066b\u066c\u202f\u2009\uff1a\uff0f](?=\d)",  # 10:25, 1/2, 1,000
        _SPACE_IN_AMOUNT,
    ]
)
_PREFIX = rf"(?:(?<![\w.])[+{_MINUS}])?\p{{Sc}}?(?:(?<=\p{{Sc}})[{_MINUS}]|(?<![\w.])\.)?(?=\d)"
_SUFFIX = "|".join(
    [
        r"(?<=\d)[%\u2030\uff05\p{Sc}](?!\d)",  # 12%, 5€
        rf"(?:[+#]{{1,2}}|(?<=\b\p{{L}}{{1,3}})[{_MINUS}])(?![\w>\-])",  # C++, C#, A-
        r"(?<=\p{L})\.(?=\s+\w|[,;:)])",  # The stop of Ltd. or p.m. within a sentence.
    ]
)
_EDGE = r"(?<![^\s=\"'(\[])"
_HEX = r"[0-9a-fA-F]{1,4}"
# Values that mean something else without the marks at their edge.
MARKED_VALUES = (
    rf"{_EDGE}(?:~|\.\.?(?:/\.\.)*)?(?:/[._]?{_RUN}(?:[\-_.]{{1,2}}{_RUN})*+)++/?",  # ../out.log
    rf"{_EDGE}(?:--|\.|__?)(?=[a-z]){_RUN}(?:[\-_.]{_RUN})*+_{{0,2}}",  # --force, .env, _id
    rf"{_EDGE}-(?:[a-z]{{1,4}}|[A-Z])(?![\w\-])",  # -rf
    rf"(?<![\w:])(?=[a-fA-F:]{{0,30}}\d)(?:{_HEX}(?::{_HEX}){{0,6}})?::{_HEX}(?::{_HEX}){{0,6}}"
    r"(?:(?:\.\d{1,3}){3})?(?![\w:])",  # ::1
)
# -verbose, -O2, -Xmx512m. A dash before a capitalised word is more often a bullet or a signature.
_LONG_FLAG = rf"{_EDGE}-(?=[a-zA-Z])(?![A-Z]\p{{Ll}}++(?!\w|\.\w)){_RUN}(?:[\-_.]{_RUN})*+"


def token_pattern(first: Sequence[str] = (), joiner: str = _JOINER) -> regex.Pattern[str]:
    kinds = [
        rf"[a-zA-Z]{{2,12}}://(?:[\-._~:/?#@!$&*+=%,;]{{0,8}}+{_RUN})++/?",  # A URL.
        rf"(?<![^\s=\"'(])~?(?:[/][.]?{_RUN}(?:[\-_.]{_RUN})*+)++/?",  # A path from the root.
        r"(?<![\w:])(?:[0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F]{1,4}(?![\w:])",  # MAC or IPv6.
        rf"(?:{_PREFIX})?{_RUN}(?:(?:{joiner}){_RUN})*+(?:{_SUFFIX})?",
        r"\p{Katakana}[\p{Katakana}\u30fc\uff70\uff9e\uff9f\u3099\u309a]*+",  # A loanword.
        # Thai and Lao vowels that stand before or after a consonant never end or start a word.
        rf"[\u0e40-\u0e44\u0ec0-\u0ec4]?(?={_UNSPACED})\X[\u0e30\u0e32\u0e45\u0eb0\u0eb2]*+",
        r"[\p{Sm}\p{Sc}\p{So}#@%&]++",
    ]
    return regex.compile("|".join([*first, *kinds]), regex.VERSION1)


# A sentence is cut at its spaces first, apart from those within an amount such as 14 500 €.
_CHUNK = regex.compile(rf"(?:\S|{_SPACE_IN_AMOUNT}|(?<=\d)[\u202f\u2009](?=\d))++")
_SPACED_DIGITS = re.compile(r"\d\s\d{3}\b|\d[\u202f\u2009]\d")
_ABBREVIATION_STOP = regex.compile(r"(?<=\p{L})\.\s+\w")
_HOST = re.compile(r"(?![\d\-/.]+[Tt]\d\d)(?=[\d\-]*+[A-Za-z.])[\w\-.]++(?=:\d{1,5}$)")
_WITH_COMMA = re.compile(r"[^,]*(?:(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?|,\d+)\D*")  # One number.
_FIELD_COMMA, _FIELD = re.compile(r"[^\W\d],\w|\w,[^\W\d]"), re.compile(r"[^,]+")
_NUMBER_AND_UNIT = re.compile(r"([+\-]?[\d.,:]*\d)([^\W\d_]{1,12})")
# Most chunks are one plain word, number, id, date or time, which this finds several times as fast.
_PLAIN = re.compile(
    r'[(\["\u201c]?([A-Za-z]+(?:-[0-9]+)?|[0-9]+(?:(?:-[0-9]+){2}|(?::[0-9]{2}){1,2})?)'
    r'(?:[,;!?)\]]*|[:.])["\u201d]?'
)
_HALF_DAYS = ("am", "pm")


def chunks(sentence: str) -> list[str]:
    """Return the runs of characters whose tokens do not depend on the rest of the sentence."""
    has_no_amount = sentence.isascii() and "$" not in sentence
    if has_no_amount or not _SPACED_DIGITS.search(sentence):
        return sentence.split()
    return _CHUNK.findall(sentence)


def chunk_spans(chunk: str) -> Spans:
    return [one.span(1)] if (one := _PLAIN.fullmatch(chunk)) else _any_spans(chunk)


def span_finder(marked_values: Sequence[str]) -> Callable[[str], Spans]:
    pattern = token_pattern(marked_values, rf"{_JOINER}|~|(?<=\d)\s(?=\d)")  # 1.2~rc1, 14 500
    return ignoring_invisible(lambda chunk: _spans_by(pattern, chunk))


_any_spans = span_finder([*MARKED_VALUES, _LONG_FLAG])


def _spans_by(pattern: regex.Pattern[str], chunk: str) -> Spans:
    has_fields = "," in chunk and _FIELD_COMMA.search(chunk) is not None
    spans = []
    for token in pattern.finditer(chunk):
        is_list = "," in token[0] and "://" not in token[0]
        is_list = is_list and (has_fields or not _WITH_COMMA.fullmatch(token[0]))
        for field in _FIELD.finditer(chunk, *token.span()) if is_list else [token]:
            spans += [(field.start() + a, field.start() + b) for a, b in _parts(field[0])]
    return spans


def has_abbreviation_stop(sentence: str, end: int) -> bool:
    """Say whether a token that ends here takes the stop after it, as "Ltd." does in a sentence."""
    return sentence.startswith(".", end) and _ABBREVIATION_STOP.match(sentence, end) is not None


def _parts(token: str) -> Spans:
    """A port is apart from its host, and a unit from its number, as if they had a space between."""
    if ":" in token and (host := _HOST.match(token)):
        return [host.span(), (host.end() + 1, len(token))]
    spans, done = [], 0
    while (one := _NUMBER_AND_UNIT.match(token, done)) and _is_unit(one[2]):
        spans += [one.span(1), one.span(2)]
        done = one.end()
    return spans if done == len(token) else [(0, len(token))]


def _is_unit(text: str) -> bool:
    return fold(text) in _HALF_DAYS or worth_of(text) is not None
