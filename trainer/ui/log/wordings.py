"""Giving SQL a wording, in which a value that the SQL compares with becomes a slot."""

import re

from relnet.answering.whole_log import WholeLog
from relnet.errors import RuleError
from relnet.llm.rule_prompt import STRINGS, Draft, to_rule
from relnet.logs.sql import literal
from relnet.rules.questions import Question
from relnet.rules.routing import exact_route
from relnet.rules.rule import Rule
from relnet.rules.rules_file import check_rule

_NAME_WORDS = 6
_COMPARED = re.compile(r"(?:= |DISTINCT FROM |has\(text, |>= (?:number|quantity)\()\Z")


def worded_rule(log: WholeLog, where: str, select: str, wording: str) -> Rule:
    """It has slots only if the wording, asked as a question, then gets the same answer."""
    name = "_".join(re.findall(r"[^\W\d_]+", wording.lower())[:_NAME_WORDS])[:60] or "asked"
    plain = check_rule({"name": name, "questions": [wording], "where": where, "select": select})
    question, slots = Question(wording, log.date_order), dict[str, str]()

    def with_slot(constant: re.Match[str]) -> str:
        parts = (one for one in question.parts if literal(one.text) == constant[0])
        compared, part = _COMPARED.search(where, 0, constant.start()), next(parts, None)
        # A plain word from the find box says what kind of entry is meant, and is no value.
        if not (compared and part) or (compared[0].startswith("has") and not part.is_value):
            return constant[0]
        names = (f"{part.kind}{n if n > 1 else ''}" for n in range(1, len(slots) + 2))
        slot = next(one for one in names if slots.get(one, part.text) == part.text)
        slots[slot] = part.text
        return f"${slot}"

    draft = Draft(name, where=STRINGS.sub(with_slot, where), select=select, values=dict(slots))
    if not slots:
        return plain
    try:
        rule = to_rule(draft, question, model="")
        route = exact_route([rule], wording, log.date_order)
        is_same = route and log.run(rule, route.values)[:2] == log.run(plain, {})[:2]
    except RuleError:
        return plain
    return rule if is_same else plain
