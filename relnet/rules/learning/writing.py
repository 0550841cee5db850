"""A program as a rule's SQL."""

import re
from collections.abc import Sequence

from relnet.logs.sql import literal
from relnet.rules.learning.describing import describe
from relnet.rules.learning.program import SLOT_NAMES, Condition, Field, Form, Program, Style
from relnet.rules.rule import SLOT, Probes, Rival, Rule, Wording

_MAX_PLACES, _NAME_WORDS = 9, 8
_NEAREST = 50  # Entries, among which ties for the least or the greatest are looked for.
_ORDERS = {
    "text": "min((line, {0}))",
    "time": "min({0})",
    "sorted": "lower(value)",
    "numeric": r"regexp_replace(regexp_replace(lower(value), '\d+', '000000000000000\0', 'g'), "
    r"'0*(\d{{16}})', '\1', 'g')",
}


def rule(
    program: Program, rivals: Sequence[tuple[Program, float]], wordings: Sequence[Wording]
) -> Rule:
    """Each rival comes with its weight."""
    words = [x for one in wordings[:1] for x in re.findall(r"\w+", SLOT.sub(" ", one.text).lower())]
    return Rule(
        "_".join(words[:_NAME_WORDS]) or "rule",
        tuple(wordings),
        where(program),
        select(program),
        describe(program),
        quotes=program.quotes,
        phrases=tuple(one.phrase for one in program.form.has),
        probes=probes(program),
        rivals=tuple(Rival(rule(x, (), ()), weight) for x, weight in rivals),
    )


def where(program: Program, *, is_near: bool = False) -> str:
    tests = [program.base.sql] if program.base else []
    if program.operator != "share":
        tests += _form(program.form)
    if program.operator != "share" or program.is_share_of_asked:
        tests += (_near(one) if is_near else condition(one) for one in program.conditions)
    tests += ["repeats = 1"] * (program.folds == "none")
    return _all([*tests, *(_has_values(program) if program.skips else ())])


def select(program: Program) -> str:
    if program.operator == "any":
        yes, no = program.yes, program.empty or ()
        is_list = len(yes) > 1 or len(no) > 1
        return f"SELECT if(count(*) > 0, {_items(yes, is_list)}, {_items(no, is_list)}) FROM taken"
    if not program.quotes:
        return _worked_out(program)
    is_list, sql = program.operator == "list", _quoting(program, is_source=False)
    if is_list:
        sql = f"SELECT list(value ORDER BY rank) FROM ({sql})"
    if program.empty:  # If it is a list, so must the other be.
        one = (
            f"(SELECT list(value) FROM ({sql}))" if program.operator == "commonest" else f"({sql})"
        )
        is_list |= program.operator == "commonest"
        return f"SELECT coalesce({one}, {_items(program.empty[: None if is_list else 1], is_list)})"
    return sql


def probes(program: Program) -> Probes:
    fields = [one.field for one in program.conditions if one.field]
    needed = _has_values(program)
    asked = program.conditions if program.is_share_of_asked else ()
    form = [program.base.sql] if program.base else []
    form += _form(program.form) * (program.operator != "share")
    # Each field may be in another entry, but most often one entry has them all.
    form += [*(_has_value(one, needs_size=False) for one in fields), *needed]
    return Probes(
        form=_all(form) if form else "",
        unread=f"NOT ({_all(needed)})" if needed and not program.skips else "",
        read=field.value if (field := program.field) and not (program.quotes or field.time) else "",
        sought=tuple(SLOT_NAMES[one.slots[0]] for one in asked if _is_in_text(one)),
        sources=_sources(program),
        near=near if (near := where(program, is_near=True)) != where(program) else "",
        during=" AND ".join(condition(x) for x in asked if x.field and "stamp" in x.field.time),
    )


def condition(own: Condition) -> str:
    asked, field = [f"${SLOT_NAMES[slot]}" for slot in own.slots], own.field
    if field is None:
        return f"has(text, {asked[0]})"
    value = "value" if field.is_many else field.value
    if field.time:
        test = _in_time(field.time.replace("{}", value), own.comparisons, asked)
    elif own.comparisons == ("=",):
        test = f"lower({value}) = lower({asked[0]})"
    elif own.comparisons == ("LIKE",):
        test = f"{value} LIKE replace(lower({asked[0]}), 'x', '_')"
    else:
        size, bounds = field.size.replace("{}", value), (own.asked.replace("{}", x) for x in asked)
        test = _all([f"{size} {how} {x}" for how, x in zip(own.comparisons, bounds, strict=True)])
    return f"len(list_filter({field.value}, lambda value: {test})) > 0" if field.is_many else test


def _near(own: Condition) -> str:
    if not (field := own.field) or field.time or field.is_many or own.comparisons != ("=",):
        return condition(own)
    value, asked = field.value, f"${SLOT_NAMES[own.slots[0]]}"
    return f"if(contains(lower({value}), lower({asked})), has({value}, {asked}), false)"


def _is_in_text(own: Condition) -> bool:
    """A named field may be spelt with escapes."""
    field = own.field
    return own.comparisons == ("=",) and not (
        field and (field.time or "(text, " not in field.value)
    )


def _in_time(time: str, comparisons: Sequence[str], asked: Sequence[str]) -> str:
    if len(asked) == 1:
        return f"compare_time({time}, {asked[0]}) {comparisons[0]} 0"
    ends = zip(("has_low", "has_high"), comparisons, strict=True)
    open_ends = "".join(f", {name} := false" for name, how in ends if "=" not in how)
    return f"between_times({time}, {', '.join(asked)}{open_ends})"


def _form(form: Form) -> list[str]:
    has = [one.sql for one in form.has]
    has = [f"({' OR '.join(has)})"] if form.is_either else has
    is_never_null = [one.sql.startswith("has(") for one in form.lacks]
    return has + [
        f"NOT {one.sql}" if is_plain else f"({one.sql}) IS NOT TRUE"
        for one, is_plain in zip(form.lacks, is_never_null, strict=True)
    ]


def _all(tests: Sequence[str]) -> str:
    return " AND ".join(dict.fromkeys(tests)) or "true"


def _has_values(program: Program) -> list[str]:
    own = [(program.field, program.needs_size), (program.by, True)]
    return [_has_value(field, needs_size=needs and not field.end) for field, needs in own if field]


def _has_value(field: Field, *, needs_size: bool) -> str:
    if field.is_many:
        return f"len({field.value}) > 0"
    if needs_size:
        return f"{field.size.replace('{}', field.value)} IS NOT NULL"
    return f"coalesce({field.value}, '') <> ''"


def _rows(program: Program) -> str:
    """Return a table with a row for each `value` of the field, and with `size` if that differs."""
    field, by, operator = program.field, program.by, program.operator
    assert field
    own = f"{field.value} AS value"
    if field.is_many:
        own = f"unnest({field.value}) AS value, generate_subscripts({field.value}, 1) AS nth"
    kept = "position" + ", line" * (operator in ("list", "commonest") and program.order == "text")
    kept += ", repeats" * (operator in ("count", "sum", "mean", "commonest"))
    if field.end:
        starts = f"(SELECT {kept}, time, {own} FROM taken) AS starts"
        ends = f"(SELECT position, time, {own} FROM entries WHERE {field.end.sql}) AS ends"
        size = ", epoch(ends.time - starts.time) AS size"
        if field.is_open:  # It needs no times, which are slow to read.
            starts, ends, size = (
                starts.replace(", time,", ",", 1),
                ends.replace(", time,", ",", 1),
                "",
            )
        return (
            f"(SELECT starts.*{size} FROM {starts} ASOF LEFT JOIN {ends} "
            "ON lower(starts.value) = lower(ends.value) AND starts.position < ends.position "
            f"WHERE starts.value <> '' AND ends.position IS {'NOT ' * (not field.is_open)}NULL)"
        )
    if by and by.value != field.value:
        size = by.size.replace("{}", "value" if by.is_many else by.value)
        size = f"list_transform({by.value}, lambda value: {size})" if by.is_many else size
        own += f", {size} AS size"
    kept += ", time, stamp" * bool((by or field).time and field.size != "epoch(time_in({}))")
    has_value = "" if field.is_many else " WHERE value <> ''"
    return f"(SELECT {kept}, {own} FROM taken{has_value})"


def _size(program: Program) -> str:
    """Over `_rows`."""
    field, by = program.field, program.by or program.field
    assert field
    assert by
    if field.end or (by.value != field.value and not by.is_many):
        return "size"
    if by.value != field.value:
        return f"list_{'min' if program.operator == 'least' else 'max'}(size)"
    return by.size.replace("{}", "value")


def _place(field: Field) -> str:
    return "(position, nth)" if field.is_many else "position"


def _worked_out(program: Program) -> str:
    field, style, operator = program.field, program.style, program.operator
    is_plain = field is None or not (field.is_many or field.end)
    rows = "taken" if field is None or is_plain else _rows(program)
    value = "1" if field is None else f"nullif({field.value}, '')" if is_plain else "value"
    size = (
        ""
        if field is None
        else field.size.replace("{}", field.value)
        if is_plain
        else _size(program)
    )
    weight = "1" if program.folds == "once" else "repeats"
    weighed, place = size + " * repeats" * (weight != "1"), _place(field) if field else ""
    rank = (
        f"number(${SLOT_NAMES[program.slot]}) / 100" if program.slot is not None else program.rank
    )
    numerator = _form(program.form)
    numerator += [] if program.is_share_of_asked else map(condition, program.conditions)
    number = {
        "count": f"sum({weight})" + f" FILTER ({value} IS NOT NULL)" * bool(field and is_plain),
        "distinct": f"count(DISTINCT lower({value}))",
        "share": f"sum({weight}) FILTER ({_all(numerator)}) / sum({weight})",
        "sum": f"fsum({weighed})",
        "mean": f"fsum({weighed}) / sum({weight}) FILTER ({size} IS NOT NULL)",
        "least": f"min({size})",
        "greatest": f"max({size})",
        "percentile": f"quantile_{'cont' if program.interpolates else 'disc'}({size}, {rank})",
        "duration": f"round(arg_max({size}, {place}) - arg_min({size}, {place}), 6)",
    }[operator]
    if program.is_zero_if_empty and operator != "distinct":
        number = f"coalesce({number}, 0)"
    if style.divisor != 1:
        number += (
            f" / {style.divisor:.15g}" if style.divisor > 1 else f" * {1 / style.divisor:.15g}"
        )
    number = _styled(
        number, style, is_whole=operator in ("count", "distinct"), as_text=bool(program.empty)
    )
    if program.empty is not None:
        counted = "*" if field is None else size if program.needs_size else value
        number = f"if(count({counted}) > 0, {number}, {_items(program.empty[:1], False)})"
    return f"SELECT {number} FROM {rows}"


def _styled(number: str, style: Style, *, is_whole: bool, as_text: bool) -> str:
    if style.clock:
        return f"hms({number}{f', digits := {style.clock}' * (style.clock > 1)})"
    places = 0 if is_whole else _MAX_PLACES if style.places is None else style.places
    options = ", pad := false" * bool(places and not (style.pads and style.places))
    options += f", point := {literal(style.point)}" * bool(places and style.point != ".")
    options += f", thousands := {literal(style.thousands)}" * bool(style.thousands)
    is_exact = (is_whole or style.places is None) and ":= '" not in options
    if is_exact and not (as_text or style.prefix or style.suffix):
        return number
    parts = [style.prefix and literal(style.prefix), f"formatted({number}, {places}{options})"]
    return " || ".join(filter(None, [*parts, style.suffix and literal(style.suffix)]))


def _quoting(program: Program, *, is_source: bool) -> str:
    """Select each quoted `value`, or as a source, its entry."""
    assert program.field
    rows, place = _rows(program), _place(program.field)
    if program.operator in ("first", "last"):
        shown, descending = (
            "position, 1 AS ties" if is_source else "value",
            program.operator == "last",
        )
        return f"SELECT {shown} FROM {rows} ORDER BY {place}{' DESC' * descending} LIMIT 1"
    if program.operator in ("least", "greatest"):
        return _extreme(program, rows, place, is_source=is_source)
    order, grouped = _ORDERS[program.order].format(place), f"FROM {rows} GROUP BY lower(value)"
    shown = "min(position) AS position" if is_source else f"arg_min(value, {place}) AS value"
    if program.operator == "list":
        return f"SELECT {shown}, {order} AS rank{', 1 AS ties' * is_source} {grouped}"
    weight = "1" if program.folds == "once" else "repeats"
    total = f"fsum({_size(program)} * {weight})" if program.by else f"sum({weight})"
    limit = (
        f"{program.rank:g}" if program.slot is None else f"number(${SLOT_NAMES[program.slot]})::INT"
    )
    if is_source:
        shown += f", count(*) OVER (PARTITION BY {total}) AS ties"
        shown += f", row_number() OVER (ORDER BY {total} DESC, {order}) AS rank"
    return f"SELECT {shown} {grouped} ORDER BY {total} DESC, {order} LIMIT {limit}"


def _extreme(program: Program, rows: str, place: str, *, is_source: bool) -> str:
    size, descending = _size(program), " DESC" * (program.operator == "greatest")
    best = f"FROM {rows} WHERE {size} IS NOT NULL ORDER BY {size}{descending}, {place} LIMIT"
    if not is_source:
        return f"SELECT value {best} 1"
    ties = "count(DISTINCT lower(value))" if program.quotes else "1"
    nearest = f"(SELECT position, value, {size} AS extreme {best} {_NEAREST})"
    return (
        f"SELECT min(position) AS position, {ties} AS ties FROM {nearest} "
        f"GROUP BY extreme ORDER BY extreme{descending} LIMIT 1"
    )


def _sources(program: Program) -> str:
    if program.quotes:
        return _quoting(program, is_source=True)
    if program.field is None or program.operator not in ("least", "greatest", "duration"):
        return ""
    rows = _rows(program)
    if program.operator != "duration":
        return _extreme(program, rows, _place(program.field), is_source=True)
    ends = "unnest([min(position), max(position)]) AS position, 1 AS ties"
    return f"SELECT {ends} FROM {rows} HAVING count(*) > 0"


def _items(items: Sequence[str], is_list: bool) -> str:
    spelt = ", ".join(map(literal, items))
    return f"[{spelt}]::VARCHAR[]" if is_list else spelt or "NULL"
