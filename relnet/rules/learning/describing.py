"""A program in words that an operator can check against the log."""

from collections.abc import Sequence

from relnet.rules.learning.program import SLOT_NAMES, Condition, Field, Form, Program

_COMPARISONS = {
    "=": "is",
    "LIKE": "is like",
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
_FOLDS = {"each": "", "none": " Leave out folded lines.", "once": " Count a folded line once."}


def describe(program: Program) -> str:
    """The question's values are {A}, {B} and {C}."""
    form, asked = _form(program.form), list(map(_condition, program.conditions))
    if program.operator != "share":
        taken, outcome = [*form, *asked], _outcome(program)
    else:
        taken = [f"with {program.base.words}"] if program.base else []
        taken += asked * program.is_share_of_asked
        outcome = f"Give the share {' and '.join(form + asked * (not program.is_share_of_asked))}"
    which = f"the entries {' and '.join(taken)}" if taken else "every entry"
    return f"Take {which}. {outcome}.{_FOLDS[program.folds]}"


def quoted(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def _outcome(program: Program) -> str:
    field, operator = program.field, program.operator
    rank = f"{program.rank:g}" if program.slot is None else f"{{{SLOT_NAMES[program.slot]}}}"
    if operator == "any":
        return f"Answer {_answer(program.yes)} if there is one, or else {_answer(program.empty)}"
    if field is None:
        return "Count them"
    if operator == "commonest" and (program.by or rank != "1"):
        most = f"total {_measured(program.by)}" if program.by else "count"
        return f"List the top {rank} values of the {_field(field)}, by their {most}"
    if program.by:
        where = "it" if program.by == field and not field.end else f"the {_measured(program.by)}"
        return f"Quote the {_field(field)} where {where} is {operator}"
    words = _measured(field) if program.needs_size else _field(field)
    unit = f", in {suffix}" if (suffix := program.style.suffix.strip()).isalpha() else ""
    if operator == "percentile":
        rank = f"{100 * program.rank:g}" if program.slot is None else rank
        how = "interpolated" if program.interpolates else "by nearest rank"
        return f"Give percentile {rank} of the {words}, {how}{unit}"
    if operator == "duration" and words == "time":
        return f"Give the time from the first to the last{unit}"
    return _OPERATORS[operator].format(words) + unit


def _field(field: Field) -> str:
    if field.end is None:
        return field.words
    ending = f"later entry with {field.end.words}"
    return f"{field.words} that {'no' if field.is_open else 'a'} {ending} has"


def _measured(field: Field) -> str:
    if field.end is None:
        return field.words
    return f"time until the next entry with {field.end.words} and the same {field.words}"


def _answer(answer: Sequence[str] | None) -> str:
    return quoted(", ".join(answer)) if answer else "nothing"


def _form(form: Form) -> list[str]:
    has = [f"with {one.words}" for one in form.has]
    has = [" or ".join(has)] if form.is_either else has
    return [*has, *(f"without {one.words}" for one in form.lacks)]


def _condition(condition: Condition) -> str:
    values = [f"{{{SLOT_NAMES[slot]}}}" for slot in condition.slots]
    if condition.field is None:
        return f"that have {values[0]}"
    tests = zip(condition.comparisons, values, strict=True)
    return (
        f"whose {condition.field.words} {' and '.join(f'{_COMPARISONS[c]} {v}' for c, v in tests)}"
    )
