"""How a language model is asked for a rule, and how its reply becomes one."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from itertools import combinations_with_replacement
from typing import Any

import msgspec

from relnet.errors import RuleError, quote
from relnet.logs.sql import literal
from relnet.rules.questions import Part, Question
from relnet.rules.rule import COUNT, Rule
from relnet.rules.rules_file import MAX_SLOTS, check_rule
from relnet.rules.shapes import holding
from relnet.rules.sql.statements import Clause, clause

INSTRUCTIONS = (files("relnet.llm") / "rule_instructions.txt").read_text("utf-8").strip()

# One exchange shows a small model the form of a reply.
FIRST_QUESTION = "How many entries mention timeout?"
FIRST_REPLY = """name = "mentions"
values = { word = "timeout" }
where = '''has(text, $word)'''
select = '''SELECT coalesce(sum(repeats), 0) FROM taken'''"""

STRINGS = re.compile(r"'((?:[^']|'')*)'")  # In SQL.

_FENCED = re.compile(r"(?ms)^[ \t]*```[^\n]*\n(.*?)^[ \t]*```")
_KEY = re.compile(r"(?m)^[ \t]*\w+[ \t]*=")
_AFTERWORD = re.compile(r"(?<=['\"\]}])\s*\n[^\W\d]\w*,? [^\W\d][^=\n]*(?:\n[^=\n]*)*\Z")
_MAX_CHARACTERS = 50_000


class Draft(msgspec.Struct, forbid_unknown_fields=True):
    """A reply. It has a rule, or `cannot`, or `find`."""

    name: str = ""
    values: Mapping[str, str | int | float] = {}
    where: str = ""
    select: str = ""
    cannot: str | bool = ""
    find: list[str] | str = []


def read_draft(reply: str) -> Draft:
    """Models put it in a code fence, or say something before or after it."""
    reply = reply[-_MAX_CHARACTERS:]
    text = next(filter(_KEY.search, reversed(_FENCED.findall(reply))), reply)
    text = text[first.start() if (first := _KEY.search(text)) else 0 :]
    try:
        draft = msgspec.convert({key.lower(): one for key, one in _table(text).items()}, Draft)
    except (ValueError, RecursionError) as error:
        raise RuleError(f"the reply is not TOML of that form: {error}") from None
    if {"where", "select"} & draft.values.keys():
        raise RuleError("write `values` on one line, between braces")
    if bool(draft.where or draft.select) == bool(draft.cannot) and not draft.find:
        raise RuleError("the reply needs either `where` and `select`, or `cannot`")
    return draft


def _table(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(_AFTERWORD.sub("", text))


def to_rule(draft: Draft, question: Question, model: str) -> Rule:
    """Its wording is the question, with a slot for each value that the SQL uses.

    A value becomes a constant if it is only a part of a word there, or stands twice, or if the SQL
    also spells it out. Another value in its place would not do what this one does.
    """
    where = _parsed(draft.where or "true", "where")
    select = _parsed(draft.select or COUNT, "select")
    spelt = re.sub(r"\{[\d,]+\}|\d-\d", " ", " ".join(STRINGS.findall(draft.where + draft.select)))
    parts, constants = dict[str, Part](), dict[str, str]()
    for name in dict.fromkeys([*where.slots, *select.slots]):
        if (value := draft.values.get(name)) is None:
            raise RuleError(f"`values` lacks {name}, which the SQL uses")
        places = list(places_of(question, str(value)))
        if any(one.time and one.time.written != one.time.in_utc for one in places):
            raise RuleError(f"{quote(value)} names a zone, so write a constant for it")
        is_free = len(places) == 1 and not re.search(holding([places[0].text]), spelt)
        if is_free and not _overlaps(places[0], parts) and len(parts) < MAX_SLOTS:
            parts[name] = places[0]
        elif str(value).casefold() in question.text.casefold():
            constants[name] = literal(value) if isinstance(value, str) else f"({value})"
        else:
            raise RuleError(f"{quote(value)} is not in the question")

    def with_constants(own: Clause) -> str:
        return own.filled([constants.get(name, f"${name}") for name in own.slots])[1:-1]

    wording = re.sub("[{}]", " ", question.text)
    for name, part in sorted(parts.items(), key=lambda one: one[1].span, reverse=True):
        wording = f"{wording[: part.span[0]]}{{{name}}}{wording[part.span[1] :]}"
    return check_rule(
        {
            "name": re.sub(r"\W+", "_", draft.name).strip("_")[:60] or "asked",
            "questions": [wording],
            "where": with_constants(where),
            "select": with_constants(select),
            "words": {name: part.length for name, part in parts.items()},
            "kinds": {name: [part.kind] for name, part in parts.items()},
            "written_by_model": model,
        }
    )


def _parsed(sql: str, key: str) -> Clause:
    try:
        return clause(sql.strip().removesuffix(";"), is_select=key == "select")
    except RuleError as error:
        raise RuleError(f"its `{key}`: {error}") from None


def places_of(question: Question, value: str) -> Iterator[Part]:
    """Yield whatever a slot could take that is spelt so."""
    wanted = value.strip().strip("\"'").casefold().split()
    for first, last in combinations_with_replacement(range(len(question.words)), 2):
        if (part := question.between(first, last + 1)) and part.text.casefold().split() == wanted:
            yield part


def _overlaps(part: Part, others: dict[str, Part]) -> bool:
    return any(one.span[0] < part.span[1] and part.span[0] < one.span[1] for one in others.values())
