"""Giving SQL a wording, in which a value that the SQL compares with becomes a slot."""

import re
from contextlib import suppress

from relnet.answering.whole_log import WholeLog
from relnet.errors import RuleError
from relnet.llm.rule_prompt import STRINGS, Draft, places_of, to_rule
from relnet.rules.questions import Question
from relnet.rules.routing import exact_route
from relnet.rules.rule import Rule
from relnet.rules.rules_file import check_rule

_NAME_WORDS = 6
_COMPARED = re.compile(
    r"(?:(?P<equal>(?<![<>])= |DISTINCT FROM )|= |has\(text, |>= (?:number|quantity)\()\Z"
)


def worded_rule(log: WholeLog, where: str, select: str, wording: str) -> Rule:
    """It has slots only if the wording, asked as a question, then gets the same answer."""
    name = "_".join(re.findall(r"[^\W\d_]+", wording.lower())[:_NAME_WORDS])[:60] or "asked"
    plain = check_rule({"name": name, "questions": [wording], "where": where, "select": select})
    question = Question(wording, log.date_order)
    # Letter case counts only where the log has the value in several.
    for collation in (" COLLATE NOCASE", ""):
        slotted, values = _with_slots(where, question, collation)
        with suppress(RuleError):
            rule = to_rule(Draft(name, where=slotted, select=select, values=values), question, "")
            route = exact_route([rule], wording, log.date_order)
            if route and route.values and log.run(rule, route.values)[:2] == log.run(plain, {})[:2]:
                return rule
    return plain


def _with_slots(where: str, question: Question, collation: str) -> tuple[str, dict[str, str]]:
    slots = dict[str, str]()

    def with_slot(constant: re.Match[str]) -> str:
        compared = _COMPARED.search(where, 0, constant.start())
        part = next(places_of(question, constant[0][1:-1].replace("''", "'")), None)
        # A plain word from the find box says what kind of entry is meant, and is no value.
        if not (compared and part) or (compared[0].startswith("has") and not part.is_value):
            return constant[0]
        names = (f"{part.kind}{n if n > 1 else ''}" for n in range(1, len(slots) + 2))
        slot = next(one for one in names if slots.get(one, part.text) == part.text)
        slots[slot] = part.text
        return f"${slot}" + collation * bool(compared["equal"])

    return STRINGS.sub(with_slot, where), slots
