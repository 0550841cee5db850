"""Testing a rule's own SQL on labels, whoever wrote it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from relnet.data.examples import ExactMatch, Example, flattened
from relnet.logs.config import DateOrder
from relnet.rules.questions import Part, Question
from relnet.rules.rule import Check, Rule, Shapes
from relnet.rules.running import Result, run
from relnet.rules.shapes import learn_shapes
from relnet.rules.wordings import match

_MAX_CHECKS = 10  # That an archive keeps of the labels that a rule fits, and of the others.


class Tested(NamedTuple):
    example: Example
    result: Result
    is_right: bool


def values_for(rule: Rule, example: Example, order: DateOrder) -> dict[str, Part] | None:
    """Return the question's values, if it has one of the rule's wordings."""
    question = Question(example.query.question.text, order)
    return next((x for one in rule.wordings if (x := match(one, question)) is not None), None)


def tested(rule: Rule, example: Example, values: dict[str, Part], metric: ExactMatch) -> Tested:
    result = run(rule, example.query.story, metric.tokeniser.entry_start, values)
    return Tested(example, result, metric.is_correct(result.answer, example))


def with_record(rule: Rule, tests: Sequence[Tested], *, adds: bool = False) -> Rule:
    """Return the rule with how it did. If it `adds`, its earlier labels still count."""

    def check(one: Tested) -> Check:
        example, given = one.example, None if one.is_right else flattened(one.result.answer)
        return Check(example.where, example.query.question.text, flattened(example.answer), given)

    checks = [*map(check, tests), *(rule.checks if adds else ())]
    wrong, right = ([x for x in checks if (x.given is None) == own] for own in (False, True))
    return replace(
        rule,
        shapes=_shapes(rule, tests, adds=adds),
        labels=len(tests) + rule.labels * adds,
        fitted=sum(one.is_right for one in tests) + rule.fitted * adds,
        checks=(*wrong[:_MAX_CHECKS], *right[:_MAX_CHECKS]),
        is_sometimes_empty=any(not x.result.matches for x in tests)
        or (adds and rule.is_sometimes_empty),
    )


def _shapes(rule: Rule, tests: Sequence[Tested], *, adds: bool) -> Shapes:
    """A label that it misses vouches for no entry."""
    stories = {id(one.result.entries): one.result.entries for one in tests if one.is_right}
    own = learn_shapes(rule, [one.texts for one in stories.values()]) if stories else Shapes()
    if not adds or (rule.labels and not rule.shapes.known):  # Format 3 recorded none.
        return rule.shapes if adds else own
    known = tuple(dict.fromkeys([*own.known, *rule.shapes.known]))
    further = own.has_further_lines or rule.shapes.has_further_lines
    return replace(rule.shapes, known=known, has_further_lines=further)
