"""Working out once what a learnt rule, its probes and its rivals each need of a short story.

There, a statement's time goes into compiling its regular expressions, and into planning it anew,
which DuckDB does whenever a parameter is given straight to a macro. Both become columns.
"""

import functools
import re
from typing import NamedTuple

from relnet.rules.sql import syntax
from relnet.rules.sql.database import scratch
from relnet.rules.sql.macros import SPAN
from relnet.rules.sql.statements import Statement
from relnet.rules.sql.values import SPANS

_TEXT = "'(?:[^']|'')*'"
# Each may read the columns of those before it.
_LAYERS = (
    re.compile(rf"\btokens\(text, {_TEXT}\)|(?:(?<=quantity\()|(?<=[<>=] number\())\$\d+"),
    re.compile(rf"\bregexp_replace\(shared_\d+, {_TEXT}, [^,]+, 'g'\)|\bas_written\(time, stamp\)"),
    re.compile(
        rf"\b(?:regexp_extract(?:_all)?|regexp_matches|has)\((?:text|shared_\d+), {_TEXT}(?:, 1)?\)"
    ),
)


class Shared(NamedTuple):
    sql: str
    layers: list[list[str]]  # The columns to add to `entries`.


@functools.lru_cache(2**8)
def shared(statement: Statement) -> Shared:
    sql, layers, count = statement.sql, list[list[str]](), 0
    times = [f"${n}" for n, one in enumerate(statement.parameters, 1) if one.type in SPANS]
    for at, pattern in enumerate(_LAYERS if statement.is_learnt else ()):
        found, columns = pattern.findall(sql), []
        recurring = [one for one in found if found.count(one) > 1] if at else [*found, *times]
        for value in dict.fromkeys(recurring):
            kind = "" if value[0] != "$" else f"::{SPAN if value in times else 'VARCHAR'}"
            sql = re.sub(rf"{re.escape(value)}(?!\d)", name := f"shared_{count}", sql)
            columns.append(f"{value}{kind} AS {name}")
            count += 1
        layers += [columns] if columns else []
    if layers:  # Text was taken out of SQL that is not trusted, so what is left is checked again.
        syntax.check_reach(syntax.parse(scratch().connection, sql))
    return Shared(sql, layers)
