"""Joining wordings that ask the same thing, so that their labels count together."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product
from statistics import fmean

from relnet.rules.learning.groups import RULE_BITS, Group
from relnet.rules.learning.labels import Label, surprisals
from relnet.rules.learning.program import Program
from relnet.rules.learning.search import Fit, Search
from relnet.rules.paraphrases import Paraphrases

MAX_WORDINGS = 100  # Only the commonest get a search.

_DROPPED_WEIGHT = 2.5
_LIKENESS_BITS = 10.0  # For sharing every word, where the labels alone leave doubt.
_MAX_SHARED = 20  # Of one group's rules, that are tried on another.


def pool(groups: Sequence[Group], search: Search) -> list[Group]:
    """Join the two groups that gain most by sharing a rule, for as long as any two gain."""
    left, gains = list(groups), dict[tuple[Group, Group], tuple[float, Group]]()
    likeness = Paraphrases([[wording] for group in groups for wording in group.by_wording])
    while True:
        pairs = list(combinations(left[:MAX_WORDINGS], 2))
        gains = {pair: gains.get(pair) or _joined(*pair, search, likeness) for pair in pairs}
        best = max(gains, key=lambda pair: gains[pair][0], default=None)
        if best is None or gains[best][0] <= 0:
            return left
        both = gains[best][1]
        if search.can_afford(len(both.labels)) and not all(group.is_sure for group in best):
            both = both.searched(search)
        left = [both, *(group for group in left if group not in best)]


def _joined(a: Group, b: Group, search: Search, likeness: Paraphrases) -> tuple[float, Group]:
    # Labels that nearly any rule fits cannot show that two wordings ask the same.
    if _signature(a) != _signature(b) or a.is_one_sided or b.is_one_sided:
        return 0, a
    both = Group({**a.by_wording, **b.by_wording})
    rules = [*_shared(a, b, search), *_shared(b, a, search)]
    if not rules or not (fits := search.rank(rules, both.sample, both.costs)):
        return 0, a
    own = {group: search.fit(fits[0].program, group.sample, group.costs) for group in (a, b)}
    # The two share the rule's length, and neither gains by the words that only the other has.
    gain = sum(_spared(group, fit) - fit.bits / 2 for group, fit in own.items()) - RULE_BITS
    if gain <= 0 and a.is_sure and b.is_sure:
        return 0, a
    cosine = fmean(likeness.overlap(*pair) for pair in product(a.by_wording, b.by_wording))
    return gain + _LIKENESS_BITS * cosine, Group(both.by_wording, fits)


def _spared(group: Group, fit: Fit) -> float:
    """Return the bits that a group saves if it is given this rule free.

    Two questions can have like answers, such as counts that are mostly 1. They are told apart by
    the words of each that its own rule has, and a shared rule would have to drop.
    """
    reward = group.costs.reward
    own = surprisals(group.sample).sum() - max(0, group.saving)
    dropped = reward(group.fits[0].program.form) - reward(fit.program.form) if group.fits else 0
    return float(own - (fit.loss - fit.bits) - _DROPPED_WEIGHT * max(0, dropped))


def _shared(a: Group, b: Group, search: Search) -> Iterator[Program]:
    """Yield the rules of one group that give at least half of the other's first labels."""
    labels = b.sample[:4]
    for fit in a.fits[:_MAX_SHARED]:
        missed = (x for x in labels if not _gives(fit.program, x, search))
        if len(list(islice(missed, 3))) <= len(labels) // 2:
            yield fit.program


def _gives(program: Program, label: Label, search: Search) -> bool:
    empty = program.zero if program.empty is None else program.empty
    has_rows, agrees, _ = search.tried(program, label)
    return bool(agrees[0]) if has_rows[0] else label.example.answer == empty


def _signature(group: Group) -> list[bool]:
    return [value.time is not None for value in group.sample[0].values]
