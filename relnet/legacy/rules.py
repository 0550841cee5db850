r"""Format 3's rules, which tested tokens, as today's SQL.

The macro `tokens` puts each token between \x02 and \x03, so that a test of a token and its
neighbours becomes one regular expression.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from relnet.logs.config import DateOrder
from relnet.logs.sql import literal
from relnet.rules.learning import writing
from relnet.rules.learning.describing import quoted
from relnet.rules.learning.measures import worth
from relnet.rules.learning.program import (
    SLOT_NAMES,
    Condition,
    Field,
    Form,
    Predicate,
    Program,
    Style,
)
from relnet.rules.questions import IP
from relnet.rules.rule import Check, Rival, Rule, RuleSet, Slot, Wording, named_apart
from relnet.rules.shapes import escaped
from relnet.rules.sql.macros import UNIT

Json = dict[str, Any]
Tests = Sequence[Json]

_IP = r"\d+\.\d+\.\d+\.\d+"
_KINDS = {
    "word": r"[^\x03\d@/]+",
    "number": r"[+-]?(?:\.?\d+(?:[,' ]\d+)*(?:\.\d+)?|\d+(?:\.\d{3})+(?:,\d+)?)",
    "amount": r"[+-]?(?:\p{Sc}[^\x03]+|[\d.,' ]+[%\p{Sc}])",
    "date": r"\d{4}(?:[-/.]\d\d?){2}|(?:\d\d?[-/.]){2}\d{4}",
    "time": r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?",
    "version": r"v\d+(?:\.\d+){1,3}|\d+(?:\.\d+){2}",
    "address": r"[^\x03@/]+@[^\x03]+|(?:~|\.\.?)?/[^\x03]+|\w+://[^\x03]+",
}
# An id is a token with a digit that is of no other kind, so those are first marked with \x04.
_ID = r"(?:[^\x03\x04\d][^\x03]*)?\d[^\x03]*"
_ANY, _GAP, _IN_LINE = r"[^\x03]*", r"[^\x02]*", r"[^\x02\n]*"
# `tokens` leaves out the dash of a flag such as -verbose, which a slot's value keeps.
_EQUALS_SLOT = re.compile(r"= (lower\(\$\w+\))")
_EQUALS_UNDASHED = r"= regexp_replace(\1, '^-([a-z])', '\\1')"
_NOUNS = {"0.0.0.0": "IP address", "address": "address or path"}


def translate(data: bytes) -> bytes:
    """Raises ValueError, KeyError or TypeError if it is not format 3's `rules.json`."""
    book = msgspec.json.decode(data)
    lexer = _Lexer(book.get("lexer", {}))
    rules = tuple(named_apart(list(map(lexer.rule, book.get("lessons", ())))))
    role = "brief" if book.get("is_network_brief") else "whole"
    others, order = tuple(map(_wording, book.get("others", ()))), DateOrder(lexer.date_order)
    return msgspec.json.encode(RuleSet(rules, others, role, order))  # type: ignore[arg-type]


def _wording(asked: Json) -> Wording:
    """Its example shows how the words were typed."""
    words, names = asked["words"], [*SLOT_NAMES, *(f"X{n}" for n in range(len(asked["words"])))]
    kinds = asked.get("blanks") or [[]] * words.count("_")
    known, slots = (*_KINDS, "size", "duration"), tuple[Slot, ...]()
    for name, own in zip(names, kinds, strict=False):
        most = max((count for kind, count in own if kind == "word"), default=1)
        taken = [kind if kind in known else IP if kind == "0.0.0.0" else "id" for kind, _ in own]
        slots += (Slot(name, (*taken, *[IP] * ("address" in taken)), most),)
    parts = (
        r"(\S.{0,200}?)" if word == "_" else re.escape(word).replace(r"\ ", r"\W*")
        for word in words
    )
    text = asked["example"].translate(str.maketrans("{}", "()"))
    if len(slots) > len(SLOT_NAMES) or not (
        found := re.fullmatch(r"(?i)\W*" + r"\W*?".join(parts) + r"\W*", text)
    ):
        text, spelt = " ".join(words), iter(slots)
        return Wording(re.sub(r"(?<!\S)_(?!\S)", lambda _: f"{{{next(spelt).name}}}", text), slots)
    for number, slot in reversed(list(enumerate(slots, 1))):
        text = f"{text[: found.start(number)]}{{{slot.name}}}{text[found.end(number) :]}"
    return Wording(text, slots)


class _Lexer:
    def __init__(self, lexer: Json) -> None:
        self._mark, self.date_order = lexer.get("mark", ""), lexer.get("date_order", "dmy")
        self._shapes = {one: escaped(one).replace("0", r"\d+") for one in lexer.get("shapes", ())}
        self._kinds = _KINDS | {"id": _ID} | self._shapes
        self._kinds["address"] += f"|{_IP}" * ("0.0.0.0" not in self._shapes)

    def rule(self, lesson: Json) -> Rule:
        wordings = tuple(map(_wording, lesson["wordings"]))

        def written(old: Json, wordings: Sequence[Wording]) -> Rule:
            rule = writing.rule(self._program(old, lesson), (), wordings)
            return replace(rule, where=_EQUALS_SLOT.sub(_EQUALS_UNDASHED, rule.where))

        checks = tuple(msgspec.convert(lesson.get("reasons", []), list[Check]))
        operator = lesson["rule"]["operator"]
        is_single = operator == "list" and all(len(one.label) <= 1 for one in checks)
        return replace(
            written(lesson["rule"], wordings),
            rivals=tuple(
                Rival(written(x["rule"], ()), x["weight"]) for x in lesson.get("rivals", ())
            ),
            looks_up=is_single or operator in ("first", "last", "any"),
            checks=checks,
            **{name: lesson[name] for name in ("labels", "fitted", "trust")},
            **{
                name: lesson.get(name, False)
                for name in ("is_sometimes_absent", "is_sometimes_empty")
            },
        )

    def _program(self, old: Json, lesson: Json) -> Program:
        form, style, own = old.get("form", {}), dict(old.get("style", {})), old.get("field")
        kilo = 1024 if own and own.get("is_binary") else 1000
        has, lacks = (tuple(map(self._predicate, form.get(side, ()))) for side in ("has", "lacks"))
        program = Program(
            old["operator"],
            Form(has, lacks),
            tuple(
                self._conditions(old.get("conditions", []), lesson["wordings"][0].get("blanks", []))
            ),
            by=self._field(old["by"], is_sized=True) if "by" in old else None,
            style=Style(worth(style.pop("unit", ""), kilo), **style),
            order=old.get("order", "text") if old["operator"] == "list" else "time",
            folds="once" if old["operator"] in ("count", "sum", "mean", "commonest") else "each",
            yes=tuple(old.get("yes", ())),
            skips=lesson.get("sometimes_skips", False),
        )
        if own:
            is_by = own == old.get("by")
            is_time = (
                program.operator == "duration"
                and not is_by
                and self._kind(own) not in ("number", "amount")
            )
            field = self._field(own, is_sized=program.needs_size, is_time=is_time)
            by = replace(field, size=self._field(own, is_sized=True).size) if is_by else program.by
            program = replace(program, field=by if is_by else field, by=by)
        empty = tuple(old.get("empty", ()))
        return replace(program, empty=None if empty == program.zero else empty)

    def _conditions(self, olds: Tests, kinds: Sequence[Any]) -> Iterator[Condition]:
        """Two that order one field are the ends of a range."""
        ranges = dict[bytes, list[Json]]()
        for at, old in enumerate(olds):
            is_order = old.get("comparison", "=") != "="
            ranges.setdefault(msgspec.json.encode(old["field"] if is_order else at), []).append(old)
        for ends in ranges.values():
            ends.sort(key=lambda one: one.get("comparison", "=").startswith("<"))
            slots, ways = (
                tuple(x["blank"] for x in ends),
                tuple(x.get("comparison", "=") for x in ends),
            )
            if (own := ends[0].get("field")) is None:
                yield Condition(slots)
                continue
            is_time = any(kind in ("time", "date") for kind, _ in kinds[slots[0]])
            field = self._field(own, is_sized=ways != ("=",) or is_time, is_time=is_time)
            yield Condition(slots, ways, field, self._size(own))

    def _predicate(self, tests: Tests) -> Predicate:
        words = [test["value"] for test in tests if test["aspect"] == "word"]
        regex = literal(f"(?i){''.join(self._sequence(tests))}")
        sought = [f"contains(lower(text), {literal(word)})" for word in words if word.isascii()]
        sql = " AND ".join([*sought, f"regexp_matches({self._tokens(tests)}, {regex})"])
        ordered = sorted(
            tests, key=lambda x: (x["offset"], x["aspect"] != "before", x["aspect"] == "after")
        )
        shown = (f"<{x['value']}>" if x["aspect"] == "kind" else x["value"] for x in ordered)
        return Predicate(f"({sql})", quoted(" ".join(" ".join(shown).split())), " ".join(words))

    def _field(self, old: Json, *, is_sized: bool, is_time: bool = False) -> Field:
        tests, rank, until = old["start"], old.get("rank"), old.get("until")
        if is_time and len(tests) == 1 and self._kind(old) and not rank:
            time = "coalesce(as_written(time, stamp), time_in({}))"
            return Field("text", "time", size="epoch(coalesce(time, time_in({})))", time=time)
        before, own, after = self._sequence(tests, old.get("width", 1), until)
        unit = rf" ?\x02{UNIT}\x03"
        units, plain = rf"(?:{unit}(?: ?\x02\x04?\d+\x03{unit})*)?", "untokenised({})"
        if is_sized and not is_time:  # Its unit may be among the tokens that are tested after it.
            own, after = own + (after or units), ""
            first = literal(rf"^\x02{_ANY}\x03{units}")
            plain = plain.replace("{}", f"regexp_extract({{}}, {first})")
        found = f"regexp_extract_all({self._tokens([*tests, *filter(None, [until])])}, "
        found += f"{literal(f'(?i){before}({own}){after}')}, 1)"
        value = f"list_transform({found}, lambda one: {plain.replace('{}', 'one')})"
        value = value if rank is None else plain.replace("{}", f"{found}[{rank + (rank >= 0)}]")
        field = Field(value, _in_words(old), is_many=rank is None, size=self._size(old) * is_sized)
        if is_time:
            either = "if(contains(stamp, {}), %s, time_in({}))"
            return replace(
                field, size=f"epoch({either % 'time'})", time=either % "as_written(time, stamp)"
            )
        return field

    def _size(self, old: Json) -> str:
        """With no known decimal mark, 1.250 was over a thousand."""
        value = (
            "{}"
            if self._mark
            else r"regexp_replace({}, '^(\D*[1-9]\d?\d?)\.(\d\d\d)(\D*)$', '\1\2\3')"
        )
        kilo = 1024 if old.get("is_binary") else 1000
        options = ", point := ','" * (self._mark == ",") + ", kilo := 1024" * (kilo == 1024)
        unit = worth(old.get("unit", ""), kilo)
        return f"quantity({value}{options}{f', unit := {unit:.15g}' * (unit != 1)})"

    def _kind(self, field: Json) -> str:
        return next(
            (x["value"] for x in field["start"] if (x["offset"], x["aspect"]) == (0, "kind")), ""
        )

    def _tokens(self, tests: Tests) -> str:
        marked = f"tokens(text, {literal('|'.join(self._shapes.values()))})"
        if not any((test["aspect"], test["value"]) == ("kind", "id") for test in tests):
            return marked
        others = "|".join(
            regex for kind, regex in self._kinds.items() if kind not in ("id", "word")
        )
        regex = literal(rf"(?i)\x02({others})\x03")
        return rf"regexp_replace({marked}, {regex}, chr(2) || chr(4) || '\1' || chr(3), 'g')"

    def _sequence(
        self, tests: Tests, width: int = 1, until: Json | None = None
    ) -> tuple[str, str, str]:
        """Return expressions for what is before some tokens, for them, and for what is after."""
        tests = [*tests, *filter(None, [until])]

        def value(offset: int, aspect: str) -> str:
            return next(
                (x["value"] for x in tests if (x["offset"], x["aspect"]) == (offset, aspect)), ""
            )

        def token(offset: int) -> str:
            word, kind = escaped(value(offset, "word")), value(offset, "kind")
            body = word or (f"(?:{self._kinds.get(kind, '$^')})" if kind else _ANY)
            return rf"\x02{body}\x03" if kind == "id" else rf"\x02\x04?{body}\x03"

        def gap(offset: int, other: str = _GAP) -> str:
            """Before this token. JSON's quotes were no marks."""
            left, right = value(offset - 1, "after"), value(offset, "before")
            after = (
                rf'(?:[\s"]*|\s+[^\x02\s]*){escaped(left)}'
                if left != "\n"
                else r'(?:\s*(?:\n|$)|",)'
            )
            before = (
                rf'{escaped(right)}(?:[\s"]*|[^\x02\s]*\s+)'
                if right != "\n"
                else r"(?:^|\n|[.!?]\s)\s*"
            )
            return (
                before
                if left == right != ""
                else f"{after * bool(left)}{other}{before * bool(right)}"
            )

        offsets = [test["offset"] for test in tests]
        first, last = min([0, *offsets]), max([width - 1, *offsets])
        before = "".join(gap(at, _GAP * (at > first)) + token(at) for at in range(first, 0))
        own = token(0) + "".join(gap(at, _IN_LINE) + token(at) for at in range(1, width))
        own += rf"(?:{_IN_LINE}\x02{_ANY}\x03){{0,7}}?" * bool(until)
        after = "".join(gap(at) + token(at) for at in range(width, last + 1))
        return before + gap(0, _GAP * (first < 0)), own, after + gap(last + 1, "")


def _in_words(field: Json) -> str:
    def sign(test: Json) -> str:
        if test["aspect"] == "kind":
            return f"the {noun(test['value'])}"
        return "the edge of a sentence" if test["value"] == "\n" else quoted(test["value"])

    def noun(kind: str) -> str:
        return _NOUNS.get(kind, f"id like {kind}" if "0" in kind else kind)

    width, rank, kind, places = field.get("width", 1), field.get("rank"), "value", []
    for test in field["start"]:
        if (test["offset"], test["aspect"]) == (0, "kind"):
            kind = noun(test["value"])
        else:
            side = "after" if test["offset"] < 0 or test["aspect"] == "before" else "before"
            is_far = not -1 <= test["offset"] <= width
            places.append(f"{'two words ' * is_far}{side} {sign(test)}")
    places += [f"up to {sign(field['until'])}"] if "until" in field else []
    kind = "text" if "until" in field else f"run of {width} words" if width > 1 else kind
    nth = (
        {None: "", 0: "first", -1: "last", 1: "2nd", 2: "3rd"}.get(rank)
        if rank in (None, -1, 0, 1, 2)
        else f"{rank + 1}th"
    )
    return f"{nth} {kind} {' and '.join(places)}".strip()
