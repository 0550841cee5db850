"""The functions that a rule has besides DuckDB's own. Stored rules call them, so none may change.

A database gets each one only when a statement first names it, since defining them all is slow.
"""

import re
from collections.abc import Iterator

from relnet.logs.sql import literal
from relnet.text.units import all_units

DAY = 86_400_000_000  # In microseconds.
# A time in a question, as the span of microseconds that it stands for. With no date its period is a
# day, with no year a year of twelve 32-day months, and otherwise 0.
SPAN = "STRUCT(start BIGINT, length BIGINT, period BIGINT)"
YEAR = 13 * 32 * DAY

# The characters of words, in scripts that have spaces between them. \pL would be slow to compile.
LETTER = r"\w\x{c0}-\x{d6}\x{d8}-\x{f6}\x{f8}-\x{dff}\x{1e00}-\x{1fff}"
_BEFORE = rf"(?:^|[^{LETTER}.-]|(?:^|\D)\.|(?:^|[^{LETTER}])-)"
_AFTER = rf"(?:$|[^{LETTER}.+-]|\.(?:\D|$)|[+-](?:[^{LETTER}+]|$))"
_DIGITS = r"(?:\d{1,3}(?:[,' \x{a0}\x{202f}]\d{2,3})*[,' \x{a0}\x{202f}]\d{3}|\d*)(?:\.\d+)?"
_NUMBER = rf"^\D*?(-?[^\w\s.-]?-?{_DIGITS})\D*$"
_PART = r"[-\x{2212}]?\.?\d(?:[.,' \x{a0}\x{202f}]?\d)* ?[A-Za-z\x{b5}\x{3bc}]*"
_IN_NUMBER = "0123456789-\u2212.,' \xa0\u202f"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([AaPp]\.?[Mm]\b)?"

UNIT = (
    r"(?:(?i:[kmgtp]i?b|b|[a-z]{0,4}bytes?|[mnuµμ]?s|[mhdwy]|mins?|secs?"
    r"|(?:[a-z]*second|minute|hour|day|week|year)s?)|[KMGT])"
)
_RUN = rf"(?:\d(?:[:/,']\d)+|[0-9A-Za-z{LETTER[2:]}])+"
_TOKENS = "|".join(
    [
        rf"([+-]?\d+(?:[.,:]\d+)*)({UNIT}|[AaPp][Mm])\b",
        r"(\d{4}(?:[-/.]\d\d){2}|\d{4}|\d{8})([Tt:_-])(\d\d?:\d\d?:\d\d?(?:[.,]\d+)?)(?:Z|[+-][\d:]+)?",
        rf"(\d+\.\d+\.\d+\.\d+\b|[a-zA-Z]{{2,12}}://(?:[-._~:/?#@!$&*+=%,;]*{_RUN})+/?"
        rf"|\B(?:~|\.\.?)?(?:/[._]?{_RUN}(?:[-_.]{{1,2}}{_RUN})*)+/?"
        rf"|(?:\B[+-]?\p{{Sc}}?\d|\B(?:--|\.|__?)[a-z]|{_RUN})(?:[-_.@+&~]{{0,2}}{_RUN}|[:/,']\d{{3}}\b)*"
        r"(?:[%\p{Sc}]|\+\+\B|#\B)?|[\x{30a1}-\x{30fa}][\x{30a1}-\x{30fc}]*"
        r"|[\x{e00}-\x{1dff}\x{3040}-\x{d7ff}\x{f900}-\x{faff}\x{ff21}-\x{ffdc}])",
    ]
)

_MACROS = {
    "has(text, words)": f"""regexp_matches(text, '(?i)'
        || if(regexp_matches(words, '^[{LETTER}]'), {literal(_BEFORE)}, '')
        || replace(regexp_escape(words), '\\ ', '[ \\t]+')
        || if(regexp_matches(words, '[{LETTER}]$'), {literal(_AFTER)}, ''))""",
    "number(value, point := '.')": """pointed_number(
        CASE WHEN point = ',' THEN translate(value::VARCHAR, '.,', ',.') ELSE value::VARCHAR END
    )""",
    "pointed_number(value)": rf"""coalesce(try_cast(value AS DOUBLE), try_cast(regexp_replace(
        regexp_extract(replace(value, chr(8722), '-'), {literal(_NUMBER)}, 1), '[^\d.-]', '', 'g'
    ) AS DOUBLE))""",
    "quantity(value, point := '.', kilo := 1000, unit := 1)": f"""round(list_aggregate(
        list_transform(regexp_extract_all(value::VARCHAR, {literal(_PART)}), lambda piece:
            number(piece, point := point)
                * unit_worth(ltrim(piece, {literal(_IN_NUMBER)}), kilo, unit)
        ), 'sum'), 9)""",
    "unit_worth(name, kilo, unit)": """CASE
        WHEN name = '' THEN unit
        WHEN name IN ('K', 'M', 'G', 'T') THEN pow(1024, strpos('KMGT', name))
        WHEN regexp_full_match(lower(name), '[kmgtp](b|[a-z]*[^i]bytes?)')
            THEN pow(kilo, strpos('kmgtp', lower(name)[1]))
        ELSE <units>[lower(name)] END""",
    "formatted(value, places, pad := true, point := '.', thousands := '')": r"""translate(
        regexp_replace(
            format('{:,.' || least(places, 12) || 'f}',
                round(try_cast(printf('%.15g', value::DOUBLE) AS DECIMAL(38, 12)), places)::DOUBLE),
            if(pad, '^$', '\.0*$|(\.\d*?)0+$'), if(pad, '', '\1')),
        '.,', point || thousands)""",
    "hms(seconds, digits := 1)": """printf('%0' || least(digits, 9) || 'd:%02d:%02d',
        round(seconds)::BIGINT // 3600, round(seconds)::BIGINT // 60 % 60,
        round(seconds)::BIGINT % 60)""",
    "clock_seconds(text)": f"""list_transform(
        [regexp_extract(text, {literal(_CLOCK)}, ['h', 'm', 's', 'half'])], lambda clock:
            CASE WHEN clock.half = '' THEN try_cast(clock.h AS INT)
                ELSE try_cast(clock.h AS INT) % 12 + if(lower(clock.half[1]) = 'p', 12, 0) END
            * 3600 + try_cast(clock.m AS INT) * 60 + coalesce(try_cast(clock.s AS DOUBLE), 0)
    )[1]""",
    # Only a stamp that ends in a zone can differ from its time in UTC. Zones run from -11 to +13.
    "as_written(time, stamp)": r"""CASE
        WHEN regexp_matches(stamp, '(?:[+-]\d\d?(?::?\d\d)?|[A-Za-z]{3})$')
        THEN time + to_minutes(coalesce((round((
            clock_seconds(regexp_replace(stamp, '^\S*\d{4}:|[+-]\d\d:\d\d$', '', 'g'))
            - epoch(time::TIME)
        ) / 60)::BIGINT + 2100) % 1440 - 660, 0)) ELSE time END""",
    "time_in(text)": r"""coalesce(
        try_cast(regexp_extract(text, '\d{4}-\d\d-\d\d') AS TIMESTAMP)
            + to_seconds(coalesce(clock_seconds(text), 0)),
        TIMESTAMP '1970-01-01' + to_seconds(clock_seconds(text)))""",
    "compare_time(time, asked)": f"""sign(floor((CASE asked.period
        WHEN 0 THEN epoch_us(time) WHEN {DAY} THEN epoch_us(time::TIME)
        ELSE (month(time) * 32 + day(time)) * {DAY} + epoch_us(time::TIME) END
        - asked.start) / asked.length))""",
    "between_times(time, low, high, has_low := true, has_high := true)": """
        (compare_time(time, low) >= (NOT has_low)::INT)::INT
        + (compare_time(time, high) < has_high::INT)::INT
        >= if(low.period > 0 AND low.period = high.period
            AND low.start >= high.start + high.length, 1, 2)""",
    # Format 3's tokens, each between \x02 and \x03. What has one of the shapes is one by itself.
    "tokens(text, shapes)": rf"""replace(replace(regexp_replace(
        if(shapes = '', text, regexp_replace(
            text,
            '(?i)(^|[^0-9A-Za-z{LETTER[2:]}])(' || shapes || ')',
            '\1' || chr(1) || '\2' || chr(1), 'g')),
        {literal(_TOKENS)}, chr(2) || '\1\3\6' || chr(3) || '\4'
            || chr(2) || '\2\5' || chr(3), 'g'),
        chr(2) || chr(3), ''), chr(1), '')""",
    "untokenised(value)": "translate(value, chr(2) || chr(3) || chr(4), '')",
}
_BY_NAME = {head.partition("(")[0]: (head, body) for head, body in _MACROS.items()}
_CALL = re.compile(rf"(?i)\b({'|'.join(_BY_NAME)})\"?\s*\(")

# Spelt with a dot, DuckDB could not tell a parameter's type.
_OF_SPAN = re.compile(r"\b(asked|low|high)\.(start|length|period)\b")

NAMES = frozenset(_BY_NAME)
ON_TIMES = ("compare_time", "between_times")  # These take a `SPAN`.


def definitions(sql: str, defined: set[str]) -> Iterator[str]:
    """Yield the statements that define what `sql` calls, and add those names to `defined`."""
    for name in map(str.lower, _CALL.findall(sql)):
        if name not in defined:
            defined.add(name)
            head, body = _BY_NAME[name]
            yield from definitions(body, defined)
            body = _OF_SPAN.sub(rf"struct_extract(\1::{SPAN}, '\2')", body)
            yield f"CREATE MACRO {head} AS ({body.replace('<units>', _units(body))})"


def _units(body: str) -> str:
    if "<units>" not in body:
        return ""
    each = (f"{literal(name)}: {float(worth)!r}::DOUBLE" for name, worth in all_units().items())
    return f"MAP {{{', '.join(each)}}}"
