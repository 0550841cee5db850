"""A rule as the learner builds it, from parts that are each a piece of SQL with its plain words."""

from typing import Literal

from relnet.rules.rule import Data

SLOT_NAMES = ("A", "B", "C")

Operator = Literal[
    "any",
    "count",
    "distinct",
    "share",
    "sum",
    "mean",
    "least",
    "greatest",
    "percentile",
    "duration",
    "first",
    "last",
    "commonest",
    "list",
]
Order = Literal["text", "time", "sorted", "numeric"]
# What a line counts for that syslog folded from several events: each of them, none, or one.
Folds = Literal["each", "none", "once"]


class Predicate(Data, frozen=True):
    """Something that is true of an entry, whatever the question."""

    sql: str
    words: str
    phrase: str = ""  # The text that it looks for.
    bits: float = 0  # Of its description length, apart from the words of its phrase.


class Form(Data, frozen=True):
    """Which entries a rule looks at. With no predicates, it is all of them."""

    has: tuple[Predicate, ...] = ()
    lacks: tuple[Predicate, ...] = ()
    is_either: bool = False  # One of `has` is enough.


class Field(Data, frozen=True):
    """A value in an entry. In `size` and `time`, {} stands for the value."""

    value: str  # SQL for its text, which is empty or null if it is missing, or for a list of them.
    words: str
    bits: float = 0  # Of its description length, apart from its anchors.
    anchors: tuple[str, ...] = ()  # The words that it is known by.
    is_many: bool = False
    size: str = ""  # As a number, in seconds or bytes if it has a unit.
    time: str = ""  # As a TIMESTAMP.
    # With this, the value is an id that starts something, which the next such entry with it ends.
    # Its size is the seconds between the two. If it `is_open`, only what never ended counts.
    end: Predicate | None = None
    is_open: bool = False


ENTRY_TIME = Field("stamp", "time", 0.25, size="epoch(time)", time="as_written(time, stamp)")


class Condition(Data, frozen=True):
    """Compares an entry with the question's values: one, or the two ends of a range."""

    slots: tuple[int, ...]
    comparisons: tuple[str, ...] = ("=",)  # Or ">", ">=", "<", "<=", or "LIKE" for such as 5xx.
    field: Field | None = None  # With none, the value may be anywhere in the entry.
    asked: str = "number({})"  # The size of the question's value.


class Style(Data, frozen=True):
    """How the labels write a number that has been worked out."""

    divisor: float = 1  # The worth of their unit.
    prefix: str = ""
    suffix: str = ""
    places: int | None = None  # Or as many as it takes.
    pads: bool = False  # 1.50, not 1.5.
    point: str = "."
    thousands: str = ""
    clock: int = 0  # If a duration is h:mm:ss, its h digits.


class Program(Data, frozen=True):
    operator: Operator
    form: Form = Form()
    conditions: tuple[Condition, ...] = ()
    field: Field | None = None  # Only "any", "count" and "share" can do without.
    by: Field | None = None  # Quote `field` where this is least or greatest, or adds up to most.
    style: Style = Style()
    order: Order = "time"  # Of a list.
    folds: Folds = "each"
    # How many of the commonest, or which percentile. If `slot` is set, the question gives it.
    rank: float = 1
    slot: int | None = None
    interpolates: bool = False  # A percentile may lie between two values.
    base: Predicate | None = None  # A share is of the entries that have this,
    is_share_of_asked: bool = True  # and that also meet the conditions.
    yes: tuple[str, ...] = ()  # What "any" answers if there are some.
    empty: tuple[str, ...] | None = (
        None  # The answer if nothing matches, unless it is 0 or nothing.
    )
    skips: bool = False  # Entries of its form often lack its fields, and are not taken.

    @property
    def quotes(self) -> bool:
        """Whether its answers are copied from the story."""
        return self.by is not None or self.operator in ("first", "last", "commonest", "list")

    @property
    def needs_size(self) -> bool:
        """Whether it reads `field` as a number."""
        return not self.quotes and self.operator not in ("count", "distinct")

    @property
    def is_zero_if_empty(self) -> bool:
        return self.operator in ("count", "distinct", "sum", "share")

    @property
    def zero(self) -> tuple[str, ...]:
        """What it answers where nothing matches, unless `empty` says otherwise."""
        style = self.style
        zeros = f"{style.point}{'0' * style.places}" if style.pads and style.places else ""
        zero = (
            f"{'0' * style.clock}:00:00" if style.clock else f"{style.prefix}0{zeros}{style.suffix}"
        )
        return (zero,) if self.is_zero_if_empty else ()
