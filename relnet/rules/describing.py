"""Rules in words that an operator can check against the log."""

from collections.abc import Sequence

from relnet.answerer import LearntRule, RuleLabel
from relnet.rules.book import Asked, Lesson, Reason
from relnet.rules.rule import Condition, Field, Form, Pattern, Rule, Test
from relnet.rules.wordings import BLANK

_NAMES = ("A", "B", "C")  # Of the blanks.
_COMPARISONS = {
    "=": "is",
    ">": "is above",
    ">=": "is at least",
    "<": "is below",
    "<=": "is at most",
}
_OPERATORS = {
    "count": "Count every {}",
    "distinct": "Count the different values of the {}",
    "sum": "Add up the {}",
    "mean": "Give the mean of the {}",
    "least": "Give the least {}",
    "greatest": "Give the greatest {}",
    "duration": "Give the time from the first to the last {}",
    "first": "Quote the earliest {}",
    "last": "Quote the latest {}",
    "commonest": "Quote the commonest {}",
    "list": "List each different {}",
}


def describe(rule: Rule, blanks: Sequence[str] = ()) -> str:
    """Without the question's own values, its blanks are <A>, <B> and <C>."""
    values = [f'"{blank}"' for blank in blanks] or [f"<{name}>" for name in _NAMES]
    tests = [_form(rule.form), *(_condition(c, values[c.blank]) for c in rule.conditions)]
    which = " and ".join(filter(None, tests))
    return f"Take {f'the entries {which}' if which else 'every entry'}. {_outcome(rule)}."


def present(lesson: Lesson) -> LearntRule:
    return LearntRule(
        wordings=list(map(_wording, lesson.wordings)),
        text=describe(lesson.rule),
        labels=lesson.labels,
        fitted=lesson.fitted,
        agreeing=[_label(one) for one in lesson.reasons if one.given is None],
        disagreeing=[_label(one) for one in lesson.reasons if one.given is not None],
        rivals=[describe(rival.rule) for rival in lesson.rivals],
    )


def _label(reason: Reason) -> RuleLabel:
    label, given = ",".join(reason.label), reason.label if reason.given is None else reason.given
    return RuleLabel(
        where=reason.where, question=reason.question, label=label, given=",".join(given)
    )


def _wording(asked: Asked) -> str:
    names = iter(_NAMES)
    return " ".join(f"<{next(names, '...')}>" if w == BLANK else w for w in asked.words)


def _outcome(rule: Rule) -> str:
    if rule.operator == "any":
        return f'Answer "{", ".join(rule.yes)}" if there is one, or else {_answer(rule.empty)}'
    if rule.field is None:
        return "Count them"
    if rule.by:
        where = "it" if rule.by == rule.field else f"the {_field(rule.by)}"
        return f"Quote the {_field(rule.field)} where {where} is {rule.operator}"
    unit = f", in {rule.style.unit}" if rule.style.unit else ""
    return _OPERATORS[rule.operator].format(_field(rule.field)) + unit


def _answer(answer: Sequence[str]) -> str:
    return f'"{", ".join(answer)}"' if answer else "nothing"


def _form(form: Form) -> str:
    has = [f"with {_pattern(pattern)}" for pattern in form.has]
    return " and ".join([*has, *(f"without {_pattern(pattern)}" for pattern in form.lacks)])


def _pattern(pattern: Pattern) -> str:
    text = ""
    for test in sorted(
        pattern, key=lambda t: (t.offset, t.aspect != "before", t.aspect == "after")
    ):
        if test.value == "\n":
            return f'"{pattern[0].value}" at {_edge(test)}'
        gap = " " * bool(text and test.aspect != "after" and text[-1].isalnum())
        text += f" <{test.value}> " if test.aspect == "kind" else gap + test.value
    return _quoted(text.strip())


def _quoted(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def _condition(condition: Condition, value: str) -> str:
    if condition.field is None:
        return f"that have {value}"
    return f"whose {_field(condition.field)} {_COMPARISONS[condition.comparison]} {value}"


def _field(field: Field) -> str:
    kind = next((t.value for t in field.start if (t.offset, t.aspect) == (0, "kind")), "value")
    noun = _noun(kind)
    if field.until or field.width > 1:
        start = "" if kind in ("value", "word") else f" (starting with {_a(noun)})"
        noun = ("text" if field.until else f"run of {field.width} words") + start
    rank = {None: "", 0: "first ", -1: "last "}.get(field.rank, f"{_nth(field.rank or 0)} ")
    places = [_place(t, field.width) for t in field.start if (t.offset, t.aspect) != (0, "kind")]
    places += [f"up to {_sign(field.until)}"] if field.until else []
    notes = [f"taken as {field.unit}"] * bool(field.unit) + ["1 KB = 1,024 B"] * field.is_binary
    note = f" ({', '.join(notes)})" if notes else ""
    return f"{rank}{noun} {' and '.join(places)}".strip() + note


def _noun(kind: str) -> str:
    named = {"0.0.0.0": "IP address", "address": "address or path"}
    return named.get(kind, f"id like {kind}" if "0" in kind else kind)


def _nth(rank: int) -> str:
    return {1: "2nd", 2: "3rd"}.get(rank, f"{rank + 1}th")


def _place(test: Test, width: int) -> str:
    if test.value == "\n":
        return f"at {_edge(test)}"
    side = "after" if test.offset < 0 or test.aspect == "before" else "before"
    is_far = test.offset < -1 or test.offset > width
    return f"{'two words ' * is_far}{side} {_sign(test)}"


def _sign(test: Test) -> str:
    if test.aspect == "kind":
        return _a(_noun(test.value))
    return _edge(test) if test.value == "\n" else _quoted(test.value)


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aiI' else 'a'} {noun}"


def _edge(test: Test) -> str:
    return f"the {'start' if test.aspect == 'before' else 'end'} of a sentence"
