"""What a model knows: the wordings of its questions, its rules and its classes."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from relnet.answering.predictor import Predictor
from relnet.answering.ruled import RuledAnswerer
from relnet.rules.questions import Question
from relnet.rules.rule import Rule
from relnet.rules.wordings import match
from relnet.text.values import Kind, kind_of
from trainer.ui.cells import as_cell
from trainer.ui.requests import Json

_MAX_CLASSES = 100
_BLANK = re.compile(r"<(\w+)>")


def knowledge(predictor: Predictor) -> Json:
    """`wordings` has only those that no rule has."""
    answerer = predictor.answerer
    rules = answerer.rule_set.rules if isinstance(answerer, RuledAnswerer) else ()

    def has_rule(wording: str) -> bool:
        question = Question(_BLANK.sub("x1", wording))
        return any(match(one, question) is not None for rule in rules for one in rule.wordings)

    taught = answerer.phrasebook.wordings() if answerer.phrasebook else []
    classes = [one for one in answerer.classes() if kind_of(one) != Kind.NUMBER]
    return {
        "rules": list(map(_rule_view, rules)),
        "wordings": [one for one in taught if not has_rule(one)],
        "classes": [as_cell((one,)) for one in classes[:_MAX_CLASSES]],
    }


def _rule_view(rule: Rule) -> Json:
    shown, names = rule.present(), _blank_names(rule)
    view = dataclasses.asdict(shown) | {"record": shown.record}
    return view | {key: _renamed(view[key], names) for key in ("wordings", "text", "rivals")}


def _blank_names(rule: Rule) -> dict[str, str]:
    """The learner calls its slots A, B and C. Name each for the sort of value that it takes."""
    names = dict[str, str]()
    for slot in (slot for one in rule.wordings for slot in one.slots):
        if len(slot.name) == 1 and slot.name not in names:
            kind = slot.kinds[0].replace(Kind.WORD, "name") if slot.kinds else "value"
            before = sum(one.startswith(kind) for one in names.values())
            names[slot.name] = f"{kind}{before + 1}" if before else kind
    return names


def _renamed(text: Any, names: Mapping[str, str]) -> Any:
    if isinstance(text, list):
        return [_renamed(one, names) for one in text]
    return _BLANK.sub(lambda blank: f"<{names.get(blank[1], blank[1])}>", text)
