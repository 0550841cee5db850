"""The TOML file in which users write rules, and to which a task's are exported."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import msgspec

from relnet.errors import InputError, RuleError, quote
from relnet.rules.questions import KINDS
from relnet.rules.rule import COUNT, SLOT, Rule, Slot, Wording
from relnet.rules.sql.short_stories import ShortEntries
from relnet.rules.sql.statements import clause, names_of, statement
from relnet.rules.sql.values import sample
from relnet.rules.wordings import BLANK, MAX_WORDS, Key, key_of

MAX_RULES, MAX_SLOTS = 500, 5

_HEADER = re.compile(r"(?m)^[ \t]*\[\[[ \t]*rule[ \t]*\]\]")
_GLUED = re.compile(r"[A-Za-z0-9]\{|\}[A-Za-z0-9]")


class _Written(msgspec.Struct, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f{}]+$", max_length=200)]
    questions: Annotated[list[str], msgspec.Meta(min_length=1)] | str
    where: str = "true"
    select: str = COUNT
    words: dict[str, Annotated[int, msgspec.Meta(ge=1, le=12)]] = {}  # The most in each slot.
    kinds: dict[str, list[str]] = {}  # Of the values that each slot is meant for.
    written_by_model: str = ""


def parse_rules(text: str, file: str) -> tuple[Rule, ...]:
    """Return the file's rules, or say what is wrong with each, by its name and line."""
    try:
        tables = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not TOML: {error}; put SQL between ''' and '''") from None
    if tables.keys() != {"rule"} or not isinstance(given := tables["rule"], list) or not given:
        raise InputError(f"{file} must hold rules and nothing else, each under a line [[rule]]")
    if len(given) > MAX_RULES:
        raise InputError(f"{file} has {len(given):,} rules; the limit is {MAX_RULES}")
    starts = [one.start() for one in _HEADER.finditer(text)]
    starts = starts if len(starts) == len(given) else [0] * len(given)
    rules, faults, known = list[Rule](), list[str](), dict[Key | str, str]()
    for number, (own, start) in enumerate(zip(given, starts, strict=True), 1):
        name = own.get("name", number) if isinstance(own, dict) else number
        try:
            rules.append(_checked(own, known))
        except _Fault as fault:
            key = re.compile(rf"(?m)^[ \t]*(?:{re.escape(fault.key)}[ \t]*=|\[\[)").search(
                text, start + 2
            )
            line = text.count("\n", 0, key.start() if key and key[0].endswith("=") else start) + 1
            faults.append(f"{file}:{line}: rule {quote(name)}: {fault}")
    if faults:
        raise InputError("\n".join(faults))
    return tuple(rules)


def check_rule(table: object) -> Rule:
    """Return the rule that one such table of a file would give."""
    try:
        return _checked(table, {})
    except _Fault as fault:
        raise RuleError(str(fault)) from None


def format_rules(rules: Sequence[Rule]) -> str:
    return "\n".join("".join(f"{line}\n" for line in _lines(rule)) for rule in rules)


class _Fault(Exception):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@contextmanager
def _about(key: str) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        raise _Fault(key, f"its `{key}`: {error}") from None


def _checked(table: object, known: dict[Key | str, str]) -> Rule:
    """`known` has the name of the rule that took each name and wording before."""
    try:
        own = msgspec.convert(table, _Written)
    except msgspec.ValidationError as error:
        keys = "its keys are name, questions, where, select, words, kinds and written_by_model"
        raise _Fault(
            re.findall(r"`(?:\$\.)?([^`\[]*)[^`]*`", f"`name`{error}")[-1], f"{error}; {keys}"
        ) from None
    where, select = (sql.strip().removesuffix(";").strip() for sql in (own.where, own.select))
    with _about("where"):
        names_of(where, is_select=False)
    with _about("select"):
        names_of(select)
    used = {*clause(where).slots, *clause(select, is_select=True).slots}
    texts = [own.questions] if isinstance(own.questions, str) else own.questions
    for setting, slots in {"words": set(own.words), "kinds": set(own.kinds)}.items():
        if unknown := slots - used:
            raise _Fault(setting, f"it has no slot {quote(min(unknown))}")
    if unknown := set().union(*own.kinds.values()) - set(KINDS):
        raise _Fault("kinds", f"{quote(min(unknown))} is not one of {', '.join(KINDS)}")
    wordings = tuple(_wording(text, used, own) for text in texts)
    names: list[Key | str] = [own.name, *dict.fromkeys(map(key_of, wordings))]
    for at, key in enumerate(names):
        if key in known:
            what = "questions" if at else "name"
            raise _Fault(what, f"the rule {quote(known[key])} has {'one of ' * bool(at)}its {what}")
        known[key] = own.name
    rule = Rule(
        own.name, wordings, where, select, is_written=True, written_by_model=own.written_by_model
    )
    for key, tried in {
        "where": msgspec.structs.replace(rule, select=COUNT),
        "select": rule,
    }.items():
        with _about(key):  # Some faults, such as a bad regular expression, show only in running.
            whole = statement(tried)
            ShortEntries("", None).run(whole, [sample(kind) for _, kind in whole.parameters])
    return rule


def _wording(text: str, used: set[str], own: _Written) -> Wording:
    names = SLOT.findall(text)
    slots = (Slot(name, tuple(own.kinds.get(name, ())), own.words.get(name, 1)) for name in names)
    wording = Wording(text.strip(), tuple(slots))
    key, lacking, ignored = key_of(wording), used - set(names), set(names) - used
    faults = {
        f"lacks {{{min(lacking, default='')}}}, which the SQL needs": lacking,
        f"has {{{min(ignored, default='')}}}, which the SQL ignores": ignored,
        f"has a slot twice, or over {MAX_SLOTS}": len(names) > min(len(set(names)), MAX_SLOTS),
        "has a brace that is no slot such as {address}": re.search("[{}]", SLOT.sub("", text)),
        "has a slot within a word; it takes the whole word": _GLUED.search(text),
        f"needs from 1 to {MAX_WORDS} words": not 0 < len(key) - key.count(BLANK) <= MAX_WORDS,
    }
    if fault := next((fault for fault, has in faults.items() if has), None):
        raise _Fault("questions", f"the question {quote(text)} {fault}")
    return wording


def _lines(rule: Rule) -> Iterator[str]:
    if rule.description:
        yield f"# {' '.join(_printable(rule.in_words()).split())}"
    yield "[[rule]]"
    yield f"name = {_string(rule.name)}"
    questions = "".join(f"    {_string(one.text)},\n" for one in rule.wordings)
    yield f"questions = [\n{questions}]"
    if long := {x.name: x.words for one in rule.wordings for x in one.slots if x.words > 1}:
        yield f"words = {{ {', '.join(f'{_string(name)} = {n}' for name, n in long.items())} }}"
    if rule.is_written and (kinds := {x.name: x.kinds for x in rule.wordings[0].slots if x.kinds}):
        each = (f"{_string(name)} = {json.dumps(own)}" for name, own in kinds.items())
        yield f"kinds = {{ {', '.join(each)} }}"
    if rule.written_by_model:
        yield f"written_by_model = {_string(rule.written_by_model)}"
    yield f"where = {_sql(rule.where)}"
    if rule.select != COUNT:
        yield f"select = {_sql(rule.select)}"


def _sql(sql: str) -> str:
    """Between ''' and ''', backslashes stay as they are."""
    if "'''" in sql or _printable(sql) != sql:
        return _string(sql)
    return f"'''\n{sql}\n'''" if "\n" in sql or sql.endswith("'") else f"'''{sql}'''"


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", " ", text)
