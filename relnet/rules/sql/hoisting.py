"""Working out once, for each entry of a long story, what every question would work out again.

A call such as regexp_extract(text, ...) that has no parameter becomes a column of the table.
"""

import json

from relnet.errors import RuleError
from relnet.logs.database import COLUMNS
from relnet.rules.sql import macros, syntax
from relnet.rules.sql.database import Database
from relnet.rules.sql.statements import Statement
from relnet.rules.sql.syntax import Node

_MAX_COLUMNS = 100
_CLAUSES = ("select_list", "where_clause", "group_expressions", "having", "modifiers")
# Each depends on its arguments alone.
_FUNCTIONS = macros.NAMES | {
    *("regexp_extract", "regexp_extract_all", "regexp_matches", "regexp_full_match"),
    *("regexp_replace", "contains", "starts_with", "ends_with", "split_part", "lower", "upper"),
    *("->>", "json_extract_string", "~~", "!~~", "~~*", "!~~*", "list_transform", "list_filter"),
    *("replace", "trim", "epoch", "||"),
}
_CLASSES = ("CONSTANT", "TYPE", "CAST", "OPERATOR", "COMPARISON", "CONJUNCTION", "CASE", "LAMBDA")


class Hoister:
    """It adds columns to the table `story`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._names: dict[str, str] = {}  # Of each column, by its expression.
        self._rewritten: dict[Statement, str] = {}

    def rewritten(self, statement: Statement, characters: int) -> str:
        if statement not in self._rewritten:
            self._rewritten[statement] = statement.sql
            if not statement.has_star:  # Or it would see the new columns.
                self._rewritten[statement] = self._rewrite(statement, characters)
        return self._rewritten[statement]

    def give_up(self, statement: Statement) -> None:
        self._rewritten[statement] = statement.sql

    def insert(self, rows: str, characters: int) -> None:
        added = "".join(f", {expression} AS {name}" for expression, name in self._names.items())
        with self._database.limited(characters):
            self._database.execute(f"INSERT INTO story BY NAME SELECT *{added} FROM ({rows})")

    def _rewrite(self, statement: Statement, characters: int) -> str:
        tree = syntax.parse(self._database.connection, statement.sql)
        every = list(syntax.nodes(tree))
        ctes = [one["value"] for node in every for one in node.get("cte_map", {}).get("map", ())]
        aliases = {node.get("alias", "").lower() for node in every}
        is_own = all(_is_plain(one["query_node"]) for one in _named(every, "taken", "entries"))
        if not (is_own and aliases.isdisjoint(COLUMNS)) or any(one["aliases"] for one in ctes):
            return statement.sql
        selects = [x for x in every if x.get("type") == "SELECT_NODE" and _reads_entries(x)]
        clauses = [node[name] for node in selects for name in _CLAUSES]
        for only in ("tokens", None):  # That is slow, and many expressions start from it.
            self._within(clauses, only, characters)
        return syntax.printed(self._database.connection, tree)

    def _within(self, tree: object, only: str | None, characters: int) -> None:
        if isinstance(tree, list):
            for one in tree:
                self._within(one, only, characters)
        elif isinstance(tree, dict) and tree.get("class") not in ("SUBQUERY", "LAMBDA"):
            known = {*COLUMNS, *self._names.values()}
            is_wanted = only in (None, tree.get("function_name"))
            if (
                is_wanted
                and _is_of_one_entry(tree, known)
                and (name := self._column(tree, characters))
            ):
                own = {"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": tree["alias"]}
                tree.clear()
                tree.update(own, column_names=[name])
            else:
                self._within(list(tree.values()), only, characters)

    def _column(self, expression: Node, characters: int) -> str | None:
        """A value that cannot be worked out for every entry stays where it is."""
        database = self._database
        tree = syntax.parse(database.connection, "SELECT 1")
        tree["statements"][0]["node"]["select_list"] = [expression | {"alias": ""}]
        sql = syntax.printed(database.connection, tree).removeprefix("SELECT ")
        if sql not in self._names and len(self._names) < _MAX_COLUMNS:
            name = f"hoisted_{len(self._names)}"
            database.execute(f"ALTER TABLE story ADD COLUMN IF NOT EXISTS {name} BOOLEAN")
            try:
                with database.limited(characters):
                    ((_, kind, *_),) = database.execute(
                        f"DESCRIBE SELECT {sql} FROM story"
                    ).fetchall()
                    database.execute(f"ALTER TABLE story ALTER {name} TYPE {kind} USING {sql}")
            except RuleError:
                return None
            self._names[sql] = name
        return self._names.get(sql)


def _named(every: list[Node], *names: str) -> list[Node]:
    ctes = (one for node in every for one in node.get("cte_map", {}).get("map", ()))
    return [one["value"] for one in ctes if one["key"].lower() in names]


def _is_plain(select: Node) -> bool:
    """Say whether it passes on the columns of a table, as our own `taken` does."""
    return json.dumps(select.get("select_list", "")).count('"class"') == 1 and (
        select["select_list"][0]["class"] == "STAR" and select["from_table"]["type"] == "BASE_TABLE"
    )


def _reads_entries(select: Node) -> bool:
    return select["from_table"].get("table_name", "").lower() in ("entries", "taken")


def _is_of_one_entry(expression: Node, columns: set[str]) -> bool:
    if "class" not in expression:
        return False
    inner = [node for node in syntax.nodes(expression) if "class" in node]
    bound = {n["lhs"].get("column_names", [""])[0] for n in inner if n["class"] == "LAMBDA"}
    calls = [node["function_name"].lower() for node in inner if node["class"] == "FUNCTION"]
    names = {".".join(n["column_names"]) for n in inner if n["class"] == "COLUMN_REF"} - bound
    is_known = all(node["class"] in (*_CLASSES, "FUNCTION", "COLUMN_REF") for node in inner)
    is_pure = is_known and _FUNCTIONS.issuperset(calls) and names <= columns
    may_fail = any(node["class"] == "CAST" and not node["try_cast"] for node in inner)
    return bool(calls and names and is_pure and not may_fail)
