"""A program's description length, in bits. The search prefers the shortest that fits.

Words from the question have a negative cost, since they show what the question is about.
"""

import functools
from collections.abc import Iterable

from relnet.rules.learning.program import Condition, Field, Form, Operator, Predicate, Program
from relnet.rules.paraphrases import are_alike
from relnet.rules.questions import words_of

OPERATOR_BITS: dict[Operator, float] = {
    "count": 0,
    "any": 0.5,
    "sum": 1.25,
    "list": 1.5,
    "greatest": 1.6,
    "least": 1.7,
    "last": 1.8,
    "first": 2,
    "share": 2,
    "distinct": 2.5,
    "commonest": 3,
    "mean": 3,
    "duration": 3,
    "percentile": 5,
}
SECOND_PREDICATE_BITS, LACKS_BITS, EITHER_BITS = 1.5, 1.5, 1.0

_COMPARISON_BITS = {
    ("=",): 0,
    ("LIKE",): 0,
    (">",): 1,
    ("<",): 1,
    (">=",): 1.5,
    ("<=",): 1.5,
    (">=", "<="): 1,
    (">=", "<"): 1.5,
    (">", "<"): 2.5,
}
_FOLD_BITS = {"each": 0, "none": 1, "once": 1.5}
_UNRELATED_BITS, _ANYWHERE_BITS, _PAIRING_BITS, _COUNTED_FIELD_BITS = 5, 2, 3, 4
_LEAST_FIELD_BITS = 0.25  # Or reading a field that the question names would be simpler than none.


class Costs:
    """For questions that have these words."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = frozenset(words)
        self.relevance = functools.cache(self._relevance)
        self.field = functools.cache(self._field)
        self.predicate = functools.cache(self._predicate)

    def program(self, program: Program) -> float:
        return self.form(program.form) + self.conditions(program.conditions) + self.outcome(program)

    def outcome(self, program: Program) -> float:
        """Give the length of what a program does with the entries that it has taken."""
        field = program.field
        bits = OPERATOR_BITS[program.operator] + _FOLD_BITS[program.folds]
        bits += sum(self.field(one) for one in {field, program.by} if one)
        bits += (program.by is not None) + 0.25 * program.interpolates
        bits += _COUNTED_FIELD_BITS * (
            program.operator == "count" and bool(field and not field.end)
        )
        bits += self.predicate(program.base) + SECOND_PREDICATE_BITS if program.base else 0
        return bits + 0.5 * (not program.is_share_of_asked)

    def form(self, form: Form) -> float:
        each = list(map(self.predicate, form.has))
        # A second form earns no reward, or any word of the question would be added as one.
        bits = max(each) + max(0, min(each)) + EITHER_BITS if form.is_either else sum(each)
        bits += sum(max(self.predicate(one), 1) + LACKS_BITS for one in form.lacks)
        return bits + SECOND_PREDICATE_BITS * (len(form.has) + len(form.lacks) > 1)

    def reward(self, form: Form) -> float:
        """Return how many bits the question's words take off a form's length."""
        words = {word for one in form.has for word in words_of(one.phrase)}
        return -sum(min(0, self._word(word, 0)) for word in words)

    def conditions(self, conditions: Iterable[Condition]) -> float:
        return sum(
            self.field(one.field) + _COMPARISON_BITS[one.comparisons]
            if one.field
            else _ANYWHERE_BITS
            for one in conditions
        )

    def _predicate(self, predicate: Predicate) -> float:
        """A field's whole value is named by its best word, and a phrase by each."""
        each = [self._word(word, _UNRELATED_BITS) for word in words_of(predicate.phrase)]
        return predicate.bits + (
            sum(each) if predicate.sql.startswith("has(") else min(each, default=0)
        )

    def _field(self, field: Field) -> float:
        bits = field.bits + min((self._word(word, 1) / 2 for word in field.anchors), default=0)
        bits += 0.25 * len(field.anchors[1:])
        pairing = _PAIRING_BITS + max(0, self.predicate(field.end)) if field.end else 0
        return max(bits, _LEAST_FIELD_BITS + field.bits / 10) + pairing

    def _word(self, word: str, unrelated: float) -> float:
        relevance = self.relevance(word)
        return 0.5 - 2.5 * relevance if relevance else unrelated

    def _relevance(self, word: str) -> float:
        """It is 0 for a word that the question lacks. Short words say less than long ones."""
        return min(len(word), 6) / 6 if any(are_alike(word, own) for own in self.words) else 0
