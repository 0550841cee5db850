"""The only words that are left out of a question, at either end of it."""

import re

COURTESIES = (
    *("hi there", "hi", "hello", "hey", "please", "pls", "kindly", "quick question"),
    *("thanks a lot", "thanks", "thank you"),
    *("can you", "could you", "tell me", "do you know", "i wonder"),
    *("i'd like to know", "i would like to know", "i want to know", "let me know"),
)

_ANY = "|".join(one.replace("'", "['\u2019]").replace(" ", r"\s+") for one in COURTESIES)
_BEFORE = re.compile(rf"(?i)\s*(?:(?:{_ANY})[\s,.:;!\u2013\u2014]+)+(?:-\s+)?")
_AFTER = re.compile(rf"(?i)(?:[\s,.;?!]{{1,4}}(?:{_ANY})){{1,3}}[\s.?!]*$")


def without_courtesies(question: str) -> str:
    rest = question[found.end() :] if (found := _BEFORE.match(question)) else question
    rest = _AFTER.sub("?", rest)
    return rest if any(map(str.isalnum, rest)) else question
