"""A rule: wordings, a `where` and a `select` over `entries`. Archives hold them as `rules.json`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import msgspec

from relnet.answerer import LearntRule, RuleLabel
from relnet.logs.config import DateOrder

COUNT = "SELECT coalesce(sum(repeats), 0) FROM taken"
SLOT = re.compile(r"\{([^\W\d]\w*)\}")

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
# What the network was trained on: every label, those with no rule, or one epoch that hardly counts.
NetworkRole = Literal["whole", "rest", "brief", "none"]


class Data(
    msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, cache_hash=True
):
    """Is stored as JSON, and can be a dictionary's key."""


class Slot(Data, frozen=True):
    """A value that the question gives: `{name}` in a wording, and `$name` in SQL."""

    name: str
    kinds: tuple[str, ...] = ()  # Those that labels had in it. With none, any is usual.
    words: int = 1  # The most that it takes without quotes.


class Wording(Data, frozen=True):
    text: str
    slots: tuple[Slot, ...] = ()  # In the order of the text.

    @property
    def shown(self) -> str:
        return _filled(self.text)


class Check(Data, frozen=True):
    """One label that a rule was tried on."""

    where: str
    question: str
    label: tuple[str, ...]
    given: tuple[str, ...] | None = None  # What the rule answers, if that is something else.


class Rival(Data, frozen=True):
    """Another rule that fits the labels nearly as well."""

    rule: "Rule"  # It has no wordings or record of its own.
    weight: Share  # How likely it is, beside the chosen rule's 1.


class Probes(Data, frozen=True):
    """What the learner adds, to hasten, explain and doubt an answer. Each may be empty."""

    form: str = ""  # A condition that some entry meets, unless the log's format has changed.
    unread: str = ""  # A condition on `taken`: the entry lacks a value that the rule needs.
    read: str = ""  # The text that a number is worked out from, in an entry of `taken`.
    sought: tuple[str, ...] = ()  # Slots whose values are in the text of each entry of `taken`.
    sources: str = ""  # A SELECT of `position` and `ties`, for each entry that settles the answer.
    near: str = ""  # As `where`, but a question's value need only be a part of its field.
    during: str = ""  # A condition on `time` that each entry of `taken` meets.


class Shapes(Data, frozen=True):
    """Those of the entries that a rule was checked on. See `relnet.rules.shapes`."""

    known: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # An entry that has none cannot matter. Without these, any can.
    has_further_lines: bool = False


class Rule(Data, frozen=True):
    name: str
    wordings: tuple[Wording, ...]
    where: str
    select: str = COUNT
    description: str = ""  # In plain words, with its slots.
    is_written: bool = False  # By a user or a language model, and not by the learner.
    written_by_model: str = ""  # That model's name.
    quotes: bool = True  # Its answers may be copied from the story.
    looks_up: bool = False  # One entry settles its answer, so a network could give it too.
    phrases: tuple[str, ...] = ()  # Those that it looks for, which a new wording may have too.
    probes: Probes = Probes()
    shapes: Shapes = Shapes()
    rivals: tuple[Rival, ...] = ()
    labels: int = 0
    fitted: int = 0
    trust: Share = 1  # The probability that it did not fit its labels by chance.
    checks: tuple[Check, ...] = ()  # Some labels that it fits, and those that it does not.
    is_sometimes_absent: bool = False  # Some training story had no entry of its form.
    is_sometimes_empty: bool = False  # For some label, it took no entry.

    @property
    def sql(self) -> str:
        """The whole statement, as `relnet query` would take it, apart from its parameters."""
        return with_taken(self.where, self.select)

    def in_words(self, values: dict[str, str] | None = None) -> str:
        """Without the question's own values, a slot reads `<name>`."""
        if self.written_by_model:
            return f"The rule {self.name}, which the language model {self.written_by_model} wrote."
        return _filled(self.description or f"The written rule {self.name}.", values)

    def present(self) -> LearntRule:
        return LearntRule(
            name=self.name,
            wordings=[one.shown for one in self.wordings],
            text=self.in_words(),
            sql=self.sql,
            is_written=self.is_written,
            labels=self.labels,
            fitted=self.fitted,
            agreeing=[_label(one) for one in self.checks if one.given is None],
            disagreeing=[_label(one) for one in self.checks if one.given is not None],
            rivals=[rival.rule.in_words() for rival in self.rivals],
        )


class RuleSet(Data, frozen=True):
    rules: tuple[Rule, ...] = ()
    others: tuple[Wording, ...] = ()  # Those that the network answers.
    network: NetworkRole = "whole"
    date_order: DateOrder = DateOrder.DMY  # Of the dates in questions.


def named_apart(rules: Sequence[Rule]) -> Iterator[Rule]:
    """The first to have a name keeps it."""
    seen, taken = Counter[str](), {rule.name for rule in rules}
    for rule in rules:
        seen[rule.name] += 1
        numbered = (f"{rule.name}_{n}" for n in range(2, len(rules) + 2))
        name = rule.name if seen[rule.name] == 1 else next(x for x in numbered if x not in taken)
        taken.add(name)
        yield msgspec.structs.replace(rule, name=name)


def with_taken(where: str, select: str) -> str:
    """A part that may end in a comment is closed on the next line."""
    where, select = (text + "\n" * ("--" in text) for text in (where, select))
    is_plain = re.match(r"(?i)(?:SELECT|FROM)\b", select)
    return (
        f"WITH taken AS (FROM entries WHERE {where}) {select if is_plain else f'FROM ({select})'}"
    )


def _filled(text: str, values: dict[str, str] | None = None) -> str:
    def shown(slot: re.Match[str]) -> str:
        return f'"{values[slot[1]]}"' if values and slot[1] in values else f"<{slot[1]}>"

    return SLOT.sub(shown, text)


def _label(check: Check) -> RuleLabel:
    label, given = ",".join(check.label), check.label if check.given is None else check.given
    return RuleLabel(where=check.where, question=check.question, label=label, given=",".join(given))
