"""Running a rule on a story, for one question."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from relnet.data.examples import Answer, TableAnswer
from relnet.errors import RuleError
from relnet.rules.questions import Part
from relnet.rules.rule import Rule, Shapes
from relnet.rules.shapes import holding, pattern_of
from relnet.rules.sql import values
from relnet.rules.sql.loading import Located
from relnet.rules.sql.long_stories import LongEntries
from relnet.rules.sql.short_stories import ShortEntries, run_many
from relnet.rules.sql.statements import (
    Statement,
    any_entry,
    clause,
    names_of,
    one_clause,
    statement,
    tally,
    unmatched,
    unmatched_during,
)
from relnet.rules.sql.table_entries import TableEntries, WindowEntries
from relnet.text.query import MAX_ITEMS
from relnet.text.story import Story

Entries = ShortEntries | TableEntries
Values = Mapping[str, Part]  # By slot.

_EQUALS = re.compile(r" = lower\(\$(\w+)\)")
_FIELD = re.compile(r"\bfields ?->> ?'(?:[^']|'')*'")
_SHORT_CHARACTERS = 2**18
_MIN_BATCH, _MAX_BATCH_CHARACTERS = 8, 2**21


class Result(NamedTuple):
    answer: Answer
    matches: int
    unread: int  # Entries that it took, and that lack a value that it needs.
    taken: Sequence[int]  # Their positions, latest first. Of a long story, only a few.
    read: Mapping[int, str | list[str] | None]  # By position: what a number was worked out from.
    sources: Sequence[int]  # Of the entries that settle it, if the rule says: one for each item.
    ties: int  # How many different answers it could as well have given.
    is_cut: bool
    rivals: Sequence[Answer]
    compared: Answer  # Its own answer on the entries that the rivals read.
    has_unusual_value: bool  # One could not be given the type that the SQL needs.
    entries: Entries
    locate: Callable[[Collection[int]], dict[int, Located]]


class Odd(NamedTuple):
    """Entries that are unlike those which a rule was checked on."""

    number: int
    example: Located


def entries_of(story: Story, entry_start: str | None, columns: Collection[str] = ()) -> Entries:
    """Return its table. The story keeps that of its latest state, which grows with it."""
    parts, key = story.parts, (entries_of, entry_start)
    count, known = story.notes.get(key, (0, None))
    if isinstance(known, LongEntries) and not known.columns.issuperset(columns):
        columns, known = {*columns, *known.columns}, None
    if known is not None and count == len(parts):
        own: Entries = known
        return own
    if isinstance(known, LongEntries) and count < len(parts):
        columns = known.columns
        if known.extend("\n".join(parts[count:])):
            story.notes[key] = len(parts), known
            return known
    is_short = len(text := story.text) <= _SHORT_CHARACTERS
    own = ShortEntries(text, entry_start) if is_short else LongEntries(text, entry_start, columns)
    if count <= len(parts):
        story.notes[key] = len(parts), own
    return own


def stand_in(story: Story, entry_start: str | None, entries: WindowEntries) -> None:
    """Have rules read these entries in place of the story's own."""
    story.notes[entries_of, entry_start] = len(story.parts), entries


def columns_of(rules: Sequence[Rule]) -> set[str]:
    """Return all that these rules, their rivals and their probes may read."""
    probes = (x for one in rules for x in (one.probes.form, one.probes.near, one.probes.during))
    statements = [
        *(statement(one, is_long=True) for one in rules),
        *map(any_entry, filter(None, probes)),
    ]
    return {name for one in statements for name in one.columns}


def keep_up(story: Story, entry_start: str | None) -> None:
    """If a long story has a table, add its new lines now."""
    if isinstance(story.notes.get((entries_of, entry_start), (0, None))[1], LongEntries):
        entries_of(story, entry_start)


def warm_up(rules: Sequence[Rule], story: Story, entry_start: str | None) -> None:
    statements = [statement(rule, is_long=True, seeks=False) for rule in rules]
    columns = {name for one in statements for name in one.columns}
    if isinstance(entries := entries_of(story, entry_start, columns), LongEntries):
        statements += [unmatched(pattern_of(x.shapes), 1) for x in rules if x.shapes.known]
        for one in statements:
            entries.hoisted(one)


def run(rule: Rule, story: Story, entry_start: str | None, given: Values) -> Result:
    with named(rule):
        entries = entries_of(story, entry_start, statement(rule).columns)
        own = statement(rule)
        if isinstance(entries, TableEntries):
            own = statement(rule, is_long=True, seeks=entries.is_new)
        arguments, is_unusual = arguments_of(own, given)
        if isinstance(entries, TableEntries):
            return _result(rule, entries, entries.run(own, arguments), is_unusual)
        sought = [unicodedata.normalize("NFC", given[slot].text) for slot in _always_sought(rule)]
        return _result(rule, entries, entries.run(own, arguments, sought), is_unusual)


def run_all(
    rule: Rule, stories: Sequence[Story], entry_start: str | None, given: Values
) -> list[Result]:
    """As `run` on each. Short stories are given to DuckDB together, as a table's rows are."""
    results = dict[int, Result]()
    if len(stories) >= _MIN_BATCH and not rule.is_written:  # Not every SELECT can be run so.
        own = statement(rule)
        arguments, is_unusual = arguments_of(own, given)
        for batch in _batches([entries_of(one, entry_start, own.columns) for one in stories]):
            with named(rule):
                rows = run_many(list(batch.values()), own, arguments)
            for (at, entries), row in zip(batch.items(), rows, strict=True):
                if len(row[0] or ()) <= 1:
                    results[at] = _result(rule, entries, row, is_unusual)
    return [results.get(at) or run(rule, x, entry_start, given) for at, x in enumerate(stories)]


def has_form(rule: Rule, story: Story, entry_start: str | None) -> bool:
    return not rule.probes.form or takes_any(rule, story, entry_start, {}, rule.probes.form)


def takes_any(rule: Rule, story: Story, entry_start: str | None, given: Values, where: str) -> bool:
    with named(rule):
        own = any_entry(where, is_written=rule.is_written)
        return bool(
            entries_of(story, entry_start, own.columns).run(own, arguments_of(own, given)[0])[0]
        )


def of_other_shapes(rule: Rule, entries: Entries, given: Values) -> Odd | None:
    """Return those that could change the answer: they hold its values, or else the rule's words."""
    if not rule.shapes.known:
        return None
    slots = {*_EQUALS.findall(rule.where), *rule.probes.sought}
    if rule.is_written:
        is_narrowed = not re.search(r"(?i)\b(?:NOT|OR)\b|(?<![->])[<>!]", rule.where)
        slots = set(clause(rule.where).slots if is_narrowed else ())
    texts = (unicodedata.normalize("NFC", given[x].text) for x in slots if not given[x].time)
    wanted = [holding([one]) for one in texts] or _without_values(rule.shapes)
    with named(rule):
        number, example = entries.unmatched(pattern_of(rule.shapes), wanted)
        if example and rule.probes.during and "entries" not in rule.select:
            own = unmatched_during(pattern_of(rule.shapes), tuple(wanted), rule.probes.during)
            number, line, text = entries.run(own, arguments_of(own, given)[0])
            example = Located(line, text) if number else None
    return Odd(number, example) if example else None


def _without_values(shapes: Shapes) -> list[str]:
    """An entry matters if it has the rule's words, or others in their place."""
    return [f"{holding(shapes.words)}|{pattern_of(shapes, is_loose=True)}"] if shapes.words else []


def is_familiar(rule: Rule, entries: Entries) -> bool:
    """Say whether most of a story's entries have known shapes, and it has the rule's fields."""
    if not len(entries):
        return True
    with named(rule):
        for field in _FIELD.findall(rule.sql):
            if not entries.run(any_entry(f"({field}) IS NOT NULL"), [])[0]:
                return False
        known = rule.shapes.known
        return bool(known) and 2 * entries.unmatched(pattern_of(rule.shapes), [])[0] < len(entries)


def near_misses(rule: Rule, entries: Entries, given: Values) -> Odd | None:
    """Return the entries in whose field a value of the question is only a part."""
    if not rule.probes.near:
        return None
    with named(rule):
        own = tally(rule.probes.near)
        number, line, text = entries.run(own, arguments_of(own, given)[0])
    return Odd(number, Located(line, text)) if number else None


def _always_sought(rule: Rule) -> set[str]:
    """Return the slots whose values are in every entry that the rule or a rival reads."""
    every = [rule, *(one.rule for one in rule.rivals)]
    if any("entries" in one.select for one in every):
        return set()
    return set(rule.probes.sought).intersection(*(one.probes.sought for one in every))


def _batches(stories: Sequence[Entries]) -> Iterator[dict[int, ShortEntries]]:
    batch, size = dict[int, ShortEntries](), 0
    for at, story in enumerate(stories):
        if isinstance(story, ShortEntries):
            batch[at], size = story, size + story.characters
        if batch and (size > _MAX_BATCH_CHARACTERS or at == len(stories) - 1):
            yield batch
            batch, size = {}, 0


@contextmanager
def named(rule: Rule) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        raise RuleError(f"the rule {rule.name} failed: {error}") from None


def arguments_of(own: Statement, given: Values) -> tuple[list[str], bool]:
    """A value that cannot have its type is null."""
    if lacking := [slot for slot, _ in own.parameters if slot not in given]:
        raise RuleError(f"its wording has no {{{lacking[0]}}}")
    spelt = [values.argument(given[slot], kind) for slot, kind in own.parameters]
    return [one or "NULL" for one in spelt], None in spelt


def bound(sql: str, given: Values, *, is_written: bool, is_select: bool = False) -> str:
    """Return a rule's `where` or its `select`, with these values as constants."""
    own = one_clause(sql, is_written=is_written, is_select=is_select)
    filled = clause(sql, is_select=is_select).filled(arguments_of(own, given)[0])
    return filled[1:-1].strip()


def _result(rule: Rule, entries: Entries, row: Sequence[Any], is_unusual: bool) -> Result:
    rows, (matches, unread, taken, read), sources, *others = row
    answer, is_cut = answer_of(rows or [], rule.select, is_written=rule.is_written)
    selects = [rule.select] * (len(others) - len(rule.rivals)) + [
        x.rule.select for x in rule.rivals
    ]
    rivals = [answer_of(own or [], select)[0] for own, select in zip(others, selects, strict=True)]
    compared = rivals.pop(0) if len(rivals) > len(rule.rivals) else answer
    sources = sorted(sources or (), key=lambda one: one.get("rank", 0))
    return Result(
        answer,
        matches,
        unread,
        sorted(taken or (), reverse=True),
        dict(zip(taken or (), read or (), strict=False)),
        [one["position"] for one in sources],
        max((one["ties"] for one in sources), default=1),
        is_cut,
        rivals,
        compared,
        is_unusual,
        entries,
        entries.locate if isinstance(entries, TableEntries) else partial(_locate, entries.rows),
    )


def _locate(rows: Sequence[Mapping[str, Any]], positions: Collection[int]) -> dict[int, Located]:
    return {at: Located(rows[at - 1]["line"], rows[at - 1]["text"]) for at in positions}


def answer_of(
    found: Sequence[dict[str, Any]], select: str, *, is_written: bool = False
) -> tuple[Answer, bool]:
    """One cell is an answer, one column a list, and more a table. Say also whether it is cut."""
    rows = [list(row.values()) for row in found]
    if (len(rows[0]) if rows else len(names_of(select)) if is_written else 1) > 1:
        cells = [list(map(values.cell, row)) for row in rows[:MAX_ITEMS]]
        first = tuple(values.item(row[0]) for row in rows[:MAX_ITEMS])
        return TableAnswer.of(first, names_of(select), cells), len(rows) > MAX_ITEMS
    items = [x for (cell,) in rows for x in (cell if isinstance(cell, list) else [cell])]
    return tuple(filter(None, map(values.item, items[:MAX_ITEMS]))), len(items) > MAX_ITEMS
