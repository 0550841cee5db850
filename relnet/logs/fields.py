"""The fields of JSON and logfmt entries, and which of them hold the time and the message."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from relnet.logs.config import DateOrder
from relnet.logs.sql import extract, literal
from relnet.logs.stamps import EPOCH, FORMS, NO_DATE, Form, Stamp, any_of, find_stamp

Path = tuple[str, ...]  # Keys, from the outside in. logfmt and headers have just one.
Values = Mapping[Path, str]

_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_KEY = r"[^\s\d=\"'()\[\]{}<>,;:/?&|-][^\s=\"'()\[\]{}<>,;:/?&|]*"
_VALUE = rf"(?:{_QUOTED}|\S*)"
PAIR = rf"{_KEY}="
# Each word is matched whole, so that no pair is found within quotes or within an address.
_OPENING = r"(?:\w*[(\[{])?"  # As in "Order(id=5".
_WORD = rf"{_OPENING}{PAIR}{_VALUE}|{_QUOTED}|\S+"
_PAIRS = re.compile(rf"({_KEY})=({_VALUE})|{_QUOTED}|\S+", re.ASCII)

_OPENERS, _CLOSERS = r"[(\[{]|'.", ")]},;"

_MAX_DEPTH, _MAX_ROLES = 3, 4
_MIN_SHARE = 0.3  # Of the entries, for a field that is chosen by its values and not by its name.
# These names are hints, which decide between fields whose values fit alike.
_TIME_NAME = re.compile(
    r"(?i)[@_$]*(?:t|ts|time|(?:real_?time_?|event_?)?time_?stamp|date_?(?:time)?)"
)
_TIME_WORD = re.compile(r"(?i)time|date|stamp|_at$")
_MESSAGE_NAME = re.compile(
    r"(?i)[@_]*(?:(?P<first>mt?|msg|(?:short_)?message)|log|text|event(?:_?name)?|body)"
)
_NOT_FINITE = re.compile(r"-?\b(?:NaN|Infinity)\b")  # Python writes these, and DuckDB reads them.
_PLAIN_WORD = re.compile(r"[^\W\d_]{2,}[,.:]?")


class Roles(NamedTuple):
    """Each has the likeliest first. A time may be split into a date and a time of day."""

    times: tuple[tuple[Path, ...], ...] = ()
    messages: tuple[Path, ...] = ()
    forms: frozenset[Form] = frozenset()  # Of the times.

    def merged(self, other: "Roles") -> "Roles":
        times, messages = self.times + other.times, self.messages + other.messages
        return Roles(
            tuple(dict.fromkeys(times))[:_MAX_ROLES],
            tuple(dict.fromkeys(messages))[:_MAX_ROLES],
            self.forms | other.forms,
        )


def json_values(line: str) -> Values:
    start = 0 if line.startswith("{") else line.find('{"')
    if start < 0:
        return {}
    try:
        return dict(flattened(msgspec.json.decode(_NOT_FINITE.sub("null", line[start:]))))
    except (msgspec.DecodeError, RecursionError):
        return {}


def flattened(value: object, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, dict):
        for key, inner in value.items() if len(path) < _MAX_DEPTH else ():
            yield from flattened(inner, (*path, key))
    elif isinstance(value, str):
        yield path, value
    elif isinstance(value, int | float):
        yield path, str(value).lower()


def pair_values(line: str) -> Values:
    pairs = _PAIRS.findall(line) if "=" in line else []
    return {(key,): value.strip('"') for key, value in reversed(pairs) if key}


def find_roles(sample: Sequence[Values], *, by_name_only: bool = False) -> Roles:
    """With `by_name_only`, find no time, and a message only if its name says that it is one."""
    least = len(sample) + 1 if by_name_only else _MIN_SHARE * len(sample)
    found = [] if by_name_only else [(paths, own) for own in sample if (paths := time_of(own))]
    counts = Counter(paths for paths, _ in found)
    times = [one for one, count in counts.most_common() if _rank(one[0]) == 0 or count >= least]
    stamps = (find_stamp(" ".join(own[x] for x in paths), within=2) for paths, own in found)
    named = Counter(path for own in sample for path in own if _is_message(path, own[path]))
    messages = sorted(named, key=lambda x: (not _is_surely_message(x), len(x), -named[x]))
    if not messages:
        wordy = Counter(path for own in sample for path, one in own.items() if _is_wordy(one))
        messages = [path for path, count in wordy.most_common(1) if count >= least]
    times.sort(key=lambda paths: _rank(paths[0]) + len(paths[0]))
    return Roles(tuple(times), tuple(messages), frozenset(one.form for one in stamps if one))


def json_sql(text: str) -> str:
    """Return SQL for the object that an entry is, or that its first line ends with, or null."""
    line = f"split_part({text}, chr(10), 1)"
    whole = f"coalesce(try_cast({text} AS JSON), try_cast({line} AS JSON))"
    ending = f"""try_cast(substr({line}, strpos({line}, '{{"')) AS JSON)"""
    return f"""CASE
        WHEN starts_with({text}, '{{') THEN {whole} WHEN contains({text}, '{{"') THEN {ending}
    END"""


def fields_sql(text: str) -> str:
    """Return SQL for an entry's fields. Of two pairs with one key, a look-up finds the first."""
    words = f"regexp_extract_all(split_part({text}, chr(10), 1), {literal(_WORD)})"
    pairs = (
        f"list_filter({words}, lambda word: regexp_matches(word, {literal(f'^{_OPENING}{PAIR}')}))"
    )
    key = extract("split_part(pair, '=', 1)", f"{_KEY}$")
    value = "substr(pair, strpos(pair, '=') + 1)"
    member = f"to_json({key}) || ':' || to_json({_unquoted(value, text)})"
    members = f"list_transform({pairs}, lambda pair: {member})"
    as_object = f"('{{' || list_aggregate({members}, 'string_agg', ',') || '}}')::JSON"
    return f"coalesce({json_sql(text)}, CASE WHEN contains({text}, '=') THEN {as_object} END)"


def json_value_sql(text: str, path: Path) -> str:
    """Most lines are just an object, and are parsed only once."""
    pointer = literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))
    is_object = f"starts_with({text}, '{{') AND ends_with({text}, '}}')"
    return f"""coalesce(
        CASE WHEN {is_object} THEN TRY(json_extract_string({text}, {pointer})) END,
        json_extract_string({json_sql(text)}, {pointer})
    )"""


def pair_value_sql(text: str, path: Path) -> str:
    key = (
        re.escape(path[0])
        if path[0].isascii()
        else re.sub(r"[!-/:-@\[-^`{-~]", r"\\\g<0>", path[0])
    )
    up_to_value = extract(text, rf'^(?:(?:[^\s"]|{_QUOTED})*[ \t])*?{key}={_VALUE}')
    pair = extract(up_to_value, rf"{key}={_VALUE}$")
    return (
        f"list_transform([substr({pair}, {len(path[0]) + 2})], lambda v: {_unquoted('v', text)})[1]"
    )


def _unquoted(value: str, text: str) -> str:
    """logfmt escapes as JSON does, but a writer may not have.

    Without quotes, a comma after a value is no part of it, nor is a mark that closes what was
    opened before it.
    """
    bare = f"substr({value}, 2, length({value}) - 2)"
    decoded = f"coalesce(json_extract_string(try_cast({value} AS JSON), '$'), {bare})"
    is_quoted = f"starts_with({value}, '\"') AND ends_with({value}, '\"') AND strlen({value}) > 1"
    opens = f"regexp_matches({value}, {literal(_OPENERS)})"
    after = f"""CASE WHEN {opens} THEN ',;'
        WHEN contains({text}, '=''') THEN '{_CLOSERS}''' ELSE '{_CLOSERS}' END"""
    return f"CASE WHEN {is_quoted} THEN {decoded} ELSE rtrim({value}, {after}) END"


def time_of(values: Values) -> tuple[Path, ...]:
    """Return the likeliest field, or two for a date and a time of day, or none."""
    stamps = {path: stamp for path, one in values.items() if (stamp := _stamp_in(path, one))}
    if not stamps:
        return ()
    partial = {path: _is_clock(one) for path, one in stamps.items() if not one.form.is_whole}
    halves = {is_clock: path for path, is_clock in reversed(partial.items())}

    def doubt(path: Path) -> float:
        """It grows with depth, and for a time that lacks a half or may be some other number."""
        if path in partial and len(halves) < 2:
            return _rank(path) + len(path) + (3 if partial[path] else 1.5)
        return _rank(path) + len(path) + 0.5 * (stamps[path].form is EPOCH and _rank(path) > 1)

    if (best := min(stamps, key=doubt)) not in partial:
        return (best,)
    halves[partial[best]] = best
    return tuple(halves[is_clock] for is_clock in sorted(halves))


def other_time_sql(text: str) -> str:
    """Return SQL for a time under a usual name, for the objects that no sample held."""
    forms = any_of([FORMS[0], EPOCH])
    member = extract(text, rf'"(?:{_TIME_NAME.pattern})"\s*:\s*"?{forms}')
    return f"CASE WHEN starts_with({text}, '{{') THEN {extract(member, f'{forms}$')} END"


def is_time_name(name: str) -> bool:
    return _rank((name,)) < 2


def _stamp_in(path: Path, value: str) -> Stamp | None:
    """A number that looks like an epoch time may be an id or a size."""
    stamp = find_stamp(value, within=2) if 5 <= len(value) <= 64 else None
    if stamp is None or 2 * len(stamp.text) < len(value):
        return None
    if stamp.form is not EPOCH or _rank(path) < 2:
        return stamp
    is_future = (stamp.moment(DateOrder.YMD) or datetime.max).year > datetime.now().year + 1
    return None if is_future or re.search(r"(?i)(?:id|size|bytes|no|number)$", path[-1]) else stamp


def _is_message(path: Path, value: str) -> bool:
    """One word with a time in it, as in auditd's "msg=audit(1710684309.250:7):", is none."""
    is_named = _MESSAGE_NAME.fullmatch(path[-1]) is not None
    return is_named and (" " in value or not find_stamp(value, within=20))


def _is_clock(stamp: Stamp) -> bool:
    return (stamp.moment(DateOrder.DMY) or NO_DATE.max).year == NO_DATE.year


def _rank(path: Path) -> int:
    return 0 if _TIME_NAME.fullmatch(path[-1]) else 1 if _TIME_WORD.search(path[-1]) else 2


def _is_surely_message(path: Path) -> bool:
    return bool((found := _MESSAGE_NAME.fullmatch(path[-1])) and found["first"])


def _is_wordy(value: str) -> bool:
    words = value.split()[:20]
    return len(words) > 1 and 2 * sum(bool(_PLAIN_WORD.fullmatch(one)) for one in words) > len(
        words
    )
