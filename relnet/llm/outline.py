"""What a language model is told about a log, within a budget of tokens.

The start is the same for every question, so that an endpoint can cache it. If that cannot hold
every pattern in full, the rest of the budget goes to those that are nearest to the question.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from relnet.answering.whole_log import WholeLog
from relnet.errors import InputError
from relnet.llm.tokens import count_tokens, shortened
from relnet.logs.slots import Values
from relnet.logs.summary import Pattern

_STABLE_SHARE = 0.7  # Of the budget, if not all fits. Up to half of that lists patterns by name.
_COMMON = 0.02  # The share of entries from which a pattern gets a second example.
_PATTERN_TOKENS, _EXAMPLE_TOKENS, _VALUE_TOKENS, _VALUES_TOKENS = 60, 250, 25, 300  # The most.
_SAMPLED, _MAX_KEYS = 10_000, 60  # Entries whose fields are listed, and those fields.
_MAX_SOUGHT = 8  # Words that are looked for in the log itself.
_GRAM = 4  # Words are compared by runs of so many characters, so that inflected forms match.
_WORD = re.compile(r"\w+(?:[-.:/@]\w+)*")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class _Item(NamedTuple):
    pattern: str
    name: str  # One line, with its count.
    full: str  # That line, examples and values.


class Outline:
    def __init__(self, log: WholeLog, tokens: int) -> None:
        if not log.patterns:
            raise InputError("the log has no entries")
        self._log = log
        least = max(2, _COMMON * sum(one.count for one in log.patterns))
        latest = dict(
            log.rows(
                "SELECT pattern, left(arg_max(text, position), 4000) FROM entries "
                "GROUP BY pattern HAVING count(*) > ?",
                least,
            )
        )
        self._items = [_item(one, latest.get(one.pattern)) for one in log.patterns]
        heading = "".join(f"{line}\n" for line in _heading(log))
        self._named, self._full = self._chosen(tokens - count_tokens(heading) - 30)
        shown = (x.full if x in self._full else x.name for x in self._items if x in self._named)
        self._hidden = len(self._items) - len(self._named)
        ending = f"{self._hidden} rarer patterns are not shown.\n" * bool(self._hidden)
        self.start = f"{heading}\n{''.join(shown)}{ending}"
        self.spare = tokens - count_tokens(self.start)  # For what is near a question.
        self._holders: dict[str, list[_Item]] | None = None

    def near(self, text: str, tokens: int, told: str = "") -> str:
        """Return the patterns that are most like a text, and entries with its values.

        What the start or `told` has is left out.
        """
        sightings = _within((x for x in self._sightings(text) if x not in told), tokens // 3)
        left, scores = tokens - count_tokens(sightings), self._scores(text)
        # Where no word helps, the rarest patterns are the likeliest to be news.
        others = sorted(self._items, key=scores.__getitem__)[::-1]
        best = (x.full for x in others if scores[x] and x not in self._full and x.full not in told)
        full = _within(best, left // 2 if self._hidden else left)
        names = (x.name for x in others if x not in self._named and x.name not in told + full)
        return full + _within(names, left - count_tokens(full)) + sightings

    def _chosen(self, tokens: int) -> tuple[set[_Item], set[_Item]]:
        if _within((one.full for one in self._items), tokens).endswith(self._items[-1].full):
            return set(self._items), set(self._items)
        left, named, full = int(_STABLE_SHARE * tokens), set[_Item](), set[_Item]()
        for_examples = left // 2
        for one in self._items:
            if (cost := count_tokens(one.name)) > left - for_examples:
                break
            named.add(one)
            left -= cost
        for one in self._items[: len(named)]:
            if (cost := count_tokens(one.full) - count_tokens(one.name)) <= left:
                full.add(one)
                left -= cost
        return named, full

    def _scores(self, text: str) -> defaultdict[_Item, float]:
        """A pattern scores the IDF of each run of characters that it shares with the text."""
        if self._holders is None:
            self._holders = defaultdict(list)
            for item in self._items:
                for gram in _grams(item.full):
                    self._holders[gram].append(item)
        scores = defaultdict[_Item, float](float)
        for holders in filter(None, map(self._holders.get, sorted(_grams(text)))):
            for item in holders:
                scores[item] += math.log(len(self._items) / len(holders))
        return scores

    def _sightings(self, text: str) -> Iterator[str]:
        """Show where a word stands that the start lacks, such as an id or a user's name."""
        known = set(_WORD.findall(self.start.lower()))
        words = [one for one in dict.fromkeys(_WORD.findall(text.lower())) if one not in known]
        for word in sorted((one for one in words if len(one) > 2), key=len)[-_MAX_SOUGHT:][::-1]:
            for count, example in self._log.rows(
                "SELECT count(*), left(arg_min(text, position), 4000) FROM entries WHERE "
                "if(contains(lower(text), $1), has(text, $1), false) HAVING count(*) > 0",
                word,
            ):
                yield f'{count} entries have "{word}", such as:\n{_example(example)}'


def _heading(log: WholeLog) -> Iterator[str]:
    ((count, events, timed, first, last, stamp, has_offsets, parts),) = log.rows("""
        SELECT count(*), sum(repeats), count(time), min(time), max(time), arg_min(stamp, time),
            as_written(min(time), arg_min(stamp, time)) != min(time), count(DISTINCT part)
        FROM entries
    """)
    folded = f", which stand for {events} events" * (events != count)
    yield f"The log has {count} entries{folded}, of {len(log.patterns)} patterns."
    if parts > 1:
        yield f"It has {parts} parts."
    if timed:
        yield f"`time` runs from {first} to {last}. The first `stamp` is {_line(stamp, 60)}"
    if has_offsets:
        yield "Its clock has an offset, so for a time in a question use as_written(time, stamp)."
    if timed < count:
        yield f"{count - timed} entries have no `time`."
    sample = f"FROM entries WHERE hash(position) % {count // _SAMPLED + 1} = 0"
    keys = log.rows(f"""
        SELECT key FROM (SELECT unnest(json_keys(fields)) AS key FROM ({sample}))
        GROUP BY key ORDER BY count(*) DESC, key LIMIT {_MAX_KEYS}
    """)
    listed = _line(", ".join(key for (key,) in keys), _VALUES_TOKENS)
    yield f"`fields` has these keys, in some entries: {listed}" if keys else "`fields` is null."


def _item(one: Pattern, latest: str | None) -> _Item:
    name = f"{one.count} x {_line(one.pattern, _PATTERN_TOKENS)}\n"
    examples = "".join(map(_example, dict.fromkeys(filter(None, [one.example, latest]))))
    values = _within((f"  {x}\n" for x in map(_values, one.values) if x), _VALUES_TOKENS)
    return _Item(one.pattern, name, name + examples + values)


def _example(text: str) -> str:
    return f"  > {_line(text, _EXAMPLE_TOKENS)}\n"


def _values(place: Values) -> str:
    """Words that vary are worth their tokens, as are a few codes. Ids and amounts are not."""
    values = [value for value, _ in place.commonest]
    is_code = place.distinct <= 10 and place.entries >= 5 * place.distinct
    digits = Counter(map(str.isdigit, "".join(values)))
    if place.distinct < 2 or not (is_code or digits[True] < 0.2 * digits.total()):
        return ""
    shown = " | ".join(_line(value, _VALUE_TOKENS) for value in values)
    more = f" | and {place.distinct - len(values)} more" * (place.distinct > len(values))
    return f"{_line(place.name, _VALUE_TOKENS)}: {shown}{more}"


def _line(text: str, tokens: int) -> str:
    """No line of the log may pass for a line of the prompt."""
    return shortened(_CONTROLS.sub(" ", text).replace("\n", "\\n"), tokens)


def _grams(text: str) -> set[str]:
    words = (f" {one} " for one in re.findall(r"[^\W_]+", text.lower()))
    # A script with no spaces says as much in half the characters.
    sized = ((one, 2 if max(one) >= "\u2e80" else _GRAM) for one in words)
    return {one[at : at + size] for one, size in sized for at in range(len(one) - size + 1)}


def _within(texts: Iterable[str], tokens: int) -> str:
    found = list[str]()
    for one in texts:
        if (tokens := tokens - count_tokens(one)) < 0:
            break
        found.append(one)
    return "".join(found)
