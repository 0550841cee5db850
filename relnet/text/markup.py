"""The text that a reader would see, without colour codes, JSON's syntax, HTML or Markdown.

Each step records its edits, so that a span of the plain text can be found in the original. The
libraries that parse these formats give no such offsets.
"""

import functools
import html
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from relnet.text.times import starts_with_time

_ESCAPE = r"(?:\x1b|#033|\\033|\\x1b|\\u001b)"  # Also as syslog and printed strings spell it.
_TERMINAL_CODE = re.compile(
    rf"{_ESCAPE}\[[0-?]{{0,40}}[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()]?[0-~]"
)
_JSON_LINE = re.compile(r'^[^{\n]{0,200}(\{[ \t]*".*\})[ \t,\r]*$', re.MULTILINE)
_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"(\s*:\s*)?')
_JSON_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_MESSAGE_WORDS = 3  # The least in a field that is read without its key.

_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9]{0,11})(?:\s[^<>]{0,2000})?/?>|<![^<>]{0,2000}>")
_ENTITY = re.compile(r"&(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_INLINE_TAGS = re.compile(
    "a|abbr|b|code|del|em|font|i|ins|kbd|mark|s|samp|small|span|strong|sub|sup|time|tt|u"
)
_UNCLOSED_TAGS = {"br": "\n", "hr": "\n\n", "img": " ", "meta": " ", "link": " "}
_CELL_TAGS, _UNSEEN_TAGS = ("td", "th"), ("script", "style")

_MARKDOWN_SIGN, _MARK_SIGN = re.compile(r"[*_`~!\[]"), re.compile(r"[*_`~](?<!\w.)")
_MARKDOWN = re.compile(
    r"!?\[(?P<link>[^\[\]\n]{0,300})\]\((?=[\w.+-]+:|[./#])[^()\s]{1,2000}\)"
    r"|(?<![\w*_`~])(?P<mark>\*{2,3}|\*(?=\w)|`{1,3}|~~|_|__(?=[^_\s]+\s))"
    r"(?P<marked>(?![\s*_`~])[^\n]{1,300}?)(?<![\s*_`~])(?P=mark)(?![\w*_`~])"
)


class Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


class Edits:
    """Turns offsets in an edited text back into offsets in the text before."""

    def __init__(self, edits: Iterable[Edit]) -> None:
        self._starts, self._ends, self._before = [0], [0], [Edit(0, 0)]
        for edit in edits:
            self._starts.append(self._ends[-1] + edit.start - self._before[-1].end)
            self._ends.append(self._starts[-1] + len(edit.text))
            self._before.append(edit)

    def applied_to(self, text: str) -> str:
        kept = (text[one.end : later.start] + later.text for one, later in pairwise(self._before))
        return "".join([*kept, text[self._before[-1].end :]])

    def original(self, start: int, end: int) -> tuple[int, int]:
        """A span leaves out what was removed at its edges, and takes in a replacement whole."""
        first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end) - 1
        one, other = self._before[first], self._before[last]
        past_first = start - self._ends[first]
        return (
            one.end + past_first if past_first >= 0 else one.start,
            other.end + max(0, end - self._ends[last]),
        )


class Plain(NamedTuple):
    text: str
    steps: tuple[Edits, ...] = ()


def plain(text: str) -> Plain:
    steps = []
    for signs, find_edits in _STEPS:
        if any(sign in text for sign in signs) and (edits := list(find_edits(text))):
            steps.append(Edits(edits))
            text = steps[-1].applied_to(text)
    return Plain(text, tuple(steps))


def _json_lines(text: str) -> Iterator[Edit]:
    for line in _JSON_LINE.finditer(text):
        try:
            json.loads(line[1], parse_int=str)
        except (ValueError, RecursionError):
            continue
        yield from _json_fields(text, list(_JSON_STRING.finditer(text, *line.span(1))))


def _json_fields(text: str, strings: list[re.Match[str]]) -> Iterator[Edit]:
    """A time and a message say what they are, so they lose their keys, as in a plain log's line.

    The fields after a message go on a line of their own, so that they are no part of its sentence.
    """
    values = {one.start(): one for one in strings if not one[2]}
    times = {at for at, one in values.items() if starts_with_time(one[1], alone=True)}
    texts = (one for at, one in values.items() if at not in times)
    message = max(texts, key=lambda one: one[1].count(" "), default=None)
    if message and message[1].count(" ") < _MESSAGE_WORDS - 1:
        message = None
    for one in strings:
        if one[2] and (one.end() in times or (message and one.end() == message.start())):
            yield Edit(*one.span())
            continue
        yield Edit(one.start(), one.start(1))
        for escape in _JSON_ESCAPE.finditer(text, *one.span(1)):
            character = json.loads(f'"{escape[0]}"').encode(errors="replace").decode()
            yield Edit(*escape.span(), {"\n": "\n ", "\r": ""}.get(character, character))
        if one is message and text.startswith(",", one.end()):
            yield Edit(one.end(1), one.end() + 1, "\n ")
        else:
            yield Edit(one.end(1), one.end(), ": " if one[2] else "")


def _terminal_codes(text: str) -> Iterator[Edit]:
    return (Edit(*code.span()) for code in _TERMINAL_CODE.finditer(text))


def _tags(text: str) -> Iterator[Edit]:
    """Only HTML's own tags go, and only if the text closes them: `<none>` and `List<T>` stay."""
    tags = list(_TAG.finditer(text))
    closed = {tag[2].lower() for tag in tags if tag[1]}
    unseen = None  # An open script or style.
    for tag in tags:
        name = (tag[2] or "").lower()
        if unseen:
            if tag[1] and name in _UNSEEN_TAGS:
                # A log may mention the two tags, with events between them.
                if not any(map(starts_with_time, text[unseen.end() : tag.start()].splitlines())):
                    yield Edit(unseen.start(), tag.end(), " ")
                unseen = None
        elif name == "br" or (closed and (name in _UNCLOSED_TAGS or not name)):
            yield Edit(*tag.span(), _UNCLOSED_TAGS.get(name, " "))
        elif name in closed and name in _UNSEEN_TAGS and not tag[1]:
            unseen = tag
        elif name in closed and _INLINE_TAGS.fullmatch(name):
            yield Edit(*tag.span())
        elif name in closed and name in _block_tags():
            yield Edit(*tag.span(), " " if name in _CELL_TAGS else "\n\n")


@functools.cache
def _block_tags() -> frozenset[str]:
    from markdown_it.common.html_blocks import block_names

    return frozenset([*block_names, "pre"])


def _entities(text: str) -> Iterator[Edit]:
    """An unknown one stays whole, though a browser would read the start of `&copyleft;`."""
    for entity in _ENTITY.finditer(text):
        if len(character := html.unescape(entity[0])) <= 2:
            yield Edit(*entity.span(), character)


def _markdown(text: str) -> Iterator[Edit]:
    """Trying only at its signs is far quicker than trying at each character."""
    done = 0
    for sign in (_MARKDOWN_SIGN if "](" in text else _MARK_SIGN).finditer(text):
        if sign.start() >= done and (found := _MARKDOWN.match(text, sign.start())):
            start, end = found.span("marked" if found["mark"] else "link")
            yield from (Edit(found.start(), start), Edit(end, done := found.end()))


# In order, since a JSON string may hold any of the others. A text with none of a step's signs skips
# it. Markdown comes twice, for a link or code within bold text.
_STEPS = (
    (("{",), _json_lines),
    (("\x1b", "033[", "1b["), _terminal_codes),
    (("<",), _tags),
    *[(("*", "_", "`", "~~", "]("), _markdown)] * 2,
    (("&",), _entities),
)
