"""Learning a book of rules from labelled questions.

Each wording gets a search. Wordings that one rule explains are pooled. A rule is kept if it saves
more bits than it takes, which a rule that fits by chance seldom does.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

from relnet.examples import Example
from relnet.models.rules.blanks import Part
from relnet.models.rules.book import Asked, Book, Lesson, Reason, Rival
from relnet.models.rules.corpus import Corpus
from relnet.models.rules.labels import Label, surprisals
from relnet.models.rules.pricing import Pricing
from relnet.models.rules.rule import Rule
from relnet.models.rules.running import is_absent
from relnet.models.rules.search import RIVAL_BITS, Fit, Search
from relnet.models.rules.wordings import BLANK, MAX_BLANKS, Wording, fill, find_wordings, fixed

_MAX_LABELS = 16  # That one search looks at. Any others test what it found.
_MAX_WORDINGS, _MAX_OTHERS = 100, 500
_MAX_TRIES = 150_000
_FEW_FILLERS = 3  # A blank with no more may be a part of the wording.
_RULE_BITS = 6.0  # What having a rule at all costs, on top of its price.
_PRIOR_BITS = 6.0  # How much of that is waived where all the other questions have rules.
_SURE_BITS = 8.0
_DROPPED_WEIGHT = 2.5
_MIN_FITTED = 0.74
_MAX_RIVALS, _MAX_REASONS, _MAX_SHARED = 5, 10, 20


@dataclass(frozen=True, eq=False)
class _Group:
    labels: Mapping[Wording, Sequence[Label]]
    fits: Sequence[Fit]

    @cached_property
    def sample(self) -> list[Label]:
        return _sample(self.labels)

    @cached_property
    def saving(self) -> float:
        """How many bits shorter the labels are with the best rule than with none."""
        bits = surprisals(self.sample).sum()
        return bits - self.fits[0].loss - _RULE_BITS if self.fits else -_RULE_BITS - _PRIOR_BITS


def learn(examples: Sequence[Example], parent: Book | None = None) -> Book:
    """A parent's rules are tried too, and stay for wordings that these examples lack."""
    corpus = Corpus(examples, parent.lexer if parent and parent.lessons else None)
    search = Search(corpus.table)
    wordings = find_wordings(corpus.questions, corpus.is_quoted)
    groups = [
        group
        for rank, (wording, members) in enumerate(wordings.items())
        for group in _explain(corpus, search, wording, members, rank < _MAX_WORDINGS)
    ]
    groups = _pool(groups, search)
    sure = sum(len(own) for g in groups if g.saving > _SURE_BITS for own in g.labels.values())
    prior = _PRIOR_BITS * sure / max(1, len(corpus.examples))
    lessons, others = list[Lesson](), list[Asked]()
    for group in groups:
        lesson = _lesson(group, search, group.saving + prior) if group.saving + prior > 0 else None
        if lesson and lesson.fitted >= _MIN_FITTED * lesson.labels:
            lessons.append(lesson)
        else:
            others += _asked(group)
    return Book(corpus.lexer, tuple(lessons), tuple(others[:_MAX_OTHERS]))


def _explain(
    corpus: Corpus, search: Search, wording: Wording, members: Sequence[int], is_tried: bool
) -> list[_Group]:
    """Search for a wording's rule. If it has none, take a blank with few fillers for wording."""
    filled = {at: fill(wording, corpus.questions[at]) or [] for at in members}
    labels = {
        wording: [
            Label.of(corpus.examples[at], corpus.table, corpus.entries[at], blanks)
            for at, blanks in filled.items()
        ]
    }
    if not is_tried or search.tries > _MAX_TRIES:
        return [_Group(labels, [])]
    has_room = wording.count(BLANK) <= MAX_BLANKS
    whole = _Group(labels, search.find(_sample(labels), _pricing(labels)) if has_room else [])
    fillers = [dict.fromkeys(p.words for p in own) for own in zip(*filled.values(), strict=True)]
    blank = min(range(len(fillers)), key=lambda at: len(fillers[at]), default=None)
    is_settled = whole.saving > 0 and not whole.fits[0].wrong
    if blank is None or is_settled or len(fillers[blank]) > min(_FEW_FILLERS, (len(members) + 1) // 2):
        return [whole]
    finer: dict[Wording, list[int]] = {}
    for at, blanks in filled.items():
        finer.setdefault(fixed(wording, blank, blanks[blank]), []).append(at)
    parts = [g for own, ats in finer.items() for g in _explain(corpus, search, own, ats, is_tried)]
    return parts if sum(max(0, g.saving) for g in parts) > max(0, whole.saving) else [whole]


def _pool(groups: Sequence[_Group], search: Search) -> list[_Group]:
    """Join the two groups that gain most by sharing a rule, for as long as any two gain."""
    left, gains = list(groups), dict[tuple[_Group, _Group], tuple[float, _Group]]()
    while True:
        pairs = list(combinations(left[:_MAX_WORDINGS], 2))
        gains = {pair: gains.get(pair) or _joined(*pair, search) for pair in pairs}
        best = max(gains, key=lambda pair: gains[pair][0], default=None)
        if best is None or gains[best][0] <= 0:
            return left
        both = gains[best][1]
        sample, pricing = both.sample, _pricing(both.labels)
        is_settled = all(g.saving > _SURE_BITS for g in best) or search.tries > _MAX_TRIES
        found = [] if is_settled else search.find(sample, pricing)
        fits = sorted({f.rule: f for f in [*found, *both.fits]}.values(), key=lambda f: f.loss)
        left = [_Group(both.labels, fits), *(group for group in left if group not in best)]


def _joined(a: _Group, b: _Group, search: Search) -> tuple[float, _Group]:
    labels = {**a.labels, **b.labels}
    if _signature(a) != _signature(b):
        return 0, a
    rules = [*_shared(a, b, search), *_shared(b, a, search)]
    if not rules or not (fits := search.rank(rules, _sample(labels), _pricing(labels))):
        return 0, a
    gain = sum(_spared(group, fits[0].rule, search) for group in (a, b)) - fits[0].price - _RULE_BITS
    return gain, _Group(labels, fits)


def _spared(group: _Group, rule: Rule, search: Search) -> float:
    """Return the bits that a group saves if it is given this rule free.

    Two questions can have like answers, such as counts that are mostly 1. They are told apart by
    the words of each that its own rule has, and a shared rule would have to drop.
    """
    pricing = _pricing(group.labels)
    fit = search.fit(rule, group.sample, pricing)
    own = surprisals(group.sample).sum() - max(0, group.saving)
    dropped = pricing.reward(group.fits[0].rule.form) - pricing.reward(rule.form) if group.fits else 0
    return float(own - (fit.loss - fit.price) - _DROPPED_WEIGHT * max(0, dropped))


def _shared(a: _Group, b: _Group, search: Search) -> Iterator[Rule]:
    """Yield the rules of one group that give at least half of the other's first labels."""
    lexer, labels = search.table.lexer, b.sample[:4]
    for fit in a.fits[:_MAX_SHARED]:
        missed = (x for x in labels if not x.is_given_by(search.run(fit.rule, x).answer, lexer))
        if len(list(islice(missed, 3))) <= len(labels) // 2:
            yield fit.rule


def _signature(group: _Group) -> list[bool]:
    return [blank.precision > 0 or blank.date is not None for blank in group.sample[0].blanks]


def _sample(labels: Mapping[Wording, Sequence[Label]]) -> list[Label]:
    """Take from each wording in turn, and a new answer before one that has been seen."""
    ranked = []
    for own in labels.values():
        seen: dict[object, int] = {}
        for at, label in enumerate(own):
            seen[label.items] = seen.get(label.items, 0) + 1
            ranked.append((seen[label.items], at, label))
    return [label for *_, label in sorted(ranked, key=lambda one: one[:2])[:_MAX_LABELS]]


def _pricing(labels: Mapping[Wording, Sequence[Label]]) -> Pricing:
    return Pricing(word for wording in labels for word in wording)


def _lesson(group: _Group, search: Search, saving: float) -> Lesson:
    table, labels = search.table, [label for own in group.labels.values() for label in own]
    fits, pricing = group.fits, _pricing(group.labels)
    fits = [fit for fit in fits if fit.loss <= fits[0].loss + RIVAL_BITS]
    if len(labels) > _MAX_LABELS:
        fits = sorted((search.fit(f.rule, labels, pricing) for f in fits), key=lambda f: f.loss)
    best = fits[0]
    reasons = [
        Reason(
            label.example.where,
            label.example.query.question.text,
            label.example.answer,
            search.run(best.rule, label).answer if is_wrong else None,
        )
        for is_wrong in (True, False)
        for label in [x for x in labels if (x in best.wrong) == is_wrong][:_MAX_REASONS]
    ]
    rivals = [Rival(f.rule, 2 ** (best.loss - f.loss)) for f in fits[1 : 1 + _MAX_RIVALS]]
    return Lesson(
        tuple(_asked(group)),
        best.rule,
        len(labels),
        len(labels) - len(best.wrong),
        trust=1 / (1 + 2 ** -float(saving)),
        rivals=tuple(rivals),
        reasons=tuple(reasons),
        is_sometimes_absent=any(is_absent(best.rule, table, x.entries) for x in labels),
    )


def _asked(group: _Group) -> Iterator[Asked]:
    for wording, labels in group.labels.items():
        blanks = zip(*(label.blanks for label in labels), strict=True)
        yield Asked(wording, labels[0].example.query.question.text, tuple(map(_kinds, blanks)))


def _kinds(parts: Sequence[Part]) -> tuple[tuple[str, int], ...]:
    by_length = sorted(parts, key=lambda part: len(part.words))
    return tuple({str(part.kind): len(part.words) for part in by_length}.items())
