"""How simple a rule is, as a length in bits. The search prefers the shortest that fits.

A word that the question also has is better than free, since it shows what the question is about.
"""

import functools
from collections.abc import Iterable

from relnet.rules.rule import Condition, Field, Form, Operator, Pattern, Rule, Test
from relnet.text.values import Kind

OPERATOR_BITS: dict[Operator, float] = {
    "count": 0,
    "any": 0.5,
    "sum": 1.25,
    "list": 1.5,
    "greatest": 1.6,
    "least": 1.7,
    "last": 1.8,
    "first": 2,
    "distinct": 2.5,
    "commonest": 3,
    "mean": 3,
    "duration": 3,
}
SECOND_PATTERN_BITS, LACKS_BITS = 1.5, 1.5

_STEM = 4  # Words that start with as many like letters, and differ only by an ending, are alike.
# One field often holds several of these kinds: "root" and "test1", or "2.1.0" and "2.1-rc1".
_LOOSE_KINDS = (Kind.WORD, Kind.ID, Kind.VERSION)
_COMPARISON_BITS = {"=": 0, ">": 1, "<": 1, ">=": 1.5, "<=": 1.5}


def are_alike(a: str, b: str) -> bool:
    stem = max(_STEM, min(len(a), len(b)) - 2)
    return a[:stem] == b[:stem] and (a == b or (a.isalpha() and b.isalpha()))


class Pricing:
    """For questions that have these words."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = frozenset(words)
        self.relevance = functools.cache(self._relevance)
        self.field = functools.cache(self._field)

    def rule(self, rule: Rule) -> float:
        bits = self.form(rule.form) + self.conditions(rule.conditions)
        return bits + self.outcome(rule)

    def outcome(self, rule: Rule) -> float:
        """Price what a rule does with the entries that it has taken."""
        bits = OPERATOR_BITS[rule.operator]
        bits += sum(self.field(field) for field in {rule.field, rule.by} if field)
        return bits + (rule.by is not None) + 4 * (rule.operator == "count" and bool(rule.field))

    def form(self, form: Form) -> float:
        bits = sum(map(self.pattern, form.has))
        bits += sum(max(self.pattern(pattern), 1) + LACKS_BITS for pattern in form.lacks)
        return bits + SECOND_PATTERN_BITS * (len(form.has) + len(form.lacks) > 1)

    def reward(self, form: Form) -> float:
        """Return how many bits the question's words take off a form's price."""
        words = {t.value for pattern in form.has for t in pattern if t.aspect == "word"}
        return -sum(min(0, self._word(word, 0)) for word in words)

    def pattern(self, pattern: Pattern) -> float:
        return 0.5 + sum(self._word(t.value, 5) if t.aspect == "word" else 2.5 for t in pattern)

    def conditions(self, conditions: Iterable[Condition]) -> float:
        bits, ranged = 0.0, set[Field]()
        for condition in conditions:
            field, is_range = condition.field, condition.comparison != "="
            if field is None:
                bits += 2
            elif is_range and field in ranged:  # A range most often includes both of its ends.
                bits += {"<=": 0, "<": 0.5}.get(condition.comparison, 2)
            else:
                is_between = is_range and any(
                    c.field == field for c in conditions if c != condition
                )
                plain = {">=": 1, ">": 2}.get(condition.comparison, 3) if is_between else None
                bits += self.field(field) + (plain or _COMPARISON_BITS[condition.comparison])
                ranged.update([field] if is_range else [])
        return bits

    def _field(self, field: Field) -> float:
        kinds = [test for test in field.start if (test.offset, test.aspect) == (0, "kind")]
        beside = [self._test(test, field) for test in field.start if test not in kinds]
        bits = 0.5 if not kinds else 1 if kinds[0].value in _LOOSE_KINDS else 0.25
        is_telling = bool(kinds) and kinds[0].value not in (*_LOOSE_KINDS, Kind.NUMBER)
        bits += sum(beside) + 0.5 * (len(beside) - 1) if beside else 0.75 if is_telling else 2
        if field.until:
            bits += 1 + (field.until.aspect == "word")
        if field.rank is not None:
            bits += 1.5 if field.rank == 0 else 2 + max(0, field.rank) ** 0.5
        return bits + 0.5 * (field.width > 1) + 0.5 * bool(field.unit) + 0.5 * field.is_binary

    def _test(self, test: Test, field: Field) -> float:
        distance = max(-test.offset, test.offset - field.width + 1)
        if test.aspect == "kind":
            return 2.5 if test.value in (*_LOOSE_KINDS, Kind.NUMBER) else 1.25
        if test.aspect == "word":
            return 0.75 + self._word(test.value, 1) / 2 + 1.5 * (distance > 1)
        return 1.5

    def _word(self, word: str, unrelated: float) -> float:
        relevance = self.relevance(word)
        return 0.5 - 2.5 * relevance if relevance else unrelated

    def _relevance(self, word: str) -> float:
        """It is 0 for a word that the question lacks. Short words say less than long ones."""
        return min(len(word), 6) / 6 if any(are_alike(word, own) for own in self._words) else 0
