"""Putting a task's rules together: those that were written, a parent's, and those just learnt."""

from collections.abc import Sequence

from msgspec.structs import replace

from relnet.data.examples import ExactMatch, Example
from relnet.logs.config import DateOrder
from relnet.rules.learning.testing import Tested, tested, values_for, with_record
from relnet.rules.rule import Rival, Rule
from relnet.rules.wordings import key_of

_UNCHECKED_TRUST = 0.8  # Of a written rule. Each label that it fits halves what is left.


def tests_of(
    rule: Rule, examples: Sequence[Example], metric: ExactMatch, order: DateOrder
) -> list[Tested]:
    asked = ((one, values_for(rule, one, order)) for one in examples)
    return [tested(rule, one, values, metric) for one, values in asked if values is not None]


def checked(rule: Rule, tests: Sequence[Tested]) -> Rule:
    """Return a written rule with its record. With no new label, it keeps any that it has."""
    rule = with_record(rule, tests, adds=len(tests) < rule.labels)
    trust = 1 - (1 - _UNCHECKED_TRUST) / 2**rule.fitted
    return replace(rule, trust=trust) if rule.is_written else rule


def taught(rule: Rule, tests: Sequence[Tested], metric: ExactMatch) -> Rule:
    """Let new labels choose between a parent's learnt rule and its rivals."""
    own = [Rival(replace(rule, rivals=()), 1), *rule.rivals]
    answers = [(one.result.answer, *one.result.rivals) for one in tests]
    right = [
        [metric.is_correct(x, one.example) for x in given]
        for given, one in zip(answers, tests, strict=True)
    ]
    fitted = [sum(each[at] for each in right) for at in range(len(own))]
    first, *rest = (at for at, count in enumerate(fitted) if count == max(fitted))
    rivals = tuple(Rival(own[at].rule, own[at].weight / own[first].weight) for at in rest)
    parts = ("where", "select", "description", "quotes", "phrases", "probes")
    chosen = replace(
        rule, rivals=rivals, **{name: getattr(own[first].rule, name) for name in parts}
    )
    again = [
        Tested(one.example, one.result._replace(answer=given[first]), each[first])
        for one, given, each in zip(tests, answers, right, strict=True)
    ]
    return with_record(chosen, again, adds=len(tests) < rule.labels)


def overlaid(first: Sequence[Rule], others: Sequence[Rule]) -> tuple[Rule, ...]:
    """Add the others, without the first's wordings. A written rule replaces one of its name."""
    keys = {key_of(one) for rule in first for one in rule.wordings}
    edited = {rule.name for rule in first if rule.is_written}
    kept = (
        replace(rule, wordings=tuple(one for one in rule.wordings if key_of(one) not in keys))
        for rule in others
        if rule.name not in edited
    )
    return (*first, *(rule for rule in kept if rule.wordings))
