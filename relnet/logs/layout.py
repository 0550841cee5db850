"""How a log's entries start, and where each has its time and its message. A sample shows it."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from relnet.logs import fields
from relnet.logs.config import DateOrder
from relnet.logs.fields import Path, Roles, find_roles
from relnet.logs.sql import extract, literal
from relnet.logs.stamps import EPOCH, OPENERS, Form, Stamp, any_of, find_stamp

_HEAD_CHARACTERS, _MAX_DEPTH = 160, 8  # A line's own time starts within so many, and so many words.
_USUAL = 0.3  # The share of lines from which any place and form of a stamp are the log's own.
_RARE = 0.05  # And from which those are that do not read as part of a message.
_WORD, _GLUE = r"(?:\S+[ \t]+)", rf"(?:\S*?[{OPENERS}]|[A-Z])??"
# Two words of prose, or a label such as "Date:". A time after those is only talked about.
_TALK = re.compile(
    r"(?:^[A-Z]?|\s)[a-z]+:? [a-z]+:?\s|^(?:[A-Z][a-z]+[ \w-]*|[a-z]\w*\.[\w.]+):\s+$"
)
_BRACKETED = re.compile(r"\[[^\[\]]*\]")
_PLAIN_OPENING = re.compile(r'(?:^[A-Z]?|\s|\[|="?)$')
_JSON_START = r'\{[ \t]*(?:"|(?m:$))'
_OBJECT_OF_LINES = re.compile(r"(?m)^\{\n(?:[ \t].*\n)+\}")
_MAX_NEW = 20  # Lines of a later block whose fields are looked at.


class _Lead(NamedTuple):
    """Where a stamp stands in its line."""

    depth: int  # The whole words before it.
    glue: str  # The mark before it, if it starts within a word.
    form: Form


@dataclass(frozen=True)
class Layout:
    """It grows with each block of a part, so that a kind of line stays known once it is seen."""

    leads: tuple[_Lead, ...] = ()  # The commonest first.
    usual: str = ""  # A plain expression for the first of those, which is quicker than its form's.
    is_indented: bool = False  # Mostly, as a log that was pasted may be.
    has_json: bool = False  # These two are of lines that start so.
    has_pairs: bool = False
    json: Roles = Roles()
    pairs: Roles = Roles()

    @property
    def depth(self) -> int:
        """The words before most lines' stamps."""
        return self.leads[0].depth if self.leads else 0

    @property
    def has_stamps(self) -> bool:
        return bool(self.leads or self.has_json or self.pairs.times)

    @property
    def has_time_in_front(self) -> bool:
        return any(lead.depth <= 1 and lead.form.is_certain for lead in self.leads)

    @functools.cached_property
    def start(self) -> str:
        """A regular expression for the start of an entry's first line."""
        ways = [_JSON_START] * self.has_json + [fields.PAIR] * self.has_pairs
        ways += [self.usual, self._head] if self.leads else []
        return self._margin + f"(?:{'|'.join(ways) or '(?!)'})"

    def extended(self, lines: Sequence[str], *, out_of: int = 0) -> "Layout":
        """Return it with what these lines show. None of them is blank.

        Lines that were picked for being unlike the others come with `out_of`, the number of all.
        """
        is_first = self == Layout()
        is_indented = self.is_indented or (is_first and _is_indented(lines))
        spread_out = _OBJECT_OF_LINES.findall("\n".join(lines)) if "{" in lines else []
        lines = [one.lstrip() for one in lines if is_indented or one[0] not in " \t"]
        total, is_known = out_of or len(lines), re.compile(self.start, re.ASCII).match
        new = [line for line in lines if not is_known(line)]
        objects = [line for line in new if re.match(_JSON_START, line)]
        pairs = [line for line in new if _is_logfmt(line)]
        timed = [line for line in pairs if fields.time_of(fields.pair_values(line))]
        has_json = self.has_json or len(objects) > _USUAL * total or any(map(_is_event, objects))
        has_pairs = self.has_pairs or len(timed) > _USUAL * total
        structured = {*objects, *(timed if has_pairs else ())}
        leads = _find_leads([line for line in new if line not in structured], total)
        has_pairs |= len(pairs) > _USUAL * total and not (leads or self.leads)
        grown = replace(
            self,
            leads=tuple(dict.fromkeys([*self.leads, *leads])),
            usual=self.usual or next(iter(leads.values()), ""),
            is_indented=is_indented,
            has_json=has_json,
            has_pairs=has_pairs,
        )
        if has_json and not self.has_json:
            grown = replace(grown, json=find_roles([*map(fields.json_values, objects)]))
        if not out_of:
            some = lines if is_first else lines[:: len(lines) // _MAX_NEW + 1]
            grown = grown._with_roles([*some, *spread_out])
        return self if grown == self else grown

    def _with_roles(self, lines: Sequence[str]) -> "Layout":
        def roles(sample: list[fields.Values], *, start_lines: bool) -> Roles:
            """Where fields only follow a head, that has the time, and a message needs its name."""
            if start_lines:
                return find_roles(sample)
            is_usual = len(sample) >= _USUAL * len(lines)
            return find_roles(sample, by_name_only=True) if is_usual else Roles()

        objects = list(filter(None, map(fields.json_values, lines)))
        pairs = list(filter(None, (fields.pair_values(one) for one in lines if one[0] != "{")))
        return replace(
            self,
            json=self.json.merged(roles(objects, start_lines=self.has_json)),
            pairs=self.pairs.merged(roles(pairs, start_lines=self.has_pairs)),
        )

    def stamps_sql(self, text: str) -> list[str]:
        """Return the ways to find an entry's stamp, of which the first that gives one counts."""
        forms = any_of(lead.form for lead in self.leads)
        is_first = [lead[:2] == (0, "") and not self.is_indented for lead in self.leads]
        in_head = [f"ltrim({extract(text, f'^ ?{forms}')}, ' ')"] * any(is_first[:1])
        if not all(is_first):
            head = extract(extract(text, f"^{self._margin}{self._head}"), f"{forms}$")
            # An entry that starts as JSON has its time only in a field.
            in_head.append(f"CASE WHEN NOT starts_with({text}, '{{\"') THEN {head} END")
        in_fields = [
            _stamp_in(" || ' ' || ".join(value(text, path) for path in paths), roles.forms)
            for value, roles in self._readers
            for paths in roles.times
        ]
        in_fields += [fields.other_time_sql(text)] * self.has_json
        return [*in_fields, *in_head] if self.has_pairs else [*in_head, *in_fields]

    def messages_sql(self, text: str) -> list[str]:
        """Likewise for a message that is a field. An object that has none is known by its keys."""
        ways = [value(text, path) for value, roles in self._readers for path in roles.messages]
        if self.has_json:
            keys = f"list_sort(json_keys({fields.json_sql(text)}))"
            ways.append(f"array_to_string({keys}, {literal('=0 ')}) || '=0'")
        return ways

    @property
    def _readers(self) -> list[tuple[Callable[[str, Path], str], Roles]]:
        return [(fields.json_value_sql, self.json), (fields.pair_value_sql, self.pairs)]

    @property
    def _margin(self) -> str:
        return r"[ \t]*" * self.is_indented

    @property
    def _head(self) -> str:
        """One space in front is padding, as for a level or a day that is aligned right."""
        depth = max(lead.depth for lead in self.leads)
        glue = _GLUE * any(lead.glue for lead in self.leads)
        return f" ?{_WORD}{{0,{depth}}}?{glue}{any_of(lead.form for lead in self.leads)}"


def _stamp_in(value: str, forms: Collection[Form]) -> str:
    """A value of an unseen form is kept whole, so that it is read later, or warned of."""
    around = f"^.??({any_of(forms)}).*$"
    own = f"CASE WHEN regexp_full_match(value, {literal(any_of(forms))}) THEN value"
    own += rf" ELSE left(regexp_replace(value, {literal(around)}, '\1'), 64) END"
    return f"list_transform([{value}], lambda value: {own})[1]"


def _is_logfmt(line: str) -> bool:
    return re.match(fields.PAIR, line) is not None and len(fields.pair_values(line)) > 1


def _is_event(line: str) -> bool:
    """An object with a time of its own is more than a payload that the entry before prints."""
    values = fields.json_values(line)
    stamps = (find_stamp(one) for path, one in values.items() if fields.is_time_name(path[0]))
    return any(one and one.form.is_whole for one in stamps)


def _is_indented(lines: Sequence[str]) -> bool:
    indented = [one.lstrip() for one in lines if one[0] in " \t"]
    if len(indented) == len(lines) or 2 * len(indented) <= len(lines):
        return len(indented) == len(lines)
    stamps = (find_stamp(one, within=20) for one in indented if one[0] != '"')
    return 2 * sum(bool(one and one.form.is_certain) for one in stamps) > len(lines)


def _find_leads(lines: Sequence[str], total: int) -> dict[_Lead, str]:
    """Return the log's own, commonest first, each with a plain expression that most lines fit.

    `total` counts these lines, and those of the sample whose start is already known.
    """
    seen, stamps = Counter[_Lead](), dict[_Lead, str]()
    plausible, plain = set[_Lead](), set[_Lead]()
    in_front: tuple[_Lead, re.Pattern[str]] | None = None  # Finding each stamp anew is slow.
    for line in lines:
        if in_front and in_front[1].match(line):
            seen[in_front[0]] += 1
        elif stamp := _own_stamp(line):
            before = line[: stamp.start]
            glue = before[-1:].strip()
            lead = _Lead(len(before.split()) - bool(glue), glue, stamp.form)
            is_talked_of = not stamp.form.is_whole and any(map(_is_prose, before.split()))
            if lead.depth <= _MAX_DEPTH and not is_talked_of:
                seen[lead] += 1
                stamps[lead] = stamp.text
            if stamp.form.is_whole and not _TALK.search(_BRACKETED.sub("[]", before)):
                plausible.add(lead)
                if _is_plainly_a_head(stamp, line):
                    plain.add(lead)
                    if not (in_front or stamp.start) and stamp.form.is_certain:
                        in_front = lead, re.compile(_plainly(lead, stamp.text), re.ASCII)

    def is_own(lead: _Lead, count: int) -> bool:
        if count >= _USUAL * total and (lead in plausible or 2 * count > total):
            return True
        if lead not in plausible:
            return lead.depth == 0 and count >= _RARE * total and 2 * count > seen.total()
        alike = sum(seen[other] for other in plausible if other.form == lead.form)
        least = _USUAL if lead.form is EPOCH else _RARE
        return lead in plain or lead[:2] in ((0, ""), (0, "[")) or alike >= least * total

    return {lead: _plainly(lead, stamps[lead]) for lead, n in seen.most_common() if is_own(lead, n)}


def _is_plainly_a_head(stamp: Stamp, line: str) -> bool:
    """No prose comes before it, and a message follows. Then even one line shows a lead."""
    before, after = line[: stamp.start], line[stamp.start + len(stamp.text) :]
    has_prose = any(map(_is_prose, _BRACKETED.sub("[]", before).split()))
    is_opened = _PLAIN_OPENING.search(before) is not None
    return is_opened and not has_prose and stamp.form is not EPOCH and " " in after.rstrip()


def _is_prose(word: str) -> bool:
    return word.isalpha() and not word.isupper()


def _plainly(lead: _Lead, stamp: str) -> str:
    """Return an expression for lines with a stamp of just this shape, up to its seconds."""
    if lead.form is EPOCH or not lead.form.is_whole:
        shape = any_of([lead.form])
    else:
        start = re.sub(r"(:\d\d:\d\d).*", r"\1", stamp)
        shape = "".join(map(_class_of, start)).replace(r"\ \ \d", r"\ \d\d")
        shape = shape.replace(r"[A-Za-z]\ \d\d", r"[A-Za-z]\ [ \d]\d")
    if lead.glue.isalpha():
        return f"[A-Z]{shape}"
    glue = rf"[^\s{re.escape(lead.glue)}]*+{re.escape(lead.glue)}" if lead.glue else ""
    return r"\S++[ \t]++" * lead.depth + glue + shape


def _class_of(character: str) -> str:
    if character.isascii() and character.isalnum():
        return r"\d" if character.isdigit() else "[A-Za-z]"
    return re.escape(character)


def _own_stamp(line: str) -> Stamp | None:
    """Take the first, unless it may be something else, and a whole one follows it in the head."""
    stamp = find_stamp(line, within=_HEAD_CHARACTERS)
    if stamp is None or (stamp.form.is_whole and stamp.form is not EPOCH):
        return stamp
    end = stamp.start + len(stamp.text)
    later = find_stamp("_" * end + line[end:], within=end + 40)
    if not (later and later.form.is_certain) or any(
        map(_is_prose, line[end : later.start].split())
    ):
        return stamp
    moments = [one.moment(DateOrder.YMD) for one in (stamp, later)]
    years = [one.year for one in moments if one and one.year >= 1970]
    return stamp if stamp.form is EPOCH and max(years) - min(years) <= 1 else later
