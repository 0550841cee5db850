"""A statement as DuckDB's parser sees it, and the check that it reaches nothing but its tables."""

import json
import re
from collections.abc import Iterator
from typing import Any

from duckdb import DuckDBPyConnection

from relnet.errors import RuleError
from relnet.logs.database import COLUMNS

Node = dict[str, Any]

_TABLE_FUNCTIONS = ("unnest", "range", "generate_series", "json_each", "json_tree")
_CATALOGUE = re.compile(r"(?:duckdb|sqlite|pragma|pg)_.*|given")
_SETTINGS = re.compile(
    r"current_(?:setting|query|database|catalog|schemas?)|getvariable|getenv|write_log|sleep_ms"
    r"|nextval|currval|json_(?:de)?serialize_\w+|(?:duckdb|pg)_\w+|get_block_size|in_search_path"
)
# DuckDB neither interrupts one call of a function, nor counts its result against the memory limit.
_UNBOUNDED = re.compile(
    r"repeat|[lr]pad|range|generate_series|(?:list|array)_(?:resize|reduce)|reduce|bar|bitstring"
    r"|equi_width_bins"
)
_WIDE_FORMAT = re.compile(r"[%{][^a-z}]*(?:\d{4}|[*{])")


def parse(db: DuckDBPyConnection, sql: str) -> Node:
    """Return the tree of one SELECT."""
    ((text,),) = db.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    try:
        tree: Node = json.loads(text)
    except RecursionError:
        raise RuleError("its SQL is nested too deeply") from None
    if tree["error"] and tree["error_type"] == "parser":
        raise RuleError(tree["error_message"])
    if tree["error"] or len(tree["statements"]) != 1:
        raise RuleError("give one SELECT, and no other statement")
    return tree


def printed(db: DuckDBPyConnection, tree: Node) -> str:
    return str(db.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()[0][0])


def nodes(tree: object) -> Iterator[Node]:
    """Yield each one, and then those within it."""
    waiting = [tree]
    while waiting:
        if isinstance(one := waiting.pop(), dict):
            yield one
            waiting += one.values()
        elif isinstance(one, list):
            waiting += one


def check_reach(tree: Node) -> None:
    every = list(nodes(tree))
    named = {one["key"].lower() for node in every for one in node.get("cte_map", {}).get("map", ())}
    sources = [node["function"] for node in every if node.get("type") == "TABLE_FUNCTION"]
    for node in every:
        kind = node.get("type")
        name = (node.get("table_name") or node.get("function_name") or "").lower()
        if kind == "BASE_TABLE":
            is_own = name in {"entries", "taken", *named} and not _CATALOGUE.fullmatch(name)
            if not is_own or len(node["qualified_name"]["path"]) > 1:
                raise RuleError(f"a rule reads only `entries` and `taken`, and not {name}")
        elif kind in ("SHOW_REF", "RECURSIVE_CTE_NODE"):
            raise RuleError("a rule cannot use DESCRIBE, SHOW, SUMMARIZE or RECURSIVE")
        elif any(node is one for one in sources):
            if name not in _TABLE_FUNCTIONS:
                raise RuleError(f"a rule reads only `entries` and `taken`, and not {name}()")
        elif kind == "FUNCTION" and _SETTINGS.fullmatch(name):
            raise RuleError(f"a rule cannot call {name}(), which reaches outside its tables")
        elif kind == "FUNCTION" and (_UNBOUNDED.fullmatch(name) or _has_wide_format(node)):
            raise RuleError(f"a rule cannot call {name}() so, since its result could be too large")


def columns_read(tree: Node) -> frozenset[str]:
    """Return the columns of `entries` that it may read. A star or a whole row may read any."""
    return frozenset(COLUMNS if has_star(tree) else _names(tree, len(COLUMNS)) & COLUMNS.keys())


def has_star(tree: Node) -> bool:
    """Say whether it reads columns of `entries` or `taken` without naming them."""
    return any(
        node.get("ref_type") == "NATURAL"
        or node.get("type") in ("PIVOT", "POSITIONAL_REFERENCE")
        or (node.get("type") == "BASE_TABLE" and node["column_name_alias"])
        or (node.get("type") == "SELECT_NODE" and _selects_all(node))
        for node in nodes(tree)
    ) or not _row_names(tree).isdisjoint(_names(tree, most_parts=1))


def _selects_all(select: Node) -> bool:
    is_of_table = any(one["type"] == "BASE_TABLE" for one in _joined(select["from_table"]))
    own = [value for name, value in select.items() if name not in ("from_table", "cte_map")]
    return is_of_table and any(one.get("class") == "STAR" for one in nodes(own))


def _names(tree: Node, most_parts: int) -> set[str]:
    own = (node.get("column_names") or node.get("using_columns") or () for node in nodes(tree))
    return {name.lower() for names in own if len(names) <= most_parts for name in names}


def _joined(table: Node) -> list[Node]:
    return _joined(table["left"]) + _joined(table["right"]) if table["type"] == "JOIN" else [table]


def _row_names(tree: Node) -> set[str]:
    tables = (node for node in nodes(tree) if node.get("type") == "BASE_TABLE")
    return {(node["alias"] or node["table_name"]).lower() for node in tables}


def _has_wide_format(call: Node) -> bool:
    if call["function_name"].lower() not in ("printf", "format"):
        return False
    first = call["arguments"][0]["expression"] if call["arguments"] else {}
    return _WIDE_FORMAT.search(first.get("literal", {}).get("text", "%*")) is not None
