"""Showing a workbook's number or date as its format code says (ECMA-376, part 1, 18.8.31).

Typed into a cell, $4.50 is kept as 4.5 and 15% as 0.15, and neither would match the story's text.
The libraries that read workbooks give the code, but do not apply it.
"""

import datetime
import functools
import locale
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

from relnet.data.records import Numeral

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|AM/PM|[#0?][#0?,]*(?:\.[#0?]*)?|\.[#0?]+|y+|m+|d+|h+|s+|.',
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\.?[#0?].*")
_UNSUPPORTED = re.compile(r"[Ee/]|\[[<>=].*|[#0?].*,")  # Exponents, fractions, conditions, scaling.
# Excel shows these as the computer's region does, which the file does not record.
_REGIONAL = re.compile(r"mm-dd-yy|m/d/yy(?: h:mm)?|\[\$-(?:F800|x-sysdate)\].*|General")
# Built-in dates and times of East Asia and Thailand. Each of those regions shows them differently.
LOCAL_DATE_IDS = {*range(27, 37), *range(50, 59), *range(71, 82)}
# Eras, the Buddhist year, East Asian weekdays and numerals, and any calendar but the Gregorian.
_OTHER_CALENDAR = re.compile(
    r"[egba上]|\[(?:dbnum|natnum).*|\[\$-(?!0?1?0?[12]?\w{3,4}\])(?:\w+|.*,\w+)\]"
)
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_LANGUAGE = re.compile(r"\[\$-(?:[0-9a-f]*?([0-9a-f]{1,4})|([a-z]{2,3})\b[^\]]*)\]", re.IGNORECASE)
_SECONDS = {"h": 3600, "m": 60, "s": 1}

Moment = datetime.datetime | datetime.date | datetime.time | datetime.timedelta


class Unformatted(Numeral):
    """A cell's plain value, where what Excel shows for it is not known."""

    __slots__ = ()


@functools.lru_cache(2**8)  # It is asked of every cell, and a workbook has few codes.
def is_duration(code: str | None) -> bool:
    return any(map(_ELAPSED.fullmatch, _TOKEN.findall(code or "")))


def show_plain_date(value: Moment) -> Unformatted:
    return Unformatted(str(value).removesuffix(":00").removesuffix(" 00:00"))


def show(value: float | Moment, code: str | None) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    sections: list[list[str]] = [[]]  # For positive numbers, negative ones, and zero.
    for token in _TOKEN.findall(code := code or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, int | float):
        # Excel keeps 15 digits, which also hides the rounding in a sum such as 0.1 + 0.2.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        if any(_UNSUPPORTED.fullmatch(token) for section in sections for token in section):
            return Unformatted(f"{number:f}")
        return Numeral(_show_number(number, sections))
    if isinstance(value, datetime.timedelta):
        return _show_duration(value, sections[0])
    if _REGIONAL.fullmatch(code):
        return str(show_plain_date(value))
    if any(_OTHER_CALENDAR.fullmatch(token.lower()) for token in sections[0]):
        return show_plain_date(value)
    try:
        return _show_moment(value, sections[0], code)
    except LookupError:
        return show_plain_date(value)


def _show_number(number: Decimal, sections: list[list[str]]) -> str:
    tokens, sign = sections[0], "-" if number < 0 else ""
    if number < 0 and len(sections) > 1:
        tokens, sign = sections[1], ""
    elif number == 0 and len(sections) > 2:
        tokens = sections[2]
    number = abs(number) * 100 ** tokens.count("%")
    places = [at for at, token in enumerate(tokens) if _DIGITS.fullmatch(token)]
    shown = [
        f"{number:f}" if token.lower() in ("general", "@") else _literal(token) for token in tokens
    ]
    if len(places) > 1:  # A pattern such as 000-0000 is filled from the right.
        digits = f"{number:.0f}"
        for at in reversed(places):
            cut = 0 if at == places[0] else max(0, len(digits) - len(tokens[at]))
            digits, shown[at] = digits[:cut], digits[cut:].zfill(tokens[at].count("0"))
    elif places:
        shown[places[0]] = _show_digits(number, tokens[places[0]])
    return sign + "".join(shown).strip()


def _show_digits(number: Decimal, pattern: str) -> str:
    before, _, after = pattern.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        digits = f"{number:{',' if ',' in before else ''}.{len(after)}f}"
    whole, _, fraction = digits.partition(".")
    fraction = fraction.rstrip("0").ljust(after.count("0"), "0")
    return whole.lstrip("0").zfill(before.count("0")) + (f".{fraction}" if fraction else "")


def _show_duration(value: datetime.timedelta, tokens: list[str]) -> str:
    """The unit in brackets has no limit, as in 90:00 for [mm]:ss."""
    places = next((len(token) - 1 for token in tokens if token.startswith(".0")), 0)
    whole, _, fraction = f"{abs(value.total_seconds()):.{places}f}".partition(".")
    shown = ["-" if value.days < 0 else ""]
    for token in tokens:
        elapsed = _ELAPSED.fullmatch(token)
        unit = (elapsed[1] if elapsed else token).lower()
        if unit[0] in _SECONDS:
            count = int(whole) // _SECONDS[unit[0]]
            shown.append(f"{count if elapsed else count % 60:0{len(unit)}}")
        else:
            shown.append(f".{fraction}" if token.startswith(".0") else _literal(token))
    return "".join(shown).strip()


def _show_moment(value: datetime.date | datetime.time, tokens: list[str], whole: str) -> str:
    """Raise LookupError if it needs a name in a language that is not known."""
    codes = [token.lower() for token in tokens]
    units = [(at, code[0]) for at, code in enumerate(codes) if code[0] in "ymdhs"]
    letters = "".join(letter for _, letter in units)
    # An m is the minute after an hour or before a second, and otherwise the month.
    minutes = {units[found.start()][0] for found in re.finditer("(?<=h)m|m(?=s)", letters)}
    directives = {"m": "%m", "d": "%d", "h": "%I" if "am/pm" in codes else "%H", "s": "%S"}
    shown = []
    for at, code in enumerate(codes):
        if code == "am/pm":
            shown.append(f"{value:%p}")
        elif code[0] == "y":
            shown.append(value.strftime("%Y" if len(code) > 2 else "%y"))
        elif code[0] in "md" and len(code) > 2:
            shown.append(_name(value, code, whole))
        elif directive := "%M" if at in minutes else directives.get(code[0]):
            text = value.strftime(directive)
            shown.append(text.removeprefix("0") if len(code) == 1 else text)
        elif code.startswith(".0"):
            shown.append(f"{value:.%f}"[: len(code)])
        else:
            shown.append(_literal(tokens[at]))
    return "".join(shown).strip()


def _name(value: datetime.date | datetime.time, code: str, whole: str) -> str:
    """Return the month or weekday, in the language that the whole code names, or in English."""
    from babel import UnknownLocaleError, dates

    language = "en"
    if found := _LANGUAGE.search(whole):
        language = found[2] or locale.windows_locale[int(found[1], 16)]
    # Slavic languages inflect a month that follows its day.
    letter = "E" if code[0] == "d" else "M" if "d" in _LANGUAGE.sub("", whole).lower() else "L"
    day = value if isinstance(value, datetime.date) else datetime.date(1900, 1, 1)
    try:
        return dates.format_date(day, letter * min(len(code), 5 - (letter == "E")), language)
    except (UnknownLocaleError, ValueError):
        raise LookupError(language) from None


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency and its region, as in [$€-407].
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":  # A colour, or padding.
        return ""
    return token[1:-1] if token[0] == '"' else token.removeprefix("\\")
