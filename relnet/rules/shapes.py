"""The shapes of the entries that a rule was checked on.

A shape is an entry's first line with what varies masked, as in `0:0:0 *[0]* Failed password *`.
It keeps the number of tokens, the brackets and separators, how numbers are spelt, their units, and
the words in the columns that the rule looks at. Free text is `…`, or `“` if it is in quotes.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, groupby, takewhile

from relnet.rules.rule import Rule, Shapes
from relnet.text.units import worth_of

Tokens = tuple[str, ...]

_ANY, _OR, _OPEN = "*", "\N{BROKEN BAR}", "\N{HORIZONTAL ELLIPSIS}"
_QUOTE = "\N{LEFT DOUBLE QUOTATION MARK}"
_MARKS = rf'()\[\]{{}}<>,;=|"{_OPEN}{_QUOTE}'
_QUOTED = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_WORD = rf"[^ \t\r\n{_MARKS}]+"
_TOKEN, _IS_WORD = re.compile(rf"{_WORD}| |[{_MARKS}]"), re.compile(_WORD).fullmatch
_DIGITS, _SPACE = re.compile("[0-9]+"), re.compile(r"[ \t\r]+")
_NUMERIC = re.compile(r"[^\w]*(?:0[^\w]*){1,4}[^\W\d]{0,5}|-")
_LETTERS = re.compile(r"(?<!\\)[^\W\d_]{2,}")
_SOUGHT = re.compile(r"\bhas\(text, '([^']*)")
_MAX_CHARACTERS = 4_000  # Of a line.
_MAX_LINES, _MAX_TOKENS, _MAX_SHAPES, _MAX_CHOICES = 20_000, 120, 100, 12
# By Good and Turing, the share of lines whose shape is seen once is the chance of a new shape.
_MIN_SINGLETONS, _FREE_SHARE = 3, 0.01
_MAX_QUOTED = 3  # The outlines of a quoted field, past which it is free text.
_USUAL_COLUMN = 0.1  # The share of its uses that a word must have in a column.


def learn_shapes(rule: Rule, stories: Sequence[Sequence[str]]) -> Shapes:
    """Each story is its entries. One that several stories share counts once."""
    texts = list(dict.fromkeys(text for story in stories for text in story))
    texts = texts[:: 1 + len(texts) // _MAX_LINES]
    words = _words(" ".join([*rule.phrases, _constants(rule.where), _constants(rule.select)]))
    firsts = Counter(_DIGITS.sub("0", text.partition("\n")[0]) for text in texts)
    lines = _without_free_quotes(firsts, words)
    has_further_lines = any("\n" in text for text in texts)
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
def pattern_of(shapes: Shapes, *, is_loose: bool = False) -> str:
    """Return an expression, for Python and RE2 alike, that matches the start of a known entry.

    If it `is_loose`, it matches those that have the rule's words, with any others in their place.
    """
    end = r"[ \t\r]*(?:\n|$)" if shapes.has_further_lines else r"[ \t\r]*$"

    def branches(rests: Sequence[list[str]]) -> str:
        each = [
            _regex(first) + branches([one[1:] for one in own]) if first else end
            for first, own in groupby(rests, lambda rest: rest[0] if rest else "")
        ]
        return each[0] if len(each) == 1 else f"(?:{'|'.join(each)})"

    known = [_with_one_gap(_TOKEN.findall(one)) for one in shapes.known[:_MAX_SHAPES]]
    if is_loose:
        worded = (one for one in known if re.search(holding(shapes.words), "".join(one)))
        known = [[_ANY if _has_letters(x) else x for x in one] for one in worded] or known
    return r"^[ \t]*" + branches(sorted(known))


def _with_one_gap(tokens: list[str]) -> list[str]:
    """Several could take Python a very long time."""
    gaps = [at for at, one in enumerate(tokens[: _MAX_TOKENS + 1]) if one == _OPEN]
    if len(tokens) > _MAX_TOKENS + 1:
        return [*tokens[: min([*gaps, _MAX_TOKENS])], _OPEN]
    return tokens[: gaps[0]] + tokens[gaps[-1] :] if gaps else tokens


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


def _without_free_quotes(lines: Counter[str], words: set[str]) -> Counter[Tokens]:
    """Mask a quoted field that varies freely, such as a user agent, unless it has a rule's word."""

    def is_plain(quoted: str) -> bool:
        return len(own := _tokens(quoted)) > 3 and not any(_is_among(x, words) for x in own)

    outlines, masked = defaultdict[int, set[Tokens]](set), Counter[Tokens]()
    for line in lines:
        for at, quoted in enumerate(_QUOTED.findall(line[:_MAX_CHARACTERS])):
            if is_plain(quoted):
                outlines[at].add(tuple(_outline(one, words) for one in _tokens(quoted)))
    for line, times in lines.items():
        pieces = re.split(f"({_QUOTED.pattern})", line[: _MAX_CHARACTERS + 1])
        for at, quoted in enumerate(pieces[1::2]):
            if len(outlines[at]) > _MAX_QUOTED and is_plain(quoted):
                pieces[2 * at + 1] = _QUOTE
        own = _tokens("".join(pieces))
        is_cut = len(own) > _MAX_TOKENS or len(line) > _MAX_CHARACTERS
        masked[(*own[:-1][:_MAX_TOKENS], _OPEN) if is_cut else own] += times
    return masked


@functools.lru_cache(2**12)
def _tokens(line: str) -> Tokens:
    return tuple(_TOKEN.findall(_SPACE.sub(" ", line).strip(" ")))


def _is_among(token: str, words: set[str]) -> bool:
    return token.lower().strip(":.") in words


def _words(text: str) -> set[str]:
    return set(_LETTERS.findall(text.lower()))


def _constants(sql: str) -> str:
    return " ".join(re.sub(r"\\\w", " ", one) for one in re.findall("'((?:[^']|'')*)'", sql))


def _outline(token: str, words: set[str]) -> str:
    return token if not _IS_WORD(token) or _is_among(token, words) else _ANY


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
    """Pool outlines that start alike and then vary freely. What they all end in is kept."""
    if len(groups) < _MIN_SINGLETONS:
        return groups
    branches = defaultdict[Tokens, dict[Tokens, Counter[Tokens]]](dict)
    for outline, lines in groups.items():
        branches[outline[depth : depth + 1]][outline] = lines
    groups = {key: x for own in branches.values() for key, x in _opened(own, depth + 1).items()}
    if len(branches) == 1 or any(map(_has_letters, chain(*branches))):
        return groups
    # Rare lines of other kinds must not hide a change in those that have the rule's words.
    worded = {key: x for key, x in groups.items() if any(map(_has_letters, key[depth:]))} or groups
    free = [x.total() for key, x in worded.items() if _OPEN in key or x.total() == 1]
    total = sum(lines.total() for lines in worded.values())
    if len(free) < _MIN_SINGLETONS or sum(free) < _FREE_SHARE * total:
        return groups
    ends = [key[depth:][::-1] for key in groups]
    end = [own[0] for own in takewhile(_is_fixed, zip(*ends, strict=False))]
    while len(end) > 2 and end[-1] in (_ANY, " "):  # Those are a part of the free text.
        end.pop()

    def gapped(line: Tokens) -> Tokens:
        return *line[:depth], _OPEN, *line[len(line) - len(end) :]

    pooled = Counter[Tokens]()
    for lines in groups.values():
        for line, times in lines.items():
            pooled[gapped(line)] += times
    return {gapped(next(iter(groups))): pooled}


def _is_fixed(tokens: Tokens) -> bool:
    return len(set(tokens)) == 1 and tokens[0] != _OPEN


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
        is_plain = len(seen) <= _MAX_CHOICES and not any(_OR in one for one in seen)
        yield _OR.join(sorted(seen)) if (is_number or is_unit or is_closed) and is_plain else _ANY
        number = at if is_number else number


def _telling(rule: Rule, text: str) -> tuple[str, ...]:
    """Return words of which any entry that the rule takes has one, if there are such."""
    if "fields" in rule.where:
        return ()
    if not rule.is_written:
        return rule.phrases if all(one.lower() in text for one in rule.phrases) else ()
    if re.search(r"(?i)\bNOT\b|<>|!=", rule.where):
        return ()
    return tuple(sorted(word for word in _words(_constants(rule.where)) if word in text))


def _regex(token: str) -> str:
    if token == " ":
        return r"[ \t\r]+"
    if token in (_OPEN, _QUOTE):
        return r"[^\n]*" if token == _OPEN else f"(?:{_QUOTED.pattern}|{_QUOTE})"
    if _ANY in (choices := token.split(_OR)):
        return _WORD
    each = {re.sub(r"^\\?[-+](?=\[)", "[-+]", _DIGITS.sub("[0-9]+", escaped(x))) for x in choices}
    return each.pop() if len(each) == 1 else f"(?:{'|'.join(sorted(each))})"


def escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)
