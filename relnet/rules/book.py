"""A model's rules, with the wordings that they answer. It is stored as `rules.json`."""

from typing import Annotated

import msgspec

from relnet.rules.lexer import Lexer
from relnet.rules.rule import Data, Rule
from relnet.rules.wordings import Wording

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Asked(Data, frozen=True):
    """A wording, and what its blanks held in training."""

    words: Wording
    example: str  # One question as it was typed.
    blanks: tuple[tuple[tuple[str, int], ...], ...] = ()  # Each one's kinds, with their most words.


class Reason(Data, frozen=True):
    """One label that a rule was tried on."""

    where: str
    question: str
    label: tuple[str, ...]
    given: tuple[str, ...] | None = None  # What the rule answers, if that is something else.


class Rival(Data, frozen=True):
    """Another rule that fits the labels nearly as well."""

    rule: Rule
    weight: Share  # How likely it is, beside the chosen rule's 1.


class Lesson(Data, frozen=True):
    """What was learnt about one kind of question."""

    wordings: tuple[Asked, ...]
    rule: Rule
    labels: int
    fitted: int
    trust: Share  # The probability that it did not fit them by chance.
    rivals: tuple[Rival, ...] = ()
    reasons: tuple[Reason, ...] = ()  # Some labels that it fits, and those that it does not.
    is_sometimes_absent: bool = False  # Some training story had no entry of its form.
    is_sometimes_empty: bool = False  # For some label, it took no entry.
    sometimes_skips: bool = False  # For some label, it passed over an entry that lacked a field.

    @property
    def looks_up(self) -> bool:
        """Whether one entry settles its answer, so that a network could give it too."""
        if self.rule.operator == "list":
            return all(len(reason.label) <= 1 for reason in self.reasons)
        return self.rule.operator in ("first", "last", "any")

    @property
    def rules(self) -> list[Rule]:
        return [self.rule, *(rival.rule for rival in self.rivals)]


class Book(Data, frozen=True):
    lexer: Lexer = Lexer()
    lessons: tuple[Lesson, ...] = ()
    others: tuple[Asked, ...] = ()  # Wordings that the network answers.
    is_network_brief: bool = False  # Rules covered every question, so it was hardly trained.
