"""Finding a sentence's tokens, by the classes of their characters alone.

A token is a word, a value such as an id or an amount, a symbol, or one character of a script that
is written without spaces. Punctuation is no token.
"""

import re

import regex

from relnet.text.characters import Spans, ignoring_invisible

# Korean has spaces, but joins particles to names, so it is also read a syllable at a time.
_UNSPACED = (
    r"[\p{L}&&[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\u30fc\uff70]]"
)
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--[\u02bc]]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
_MINUS = r"\-\u2212"
_JOINER = "|".join(
    [
        r"[\-\u2010\u2011_.@+&\uff0d\uff0e]{1,2}",  # INC-204, 4.18.1, a.lee@example.org, R&D
        r"(?<=\d)[:/,'\u2019\u066b\u066c\u202f\u2009\uff1a\uff0f](?=\d)",  # 10:25, 1/2, 1,000
        r"(?<=\d)\s(?=(?:\d{3}\s){0,4}\d{3}(?:,\d+)?\s?\p{Sc}(?!\s?\d))",  # 14 500 €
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
_TOKEN = regex.compile(
    "|".join(
        [
            rf"[a-zA-Z]{{2,12}}://(?:[\-._~:/?#@!$&*+=%,;]{{0,8}}+{_RUN})++/?",  # A URL.
            rf"(?<![^\s=\"'(])~?(?:[/][.]?{_RUN}(?:[\-_.]{_RUN})*+)++/?",  # A path from the root.
            r"(?<![\w:])(?:[0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F]{1,4}(?![\w:])",  # MAC or IPv6.
            rf"(?:{_PREFIX})?{_RUN}(?:(?:{_JOINER}){_RUN})*+(?:{_SUFFIX})?",
            r"\p{Katakana}[\p{Katakana}\u30fc\uff70\uff9e\uff9f\u3099\u309a]*+",  # A loanword.
            # Thai and Lao vowels that stand before or after a consonant never end or start a word.
            rf"[\u0e40-\u0e44\u0ec0-\u0ec4]?(?={_UNSPACED})\X[\u0e30\u0e32\u0e45\u0eb0\u0eb2]*+",
            r"[\p{Sm}\p{Sc}\p{So}#@%&]++",
        ]
    ),
    regex.VERSION1,
)
# Where a sentence is only of such words, the same tokens are found several times as fast.
_PLAIN, _PLAIN_WORD = re.compile(r"[A-Za-z ,]*+[.?!]?"), re.compile(r"[A-Za-z]+")


@ignoring_invisible
def word_spans(sentence: str) -> Spans:
    pattern = _PLAIN_WORD if _PLAIN.fullmatch(sentence) else _TOKEN
    return [found.span() for found in pattern.finditer(sentence)]
