"""Finding the rule that a question asks for, and the values to run it with."""

import functools
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from relnet.logs.config import DateOrder
from relnet.rules.paraphrases import MAX_SUGGESTED, Paraphrases
from relnet.rules.questions import Part, Question, words_of
from relnet.rules.rule import Rule, RuleSet, Wording
from relnet.rules.slots import in_taught_grain, is_usual, suits
from relnet.rules.wordings import MAX_WORDS, Key, blanked, key_of, match
from relnet.text.story import Story
from relnet.text.values import Kind

if TYPE_CHECKING:
    from relnet.networks.encoder.pretrained import Encoder

Finds = Callable[[Rule, dict[str, Part]], bool]  # Says whether the story has these values.

_CLEAR_LIKENESS = 0.5  # Of a new wording to a rule's, for that to be a better guess than a network.
_FOUND_BONUS = 0.15
_FEW_LABELS = 30  # From which the network will not have learnt a kind of question either.


class Fit(Enum):
    """How a question stands to its rule."""

    TAUGHT = auto()
    REWORDED = auto()
    OTHER_VALUE = auto()  # A slot has a value of a sort that no label had there.
    NEAREST = auto()  # The rule is only the best guess.


class Route(NamedTuple):
    rule: Rule
    values: dict[str, Part]  # By slot.
    fit: Fit


class _Known(NamedTuple):
    wording: Wording
    kind: int  # A rule's place, or after those, that of one of the network's wordings.
    rule: Rule | None


class _Option(NamedTuple):
    known: _Known
    values: dict[str, Part]
    key: Key  # The question's own.
    bonus: float


class Router:
    def __init__(self, rule_set: RuleSet, encoder: "Encoder | None" = None) -> None:
        self._set, self._has_encoder = rule_set, encoder is not None
        kinds = [
            *((x.wordings, x) for x in rule_set.rules),
            *(((x,), None) for x in rule_set.others),
        ]
        known = (_Known(x, at, rule) for at, (own, rule) in enumerate(kinds) for x in own)
        self._known = sorted(known, key=lambda x: len(x.wording.slots) - len(key_of(x.wording)))
        self._paraphrases = Paraphrases([list(map(key_of, own)) for own, _ in kinds], encoder)
        self.exact = functools.lru_cache(2**10)(self._exact)

    def route(self, text: str, story: Story, finds: Finds) -> Route | None:
        """Return None for a question that is the network's."""
        is_known, route = self.exact(text)
        return (
            route if is_known else self._nearest(Question(text, self._set.date_order), story, finds)
        )

    def suggestions(self, text: str) -> list[str]:
        """Return the taught wordings that are most like a question, one of each kind."""
        parts = Question(text, self._set.date_order).parts[:MAX_WORDS]
        key = blanked(parts, [(at, at + 1) for at, part in enumerate(parts) if part.is_value])
        ranked = sorted(self._known, key=lambda one: self._likeness(key, one))
        best = {one.kind: one for one in ranked}.values()
        return [x.wording.shown for x in reversed(ranked) if x in best][:MAX_SUGGESTED]

    def _exact(self, text: str) -> tuple[bool, Route | None]:
        """Say whether that settles it, and give its route."""
        if len((question := Question(text, self._set.date_order)).words) > MAX_WORDS:
            return True, None
        found = [(x, own) for x in self._known if (own := match(x.wording, question)) is not None]
        usual = [
            (known, own)
            for known, own in found
            if all(is_usual(own[slot.name], slot) for slot in known.wording.slots)
        ]
        if not found:
            return False, None
        (known, values), fit = (usual or found)[0], Fit.TAUGHT if usual else Fit.OTHER_VALUE
        return True, self._route(known.rule, values, fit) if known.rule else None

    def _nearest(self, question: Question, story: Story, finds: Finds) -> Route | None:
        options = [one for known in self._known for one in self._options(known, question, finds)]
        if not options:
            return None
        best = max(options, key=lambda one: self._likeness(one.key, one.known) + one.bonus)
        (_, kind, rule), paraphrases = best.known, self._paraphrases
        if rule is None:
            return None
        rivals = {one.known.kind for one in options if one.key == best.key}
        if paraphrases.restates(best.key, kind) or (
            best.bonus > -2 * _FOUND_BONUS and paraphrases.rewords(best.key, kind, rivals, story)
        ):
            return self._route(rule, best.values, Fit.REWORDED)
        is_clear = self._likeness(best.key, best.known) >= _CLEAR_LIKENESS and best.bonus >= 0
        is_best_guess = is_clear or self._set.network != "whole" or rule.labels < _FEW_LABELS
        return self._route(rule, best.values, Fit.NEAREST) if is_best_guess else None

    def _route(self, rule: Rule, values: dict[str, Part], fit: Fit) -> Route:
        return Route(rule, in_taught_grain(rule, values, self._set.date_order), fit)

    def _likeness(self, key: Key, known: _Known) -> float:
        return self._paraphrases.likeness(key, key_of(known.wording), _sought(known.rule))

    def _options(self, known: _Known, question: Question, finds: Finds) -> Iterator[_Option]:
        """Yield the best way to fill a wording's slots from a question that is worded otherwise."""
        (wording, _, rule), parts = known, question.parts
        values = [(at, at + 1) for at, part in enumerate(parts) if part.is_value]
        if rule is None:
            yield _Option(known, {}, blanked(parts, values), 0)
            return
        missing, kinds = len(wording.slots) - len(values), [one.kinds for one in wording.slots]
        named = (one for one in wording.slots if Kind.WORD in (one.kinds or [Kind.WORD]))
        longest = max((slot.words for slot in named), default=0)
        names = [
            (start, end)
            for start in range(len(parts))
            for end in range(start + 1, min(start + longest, len(parts)) + 1)
            if not any(part.is_value for part in parts[start:end])
        ]
        ways, bag = [], [*key_of(wording), *_sought(rule)]
        for chosen in combinations(names, missing) if 0 <= missing <= 1 else ():
            spans = sorted([*values, *chosen])
            given = [question.joined(parts[start:end]) for start, end in spans]
            if not all(map(suits, (one.kind for one in given), kinds)):
                given.reverse()
            if all(map(suits, (one.kind for one in given), kinds)):
                own = {slot.name: part for slot, part in zip(wording.slots, given, strict=True)}
                words = [w for start, end in chosen for p in parts[start:end] for w in p.words]
                is_wording = any(word in self._paraphrases for word in words)
                key = blanked(parts, spans)
                # Asking the story is slow, and cannot help a wording with no word in common.
                may_be = self._has_encoder or self._paraphrases.overlap(key, bag) > 0
                is_found = not is_wording and may_be and (not own or finds(rule, own))
                bonus = 0 if is_found else -_FOUND_BONUS * (1 + missing)
                rank = (
                    bonus,
                    not is_wording,
                    len(words) * is_found,
                    self._paraphrases.overlap(key, bag),
                )
                ways.append(((*rank, spans), _Option(known, own, key, bonus)))
        if ways:
            yield max(ways, key=lambda way: way[0])[1]


def exact_route(rules: Sequence[Rule], text: str, order: DateOrder) -> Route | None:
    """Return the route of a question that has one of these rules' own wordings."""
    return Router(RuleSet(tuple(rules), date_order=order)).exact(text)[1] if rules else None


@functools.lru_cache(2**10)
def _sought(rule: Rule | None) -> tuple[str, ...]:
    return tuple(word for phrase in (rule.phrases if rule else ()) for word in words_of(phrase))
