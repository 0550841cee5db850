"""Mining log templates: finding the words of messages that are values, and masking them too.

As in Drain, messages are first masked by their digits. But Drain joins any two that share enough
words, and so "session opened" with "session closed". Here a word is masked only where several
messages differ in nothing else, and what they have there looks like values.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from relnet.logs import months

MASK, SHOWN_MASK = "\x01", "<*>"
MARKS = "=,;:()[]{}<>\"'|"  # These end a word, as a space does.
WORD = re.compile(rf"[^\s{re.escape(MARKS)}\x02]+")

Span = tuple[int, int]
Spans = Callable[[str], Iterable[Sequence[Span]]]  # The places of a template to try masking.

_DATE_NAME = "|".join([*months.SHORT, "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])
_DATE = re.compile(rf"(?:\b(?:{_DATE_NAME}),? +{MASK}?[ ,]*)+(?={MASK})")
# An address with its port, a time of day, a list, or a mail address.
_COMPOUND = re.compile(
    rf"(?:(?<![\w.-])[\w-]++(?:\.[\w-]++)++:)?{MASK}(?:[:,]++{MASK})*(?::[a-z]++(?![\w.=]))?|(?<![\w.+-])[\w.+-]++@[\w.-]+"
)
_UNIT = re.compile(rf"(?<={MASK}) ?(?:[KMGT]i?B|k?B|[nuµm]?s|sec|min)\b")
_ENCLOSED = re.compile(r""""[^"]*"|(?<=[ =(])'[^']*'|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}""")
_LIKE_A_VALUE = re.compile(rf"{MASK}|\d|\w[._/\\$-]\w")
_LETTER = re.compile(r"[^\W\d_]")

_MIN_VALUES = 3  # Different plain words, to show that a place holds values.
_MIN_UNSUPPORTED = 8  # The same, for the first word or where little else is alike.
_MAX_ROUNDS, _MAX_TOGETHER, _MAX_WORDS = 8, 3, 60


def with_dates_masked(text: str) -> str:
    return _DATE.sub("", text)


def mine(messages: Mapping[str, int]) -> dict[str, str]:
    """Return the pattern of each masked message, given the number of its entries."""
    templates = {
        one: _COMPOUND.sub(MASK, " ".join(with_dates_masked(one).split())) for one in messages
    }
    distinct = sorted(set(templates.values()))
    moved = dict[str, str]()
    for _ in range(_MAX_ROUNDS):
        before = len(moved)
        for spans in (_each_word, _each_enclosed, _rarest_words(distinct)):
            merges = _merges(distinct, spans)
            moved |= merges
            distinct = sorted({merges.get(one, one) for one in distinct})
        if len(moved) == before:
            break
    weights = Counter[str]()
    for message, template in templates.items():
        while template in moved:
            template = moved[template]
        templates[message] = template
        weights[template] += messages[message]
    # Templates with the same words differ only in how many values they have, as lists do.
    keys = {one: _words_of(one) or one for one in weights}
    commonest = {keys[one]: one for one in sorted(weights, key=lambda one: (weights[one], one))}
    return {one: commonest[keys[own]].replace(MASK, SHOWN_MASK) for one, own in templates.items()}


def _words_of(template: str) -> str:
    return " ".join(filter(_LETTER.search, WORD.findall(_UNIT.sub("", template))))


def _each_word(template: str) -> Iterator[list[Span]]:
    return (
        [word.span()] for word, _ in zip(WORD.finditer(template), range(_MAX_WORDS), strict=False)
    )


def _each_enclosed(template: str) -> Iterator[list[Span]]:
    """What is in quotes or brackets may be one value, however many words it has."""
    first = _LETTER.search(template)
    found = [one for one in _ENCLOSED.finditer(template) if first and one.start() > first.start()]
    yield from ([(one.start() + 1, one.end() - 1)] for one in found[:_MAX_WORDS])
    if len(quoted := [(one.start() + 1, one.end() - 1) for one in found if one[0][0] == '"']) > 1:
        yield quoted


def _rarest_words(templates: Sequence[str]) -> Spans:
    """Where two names vary together, no two messages need differ in just one."""
    counts = Counter(chain.from_iterable(map(WORD.findall, templates)))

    def spans(template: str) -> Iterator[list[Span]]:
        words = [word for word in WORD.finditer(template) if word[0] != MASK]
        rarest = [word.span() for word in sorted(words, key=lambda word: counts[word[0]])]
        return (sorted(rarest[:n]) for n in range(2, min(_MAX_TOGETHER, (len(words) - 1) // 2) + 1))

    return spans


def _merges(templates: Sequence[str], spans: Spans) -> dict[str, str]:
    """Return what each template becomes, of those that are alike but for some of the spans."""
    groups = defaultdict[tuple[str, ...], list[tuple[str, Sequence[Span]]]](list)
    for template in templates:
        for own in spans(template):
            edges = [0, *chain.from_iterable(own), len(template)]
            groups[
                tuple(template[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
            ].append((template, own))
    merges = dict[str, str]()
    for around, members in sorted(
        (one for one in groups.items() if len(one[1]) > 1), key=lambda one: -len(one[1])
    ):
        free = {x: [x[a:b] for a, b in own] for x, own in members if x not in merges}
        merged = MASK.join(around)
        for template in _alike(free, around) if len(free) > 1 else ():
            if template != merged:
                merges[template] = merged
    return merges


def _alike(members: Mapping[str, list[str]], around: Sequence[str]) -> list[str]:
    """Return the templates whose differences are values: all, or those that plainly have one."""
    support = len(_words_of(MASK.join(around)).split())
    columns = map(set, zip(*members.values(), strict=True))
    if all(_are_values(words, around[: at + 1], support) for at, words in enumerate(columns)):
        return list(members)
    plain = [one for one, words in members.items() if all(map(_LIKE_A_VALUE.search, words))]
    return plain if len(plain) > 1 and support > 1 and _LETTER.search(around[0]) else []


def _are_values(words: set[str], before: Sequence[str], support: int) -> bool:
    """`support` is the number of words that the messages have in common."""
    if not support:
        return False
    if words == {MASK}:
        return True
    if before[-1].endswith(("=", '"')) and _LETTER.search("".join(before)):
        return len(words) > 1
    # Words that end alike, as "started" and "stopped" do, are a language's and not names.
    endings = Counter(word[-2:] for word in words if word.isalpha() and len(word) > 4)
    if (alike := max(endings.values(), default=0)) > 1 and 2 * alike > len(words):
        return False
    if support < 2 or not _LETTER.search("".join(before)):
        return len(words) >= _MIN_UNSUPPORTED or (
            support > 2 and all(map(_LIKE_A_VALUE.search, words))
        )
    return len(words) >= _MIN_VALUES or (len(words) > 1 and MASK in words)
