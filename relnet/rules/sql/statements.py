"""A rule's SQL, checked and put together as the one statement that answers a question."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from relnet.errors import RuleError
from relnet.logs.database import COLUMNS
from relnet.logs.sql import literal
from relnet.rules.rule import Rule
from relnet.rules.sql import syntax
from relnet.rules.sql.database import scratch
from relnet.rules.sql.macros import ON_TIMES
from relnet.rules.sql.values import UTC_SPAN, WRITTEN_SPAN, sample
from relnet.text.query import MAX_ITEMS

MAX_CHARACTERS = 20_000  # Of a `where` or a `select`.
MAX_LISTED = 20  # Of the entries that a rule took in a long story: the latest.
RECENT = 2**16  # The latest entries, on which alone a rule is compared with its rivals.

_NULLS = f"SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in COLUMNS.items())}"
_HOLDS = "if(lower($x) = upper($x), contains(text, $x), contains(lower(text), lower($x)))"
_TALLY = "SELECT count(*), max(line), arg_max(text, line) FROM entries WHERE"
_PARAMETER_TYPE = re.compile(r'"identifier":"1","return_type":\{"id":"(\w+)"')


class Parameter(NamedTuple):
    slot: str
    type: str  # DuckDB's name for the one that this place in the SQL needs.


@dataclass(frozen=True)
class Clause:
    """A checked condition or SELECT, in brackets. It is cut at each use of a parameter."""

    pieces: tuple[str, ...]
    slots: tuple[str, ...]  # One between each two pieces.
    known_types: tuple[str, ...]  # Empty, unless it is given to a macro that compares times.
    is_select: bool
    columns: frozenset[str]  # Of `entries`.
    has_star: bool

    def filled(self, parameters: Sequence[str]) -> str:
        return "".join(a + b for a, b in zip(self.pieces, [*parameters, ""], strict=True))

    def alone(self, parameters: Sequence[str]) -> str:
        """Return it as a statement of its own, over one row of nulls."""
        source = self.filled(parameters)
        source = source if self.is_select else f"entries WHERE {source}"
        return f"WITH entries AS ({_NULLS}), taken AS (FROM entries) FROM {source}"


@dataclass(frozen=True, eq=False)
class Statement:
    """It reads `entries`, and gives one row: the answer, the entries taken, sources and rivals."""

    sql: str  # Its parameters are numbered.
    parameters: tuple[Parameter, ...]
    columns: frozenset[str]
    has_star: bool
    is_learnt: bool


@functools.lru_cache(2**10)
def clause(text: str, *, is_select: bool = False) -> Clause:
    """It must parse both by itself and within brackets, so that it cannot close them."""
    if len(text) > MAX_CHARACTERS or "\0" in text:
        raise RuleError(f"its SQL has a NUL, or over {MAX_CHARACTERS:,} characters")
    db, start = scratch().connection, "FROM " if is_select else "SELECT "
    syntax.parse(db, text if is_select else f"SELECT 1 WHERE {text}")
    tree = syntax.parse(db, sql := f"{start}({text}\n)")
    syntax.check_reach(tree)
    uses = (node for node in syntax.nodes(tree) if node.get("type") == "VALUE_PARAMETER")
    data, pieces, slots, done = sql.encode(), list[str](), list[str](), len(start)
    calls = (
        node for node in syntax.nodes(tree) if node.get("function_name", "").lower() in ON_TIMES
    )
    times, known = dict[int, str](), list[str]()
    for first, *others in (
        [one["expression"] for one in call["arguments"]] or [{}] for call in calls
    ):
        kind = UTC_SPAN if first.get("column_names", [""])[-1].lower() == "time" else WRITTEN_SPAN
        times |= {one["query_location"]: kind for one in others[:2]}
    for at, name in sorted({(one["query_location"], one["identifier"]) for one in uses}):
        if not data.startswith(spelt := f"${name}".encode(), at) or name.isdigit():
            raise RuleError("a parameter needs the name of a slot, as in $address")
        pieces.append(data[done:at].decode())
        slots.append(name)
        known.append(times.get(at, ""))
        done = at + len(spelt)
    pieces.append(data[done:].decode())
    columns, has_star = syntax.columns_read(tree), syntax.has_star(tree)
    return Clause(tuple(pieces), tuple(slots), tuple(known), is_select, columns, has_star)


class _Builder:
    def __init__(self, *, is_written: bool = False) -> None:
        self._is_written = is_written
        self._parameters, self._clauses = list[Parameter](), list[Clause]()

    def bound(self, text: str, *, is_select: bool = False) -> str:
        self._clauses.append(own := clause(text, is_select=is_select))
        first = len(self._parameters) + 1
        # The learner takes values as text or as times, which spares the planning that finds types.
        types = _types(own) if self._is_written else [x or "VARCHAR" for x in own.known_types]
        self._parameters += map(Parameter, own.slots, types)
        return own.filled([f"${n}" for n in range(first, len(self._parameters) + 1)])

    def taken(self, where: str) -> str:
        return f"taken AS (FROM entries WHERE {self.bound(where)})"

    def rows(self, select: str) -> str:
        limited = f"FROM {self.bound(select, is_select=True)} LIMIT {MAX_ITEMS + 1}"
        return f"(SELECT list(answer_row) FROM ({limited}) AS answer_row)"

    def finished(self, sql: str) -> Statement:
        columns = frozenset().union(*(one.columns for one in self._clauses))
        has_star = any(one.has_star for one in self._clauses)
        return Statement(sql, tuple(self._parameters), columns, has_star, not self._is_written)


@functools.lru_cache(2**8)
def statement(rule: Rule, *, is_long: bool = False, seeks: bool = False) -> Statement:
    """On a long story, the first of the rivals is the rule itself, and they read `recent`.

    If it `seeks`, entries that lack the question's values are first passed over in a quicker way.
    """

    def where(own: Rule) -> str:
        sought = [_HOLDS.replace("$x", f"${slot}") for slot in own.probes.sought if seeks]
        return f"if({' AND '.join(sought)}, ({own.where}\n), false)" if sought else own.where

    built, probes = _Builder(is_written=rule.is_written), rule.probes
    taken, unread = built.taken(where(rule)), built.bound(probes.unread or "false")
    listed = f"max(position, {MAX_LISTED}), NULL" if is_long else "list(position), "
    if not is_long:
        listed += f"list({built.bound(probes.read)})" if probes.read else "NULL"
    cells = [
        built.rows(rule.select),
        f"(SELECT (count(*), count(*) FILTER (WHERE {unread}), {listed}) FROM taken)",
        built.rows(probes.sources) if probes.sources else "NULL",
    ]
    rivals = [one.rule for one in rule.rivals]
    recent = "entries AS NOT MATERIALIZED (FROM recent), " * is_long
    for own in [rule] * bool(is_long and rivals) + rivals:
        cells.append(f"(WITH {recent}{built.taken(where(own))} SELECT {built.rows(own.select)})")
    return built.finished(f"WITH {taken} SELECT {', '.join(cells)}")


def plain_query(select: str, rows: int) -> str:
    """Return a SELECT with no parameters, checked as a rule's is, that gives at most these rows."""
    if (own := clause(select.strip().removesuffix(";"), is_select=True)).slots:
        raise RuleError(f"a query has no parameters, so write the value of ${own.slots[0]}")
    return f"FROM {own.filled([])} LIMIT {rows}"


def one_clause(text: str, *, is_written: bool, is_select: bool) -> Statement:
    """Return just a `where` or a `select`, for the types of its parameters."""
    built = _Builder(is_written=is_written)
    return built.finished(built.bound(text, is_select=is_select))


@functools.lru_cache(2**8)
def any_entry(condition: str, *, is_written: bool = False) -> Statement:
    built = _Builder(is_written=is_written)
    return built.finished(f"SELECT EXISTS (SELECT 1 FROM entries WHERE {built.bound(condition)})")


@functools.lru_cache(2**8)
def positions(condition: str) -> Statement:
    built = _Builder()
    return built.finished(f"SELECT list(position) FROM entries WHERE {built.bound(condition)}")


@functools.lru_cache(2**8)
def tally(condition: str) -> Statement:
    """It gives how many entries meet a condition, and the line and the text of the last."""
    built = _Builder()
    own = built.finished(f"{_TALLY} {built.bound(condition)}")
    return replace(own, columns=own.columns | {"line", "text"})


@functools.lru_cache(2**8)
def unmatched(pattern: str, wanted: int) -> Statement:
    """Its parameters are so many expressions, each of which an entry must hold to be counted."""
    tests = [f"regexp_matches(text, ${n + 1}::VARCHAR)" for n in range(wanted)]
    condition = " AND ".join([*tests, f"NOT regexp_matches(text, {literal(pattern)})"])
    return Statement(f"{_TALLY} {condition}", (), frozenset({"line", "text"}), False, False)


@functools.lru_cache(2**8)
def unmatched_during(pattern: str, wanted: tuple[str, ...], during: str) -> Statement:
    """As `unmatched`, but of the entries that meet a condition on their time, or have no time."""
    built = _Builder()
    tests = [f"regexp_matches(text, {literal(one)})" for one in wanted]
    tests += (
        f"NOT regexp_matches(text, {literal(pattern)})",
        f"coalesce({built.bound(during)}, true)",
    )
    own = built.finished(f"{_TALLY} {' AND '.join(tests)}")
    return replace(own, columns=own.columns | {"line", "text"}, is_learnt=False)


@functools.lru_cache(2**10)
def names_of(text: str, *, is_select: bool = True) -> list[str]:
    """Bind a clause, which finds any wrong name or type in it, and return its columns' names."""
    own, database = clause(text, is_select=is_select), scratch()
    database.define(sql := own.alone(list(map(sample, _types(own)))))
    with database.limited():
        return database.connection.sql(sql).columns


@functools.lru_cache(2**10)
def _types(own: Clause) -> list[str]:
    """Ask DuckDB what each use of a parameter needs. Where it cannot tell, try the usual ones."""
    return [kind or _type_at(own, at) for at, kind in enumerate(own.known_types)]


def _type_at(own: Clause, at: int) -> str:
    def plan(spelt: str) -> str:
        sql = own.alone([spelt if n == at else "NULL" for n in range(len(own.slots))])
        (database := scratch()).define(sql)
        with database.limited():
            return str(database.execute("SELECT json_serialize_plan(?)", [sql]).fetchall()[0][0])

    for spelt in ("$1", "$1::VARCHAR", "$1::DOUBLE", "$1::TIMESTAMP", "$1::INTERVAL"):
        if kind := _PARAMETER_TYPE.search(plan(spelt)):
            return kind[1]
    # Some places, such as a quantile's rank, take only a constant.
    return "VARCHAR" if plan("'1'").startswith('{"error":false') else "DOUBLE"
