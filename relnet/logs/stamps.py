"""The grammar of timestamps: where one stands in a line, and which moment it names.

Each form is a regular expression that means the same to Python and to DuckDB's RE2, so none looks
ahead or behind. Python reads a sample of a log's stamps, and `Stamp.spelling` tells DuckDB how to
read the rest.
"""

import functools
import re
import zoneinfo
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

from relnet.logs import months
from relnet.logs.config import DateOrder
from relnet.logs.spelling import Spelling

# What a stamp leaves out is filled in with these, and put right later. 1904 is a leap year.
NO_DATE, NO_YEAR = datetime(1900, 6, 1), 1904
OPENERS = r"""\[("'=|,;<>:@*"""  # Besides a space, the marks that a stamp may follow.

# Hours east of UTC. CST, IST and BST are left out, since each stands for several zones.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONES |= {"MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12}
_ZONES |= {"NZDT": 13, "EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_REGIONS = "Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific"  # As in Europe/Berlin.

_YEAR = r"(?P<Y>19[7-9]\d|20\d\d)"
_MONTH = rf"(?P<month>(?i:{'|'.join(months.ENGLISH)}))"
_OTHER_MONTH = r"(?P<month>[^\s\d!-/:-@\[-`{-~]{3,10})\.?"
_WEEKDAY = r"(?P<weekday>(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?),? {1,2}"
_FRACTION = r"(?:\.(?P<f>\d+)|,(?P<comma_f>\d{6,9}|\d{3})\b|:(?P<ms>\d{1,3})\b)?"
_HALF_DAY = "(?:[ \xa0\u202f]?(?P<p>[AaPp](?:[Mm]\\b|\\.[ \xa0]?[Mm]\\.)))?"
_CLOCK = rf"(?P<H>\d\d?):(?P<M>\d\d?)(?::(?P<S>\d\d?){_FRACTION})?{_HALF_DAY}"
# Chinese, Japanese and Korean name the half of the day before the hour.
_AM, _PM = ("上午", "午前", "오전"), ("下午", "午後", "오후")
_EASTERN_CLOCK = rf"(?P<p>{'|'.join(_AM + _PM)}) ?{_CLOCK.removesuffix(_HALF_DAY)}"
_SOLID_CLOCK = r"(?P<H>[0-2]\d)[.-]?(?P<M>[0-5]\d)[.-]?(?P<S>[0-5]\d)(?:[.,:](?P<f>\d+))?"
_ZONE = (
    r"(?P<zone>Z| ?(?:UTC|GMT)[+-]\d\d?(?::?[034][05])?\b| ?[+-](?:0\d|1[0-4])(?::?[034][05])?\b"
    rf"| (?:{'|'.join(_ZONES)})\b| (?:{_REGIONS})(?:/[A-Z][\w-]+){{1,2}})?"
)
_ZONE_THEN_YEAR = rf"{_ZONE}(?: [A-Z]{{3,5}})?? {_YEAR}\b"  # A zone may be one that is left out.
_THEN = "(?:[T:_\t\xa0,;|-]|,? {1,2}| at | - |\\] ?\\[)"
_YEAR_FIRST = rf"{_YEAR}(?:[-/.]|[年년] ?)(?P<m>\d\d?)(?:[-/.]|[月월] ?)(?P<d>\d\d?)[日일]?"
_EASTERN_DAY = r"(?P<m>\d\d?)[月월] {1,2}(?P<d>\d\d?)"
_YEAR_LAST = rf"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.]{_YEAR}"
_DAY_FIRST = rf"(?:{_WEEKDAY})?(?P<d>\d\d?)\.?[ /-]MONTH(?:[ /-]{_YEAR}|[/-](?P<y>\d\d))"
_MONTH_FIRST = rf"(?:{_WEEKDAY})?MONTH {{1,2}}(?P<d>\d\d?)"
_NAMED = (
    rf"{_DAY_FIRST}{_THEN}{_CLOCK}{_ZONE}",
    rf"{_MONTH_FIRST},? {_YEAR}{_THEN}{_CLOCK}{_ZONE}",
    rf"{_YEAR}[ /-]MONTH[ /-]{{1,2}}(?P<d>\d\d?){_THEN}{_CLOCK}{_ZONE}",
)
_YEARLESS = (
    rf"{_MONTH_FIRST},? {{1,2}}{_CLOCK}{_ZONE}",
    rf"(?P<d>\d\d?)[ /-]MONTH {{1,2}}{_CLOCK}{_ZONE}",
)


class Form(NamedTuple):
    pattern: str
    is_certain: bool = False  # Nothing but a time looks like it, even within a message.
    is_whole: bool = True  # It has both a day and a time of day.


def _named(patterns: Iterable[str], month: str, *, is_certain: bool) -> list[Form]:
    return [Form(one.replace("MONTH", month), is_certain) for one in patterns]


EPOCH = Form(r"(?P<epoch>(?:1\d|2[01])\d{8}(?:\.\d+|(?:\d{3}){1,3})?|1\.\d+e\+09)\b")
_CLOCK_FIRST = [Form(rf"{_CLOCK}{_THEN}{date}\b") for date in (_YEAR_FIRST, _YEAR_LAST)]
# Where several match at one place, the first is taken, so longer ones come first.
FORMS = (
    Form(rf"{_YEAR_FIRST}{_THEN}{_CLOCK}{_ZONE}", is_certain=True),
    Form(rf"{_YEAR_LAST}{_THEN}{_CLOCK}{_ZONE}", is_certain=True),
    Form(rf"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<c>\d\d?){_THEN}{_CLOCK}{_ZONE}", is_certain=True),
    *_named(_NAMED, _MONTH, is_certain=True),
    *_named([rf"{_MONTH_FIRST} {_CLOCK} {_YEAR}\b{_ZONE}"], _MONTH, is_certain=True),
    *_named([rf"{_MONTH_FIRST} {_CLOCK}{_ZONE_THEN_YEAR}"], _MONTH, is_certain=True),
    *_named([rf"(?P<d>\d\d?) MONTH {_CLOCK}{_ZONE_THEN_YEAR}"], _MONTH, is_certain=True),
    *_named(_YEARLESS, _MONTH, is_certain=True),
    *_named((*_NAMED, *_YEARLESS), _OTHER_MONTH, is_certain=True),
    Form(rf"{_YEAR_FIRST} {_EASTERN_CLOCK}", is_certain=True),
    Form(rf"{_EASTERN_DAY} {_CLOCK}", is_certain=True),
    *_CLOCK_FIRST,
    *(Form(rf"{date}[ T_-]{_SOLID_CLOCK}{_ZONE}") for date in (_YEAR_FIRST, _YEAR_LAST)),
    Form(rf"{_YEAR}(?P<m>[01]\d)(?P<d>[0-3]\d){_THEN}{_CLOCK}{_ZONE}"),
    Form(rf"{_YEAR}(?P<m>[01]\d)(?P<d>[0-3]\d)[ T_-]?{_SOLID_CLOCK}{_ZONE}\b"),
    Form(rf"(?P<a>\d\d)(?P<b>[0-3]\d)(?P<c>\d\d) {{1,2}}{_CLOCK}"),
    Form(rf"(?P<a>\d\d)(?P<b>[0-3]\d)(?P<c>\d\d) {_SOLID_CLOCK}\b"),
    Form(rf"(?P<a>\d\d?)[-/.](?P<b>\d\d?)\.?[ -]{_CLOCK}{_ZONE}"),
    Form(rf"(?P<m>[01]\d)(?P<d>[0-3]\d) {_CLOCK}"),
    EPOCH,
    Form(rf"{_YEAR_FIRST}", is_whole=False),
    Form(rf"{_YEAR_LAST}\b", is_whole=False),
    *(
        Form(one.replace("MONTH", _MONTH) + r"\b", is_whole=False)
        for one in (_DAY_FIRST, rf"{_MONTH_FIRST},? {_YEAR}")
    ),
    Form(_CLOCK.replace(r"(?P<M>\d\d?)", r"(?P<M>\d\d)") + _ZONE, is_whole=False),
)

_NAME = re.compile(r"\(\?P<\w+>")
# A stamp has a digit within its first three words. A capital before it is a level: "I1231 10:25".
_START = re.compile(
    rf"(?:(?<![^\s{OPENERS}])|(?<=^[A-Z]))(?=(?:[^\s\d]{{3,11}} {{1,2}}){{0,2}}\d)", re.ASCII
)
_LONGEST_START = 27
_GOES_ON = re.compile(r"\d|(?:[.:-]|::)\d")
_THEN_A_CLOCK = re.compile(r"[ T]\d\d?:\d")
_DIRECTIVES = {"f": "%n", "comma_f": "%n", "ms": "%g"}


def any_of(forms: Iterable[Form]) -> str:
    """Return one expression for these forms, with no groups."""
    wanted = set(forms)
    return f"(?:{'|'.join(_NAME.sub('(?:', one.pattern) for one in FORMS if one in wanted)})"


class Stamp:
    def __init__(self, form: Form, match: re.Match[str]) -> None:
        self.form, self.text, self.start, self._match = form, match[0], match.start(), match
        self._parts = {name: one for name, one in match.groupdict().items() if one is not None}

    @property
    def is_ambiguous(self) -> bool:
        """The order of its date's parts must be chosen."""
        return "a" in self._parts

    @property
    def usual_order(self) -> DateOrder:
        """The order that such a spelling most often has."""
        if not self._parts.keys() & {"Y", "c"} or self.text[:6].isdigit():
            return DateOrder.YMD
        is_american = "p" in self._parts or re.match(r"\d/|\d\d/\d/", self.text)
        return DateOrder.MDY if is_american else DateOrder.DMY

    @property
    def zone(self) -> tzinfo | None:
        return UTC if self.form is EPOCH else zone_of(self._parts.get("zone", ""))

    def moment(self, order: DateOrder) -> datetime | None:
        """Return the time as written, with `NO_YEAR` or `NO_DATE`, or None if none is such."""
        if self.form is EPOCH:
            microseconds = int(self.text.partition("e")[0].replace(".", "").ljust(16, "0")[:16])
            return datetime(1970, 1, 1) + timedelta(microseconds=microseconds)
        roles = self._roles(order)
        parts = {roles.get(name, name): one for name, one in self._parts.items()}
        if order == DateOrder.YMD and self.is_ambiguous and "Y" in parts:  # Its year comes last.
            return None
        number = {name: int(parts[name]) for name in "YymdHMS" if name in parts}
        hour = number.get("H", 0)
        if "p" in parts:
            hour = hour % 12 + 12 * _is_pm(parts["p"]) if 0 < hour <= 12 else -1
        fraction = parts.get("f") or parts.get("comma_f") or parts.get("ms", "").rjust(3, "0")
        clock = hour, number.get("M", 0), number.get("S", 0), int(fraction.ljust(6, "0")[:6])
        year, month, day = NO_DATE.year, NO_DATE.month, NO_DATE.day
        if "d" in number:
            year = 1969 + (number["y"] - 69) % 100 if "y" in number else number.get("Y", NO_YEAR)
            month = number["m"] if "m" in number else months.number(parts["month"])
            day = number["d"]
        try:
            return datetime(year, month, day, *clock)
        except ValueError:
            return None

    def spelling(self, order: DateOrder) -> Spelling:
        """The zone stays in the format as plain text, since strptime's own %z is slow."""
        if self.form is EPOCH:
            return Spelling("")
        parts, roles = self._parts, self._roles(order)
        directives = _DIRECTIVES | {name: f"%{role}" for name, role in roles.items()}
        directives |= {"H": "%I" if "p" in parts else "%H", "zone": parts.get("zone", "")}
        rewrite = []
        if name := parts.get("month"):
            english = months.SHORT[months.number(name) - 1]
            directives["month"] = "%b"
            if name.lower() != english.lower():
                rewrite.append((re.escape(name), english))
        if (half := parts.get("p", "am")).lower() not in ("am", "pm"):
            rewrite.append((half.replace(".", r"\."), "PM" if _is_pm(half) else "AM"))
        if "weekday" in parts:
            directives["weekday"] = ""
            rewrite.append((r"^[A-Za-z]+,? +", ""))
        if "ms" in parts:  # A count of milliseconds, so ":6" is not ".6".
            rewrite += [(r"(:\d+:\d+:)(\d\d?)\b", r"\10\2")] * 2
        if len(parts.get("f", "")) > 9:
            rewrite.append((r"(\.\d{9})\d+", r"\1"))
        text, done, form = self._match.string, self.start, ""
        for name in sorted(parts, key=self._match.start):
            form += text[done : self._match.start(name)] + directives.get(name, f"%{name}")
            done = self._match.end(name)
        form = re.sub(" +", " ", form + text[done : self._match.end()]).lstrip(", ")
        filler = ""
        if "%d" not in form:
            filler, form = f"{NO_DATE:%Y-%m-%d} ", f"%Y-%m-%d {form}"
        elif "%y" not in form.lower():
            filler, form = f"{NO_YEAR} ", f"%Y {form}"
        return Spelling(form, filler, parts.get("zone", ""), tuple(rewrite))

    def _roles(self, order: DateOrder) -> dict[str, str]:
        """Say which of the numbers a, b and c is the year, the month and the day."""
        if "c" in self._parts:
            return dict(zip("abc", order, strict=True))
        return dict(zip("ab", order.replace("y", ""), strict=True)) if self.is_ambiguous else {}


def find_stamp(text: str, *, within: int = 1) -> Stamp | None:
    """Return the first stamp that starts in the first so many characters."""
    for start in _START.finditer(text, 0, within + _LONGEST_START):
        for form in FORMS if start.start() < within else ():
            match = _compiled(form).match(text, start.start())
            if match and not _goes_on(form, match):
                stamp = Stamp(form, match)
                if any(map(stamp.moment, DateOrder)):
                    return stamp
    return None


def whole_stamp(text: str) -> Stamp | None:
    """Return the stamp that a text is, if it is nothing else."""
    return stamp if (stamp := find_stamp(text)) and stamp.text == text else None


def zone_of(name: str) -> tzinfo | None:
    """Return the zone that an offset or a name stands for, if any."""
    if found := re.fullmatch(r" ?(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", name):
        hours = int(found[2]) + int(found[3] or 0) / 60
        return (
            timezone(timedelta(hours=-hours if found[1] == "-" else hours)) if hours < 24 else None
        )
    if (name := name.strip()) in _ZONES:
        return timezone(timedelta(hours=_ZONES[name]))
    try:
        return zoneinfo.ZoneInfo(name) if name else None
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None


def _is_pm(half: str) -> bool:
    return half[0] in "Pp" or half in _PM


def _goes_on(form: Form, match: re.Match[str]) -> bool:
    """The match is part of an address or a version, or its date belongs to the next clock."""
    if form in _CLOCK_FIRST and _THEN_A_CLOCK.match(match.string, match.end()):
        return True
    has_fraction = match.groupdict().get("f") or "." in match.groupdict().get("epoch", "")
    return not has_fraction and _GOES_ON.match(match.string, match.end()) is not None


@functools.cache
def _compiled(form: Form) -> re.Pattern[str]:
    return re.compile(form.pattern, re.ASCII)
