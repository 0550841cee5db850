"""What a rule can say. It is plain data, and runs in time linear in the story."""

from typing import Annotated, Literal

import msgspec

MAX_WIDTH = 8  # The most tokens in a field.

Aspect = Literal["word", "kind", "before", "after"]  # The last two are the marks beside a token.
Comparison = Literal["=", ">", ">=", "<", "<="]
Operator = Literal[
    "any",
    "count",
    "distinct",
    "sum",
    "mean",
    "least",
    "greatest",
    "duration",
    "first",
    "last",
    "commonest",
    "list",
]
Order = Literal["text", "time", "sorted", "numeric"]


class Data(
    msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, cache_hash=True
):
    """Is stored as JSON, and can be a dictionary's key."""


class Test(Data, frozen=True):
    """Asks something of a token, or of the one `offset` places from it in the same entry."""

    offset: Annotated[int, msgspec.Meta(ge=-MAX_WIDTH, le=MAX_WIDTH)]
    aspect: Aspect
    value: str


Pattern = tuple[Test, ...]  # A token must pass them all.


class Form(Data, frozen=True):
    """Which entries a rule looks at. With no patterns, it is all of them."""

    has: tuple[Pattern, ...] = ()
    lacks: tuple[Pattern, ...] = ()


class Field(Data, frozen=True):
    """Where a value stands in an entry."""

    start: Pattern
    width: Annotated[int, msgspec.Meta(ge=1, le=MAX_WIDTH)] = 1
    until: Test | None = None  # If set, it ends at the first token that passes this.
    rank: int | None = None  # Which of an entry's occurrences: 0 the first, -1 the last, or all.
    unit: str = ""  # Of numbers that have none, in the entry or in the question.
    is_binary: bool = False  # A kilobyte is 1,024 bytes.


class Condition(Data, frozen=True):
    """Compares an entry with one of the question's blanks."""

    blank: Annotated[int, msgspec.Meta(ge=0)]
    comparison: Comparison = "="
    field: Field | None = None  # With none, the blank's words may be anywhere in the entry.


class Style(Data, frozen=True):
    """How the labels write a number that has been worked out."""

    unit: str = ""
    prefix: str = ""
    suffix: str = ""
    places: Annotated[int, msgspec.Meta(ge=0, le=12)] | None = None  # Or as many as it takes.
    pads: bool = False  # 1.50, not 1.5.
    point: str = "."
    thousands: str = ""
    clock: Annotated[int, msgspec.Meta(ge=0, le=2)] = 0  # If a duration is h:mm:ss, its h digits.


class Rule(Data, frozen=True):
    operator: Operator
    form: Form = Form()
    conditions: tuple[Condition, ...] = ()
    field: Field | None = None  # Only "any" and "count" can do without.
    by: Field | None = None  # For "least" and "greatest": quote `field` where this one is so.
    style: Style = Style()
    order: Order = "text"  # Of a list.
    yes: tuple[str, ...] = ()  # What "any" answers if there are some.
    empty: tuple[str, ...] = ()  # The answer if nothing matches.

    @property
    def fields(self) -> list[Field]:
        named = self.field, self.by, *(condition.field for condition in self.conditions)
        return [field for field in named if field is not None]

    @property
    def quotes(self) -> bool:
        """Whether its answers are copied from the story."""
        return self.by is not None or self.operator in ("first", "last", "commonest", "list")
