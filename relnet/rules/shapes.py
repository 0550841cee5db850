"""The shapes of the entries that a rule was checked on.

A shape is an entry's first line with what varies masked, as in `0:0:0 *[0]* Failed password *`.
It keeps the number of tokens, the brackets and separators, how numbers are spelt, their units, and
the words in the columns that the rule looks at. Where lines are free text, it ends in `…`.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from relnet.rules.rule import Rule, Shapes
from relnet.text.units import worth_of

Tokens = tuple[str, ...]

_ANY, _OR, _OPEN = "*", "\N{BROKEN BAR}", "\N{HORIZONTAL ELLIPSIS}"
_MARKS = r'()\[\]{}<>,;=|"'
_WORD = rf"[^ \t\r\n{_MARKS}]+"
_TOKEN, _IS_WORD = re.compile(rf"{_WORD}| |[{_MARKS}]"), re.compile(_WORD).fullmatch
_DIGITS, _SPACE = re.compile("[0-9]+"), re.compile(r"[ \t\r]+")
_NUMERIC = re.compile(r"[^\w]*(?:0[^\w]*){1,4}[^\W\d]{0,5}|-")
_LETTERS = re.compile(r"(?<!\\)[^\W\d_]{2,}")
_SOUGHT = re.compile(r"\bhas\(text, '([^']*)")
_MAX_LINES, _MAX_TOKENS, _MAX_SHAPES, _MAX_CHOICES = 20_000, 120, 100, 12
# By Good and Turing, the share of lines whose shape is seen once is the chance of a new shape.
_MIN_SINGLETONS, _FREE_SHARE = 3, 0.01
_USUAL_COLUMN = 0.1  # The share of its uses that a word must have in a column.


def learn_shapes(rule: Rule, stories: Sequence[Sequence[str]]) -> Shapes:
    """Each story is its entries. One that several stories share counts once."""
    texts = list(dict.fromkeys(text for story in stories for text in story))
    texts = texts[:: 1 + len(texts) // _MAX_LINES]
    lines = Counter(_tokens(_DIGITS.sub("0", text.partition("\n")[0])) for text in texts)
    has_further_lines = any("\n" in text for text in texts)
    words = _words(" ".join(rule.phrases)) | _words(_constants(rule.where))
    columns = _columns(
        lines, _words(" ".join([*rule.phrases, *_SOUGHT.findall(rule.where)])) or words
    )
    groups = defaultdict[Tokens, Counter[Tokens]](Counter)
    for line, count in lines.items():
        groups[tuple(_outline(one, words) for one in line)][line] = count
    closed = sorted(_opened(groups, 0).items(), key=lambda pair: -pair[1].total())
    known = ("".join(_masked(*pair, columns)) for pair in closed[:_MAX_SHAPES])
    return Shapes(tuple(sorted(known)), _telling(rule, "\n".join(texts).lower()), has_further_lines)


@functools.lru_cache(2**8)
def pattern_of(shapes: Shapes) -> str:
    """Return an expression, for Python and RE2 alike, that matches the start of a known entry."""
    end = r"[ \t\r]*(?:\n|$)" if shapes.has_further_lines else r"[ \t\r]*$"

    def branches(rests: Sequence[list[str]]) -> str:
        each = [
            _regex(first) + branches([one[1:] for one in own])
            if first not in ("", _OPEN)
            else end * (first != _OPEN)
            for first, own in groupby(rests, lambda rest: rest[0] if rest else "")
        ]
        return each[0] if len(each) == 1 else f"(?:{'|'.join(each)})"

    tokens = (_TOKEN.findall(one)[: _MAX_TOKENS + 2] for one in shapes.known[:_MAX_SHAPES])
    return r"^[ \t]*" + branches(sorted(tokens))


def holding(texts: Collection[str]) -> str:
    """Return an expression that finds any of these, unless within a longer word or number."""
    return "(?i)" + "|".join(
        r"(?:^|[^0-9A-Za-z])" * _is_plain(one[0])
        + escaped(one)
        + r"(?:$|[^0-9A-Za-z])" * _is_plain(one[-1])
        for one in texts
    )


def _is_plain(character: str) -> bool:
    return character.isascii() and character.isalnum()


@functools.lru_cache(2**12)
def _tokens(line: str) -> Tokens:
    found = _TOKEN.findall(_SPACE.sub(" ", line[: 50 * _MAX_TOKENS]).strip(" "))
    is_cut = len(found) > _MAX_TOKENS or len(line) > 50 * _MAX_TOKENS
    return _ended(tuple(found[:-1][:_MAX_TOKENS])) if is_cut else tuple(found)


def _ended(start: Tokens) -> Tokens:
    """What follows may be anything. A last word is left out, or it would run into the mark."""
    return *(start[:-1] if start and _IS_WORD(start[-1]) else start), _OPEN


def _words(text: str) -> set[str]:
    return set(_LETTERS.findall(text.lower()))


def _constants(sql: str) -> str:
    return " ".join(re.sub(r"\\\w", " ", one) for one in re.findall("'((?:[^']|'')*)'", sql))


def _outline(token: str, words: set[str]) -> str:
    is_kept = token == _OPEN or not _IS_WORD(token) or token.lower().strip(":.") in words
    return token if is_kept else _ANY


def _columns(lines: Counter[Tokens], words: set[str]) -> set[int]:
    """Return those in which the rule's words stand. Another word there may mean the same."""
    places = defaultdict[str, Counter[int]](Counter)
    for line, count in lines.items():
        for at, token in enumerate(line):
            if (word := token.lower().strip(":.")) in words:
                places[word][at] += count
    usual = ((own, _USUAL_COLUMN * own.total()) for own in places.values())
    return {at for own, least in usual for at, count in own.items() if count >= least}


def _opened(groups: dict[Tokens, Counter[Tokens]], depth: int) -> dict[Tokens, Counter[Tokens]]:
    """Pool outlines that start alike and then vary freely, from the longest common start down."""
    if len(groups) < _MIN_SINGLETONS:
        return groups
    branches = defaultdict[Tokens, dict[Tokens, Counter[Tokens]]](dict)
    for outline, lines in groups.items():
        branches[outline[depth : depth + 1]][outline] = lines
    groups = {key: x for own in branches.values() for key, x in _opened(own, depth + 1).items()}
    # Rare lines of other kinds must not hide a change in those that have the rule's words.
    worded = [x for key, x in groups.items() if any(map(_has_letters, key[depth:]))]
    counts = [lines.total() for lines in worded or groups.values()]
    if counts.count(1) < max(_MIN_SINGLETONS, _FREE_SHARE * sum(counts)):
        return groups
    return {_ended(next(iter(groups))[:depth]): sum(groups.values(), Counter())}


def _has_letters(token: str) -> bool:
    return any(map(str.isalpha, token))


def _masked(outline: Tokens, lines: Counter[Tokens], columns: set[int]) -> Iterator[str]:
    number = -3  # The latest column that has one.
    for at, token in enumerate(outline):
        if token != _ANY:
            yield token
            continue
        seen = Counter[str]()
        for line, count in lines.items():
            seen[line[at]] += count
        is_number = all(map(_NUMERIC.fullmatch, seen))
        is_unit = at == number + 2 and all(map(worth_of, seen))
        is_closed = at in columns and (len(seen) == 1 or min(seen.values()) > 1)
        is_closed &= all(one.strip(":").isalpha() for one in seen)
        is_plain = len(seen) <= _MAX_CHOICES and not any({_OR, _OPEN} & {*one} for one in seen)
        yield _OR.join(sorted(seen)) if (is_number or is_unit or is_closed) and is_plain else _ANY
        number = at if is_number else number


def _telling(rule: Rule, text: str) -> tuple[str, ...]:
    """Return words of which any entry that the rule takes has one, if there are such."""
    if not rule.is_written:
        return rule.phrases if all(one.lower() in text for one in rule.phrases) else ()
    if re.search(r"(?i)\bNOT\b|<>|!=", rule.where):
        return ()
    return tuple(sorted(word for word in _words(_constants(rule.where)) if word in text))


def _regex(token: str) -> str:
    if token == " ":
        return r"[ \t\r]+"
    if _ANY in (choices := token.split(_OR)):
        return _WORD
    each = {re.sub(r"^\\?[-+](?=\[)", "[-+]", _DIGITS.sub("[0-9]+", escaped(x))) for x in choices}
    return each.pop() if len(each) == 1 else f"(?:{'|'.join(sorted(each))})"


def escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
